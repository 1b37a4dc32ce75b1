"""The bands that a line crosses: where their edges lie, at half height between their levels."""

from typing import NamedTuple

import numpy as np
import scipy

from burnish.core.arrays import Doubles

# Chosen by trial, on simulated speckle and on carotid scans.
_BLUR = 1.0  # samples: the sigma under which bands are looked for
_LEAST_SHARE = 0.25  # of the profile's range, that an edge must span
_LEAST_SIGMAS = 6.0  # of the noise, that an edge must span: pure noise ranges over about 5
_LEVEL_DISTANCE = 0.1  # of the line: the farthest from an edge that a band's level is read
_LEAST_DISTANCE = 6.0  # samples: but on a short line, this far
_ROUNDS = 3  # of finding the levels from the edges, and the edges from the levels
_SIGMA_IN_MEDIANS = 1.4826  # of a normal variable's absolute value


class Bands(NamedTuple):
    """What a line crosses."""

    edges: Doubles
    """In samples from the line's start. There is a band between each two."""
    rises: Doubles
    """The change in level at each edge."""

    @property
    def main(self) -> int | None:
        """The band with the greatest product of width and contrast, if there is any."""
        contrasts = np.minimum(abs(self.rises[:-1]), abs(self.rises[1:]))
        return int(np.argmax(np.diff(self.edges) * contrasts)) if len(contrasts) else None


def mean_profile(strip: Doubles) -> Doubles:
    """The mean of parallel profiles, one a row, over their finite values."""
    known = np.isfinite(strip)
    counts = known.sum(0)
    return np.where(counts, np.where(known, strip, 0).sum(0) / np.maximum(counts, 1), np.nan)


def bands_in(strip: Doubles) -> Bands:
    """The alternately dark and bright bands in the mean of parallel profiles."""
    profile = mean_profile(strip)
    known = np.flatnonzero(np.isfinite(profile))
    if len(known) < 2:
        return Bands(np.empty(0), np.empty(0))
    profile = np.interp(np.arange(len(profile)), known, profile[known])
    smooth = scipy.ndimage.gaussian_filter1d(profile, _BLUR)
    rounding = 1e-6 * abs(smooth).max()
    least = max(_LEAST_SHARE * np.ptp(smooth), _LEAST_SIGMAS * _noise(strip), rounding)
    turns = _turning_points(smooth, least)
    levels = np.stack([smooth[turns[:-1]], smooth[turns[1:]]], 1)
    edges = _crossings(profile, turns, levels)
    # The extremes are the noise's too, so each level is read again beside its edge.
    for _ in range(_ROUNDS if len(edges) else 0):
        levels = _levels_beside(profile, edges)
        edges = _crossings(profile, turns, levels)
    return Bands(edges, levels[:, 1] - levels[:, 0])


def _noise(strip: Doubles) -> float:
    """The sigma of the blurred mean profile, from how the strip's two sides differ."""
    half = len(strip) // 2
    apart = (mean_profile(strip[:half]) - mean_profile(strip[len(strip) - half :])) / 2
    if not (apart := apart[np.isfinite(apart)]).size:
        return 0
    apart = scipy.ndimage.gaussian_filter1d(apart, _BLUR)
    return float(_SIGMA_IN_MEDIANS * np.median(abs(apart - np.median(apart))))


def _turning_points(profile: Doubles, least: float) -> list[int]:
    """The alternating peaks and troughs that differ by more than `least`."""
    turns: list[int] = []
    low = high = direction = 0
    for at, value in enumerate(profile):
        low, high = at if value < profile[low] else low, at if value > profile[high] else high
        if direction <= 0 and value - profile[low] > least:
            turns.append(low)
            direction, high = 1, at
        elif direction >= 0 and profile[high] - value > least:
            turns.append(high)
            direction, low = -1, at
    return [*turns, high if direction > 0 else low] if turns else []


def _crossings(profile: Doubles, turns: list[int], levels: Doubles) -> Doubles:
    """Between each two turns, where a step from one level to the other fits best."""
    edges = []
    for start, stop, middle in zip(turns, turns[1:], levels.mean(1), strict=False):
        part = profile[start : stop + 1]
        above = (part - middle) * np.sign(part[-1] - part[0])
        at = int(np.cumsum(above[:-1]).argmin())
        rise = above[at + 1] - above[at]
        edges.append(start + at + (np.clip(-above[at] / rise, 0, 1) if rise > 0 else 0.5))
    return np.array(edges)


def _levels_beside(profile: Doubles, edges: Doubles) -> Doubles:
    """The level before and after each edge: in a narrow band, that of its middle."""
    farthest = max(_LEVEL_DISTANCE * len(profile), _LEAST_DISTANCE)
    room = np.concatenate([edges[:1], np.diff(edges) / 2, len(profile) - 1 - edges[-1:]])
    distances = np.minimum(np.stack([room[:-1], room[1:]], 1), farthest) * (-1, 1)
    places = edges[:, None, None] + distances[..., None] * np.linspace(0.7, 1.3, 16)
    return np.asarray(np.interp(places, np.arange(len(profile)), profile).mean(-1))
