"""Settle a rough region's boundary on the edges nearby, as a geodesic active contour.

The indicator u of the region, from 0 to 1, minimises the sum of `g |grad u| + f u`. The weight g
makes a boundary cheap along edges. The force f draws it to the steepest rise, to a share of the
region's contrast, and to the rough boundary, which is all there is to go by in a shadow. The
problem is convex, and is solved by primal-dual steps.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from burnish.core.arrays import Floats, Mask
from burnish.segmentation.outlining.grids import (
    binned,
    blurred,
    box_around,
    depth_in,
    enlarged,
    parts_with,
    without_holes,
)
from burnish.segmentation.outlining.growing import Appearance
from burnish.simd.compiler import kernel

_WORKING_RADIUS = 16  # A thicker region is binned, so that its size does not change its outline.
_STEPS = 120
_CERTAIN = 10.0  # a force that no boundary's length outweighs
_RIM = 0.7  # The contrast is measured against a rim this wide, in radii.

# These are fitted. The radius is that of the largest disc inside the region.
_BLUR = 1.4  # pixels, at the working radius
_EDGE_WEIGHT = 1.0
_RISE_WEIGHT = 2.0
_LEVEL_WEIGHT = 1.5
_LEVEL = 0.6  # the share of the contrast at which the boundary lies, where no edge is clear
_SHAPE_WEIGHT = 2.0
_CORE = 0.6  # What lies this many radii deep in the rough region stays in.


def settle(
    pixels: Floats, rough: Mask, appearance: Appearance, seeds: Mask, barred: Mask
) -> tuple[Mask, float]:
    """The smooth region, which holds the seeds and nothing barred, and its contrast."""
    box = box_around(rough)
    rough = rough.copy()
    rough[box] = without_holes(rough[box], barred[box])
    radius = float(depth_in(rough[box]).max())
    box, factor = box_around(rough, math.ceil(radius) + 4), max(1, round(radius / _WORKING_RADIUS))
    radius /= factor
    start, seeds, barred = binned(rough[box], factor) > 0.5, seeds[box], barred[box]
    if start.all() or not start.any():
        return rough, 0.0
    outside, inside = (ndimage.distance_transform_edt(side) for side in (~start, start))
    distance = (outside - inside) / radius

    sigma = _BLUR * math.sqrt(radius / _WORKING_RADIUS)
    height = appearance.height(blurred(binned(pixels[:, *box], factor), sigma))
    floor = np.median(height[start])
    contrast = float(np.median(height[~start & (outside <= max(_RIM * radius, 2))]) - floor)
    if contrast <= 0:
        return rough, 0.0
    height = np.clip((height - floor) / contrast, -0.5, 1.5)

    slope = ndimage.generic_gradient_magnitude(height, ndimage.sobel) / 8
    weight = 1 / (1 + _EDGE_WEIGHT * radius * slope**2)
    force = (_LEVEL_WEIGHT * (height.clip(0, 1) - _LEVEL) + _SHAPE_WEIGHT * distance) / radius
    force -= _RISE_WEIGHT * ndimage.laplace(height)
    force[distance < -_CORE] = -_CERTAIN
    force[binned(barred, factor) > 0.5] = _CERTAIN
    force[binned(seeds, factor) > 0] = -_CERTAIN
    indicator = enlarged(_minimiser(force, weight, start), factor, seeds.shape)

    region = np.zeros_like(rough)
    # The boundary may have moved past a seed that lay close to it.
    near = ndimage.maximum_filter(seeds, 2 * round(_CORE * radius * factor) + 1)
    region[box] = without_holes(parts_with((indicator > 0.5) & ~barred | seeds, near), barred)
    return region, contrast


def _minimiser(force: Floats, weight: Floats, start: Mask) -> Floats:
    rows, columns = start.shape
    indicator = start.astype(np.float32)
    ahead = np.pad(indicator, (0, 1), "edge")
    flow = np.zeros((2, rows + 1, columns + 1), np.float32)
    _iterate(force.astype(np.float32), weight.astype(np.float32), indicator, ahead, flow)
    return indicator


@kernel
def _iterate(
    force: NDArray[np.float32],
    weight: NDArray[np.float32],
    indicator: NDArray[np.float32],
    ahead: NDArray[np.float32],
    flow: NDArray[np.float32],
) -> None:
    """`ahead` is the extrapolated indicator, with its last row and column repeated.

    `flow` is the dual variable, after a row and a column of zeros. The two step sizes multiply to
    1/8, which is the most that converges.
    """
    rows, columns = indicator.shape
    zero, one, dual_step, step = np.float32(0), np.float32(1), np.float32(0.5), np.float32(0.25)
    down, right = flow[0], flow[1]
    for _ in range(_STEPS):
        for y in range(rows):
            for x in range(columns):
                p = down[y + 1, x + 1] + dual_step * (ahead[y + 1, x] - ahead[y, x])
                q = right[y + 1, x + 1] + dual_step * (ahead[y, x + 1] - ahead[y, x])
                shrink = weight[y, x] / max(np.sqrt(p * p + q * q), weight[y, x])
                down[y + 1, x + 1], right[y + 1, x + 1] = p * shrink, q * shrink
        for y in range(rows):
            for x in range(columns):
                outflow = down[y + 1, x + 1] - down[y, x + 1] + right[y + 1, x + 1]
                outflow -= right[y + 1, x]
                new = min(max(indicator[y, x] + step * (outflow - force[y, x]), zero), one)
                ahead[y, x], indicator[y, x] = new + new - indicator[y, x], new
            ahead[y, columns] = ahead[y, columns - 1]
        for x in range(columns):
            ahead[rows, x] = ahead[rows - 1, x]
