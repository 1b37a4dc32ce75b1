"""The ellipse, or ellipsoid, with the moments of a set of pixels.

No shape is larger than that ellipse, so its size over the ellipse's says how like one it is.
"""

import math

from burnish.core.arrays import Doubles, Indices
from burnish.simd.compiler import kernel, subroutine

PIXELS, _Z, _Y, _X, _ZZ, _YY, _XX, _ZY, _ZX, _YX = range(10)
MOMENTS = 10
"""How many sums stand for a set. Those of two sets add up to those of their union."""

_PIXEL_VARIANCE = 1 / 12  # of a solid unit square


@subroutine
def add_pixel(sums: Doubles, z: int, y: int, x: int) -> None:
    """Add one pixel to a set."""
    sums[PIXELS] += 1
    sums[_Z] += z
    sums[_Y] += y
    sums[_X] += x
    sums[_ZZ] += z * z
    sums[_YY] += y * y
    sums[_XX] += x * x
    sums[_ZY] += z * y
    sums[_ZX] += z * x
    sums[_YX] += y * x


@subroutine
def _covariance(sums: Doubles, product: int, one: int, other: int) -> float:
    centred = float(sums[product] - sums[one] * sums[other] / sums[PIXELS]) / sums[PIXELS]
    return float(centred + _PIXEL_VARIANCE if one == other else centred)


@kernel
def ellipse_size(sums: Doubles, is_volume: bool) -> float:
    """In pixels. Their shape does not matter, since stretching keeps an ellipse an ellipse."""
    yy, xx = _covariance(sums, _YY, _Y, _Y), _covariance(sums, _XX, _X, _X)
    yx = _covariance(sums, _YX, _Y, _X)
    if not is_volume:
        return 4 * math.pi * math.sqrt(yy * xx - yx * yx)
    zz, zy = _covariance(sums, _ZZ, _Z, _Z), _covariance(sums, _ZY, _Z, _Y)
    zx = _covariance(sums, _ZX, _Z, _X)
    determinant = zz * (yy * xx - yx * yx) - zy * (zy * xx - yx * zx) + zx * (zy * yx - yy * zx)
    return 4 / 3 * math.pi * math.sqrt(5**3 * determinant)


@subroutine
def elongation(sums: Doubles, pixel_height: float) -> float:
    """Within the plane, the ratio of the axes plus its inverse: 2 for a disc."""
    yy, xx = _covariance(sums, _YY, _Y, _Y), _covariance(sums, _XX, _X, _X)
    yx = _covariance(sums, _YX, _Y, _X)
    return (yy * pixel_height + xx / pixel_height) / math.sqrt(yy * xx - yx * yx)


@kernel
def sum_moments(labels: Indices, moments: Doubles) -> None:
    """Add each pixel of a volume of labels to its label's row."""
    for z in range(labels.shape[0]):
        for y in range(labels.shape[1]):
            for x in range(labels.shape[2]):
                if labels[z, y, x]:
                    add_pixel(moments[labels[z, y, x]], z, y, x)


@kernel
def fill_likeness(moments: Doubles, is_volume: bool, likeness: Doubles) -> None:
    """Each set's size over its ellipse's, or 0 for an empty one."""
    for row in range(len(moments)):
        pixels = moments[row, PIXELS]
        likeness[row] = min(pixels / ellipse_size(moments[row], is_volume), 1.0) if pixels else 0.0
