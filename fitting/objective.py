"""The training losses: errors in log noise power, weighted by how much they affect a filter."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from burnish.noise.bands import bands_to_bins, bins_to_bands, unfolding
from burnish.noise.network import KNOTS, Network, knot_weights
from burnish.noise.windows import ACROSS, DOWN, SHARES

_TO_BANDS = torch.asarray(unfolding() @ bins_to_bands())
_BAND_SHARES = torch.asarray(bands_to_bins() @ SHARES)
# The lowest frequencies have few bands, but in a dim image they hold all the recoverable signal.
_BAND_WEIGHTS = torch.asarray(
    1 + 1.5 * (np.hypot(DOWN[:, None], ACROSS).ravel() < 0.3) @ bins_to_bands()
).float()
# Errors below this share of the noise and scene power hardly affect a filter. Chosen by trial, as
# were the weights of the losses.
_NEGLIGIBLE = 0.02
_KNOTS = torch.linspace(0, 1, KNOTS)


def _huber(error: Tensor) -> Tensor:
    return torch.sqrt(error**2 + 0.01) - 0.1


def losses(network: Network, batch: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The losses of a batch: a `sample` of windows to summarise, and a tile to localise."""
    is_speckle = batch["is_speckle"]
    sample = (batch[f"sample.{name}"] for name in ("logs", "shapes", "quadrant"))
    summary = network.summarise(*sample, knot_weights(batch["sample.places"], _KNOTS), is_speckle)
    knots = knot_weights(batch["places"], _KNOTS)
    level = (knots * summary.curve[:, None, None]).sum(-1, keepdim=True)
    bands = torch.log(torch.exp(summary.spectrum) @ _TO_BANDS + 1e-5)
    departure = network.localise(
        batch["logs"] - level, batch["shapes"], bands, summary.variation.detach(), is_speckle
    )
    overall = level + bands[:, None, None]

    noise, scene = torch.exp(batch["noise"]), torch.exp(batch["scene"])
    own = noise.mean(3, keepdim=True)
    mean = own.mean((1, 2), keepdim=True)
    usual_scene = torch.exp(batch["scene"].mean((1, 2), keepdim=True))
    floor = _NEGLIGIBLE * (own + usual_scene + 0.2 * mean) + 0.001 * scene
    # Bands and windows that hold more of the noise count for more.
    weight = _BAND_WEIGHTS * (1 + noise / own) * (0.2 + torch.sqrt(own / mean))
    weight = weight / weight.mean((1, 2, 3), keepdim=True)

    def error(logs: Tensor) -> Tensor:
        return torch.log((torch.exp(logs.clip(max=20)) + floor) / (noise + floor))

    local, summarised = error(overall + departure), error(overall)
    true = torch.exp(batch["spectrum"])
    true = true / (true * network.weights["spectrum.areas"]).sum(1, keepdim=True)
    spectrum = torch.log((torch.exp(summary.spectrum) + 0.02) / (true + 0.02))

    # Train the two `variation` outputs to equal the RMS size of the local departures.
    shift = departure.detach().mean(3, keepdim=True)
    sizes = [
        (weight * each**2).mean((1, 2, 3)).sqrt() for each in (shift, departure.detach() - shift)
    ]
    signed = (overall + departure - batch["noise"]).clip(-3, 3)
    missed = (weight * signed).mean((1, 2, 3)).abs().detach()
    variances = torch.exp(batch["sample.noise"]) @ _BAND_SHARES
    least = 0.02 * variances.mean(1, keepdim=True)
    levels = torch.log((torch.exp(summary.levels.clip(max=20)) + least) / (variances + least))
    return {
        "levels": 0.1 * _huber(levels).mean(),
        "local": (weight * _huber(local)).mean(),
        "summary": 0.3 * (weight * _huber(summarised)).mean(),
        "spectrum": 0.15 * _huber(spectrum).mean(),
        "variation": 0.04
        * _huber(torch.log(summary.variation / (torch.stack(sizes, 1) + 0.02))).mean(),
        "grain": 0.2 * (is_speckle * _huber(torch.log(summary.grain) - batch["grain"])).mean(),
        "doubt": 0.005 * ((missed + 0.01) / summary.doubt + torch.log(summary.doubt)).mean(),
    }
