"""`burnish.psf_from_beads`."""

import math

import numpy as np

from burnish.core.arrays import read_region
from burnish.core.image import Image
from burnish.core.progress import Progress
from burnish.core.provenance import Step
from burnish.core.regions import whole
from burnish.operations.shared.description import Outcome, operation
from burnish.operations.shared.inputs import ImageLike, by_channel, in_grey, spatial_axes
from burnish.operations.shared.parameters import Axes, Input, Reporting
from burnish.resolution.psf.beads import find_beads, mean_bead

_MOST_VOXELS = 2**28  # of a channel, which is held in memory


def _report(step: Step) -> str:
    return f"Beads averaged: {', '.join(map(str, np.ravel(step['measured']['beads'])))}."


@operation(
    "PSF from beads",
    "PSF",
    describe=_report,
    keeps_space=False,
    keeps_values=False,
    keeps_grid=False,
)
def psf_from_beads(image: Input, *, axes: Axes = None, progress: Reporting = None) -> ImageLike:
    """Measure the blur: average the single beads in an image, for each channel.

    Clumps, saturated beads, and beads near another or near a border are left out. An unknown axis
    before Y and X is taken as Z. The result sums to 1, and has the image's pixel size.

    Examples
    --------
    >>> import numpy as np
    >>> from scipy import ndimage
    >>> beads = np.zeros((96, 96))
    >>> beads[20, 30] = beads[70, 25] = beads[50, 70] = 1000
    >>> psf = psf_from_beads(100 + ndimage.gaussian_filter(beads, 1.5))
    >>> round(float(psf.max() * 2 * np.pi * 1.5**2), 2)
    1.0
    """
    grey = in_grey(image, None)[0]
    if "Z" not in grey.axes and grey.axes.endswith("QYX"):
        grey = Image(grey.data, grey.axes[:-3] + "ZYX", grey.scale, units=grey.units)
    space, count = spatial_axes(grey), grey.sizes.get("C", 1)
    if math.prod(grey.shape) > count * _MOST_VOXELS:
        raise ValueError(f"An image of shape {image.shape} is too large. Crop it to some beads.")
    report, found = Progress.of(progress), []
    for number in range(count):
        report(number / count)
        channel = grey.channel(number)
        pixels = read_region(channel.data, whole(channel.shape)).astype(np.float32)
        pixels = np.moveaxis(pixels, spatial_axes(channel), range(-len(space), 0))
        if not np.isfinite(pixels).all():
            raise ValueError("The beads' image has values that are not finite. Crop them away.")
        volumes = pixels.reshape(-1, *pixels.shape[-len(space) :])
        found.append(mean_bead([find_beads(volume) for volume in volumes]))
    shape = np.max([psf.shape for psf, _ in found], 0)
    psfs = np.array([np.pad(psf, np.subtract(shape, psf.shape)[:, None] // 2) for psf, _ in found])
    kept = [grey.axes.index("C"), *space] if count > 1 else space
    result = Image(
        psfs if count > 1 else psfs[0],
        "".join(grey.axes[axis] for axis in kept),
        tuple(grey.scale[axis] for axis in kept),
        units=tuple(grey.units[axis] for axis in kept),
        channels=image.channels,
    )
    return Outcome(result, {"beads": by_channel([beads for _, beads in found])})
