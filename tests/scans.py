"""CT scans of discs, whose rays and slices are known exactly."""

import numpy as np

from burnish import Image
from burnish.core.errors import warnings_to

DISCS = ((0, 0, 0.36, 1), (0.15, 0.1, 0.1, -0.5), (-0.1, -0.2, 0.06, 0.8))
HALF = np.arange(180.0)


def rays(offsets, radians, width, discs=DISCS):
    """Exact line integrals through discs, whose largest is about 2."""
    total = 0
    for x, y, radius, value in discs:
        away = offsets - width * (x * np.cos(radians) + y * np.sin(radians))
        total = total + 2 * value * np.sqrt(np.maximum((radius * width) ** 2 - away**2, 0))
    return (total * 2.5 / width).astype("f4")


def sinogram(width=128, angles=HALF, center=None, discs=DISCS):
    offsets = np.arange(width) - ((width - 1) / 2 if center is None else center)
    return rays(offsets, np.radians(angles)[:, None], width, discs)


def phantom(width=128, discs=DISCS):
    axis, image = np.arange(width) - (width - 1) / 2, 0
    for x, y, radius, value in discs:
        inside = radius * width + 0.5 - np.hypot(axis - x * width, -axis[:, None] - y * width)
        image = image + value * inside.clip(0, 1)
    return image * 2.5 / width


def error(result, width=128, discs=DISCS):
    """As a share of the large disc's attenuation."""
    return np.sqrt(np.mean((np.asarray(result) - phantom(width, discs)) ** 2)) * width / 2.5


def counted(paths, photons, seed=0):
    return np.random.default_rng(seed).poisson(photons * np.exp(-paths)).astype("u2")


def fan(source, width=128, angles=HALF, center=None, discs=DISCS):
    """With the source at this distance in columns, below the axis or above it if negative."""
    slants = np.arctan(
        (np.arange(width) - ((width - 1) / 2 if center is None else center)) / source
    )
    return rays(source * np.sin(slants), np.radians(angles)[:, None] - slants, width, discs)


def told(function, scan, **options):
    """The result's pixels, what was measured, and the warnings as one text."""
    said = []
    with warnings_to(said.append):
        result = function(scan if isinstance(scan, Image) else Image(scan), **options)
    return np.asarray(result.data), result.provenance["steps"][-1]["measured"], " ".join(said)
