"""`burnish.spectral_signature`, `nested_signatures` and `gradient_histograms`."""

import itertools
import numbers
from typing import Annotated

import numpy as np

from burnish.core.arrays import Doubles, sliceable
from burnish.core.contract import Footprint
from burnish.core.docstrings import documented
from burnish.core.image import Image, plane_axes
from burnish.execution.sampling import read_sample
from burnish.operations.shared.inputs import as_image, in_grey
from burnish.operations.shared.parameters import Axes, Input
from burnish.quality.signatures import Gradients, Signature

_LEAST_WINDOW = 8
Window = Annotated[int, "The side of the squares whose spectra are averaged, in pixels."]


@documented
def spectral_signature(image: Input, *, window: Window = 128, axes: Axes = None) -> Signature:
    """The power spectrum, averaged over windows and over the planes of a stack.

    Like every estimate, it reads a bounded sample of a large image.

    Returns
    -------
    Signature
        With its `power`, `frequencies`, `slope` and `plot`.

    Examples
    --------
    >>> white = spectral_signature(np.random.default_rng(0).normal(0, 3, (4, 256, 256)))
    >>> round(float(white.power.mean())), round(abs(white.slope))
    (9, 0)
    """
    planes = _planes(in_grey(as_image(image, axes), None)[0])
    _check("window", window, _LEAST_WINDOW, 512)
    if (side := min(window, *planes[0].shape)) < _LEAST_WINDOW:
        raise ValueError(f"A signature needs {_LEAST_WINDOW} pixels a side, not {planes[0].shape}.")
    return Signature.of(planes, side)


@documented
def nested_signatures(
    image: Input,
    depth: Annotated[int, "The number of levels, from 1 for the whole image alone."] = 3,
    *,
    window: Window = 128,
    axes: Axes = None,
) -> dict[tuple[int, int, int], Signature]:
    """The signatures of the image, its quarters, theirs and so on.

    Returns
    -------
    dict
        A `Signature` for each `(level, row, column)`.

    Examples
    --------
    >>> len(nested_signatures(np.random.default_rng(0).random((64, 64)), depth=2))
    5
    """
    _check("depth", depth, 1, 5)
    grey, found = in_grey(as_image(image, axes), None)[0], {}
    for level in range(depth):
        for place in itertools.product(range(2**level), repeat=2):
            parts = dict(zip(plane_axes(grey.axes), place, strict=True))
            box = tuple(
                slice(size * parts[axis] >> level, size * (parts[axis] + 1) >> level)
                if axis in parts
                else slice(None)
                for axis, size in zip(grey.axes, grey.shape, strict=True)
            )
            part = sliceable(grey.data)[box]
            found[level, place[0], place[1]] = spectral_signature(
                part, window=window, axes=grey.axes
            )
    return found


@documented
def gradient_histograms(
    image: Input, *, bins: Annotated[int, "Of each histogram."] = 36, axes: Axes = None
) -> Gradients:
    """How strong the image's gradients are, and which way they point.

    Returns
    -------
    Gradients
        With the histograms `magnitude` and `orientation`, and `plot`.

    Examples
    --------
    >>> shares, edges = gradient_histograms(np.tile(np.arange(9.0), (9, 1))).orientation
    >>> float(shares[0]), edges[:2].tolist()
    (1.0, [-2.5, 2.5])
    """
    _check("bins", bins, 2, 10_000)
    return Gradients.of(_planes(in_grey(as_image(image, axes), None)[0]), bins)


def _planes(grey: Image) -> list[Doubles]:
    footprint, channels = Footprint(plane_axes(grey.axes)), range(grey.sizes.get("C", 1))
    tiles = (tile for each in channels for tile in read_sample(grey, None, footprint, each))
    return [np.where(tile.usable(), tile.pixels, np.float64("nan")) for tile in tiles]


def _check(name: str, value: int, least: int, most: int) -> None:
    if not (isinstance(value, numbers.Integral) and least <= value <= most):
        raise ValueError(f"`{name}` must be a whole number from {least} to {most}, not {value!r}.")
