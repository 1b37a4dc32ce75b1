"""The rounds of the low-rank filter, for each quality and each kind of input.

They were found by a search that changes one number at a time, and weighs the error against the
work. It used crops of seven photographs and an MRI slice at sigmas from 12 to 45, and for volumes
an MRI, a confocal stack and pollen. Some feedbacks and ridges were then adjusted on the real CT,
fluorescence and MRI that docs/figures.md scores.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

from burnish.core.parameters import Quality
from burnish.patches.matching import Search
from burnish.patches.shrinkage import Shrinkage


class Round(NamedTuple):
    """One pass over the image."""

    search: Search
    shrinkage: Shrinkage
    feedback: float = 1.0
    """The share of the noise's amplitude that is fed back into the next round's input."""
    for_colour: float = 1.0
    """Scales the ridge for the colour components. At 0 they sit out: they have less to gain."""


# The first round's shrinkage. Noise alone spreads a small group's components over a wide range of
# powers. This gain dips just below zero across that range, so it removes them all and tolerates a
# sigma that is too high.
_FIRST = Shrinkage("patches", ridge=1.7, gain=(1.0, 0.5, -8.1, 6.7), taper=0.9)

_BEST_CYCLE = (
    Round(Search(8, 40, 64, stride=6, distance_penalty=6e-5, cover=2), Shrinkage("pixels")),
    Round(Search(5, 48, 64, stride=5, distance_penalty=6e-5, cover=2), Shrinkage("patches")),
    Round(Search(6, 40, 64, stride=6, distance_penalty=6e-5, cover=2), Shrinkage("pixels")),
    Round(Search(7, 32, 64, stride=6, distance_penalty=6e-5, cover=2), Shrinkage("patches")),
)


def _best_round(index: int, count: int = 8) -> Round:
    """Where the guide has little noise, which is at first and towards the end, skipping is safe."""
    search, shrinkage, *_ = _BEST_CYCLE[index % len(_BEST_CYCLE)]
    return Round(
        replace(search, skip=1 if 0 < index <= count // 2 else 2),
        replace(shrinkage, ridge=1.3 if index else 0.6, taper=1.5),
        feedback=0.82 * (count - 1 - index) / count,
    )


# A search starts with its patch, its group and its window.
PLANES: dict[Quality, tuple[Round, ...]] = {
    "fast": (
        Round(Search(8, 16, 16, stride=8, distance_penalty=2.5e-3, cover=1), _FIRST),
        Round(
            Search(5, 40, 32, stride=5, skip=2, distance_penalty=6e-5, cover=1),
            Shrinkage("pixels", ridge=0.55, taper=1.3),
            feedback=0,
        ),
    ),
    "balanced": (
        Round(Search(8, 16, 24, stride=7, distance_penalty=9e-4, cover=2), _FIRST),
        Round(
            Search(5, 20, 32, stride=5, skip=2, distance_penalty=4e-5, cover=1),
            Shrinkage("pixels", ridge=0.31, taper=1.6),
            feedback=0.5,
            for_colour=0,
        ),
        Round(
            Search(6, 24, 32, stride=6, skip=2, distance_penalty=1.4e-4, cover=1),
            Shrinkage("patches", ridge=1.6, taper=1.6),
            feedback=0.22,
            for_colour=0,
        ),
        Round(
            Search(5, 36, 40, stride=4, skip=2, distance_penalty=8e-5, cover=1),
            Shrinkage("pixels", ridge=4, taper=1.6),
            feedback=0,
            for_colour=0.3,  # by trial on five colour photographs
        ),
    ),
    "best": (
        Round(Search(9, 16, 32, stride=7, distance_penalty=2e-4, cover=2), _FIRST),
        *map(_best_round, range(8)),
    ),
}
# For the halved image. Its noise is seldom quite white, and near patches are misled less by that.
COARSE = (
    Round(Search(8, 24, 16, stride=7, distance_penalty=8e-4, cover=2), replace(_FIRST, taper=0.3)),
    Round(
        Search(5, 42, 16, stride=5, skip=2, distance_penalty=1e-3, cover=2),
        Shrinkage("pixels", ridge=0.5, taper=1.3),
        feedback=0,
    ),
)


_cubes = partial(Search, window=8, reach=3, depth=3, cover=1)
_pixels = partial(Shrinkage, "pixels", taper=2.1)

# A search starts with its patch and its group.
VOLUMES: dict[Quality, tuple[Round, ...]] = {
    "fast": (
        Round(_cubes(5, 16, stride=4, skip=2, distance_penalty=0.1), _FIRST),
        Round(_cubes(3, 48, stride=3, skip=2, distance_penalty=0.2), _pixels(0.5), feedback=0),
    ),
    "balanced": (
        Round(_cubes(5, 16, stride=3, skip=2, distance_penalty=0.03, cover=2), _FIRST),
        Round(_cubes(4, 32, stride=4, skip=2, distance_penalty=0.03), _pixels(0.4), feedback=0.5),
        Round(_cubes(4, 32, stride=4, distance_penalty=0.003), _pixels(2.0), feedback=0.25),
        Round(_cubes(3, 40, stride=3, skip=2, distance_penalty=0.005), _pixels(3.2), feedback=0),
    ),
    "best": (
        Round(_cubes(5, 16, stride=3, distance_penalty=0.1, cover=2), _FIRST),
        *(
            Round(
                _cubes(4 - index % 2, 56, window=12, stride=3, distance_penalty=0.002, cover=2),
                _pixels(1.0 if index else 0.5),
                feedback=0.17 * (4 - index),
            )
            for index in range(5)
        ),
    ),
}
