"""The size, shape and intensity of labelled regions, summed tile by tile."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Doubles
from burnish.core.regions import Region
from burnish.noise.holes import fill_holes
from burnish.segmentation.smoothing import blurred

HALO = 12  # pixels of context for the slopes: four sigmas of the coarse blur
ObjectSums = dict[str, NDArray[Any]]
"""Columns, with a row for each label in each tile, or for each object once they are merged."""

# For edge widths. The first three were chosen by trial.
_FINE, _COARSE = 1.0, 3.0  # the sigmas of two blurs, in pixels
_SLOPE_POWER = 8  # Pixels are weighted by this power of the slope, so the strongest edges dominate.
_RISE_IN_SIGMAS = 2.563  # from 10 to 90% of a step under a Gaussian blur

_EXTREMES: dict[str, Any] = {"min": np.fmin, "max": np.fmax}


class LabelledTile(NamedTuple):
    """The labels of a part of a plane or a volume, with a halo around it."""

    labels: NDArray[Any]
    inner: Region
    """The part, without the halo."""
    corner: Sequence[int]
    """Where the part starts in the whole plane or volume."""
    names: NDArray[Any]
    """The labels in the part, in order."""
    which: NDArray[np.intp]
    """For each pixel of the part, the place of its label in `names`."""

    @classmethod
    def of(cls, labels: NDArray[Any], inner: Region, corner: Sequence[int]) -> Self:
        """Find the labels in the part."""
        names = np.unique(labels[inner])
        return cls(labels, inner, corner, names, np.searchsorted(names, labels[inner]))

    def total(self, weights: Any = None) -> Doubles:
        """For each label, the sum of its pixels' weights."""
        flat = None if weights is None else np.broadcast_to(weights, self.which.shape).ravel()
        return np.bincount(self.which.ravel(), flat).astype(float)


def shape_sums(tile: LabelledTile, extent: Sequence[int]) -> ObjectSums:
    """The moments of each label, in a plane or volume of this `extent`."""
    indices: Sequence[NDArray[Any]] = np.indices(tile.which.shape, sparse=True)
    places = [index + start for index, start in zip(indices, tile.corner, strict=True)]
    ends = ((place == 0) | (place == size - 1) for place, size in zip(places, extent, strict=True))
    sums: ObjectSums = {"pixels": tile.total(), "on_border": tile.total(sum(ends))}
    for i, j in itertools.combinations_with_replacement(range(len(extent)), 2):
        sums[f"moment {i}{j}"] = tile.total(places[i] * places[j])
    return sums | {f"moment {i}": tile.total(place) for i, place in enumerate(places)}


def intensity_sums(tile: LabelledTile, values: NDArray[Any], steps: Sequence[float]) -> ObjectSums:
    """The sums of one channel over each label."""
    own = values[tile.inner].astype(float)
    known = np.isfinite(own)
    sums: ObjectSums = {"known": tile.total(known), "sum": tile.total(np.where(known, own, 0))}
    means = sums["sum"] / np.maximum(sums["known"], 1)
    sums["scatter"] = tile.total(np.where(known, own - means[tile.which], 0) ** 2)
    for name, extreme in _EXTREMES.items():
        sums[name] = np.full(len(tile.names), np.nan)
        extreme.at(sums[name], tile.which.ravel(), np.where(known, own, np.nan).ravel())
    planes = values[tile.inner[:-2]].reshape(-1, *values.shape[-2:])
    slopes = np.zeros((3, len(tile.names)))
    for plane, which in zip(planes, tile.which.reshape(len(planes), -1), strict=True):
        inner = (each[tile.inner[-2:]] for each in _weighted_slopes(plane, steps[-2:]))
        slopes += [np.bincount(which, each.ravel(), len(tile.names)) for each in inner]
    return sums | dict(zip(("fine slope", "coarse slope", "step across"), slopes, strict=True))


def merged(parts: Sequence[ObjectSums], which: NDArray[np.intp]) -> ObjectSums:
    """A row for each object, where `which` says to which one each of the parts' rows belongs."""
    rows = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    sums: ObjectSums = {}
    for name in rows:
        sums[name] = np.full(which.max() + 1, np.nan if name in _EXTREMES else 0.0)
        _EXTREMES.get(name, np.add).at(sums[name], which, rows[name])
    if "scatter" in sums:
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
    """The 10 to 90% rise of each region's strongest edges, in the unit of the pixels' size.

    A blurred step's peak slope falls in a known way under more blur, so the ratio of the slopes at
    two blurs gives its own. Noise averages out of both.
    """
    ratio = np.square(sums["coarse slope"] / sums["fine slope"])
    blurred_again = (_COARSE**2 - _FINE**2) / ((1 + 1 / _SLOPE_POWER) * (1 - ratio))
    own = blurred_again - _COARSE**2 - 1 / 3  # A central difference adds a variance of 1/3.
    step = sums["step across"] / sums["coarse slope"]
    return np.where(ratio < 1, _RISE_IN_SIGMAS * np.sqrt(own.clip(0)) * step, np.nan)


def _weighted_slopes(values: NDArray[Any], steps: Sequence[float]) -> list[Doubles]:
    """The fine and the coarse slope, along the coarse one, and a pixel's length that way."""
    if min(values.shape) < 2:
        return [np.zeros(values.shape)] * 3
    plane = fill_holes(values.astype(float), np.isfinite(values))
    fine, coarse = (
        np.array(np.gradient(blurred(plane - plane[0, 0], sigma)), float)
        for sigma in (_FINE, _COARSE)
    )
    power = np.square(coarse).sum(0)
    weight = power ** ((_SLOPE_POWER - 1) / 2)
    physical = np.square(coarse[0] / steps[0]) + np.square(coarse[1] / steps[1])
    step = np.sqrt(np.divide(power, physical, np.zeros_like(power), where=physical > 0))
    return [weight * (fine * coarse).sum(0), weight * power, weight * power * step]
