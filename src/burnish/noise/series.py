"""Measures noise along time, where a scene's texture cannot be mistaken for it.

Arrays are `(samples, frames, slices, rows, columns)`. The weakest principal components along time
hold all of the noise and the least of the scene, so their images stand in for the frames.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from burnish.core.arrays import Doubles
from burnish.core.progress import Progress
from burnish.noise.curves import Curve, VarianceLaw
from burnish.noise.estimation import MaskedPixels, summarise
from burnish.noise.local import LocalNoise, brightness
from burnish.noise.model import NoiseModel
from burnish.noise.sharing import SharedNoise
from burnish.noise.stabilise import Anscombe, stabiliser
from burnish.noise.windows import SIDE

_MOST_IMAGES = 3
_STRIDE = 3  # between the pixels that choose the components, so that the others can measure them
_INTENSITIES = 12  # at which the variance is measured
_LEAST_RISE = 0.2  # of the variance, over those intensities. Less is left to the local level.
_ROUNDING = 4  # Up to this many steps of the floating-point type are no noise.
_SATURATION = 1.3  # Stabilised counts have a variance within 0.03 of 1 - exp(-this * their mean).
_MARGIN = 1.1  # on the variance: too low an estimate costs far more than too high a one


class SeriesNoise(NamedTuple):
    """The noise of one tile of a series."""

    model: NoiseModel
    local: LocalNoise | None
    """For the slices of one frame."""
    shared: dict[int, SharedNoise]
    """By axis, where neighbouring frames or slices share noise."""

    @classmethod
    def of(cls, series: NDArray[Any], model: NoiseModel, progress: Progress) -> SeriesNoise:
        """Refine a model that was measured in single frames. A stated one holds as it is."""
        if (has_content := np.ptp(series, axis=(0, 2, 3, 4)) > 0).any():
            series = series[:, has_content]  # Blank frames would be the weakest components.
        if series.shape[1] == 1 or min(series.shape[3:]) < SIDE:
            return cls(model, _in_one_frame(model, series), {})
        is_measured = any(model.variation)
        if is_measured and (model := _with_law(model, series)).is_silent:
            return cls(model, None, {})
        progress(0)
        with np.errstate(over="ignore"):
            stabilised = stabiliser(model.curve, series).forward(series)
        frames = brightness(stabilised, model)
        in_time = SharedNoise.of(frames - frames.mean(0))
        progress(0)
        images = _weakest_components(in_time.whitened(frames, 0) if in_time else frames)
        found = {1: in_time, 2: SharedNoise.of(images.swapaxes(0, 1))}
        local = (
            _with_lone_photons(_local(images, progress), model.curve, series)
            if is_measured
            else _in_one_frame(model, series)
        )
        return cls(model, local, {axis: each for axis, each in found.items() if each})


def _in_one_frame(model: NoiseModel, series: NDArray[Any]) -> LocalNoise | None:
    return None if model.spectrum is None else LocalNoise.of(series[:, 0], model)


def _with_law(model: NoiseModel, series: NDArray[Any]) -> NoiseModel:
    """The model, with a straight line for its curve: the variance along time against the mean.

    Any wiggle in a curve would bend the stabilised signal, and so raise its rank.
    """
    images = np.concatenate([_weakest_components(each) for each in series]).astype(float)
    # What motion leaves in the images is smooth, so it cancels between neighbouring pixels.
    squares = np.square(np.diff(images)).mean(0).ravel() / 2
    means = series[..., 1:].mean((0, 1), dtype=float).ravel()
    groups = np.array_split(means.argsort(), _INTENSITIES)
    intensities, variances = np.array([(means[at].mean(), squares[at].mean()) for at in groups]).T
    is_noisy = variances > np.square(_ROUNDING * np.finfo(series.dtype).eps * intensities)
    if not is_noisy.any():
        return NoiseModel.white(0)
    return replace(model, curve=_line_through(intensities[is_noisy], variances[is_noisy]))


def _local(images: NDArray[Any], progress: Progress) -> LocalNoise:
    """The noise at each place of each slice."""
    usable = np.ones(images.shape[2:], bool)
    found = summarise([MaskedPixels(plane, usable) for plane in np.concatenate(images)])[0]
    even, powers = replace(found, curve=VarianceLaw((found.sigma**2,))), []
    for image in images:
        progress(0)
        powers.append(LocalNoise.of(image[None], even).power)
    return LocalNoise(np.mean(powers, 0) * np.float32(_MARGIN * found.sigma**2))


def _with_lone_photons(local: LocalNoise, curve: Curve, series: NDArray[Any]) -> LocalNoise:
    """Add the variance that stabilising falls short by, below about one photon a pixel.

    Rare photons have little variance, but each is a tall spike, which would be kept as signal.
    """
    law = stabiliser(curve, series)
    if not isinstance(law, Anscombe):
        return local
    means = scipy.ndimage.uniform_filter(series.mean((0, 1), dtype=float), SIDE, axes=(1, 2))
    shortfall = np.exp(-_SATURATION * np.maximum((means - law.zero) / law.gain, 0))
    at_windows = scipy.ndimage.zoom(
        shortfall, np.divide(local.variance.shape, means.shape), order=1
    )
    return LocalNoise(local.power + at_windows[..., None].astype(np.float32))


def _weakest_components(frames: NDArray[Any]) -> NDArray[Any]:
    """The images of a few among the weakest third. The mean is no component."""
    changes = frames - frames.mean(0)
    rows = changes[..., ::_STRIDE, ::_STRIDE].reshape(len(frames), -1).astype(float)
    contrasts = scipy.linalg.helmert(len(frames))
    scatter = contrasts @ np.einsum("tp,sp->ts", rows, rows) @ contrasts.T
    weakest = (np.linalg.eigh(scatter)[1].T @ contrasts)[: max(len(frames) // 3, 1)]
    chosen = weakest[:: -(-len(weakest) // _MOST_IMAGES)].astype(changes.dtype)
    return np.asarray(np.einsum("kt,t...->k...", chosen, changes))


def _line_through(intensities: Doubles, variances: Doubles) -> VarianceLaw:
    """The line with the least relative error. It is level unless it clearly rises."""
    origin, span, unit = intensities[0], np.ptp(intensities) or 1, variances.mean()
    terms = np.array([np.ones(len(variances)), (intensities - origin) / span]) * unit / variances
    least, rise = scipy.optimize.nnls(terms.T, np.ones(len(variances)))[0] * unit
    if rise < _LEAST_RISE * least:
        return VarianceLaw((float(least + rise / 2),))
    return VarianceLaw((float(least), float(rise / span)), float(origin))
