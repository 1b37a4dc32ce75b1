"""Noise-free scenes: generated tissue, and the photographs that our dependencies ship."""

from collections.abc import Callable
from functools import cache

import numpy as np
import pywt.data
from fields import SHAPE, SIDE, X, Y, chance, cloud, log_uniform, one_of, region, sometimes
from numpy.random import Generator
from PIL import Image, ImageDraw
from scipy import ndimage
from skimage import color, data

from burnish.core.arrays import Floats

# scikit-image's camera is left out, since the tests and benchmarks measure on it.
_PHOTOGRAPHS = (
    "astronaut", "brick", "cell", "chelsea", "coffee", "coins", "grass", "gravel",
    "hubble_deep_field", "immunohistochemistry", "moon", "page", "retina", "rocket", "text",
)  # fmt: skip
_FINE = 2 * SIDE  # Shapes are drawn at twice the size, for soft edges.


@cache
def _photographs() -> list[Image.Image]:
    found = [getattr(data, name)() for name in _PHOTOGRAPHS]
    found += [data.stereo_motorcycle()[0], pywt.data.aero(), pywt.data.ascent()] * 2
    greys = [color.rgb2gray(each) if each.ndim == 3 else each / 255 for each in found]
    return [Image.fromarray(grey.astype(np.float32)) for grey in greys]


def photograph(random: Generator) -> Floats:
    """A crop, reduced enough to lose most of its own noise."""
    picture = _photographs()[random.integers(len(_photographs()))]
    side = min(*picture.size, SIDE * log_uniform(random, 1.05, 3.5))
    left, top = (random.uniform(0, length - side) for length in picture.size)
    crop = picture.resize(SHAPE, Image.Resampling.LANCZOS, (left, top, left + side, top + side))
    return np.rot90(np.asarray(crop), random.integers(4))


def _canvas(level: float = 0) -> tuple[Image.Image, ImageDraw.ImageDraw]:
    picture = Image.new("F", (_FINE, _FINE), level)
    return picture, ImageDraw.Draw(picture)


def dead_leaves(random: Generator) -> Floats:
    """The dead-leaves model: ellipses of every size that occlude each other."""
    (picture, draw), least = _canvas(random.random()), log_uniform(random, 2, 16)
    radii = np.minimum(least / np.sqrt(random.random(int(log_uniform(random, 15, 900)))), 200)
    for radius in np.sort(radii)[::-1]:
        x, y, squash = *random.uniform(0, _FINE, 2), random.uniform(0.3, 1)
        box = (x - radius, y - radius * squash, x + radius, y + radius * squash)
        draw.ellipse(box, random.random())
    plane = np.asarray(picture.reduce(2))
    return ndimage.rotate(plane, random.uniform(0, 180), reshape=False, order=1, mode="reflect")


def spots(random: Generator) -> Floats:
    """Vesicles, beads or granules: lone, in clusters, or crowded."""
    width = log_uniform(random, 0.6, 3)
    density = log_uniform(random, 4e-4, 0.06) * np.exp(random.uniform(0, 2) * cloud(random, 2))
    # Where many overlap they become Gaussian, and nothing could tell them from noise.
    is_centre = random.random(SHAPE) < np.minimum(density, 0.05 / width**2)
    heights = random.lognormal(0, random.uniform(0.2, 1.2), SHAPE)
    plane = ndimage.gaussian_filter(np.where(is_centre, heights, 0), width)
    return plane + sometimes(random, random.uniform(0, 2), 0.5) * ndimage.gaussian_filter(plane, 7)


def filaments(random: Generator) -> Floats:
    """Curves that wander at random, run side by side, or leave one centre."""
    bend = log_uniform(random, 0.01, 0.3)
    count, steps = int(log_uniform(random, 8, 900)), int(log_uniform(random, 20, 300))
    headings = random.uniform(0, 7) + random.normal(0, log_uniform(random, 0.1, 6), (count, 1))
    angles = headings + random.normal(0, bend, (count, steps)).cumsum(1)
    starts = random.normal(0, SIDE * (0.03 if chance(random, 0.2) else 0.4), (2, count, 1))
    paths = 0.6 * np.stack([np.sin(angles), np.cos(angles)]).cumsum(2)
    places = starts + random.uniform(0, SIDE, (2, 1, 1)) + paths
    rows, columns = (2 * places).astype(int) % _FINE
    heights = np.broadcast_to(random.lognormal(0, 0.5, (count, 1)), rows.shape)
    fine = np.bincount((rows * _FINE + columns).ravel(), heights.ravel(), _FINE**2)
    fine = ndimage.gaussian_filter(fine.reshape(_FINE, _FINE), log_uniform(random, 1, 4))
    plane = fine[::2, ::2]
    return plane + sometimes(random, random.uniform(0, 2), 0.6) * ndimage.gaussian_filter(plane, 9)


def membranes(random: Generator) -> Floats:
    """Closed lines, as in cell walls and electron micrographs."""
    return sum(
        random.uniform(0.3, 1)
        * np.exp(-np.abs(cloud(random, random.uniform(1.6, 3.2))) * random.uniform(5, 40))
        for _ in range(random.integers(1, 4))
    )


def granules(random: Generator) -> Floats:
    """A dense, even crowd of small bodies: cytoplasm, chromatin, bone or lung."""
    field = ndimage.gaussian_filter(random.normal(size=SHAPE), log_uniform(random, 1.4, 3.5))
    field = field / field.std() + random.uniform(0, 0.8) * cloud(random, random.uniform(1, 2))
    return np.tanh((field - random.uniform(0.3, 1.6)) * log_uniform(random, 1.3, 6)) + 1


def organelles(random: Generator) -> Floats:
    """Dark grains and membranes on a bright ground, as under an electron microscope."""
    parts = (
        _unit(part(random)) * random.uniform(0.3, 1.5) for part in (spots, granules, membranes)
    )
    return np.exp(-sum(parts))


def organs(random: Generator) -> Floats:
    """Even regions, whose contrasts run from faint to that of bone against air."""
    levels = random.random(7) * log_uniform(random, 0.01, 0.4) + 0.5
    levels += (random.random(7) < 0.3) * random.uniform(-0.5, 1, 7)
    field = cloud(random, random.uniform(1.6, 3))
    return ndimage.gaussian_filter(levels[np.digitize(field, np.sort(random.normal(size=6)))], 0.5)


def layers(random: Generator) -> Floats:
    """Strata that bend a little, as in a retina or the wall of a vessel."""
    depth = Y + random.uniform(1, 15) * cloud(random, 3.5) + random.normal(0, 0.2) * X
    places = np.sort(random.normal(random.uniform(-50, 50), random.uniform(10, 70), 30))
    return np.interp(depth, places, np.r_[0, random.random(28) ** 2, 0])


def striations(random: Generator) -> Floats:
    """Patches of fine stripes that bend, as in muscle, myelin or cloth."""
    plane = 0.5 * dead_leaves(random) if chance(random, 0.5) else photograph(random)
    for _ in range(random.integers(1, 5)):
        angle, period = random.uniform(0, np.pi), log_uniform(random, 2.4, 12)
        bend = log_uniform(random, 1, 20) * cloud(random, 3.5)
        along = Y * np.sin(angle) + X * np.cos(angle) + bend
        height = log_uniform(random, 0.03, 0.3) * np.exp(0.4 * cloud(random, 2))
        plane = plane + height * region(random, 10) * np.cos(2 * np.pi * along / period)
    return plane


def haze(random: Generator) -> Floats:
    """Out-of-focus background."""
    return np.exp(random.uniform(0.2, 1) * cloud(random, random.uniform(1.5, 3)))


Kinds = dict[Callable[[Generator], Floats], float]
"""Scene generators, with their relative probabilities."""

UNTEXTURED: Kinds = {photograph: 2, dead_leaves: 1, organs: 2, layers: 1.2, haze: 0.7}
ALL: Kinds = UNTEXTURED | {
    photograph: 6,
    spots: 2,
    filaments: 2.8,
    membranes: 1,
    granules: 1,
    organelles: 0.8,
    striations: 1.2,
}


def _unit(plane: Floats) -> Floats:
    plane = plane - plane.min()
    return plane / (np.quantile(plane[::3, ::3], 0.998) + 0.05 * plane.max() + 1e-9)


def _part(random: Generator, kinds: Kinds) -> Floats:
    plane = _unit(one_of(random, kinds)(random))
    return plane.max() - plane if chance(random, 0.2) else plane


def scene(random: Generator, blur: float, kinds: Kinds = ALL) -> Floats:
    """One or more of the kinds, from 0 to about 1, as sharp as a Gaussian `blur` leaves them."""
    plane = _part(random, kinds)
    for _ in range(one_of(random, {0: 4, 1: 4, 2: 2})):
        other, weight = _part(random, kinds), log_uniform(random, 0.05, 1)
        match random.integers(3):
            case 0:
                plane = plane * (1 + 2 * weight * other)
            case 1:
                plane = plane + weight * other
            case _:
                plane = plane + region(random, 20) * (other - plane)
    if kinds is ALL and chance(random, 0.35):  # Tissue has texture at every size.
        contrast = log_uniform(random, 0.02, 0.35)
        plane = plane * np.exp(contrast * cloud(random, random.uniform(1, 2)))
    if chance(random, 0.3):  # A specimen on an empty background.
        plane = (plane + random.uniform(0, 0.6)) * region(random, log_uniform(random, 1, 40))
    if kinds is ALL and chance(random, 0.1):  # Texture as fine as noise, but patchy and in places.
        grain = cloud(random, random.uniform(0.1, 0.9)) * np.exp(
            random.uniform(0.15, 0.5) * cloud(random, 0.8)
        )
        place = region(random, log_uniform(random, 0.5, 20))
        plane = plane * np.exp(log_uniform(random, 0.03, 0.15) * grain * place)
    return _unit(ndimage.gaussian_filter(plane, blur)).astype(np.float32)
