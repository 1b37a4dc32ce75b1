"""What an image shows: blobs or tubes, bright or dark, and how wide.

Each guess is scored by the squared steps along the outlines that it explains, on every level of a
pyramid. A nucleus thus beats its own chromatin, and a tree of vessels beats the optic disc.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy import ndimage

from burnish.core.arrays import Floats
from burnish.core.progress import Progress
from burnish.segmentation.component_tree import Scoring, best_components, weighted_median
from burnish.segmentation.smoothing import blurred, structure_tensor
from burnish.segmentation.splines import BinnedPlane, MaskedPlane

Structure = Literal["blobs", "tubes"]

# Fitted on half of the nuclei and the vessels that the manual's figures are measured on.
_BLUR = 0.8  # pixels of each level
_LINEAR_RANGE = 2.0  # times the usual height. Beyond it heights are compressed, against outliers.
_NOISE_QUANTILE = 0.6  # of a level's squared steps
_NOISE_COST = 2.0  # times that quantile is taken from each squared step
_LEAST_PIXELS = 14.0  # of a blob on its level
_MOST_PIXELS = 300.0  # Larger blobs are left to the next level.
_ROUNDNESS = 20.0
_MOST_ELONGATION = 4.0
# Blobs' least lead over those of the other polarity, as a share of their level's squared steps.
# White, smoothed and photon noise stay under it.
_EVIDENT = 0.035
_WIDEST_TUBE = 5  # pixels of its level
_TUBE_SIZE = 8.0  # likewise: the widest tubes that go with those, as a tree has both
_TUBE_LENGTH = 8.0  # likewise: the sigma over which a tube keeps its direction
_STRAIGHTNESS = 3.0  # the power of that coherence
_TUBE_WEIGHT = 0.6  # puts the two scores on one scale

_SMALLEST_LEVEL = 12  # pixels a side
_MOST_LEVEL_PIXELS = 2**19  # The middle of a larger level stands for all of it.


class Guess(NamedTuple):
    """One reading of an image."""

    score: float
    structure: Structure
    sign: int | None
    """1 for bright and -1 for dark. Like the size, None where nothing was evident."""
    size: float | None
    """The width, in pixels."""
    is_evident: bool = False
    """Blobs make up so many of the image's edges that they cannot be noise."""


def guess_structures(
    planes: Sequence[MaskedPlane],
    structure: Structure | None,
    sign: int | None,
    size: float | None,
    progress: Progress,
) -> Guess:
    """The best guess that agrees with what is given. Planes have their background near 0."""
    heights = np.concatenate([abs(blurred(p.values, 1)[p.usable][::7]) for p in planes])
    linear = np.float32(_LINEAR_RANGE * np.quantile(heights, 0.99) + 1e-6)
    guesses = [Guess(0, structure or "blobs", sign, size)]
    for halvings, level in enumerate(_pyramid(planes)):
        progress(1 - 0.5**halvings)
        seen, share = _sample(level, linear)
        steps = (
            np.concatenate([np.diff(each, axis=a).ravel() for each in seen for a in (0, 1)]) ** 2
        )
        if not (steps := steps[np.isfinite(steps)]).size:
            continue
        cost = _NOISE_COST * float(np.quantile(steps[::5], _NOISE_QUANTILE))
        weight, signs = 2**halvings / share, [sign] if sign else [1, -1]
        if structure != "tubes":
            blobs = {each: _as_blobs([each * plane for plane in seen], cost) for each in (1, -1)}
            for each in signs:
                (score, width), energy = blobs[each], np.maximum(steps - cost, 0).sum()
                is_evident = bool(score - blobs[-each][0] > _EVIDENT * energy)
                width = round(width * 2**halvings, 1)
                guesses.append(Guess(weight * score, "blobs", each, width, is_evident))
        for each in signs if structure != "blobs" else ():
            score = _TUBE_WEIGHT * sum(_as_tubes(each * plane, cost) for plane in seen)
            guesses.append(Guess(weight * score, "tubes", each, _TUBE_SIZE * 2**halvings))
    best = max(guesses, key=lambda guess: guess.score)
    if best.structure == "blobs" and not best.is_evident:  # They may be peaks of noise.
        return best._replace(sign=sign, size=size)
    return best._replace(size=size or best.size)


def _pyramid(planes: Sequence[MaskedPlane]) -> Iterator[Sequence[MaskedPlane]]:
    while planes := [each for each in planes if min(each.values.shape) >= _SMALLEST_LEVEL]:
        yield planes
        halved = (BinnedPlane.of(each._replace(origin=(0, 0)), 2, filled=False) for each in planes)
        planes = [MaskedPlane(each.means, each.known) for each in halved]


def _sample(level: Sequence[MaskedPlane], linear: np.float32) -> tuple[list[Floats], float]:
    """Bands of rows, smoothed and with NaN where unusable, and their share of the level."""
    share = min(_MOST_LEVEL_PIXELS / sum(each.values.size for each in level), 1)
    seen = []
    for values, usable, _ in level:
        spare = int(len(values) * (1 - share) / 2)
        rows = slice(spare, len(values) - spare)
        coverage = np.maximum(blurred(usable[rows].astype(np.float32), _BLUR), 0.01)
        heights = np.arcsinh(blurred(values[rows], _BLUR) / (coverage * linear))
        seen.append(np.where(usable[rows], heights, np.float32("nan")))
    return seen, share


def _as_blobs(planes: Sequence[Floats], cost: float) -> tuple[float, float]:
    """The total score of the best blobs, and their typical width."""
    scoring = Scoring(cost, _LEAST_PIXELS, _MOST_PIXELS, _ROUNDNESS, _MOST_ELONGATION)
    found = [
        best_components(each, float(np.nanquantile(each[::3, ::3], 0.25)), (1.0, 1.0), scoring)
        for each in planes
        if np.isfinite(each[::3, ::3]).any()
    ]
    scores = np.concatenate([[], *(each.scores for each in found)])
    pixels = np.concatenate([[], *(each.pixels for each in found)])
    return float(scores.sum()), 2 * math.sqrt(weighted_median(pixels, scores) / math.pi)


def _as_tubes(plane: Floats, cost: float) -> float:
    """The score of the outlines of all that is thin and long."""
    known = np.isfinite(plane)
    thin = (
        ndimage.white_tophat(np.where(known, plane, plane[known].max(initial=0)), _WIDEST_TUBE)
        * known
    )
    soft = blurred(thin[1:-1, 1:-1], _BLUR)  # Cameras and scanners often spoil the outermost line.
    sine, cosine, total = structure_tensor(soft, _TUBE_LENGTH)
    # From 0 to 1: how well the steps around a pixel share one direction.
    coherence = (cosine * cosine + sine * sine) / (total * total + np.float32(1e-20))
    return float((np.maximum(total - cost, 0) * coherence**_STRAIGHTNESS).sum())
