"""The size, shape and intensity of labelled regions, summed tile by tile."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Doubles
from burnish.noise.holes import fill_holes
from burnish.segmentation.smoothing import blurred

HALO = 12  # pixels of context for the slopes: four sigmas of the coarse blur
ObjectSums = dict[str, NDArray[Any]]
"""Columns, with a row for each label in each tile, or for each object once they are merged."""

# For edge widths. The first three were chosen by trial.
_FINE, _COARSE = 1.0, 3.0  # the sigmas of two blurs, in pixels
_SLOPE_POWER = 8  # Pixels are weighted by this power of the slope, so the strongest edges dominate.
_RISE_IN_SIGMAS = 2.563  # from 10 to 90% of a step under a Gaussian blur

_EXTREMES: dict[str, Any] = {"min": np.fmin, "max": np.fmax, "on_border": np.maximum}


def tile_sums(
    values: NDArray[Any],
    labels: NDArray[Any],
    inner: tuple[slice, ...],
    corner: Sequence[int],
    extent: Sequence[int],
) -> ObjectSums:
    """Sum the `inner` part of a plane, which starts at `corner` in a volume of this `extent`."""
    names, which = np.unique(labels[inner].ravel(), return_inverse=True)
    flat = values[inner].ravel().astype(float)
    known = np.isfinite(flat)

    def total(weights: Any = None) -> Doubles:
        return np.bincount(which, None if weights is None else np.ravel(weights)).astype(float)

    places = np.indices((1,) * (len(extent) - 2) + labels[inner].shape).reshape(len(extent), -1)
    places += np.reshape(corner, (-1, 1))
    sums: ObjectSums = {"label": names, "pixels": total(), "known": total(known)}
    sums["sum"] = total(np.where(known, flat, 0))
    means = sums["sum"] / np.maximum(sums["known"], 1)
    sums["scatter"] = total(np.where(known, flat - means[which], 0) ** 2)
    border = ((places == 0) | (places == np.reshape(extent, (-1, 1)) - 1)).any(0)
    for name, each in zip(_EXTREMES, [np.where(known, flat, np.nan)] * 2 + [border], strict=True):
        sums[name] = np.full(len(names), 0.0 if each is border else np.nan)
        _EXTREMES[name].at(sums[name], which, each.astype(float))
    for i, j in itertools.combinations_with_replacement(range(len(extent)), 2):
        sums[f"moment {i}{j}"] = total(places[i] * places[j])
    sums |= {f"moment {i}": total(place) for i, place in enumerate(places)}
    fine, coarse = _weighted_slopes(values)
    return sums | {"fine slope": total(fine[inner]), "coarse slope": total(coarse[inner])}


def merged(parts: Sequence[ObjectSums], keys: Sequence[str]) -> ObjectSums:
    """One row for each combination of the key columns, in order."""
    rows = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    found, which = np.unique(np.stack([rows[key] for key in keys], 1), axis=0, return_inverse=True)
    sums: ObjectSums = dict(zip(keys, found.T, strict=True))
    for name in rows.keys() - sums.keys():
        sums[name] = np.full(len(found), np.nan if name in ("min", "max") else 0.0)
        _EXTREMES.get(name, np.add).at(sums[name], which, rows[name])
    own, whole = (each["sum"] / np.maximum(each["known"], 1) for each in (rows, sums))
    sums["scatter"] += np.bincount(which, rows["known"] * (own - whole[which]) ** 2)
    return sums


def shapes(sums: ObjectSums, steps: Sequence[float]) -> tuple[Doubles, dict[str, Doubles]]:
    """Centroids in pixels, and the sizes of the ellipse or ellipsoid with the same moments."""
    count, size = len(steps), sums["pixels"] * math.prod(steps)
    centres = np.stack([sums[f"moment {i}"] / sums["pixels"] for i in range(count)], 1)
    spread = -centres[:, :, None] * centres[:, None]
    for i, j in np.ndindex(count, count):
        spread[:, i, j] += sums[f"moment {min(i, j)}{max(i, j)}"] / sums["pixels"]
    variances = np.linalg.eigvalsh(spread * np.outer(steps, steps)).clip(0)
    minor, *_, major = (2 * np.sqrt((count + 2) * variances)).T
    return centres, {
        "area" if count == 2 else "volume": size,
        "diameter": (2 * count * size / np.pi) ** (1 / count),
        "major_axis": major,
        "minor_axis": minor,
        "eccentricity": np.sqrt(
            1 - np.divide(minor, major, np.ones_like(size), where=major > 0) ** 2
        ),
    }


def edge_widths(sums: ObjectSums) -> Doubles:
    """The 10 to 90% rise of each region's strongest edges, in pixels.

    A blurred step's peak slope falls in a known way under more blur, so the ratio of the slopes at
    two blurs gives its own. Noise averages out of both.
    """
    ratio = np.square(sums["coarse slope"] / sums["fine slope"])
    blurred_again = (_COARSE**2 - _FINE**2) / ((1 + 1 / _SLOPE_POWER) * (1 - ratio))
    own = blurred_again - _COARSE**2 - 1 / 3  # A central difference adds a variance of 1/3.
    return np.where(ratio < 1, _RISE_IN_SIGMAS * np.sqrt(own.clip(0)), np.nan)


def _weighted_slopes(values: NDArray[Any]) -> tuple[Doubles, Doubles]:
    """The fine and the coarse slope, both in the direction of the coarse one."""
    if min(values.shape) < 2:
        return np.zeros(values.shape), np.zeros(values.shape)
    plane = fill_holes(values.astype(float), np.isfinite(values))
    fine, coarse = (
        np.array(np.gradient(blurred(plane - plane[0, 0], sigma)), float)
        for sigma in (_FINE, _COARSE)
    )
    power = np.square(coarse).sum(0)
    weight = power ** ((_SLOPE_POWER - 1) / 2)
    return weight * (fine * coarse).sum(0), weight * power
