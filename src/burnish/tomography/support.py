"""Where an object can lie: in the slice's disc, or beyond it if it is wider than the detector."""

import math

import numpy as np

from burnish.core.arrays import Floats, Mask

_OBJECT_LEVEL = 0.05  # the share of the peak attenuation from which a column shows the object


def disc(size: int) -> Mask:
    """The pixels whose centres lie in the circle that fits the image."""
    squares = (np.arange(size, dtype=np.float32) - (size - 1) / 2) ** 2
    return np.asarray(squares <= (size / 2) ** 2 - squares[:, None])


def overhang(profile: Floats, most: int) -> int:
    """How many columns the object goes on for before `profile[0]`, if it ends like a cylinder.

    The square of a cylinder's projection falls about linearly to its edge.
    """
    inner = min(max(len(profile) // 64, 1), len(profile) - 1)
    edge, inside = float(profile[0]) ** 2, float(profile[inner]) ** 2
    return int(min(edge * inner / (inside - edge), most)) if inside > edge else most


def side_for_object(views: Floats, center: float) -> int:
    """The side of an image that holds the whole object, and is at least as wide as the detector.

    In an iteration, whatever the rays pass through needs a place, or it piles up at the rim.
    """
    width = views.shape[-1]
    profile = abs(views.reshape(-1, width).mean(axis=0))
    in_object = np.flatnonzero(profile > _OBJECT_LEVEL * profile.max())
    if not in_object.size:
        return int(width)
    first = in_object[0] or -overhang(profile, width // 2)
    last = in_object[-1]
    if last == width - 1:
        last += overhang(profile[::-1], width // 2)
    return int(width + 2 * max(math.ceil(max(center - first, last - center) - width / 2), 0))


def middle_disc(slices: Floats, size: int) -> Floats:
    """The middle `size` pixels of larger slices, and zero outside their disc."""
    kept = slice(margin := (slices.shape[-1] - size) // 2, margin + size)
    return np.asarray(slices[..., kept, kept] * disc(size))
