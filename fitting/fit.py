"""Fit the noise estimator to a folder of examples: `python fit.py FOLDER STEPS WEIGHTS.npz`."""

import sys
import time
from pathlib import Path

import numpy as np
import torch
from examples import STEPS
from objective import losses
from torch import Tensor

from burnish.noise.bands import BANDS, unfolding
from burnish.noise.features import POWERS, SHAPES
from burnish.noise.network import KNOTS, POOLS, REACHES, SUMMARY_ROUNDS, Network
from burnish.noise.windows import SHARES

# Layer widths: the global network, the local one, the context vector and the output heads.
_WIDE, _NARROW, _CONTEXT, _HEAD = 64, 48, 128, 32
_BATCH = 32  # examples per step
_SAMPLED = 192  # windows per example, for the global network
_TILE = 14  # windows along each side of the local network's tile
_HELD_OUT = 640  # examples for validation
_QUADRANT = len(unfolding())


def initial_weights() -> dict[str, Tensor]:
    """Random layers, each given as its inputs, its outputs and a gain."""
    layers = {
        "summary.speckle": (1, _WIDE, 0.1),
        "summary.level": (_WIDE, 1, 0.1),
        "summary.trust": (_WIDE, 1 + POOLS, 0.1),
        "summary.context": (2 * _WIDE + 2 + POOLS * _QUADRANT, _CONTEXT, 0.5),
        "summary.context2": (_CONTEXT, _CONTEXT, 0.5),
        "summary.sizes": (_CONTEXT, 5, 0.05),
        "curve.alike": (_WIDE + 1, _HEAD, 0.5),
        "curve.context": (_CONTEXT, _HEAD, 0.5),
        "curve.leeway": (_HEAD, 1, 0.05),
        "curve.out": (_HEAD, 1, 0.05),
        "spectrum.seen": (POOLS, _HEAD, 1),
        "spectrum.context": (_CONTEXT, _HEAD, 0.5),
        "spectrum.share": (_HEAD, 1, 0.1),
        "spectrum.smooth": (_CONTEXT, _QUADRANT, 0.05),
        "local.context": (BANDS + 3, _HEAD, 1),
        "local.prior": (_HEAD, _NARROW, 0.3),
        "local.level": (_NARROW, 1, 0.1),
        "local.trust": (_NARROW, 1, 0.1),
        "local.shape": (_NARROW, BANDS, 0.05),
        "local.share": (_NARROW, BANDS, 0.05),
    }
    for network, width, rounds, pools in (
        ("summary", _WIDE, SUMMARY_ROUNDS, {"own": _WIDE, "alike": _WIDE, "whole": _WIDE}),
        ("local", _NARROW, len(REACHES), {"own": _NARROW, "near": _NARROW, "prior": _HEAD}),
    ):
        layers |= {
            f"{network}.read": (POWERS + SHAPES, 96, 1),
            f"{network}.read2": (96, width, 0.7),
        }
        for i in range(rounds):
            layers |= {f"{network}.{name}{i}": (size, width, 0.55) for name, size in pools.items()}
            layers |= {
                f"{network}.trust{i}": (width, 1, 0.1),
                f"{network}.out{i}": (width, width, 0.3),
            }
    weights = {
        "curve.knots": torch.zeros(KNOTS, _HEAD),
        "spectrum.frequencies": 0.3 * torch.randn(_QUADRANT, _HEAD),
    }
    for name, (inputs, outputs, gain) in layers.items():
        weights[name] = torch.randn(inputs, outputs) * gain * (2 / inputs) ** 0.5
        weights[f"{name}.bias"] = torch.zeros(outputs)
    return weights


def load(folder: Path) -> dict[str, np.ndarray]:
    """Every file of examples."""
    files = [np.load(path) for path in sorted(folder.glob("*.npz"))]
    return {name: np.concatenate([file[name] for file in files]) for name in files[0]}


def batch_of(
    examples: dict[str, np.ndarray], chosen: np.ndarray, random: np.random.Generator
) -> dict[str, Tensor]:
    """A random sample of each example's windows, and a random tile of them."""
    side, chosen = examples["places"].shape[1], chosen[:, None]
    rows, columns = np.divmod(random.permutation(side**2)[:_SAMPLED], side)
    top, left = random.integers(side - _TILE + 1, size=2)
    parts = {
        f"sample.{name}": examples[name][chosen, rows, columns]
        for name in ("logs", "shapes", "quadrant", "places", "noise")
    }
    for name in ("logs", "shapes", "places", "noise", "scene"):
        parts[name] = examples[name][chosen[:, 0], top : top + _TILE, left : left + _TILE]
    parts |= {name: examples[name][chosen[:, 0]] for name in ("spectrum", "grain", "is_speckle")}
    return {name: torch.asarray(part) for name, part in parts.items()}


class _Bfloat16Torch:
    """PyTorch, with its large products in bfloat16, which is several times faster."""

    def __getattr__(self, name: str) -> object:
        return getattr(torch, name)

    def matmul(self, left: Tensor, right: Tensor) -> Tensor:
        if right.shape[-1] < 8:
            return (left[..., None, :] * right.T).sum(-1)
        return (left.bfloat16() @ right.bfloat16()).float()


def main(folder: Path, steps: int, target: Path) -> None:
    """Fit, and report the losses on examples that are held out."""
    torch.manual_seed(0)
    examples, random, started = load(folder), np.random.default_rng(0), time.monotonic()
    weights = {name: each.requires_grad_() for name, each in initial_weights().items()}
    fixed = {"spectrum.areas": torch.asarray(unfolding() @ SHARES)}
    network = Network(weights | fixed, _Bfloat16Torch())

    @torch.compile
    def measured(stored: dict[str, Tensor]) -> dict[str, Tensor]:
        batch = {
            name: part.float()
            / (1 if part.dtype != torch.int8 else STEPS * (2 if name.endswith("shapes") else 1))
            for name, part in stored.items()
        }
        return losses(network, batch)

    matrices = [each for each in weights.values() if each.ndim == 2 and min(each.shape) >= _HEAD]
    others = [each for each in weights.values() if all(each is not matrix for matrix in matrices)]
    optimisers = [
        torch.optim.Muon(matrices, 2.5e-3, weight_decay=0.02, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, 1.5e-3, (0.9, 0.98), weight_decay=0, fused=True),
    ]
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(
            each, lambda step: min((step + 1) / 100, 1 - step / steps)
        )
        for each in optimisers
    ]
    for step in range(1, steps + 1):
        chosen = random.integers(_HELD_OUT, len(examples["places"]), _BATCH)
        sum(measured(batch_of(examples, chosen, random)).values()).backward()
        gradient_norm = torch.nn.utils.clip_grad_norm_(weights.values(), 0.5, foreach=True)
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            if gradient_norm.isfinite():
                optimiser.step()
            optimiser.zero_grad()
            schedule.step()
        if step % (steps // 10) == 0:
            same = np.random.default_rng(1)
            held = [
                measured(batch_of(examples, each, same))
                for each in np.arange(_HELD_OUT).reshape(-1, _BATCH)
            ]
            report = (
                f"{name} {np.mean([each[name].item() for each in held]):.4f}" for name in held[0]
            )
            print(step, f"{time.monotonic() - started:.0f} s", *report, sep="  ", flush=True)
            saved = {name: each.detach().numpy() for name, each in network.weights.items()}
            np.savez(target, **{name: each.astype(np.float16) for name, each in saved.items()})


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3]))
