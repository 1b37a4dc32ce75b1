"""The axis about which parallel views agree best with each other, and how sure that is."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from burnish.core.arrays import Doubles, Floats
from burnish.tomography.angles import directions_in

Spectra = NDArray[np.complex128]

# All were chosen by trial.
_NOISE_MARGIN = 1.5  # A frequency counts once its power is this many times the noise's median.
_MAX_HARMONICS = 200  # of the angle, that are fitted
_HARMONICS_PER_VIEW = 0.8  # Fewer harmonics than views leave a residual to test a centre by.
_UPSAMPLING = 64  # Candidate centres lie half a column apart, divided by this.
_OBJECT_LEVEL = 0.1  # the share of the peak attenuation from which a column shows the object


class Axis(NamedTuple):
    """A column, and its standard error."""

    center: float
    error: float


def harmonics(angles: Doubles) -> tuple[Floats, Floats]:
    """Orthonormal rows that span the even harmonics of the angle in order, and the odd ones."""
    directions = directions_in(angles)
    orders = np.arange(1, int(np.clip(_HARMONICS_PER_VIEW * directions, 2, _MAX_HARMONICS)))
    waves = np.exp(1j * np.radians(angles)[:, None] * orders)
    odd, even = (np.ascontiguousarray(waves[:, start::2]).view(float) for start in (0, 1))
    even = np.hstack([np.ones((len(angles), 1)), even])
    return np.linalg.qr(even)[0].T.astype(np.float32), np.linalg.qr(odd)[0].T.astype(np.float32)


def refined_center(sinograms: Floats, bases: tuple[Floats, Floats], center: float) -> Axis:
    """The centre that best meets Helgason and Ludwig's conditions.

    About the true axis, a view's spectrum at frequency w has a real part made of even harmonics of
    the angle and an imaginary part made of odd ones, up to order w times the object's radius. The
    energy that fits is a sinusoid in the centre for each w, so one FFT tries every centre.
    """
    width = sinograms.shape[-1]
    views, radius, extra_orders = _tapered(sinograms, center)
    even, odd = (fft.rfft(basis @ views, 2 * width).astype(complex) for basis in bases)
    fits = [np.cumsum((part**2).sum(axis=0), axis=0) for part in (even, odd)]
    highest = np.pi * np.arange(width + 1) / width * radius
    orders = np.ceil(highest + extra_orders + highest ** (1 / 3)).astype(int)
    usable = np.flatnonzero(orders < min(map(len, fits)) - 1)[1:]
    if not usable.size:  # There are too few views to test any frequency.
        return Axis(center, math.inf)
    gain = np.zeros(width + 1, complex)
    gain[usable] = fits[0][orders[usable] // 2 * 2, usable]
    gain[usable] -= fits[1][(orders[usable] - 1) // 2 * 2 + 1, usable]
    gain[usable] *= _signal_shares(even, odd, orders)[usable]
    scores = fft.irfft(gain, 2 * width * _UPSAMPLING)
    centers = np.arange(len(scores)) / (2 * _UPSAMPLING)
    scores[abs(centers - center) > radius / 2] = -np.inf
    if not gain.any():
        return Axis(center, math.inf)
    best = float(centers[scores.argmax()])
    return Axis(best, _standard_error(gain, best, width / radius))


def _signal_shares(even: Spectra, odd: Spectra, orders: NDArray[np.intp]) -> Doubles:
    """Wiener's weight for each frequency. Those of noise alone would add false peaks."""
    count = min(even.shape[1], odd.shape[1])
    power = (abs(even[:, :count]) ** 2 + abs(odd[:, :count]) ** 2).mean(axis=0)
    is_fitted = np.arange(count)[:, None] <= orders
    if is_fitted.all():
        return np.ones(len(orders))
    noise = np.median(power[~is_fitted])  # The object has no harmonics beyond its orders.
    fitted = ndimage.gaussian_filter1d((power * is_fitted).sum(axis=0) / is_fitted.sum(axis=0), 2)
    return np.asarray(np.clip(1 - _NOISE_MARGIN * noise / np.maximum(fitted, 1e-300), 0, 1))


def _standard_error(gain: Spectra, center: float, run: float) -> float:
    """How much the frequencies disagree about the centre, by the jackknife.

    Each `run` of neighbours says the same, because the object is narrower than the padded view.
    """
    turns = 2 * np.pi * np.arange(len(gain)) / (len(gain) - 1)
    terms, starts = gain * np.exp(1j * turns * center), np.arange(0, len(gain), math.ceil(run))
    slopes = np.add.reduceat(turns * terms.imag, starts)
    curvatures = np.add.reduceat(turns**2 * terms.real, starts)
    others = curvatures.sum() - curvatures
    return float(np.sqrt(np.sum((slopes / others) ** 2))) if (others > 0).all() else math.inf


def _tapered(sinograms: Floats, center: float) -> tuple[Floats, float, float]:
    """Views that are zero at both ends, their radius, and how many harmonics the tapering adds."""
    width, profile = sinograms.shape[-1], sinograms.mean(axis=0)
    offsets, rim = np.arange(width) - center, max(width // 100, 1)
    ends = np.array([profile[:, :rim].mean(), profile[:, -rim:].mean()])
    shadow = ndimage.uniform_filter(profile, (max(len(profile) // 30, 1), 3)).max(axis=0)
    in_object = shadow - ends.min() > _OBJECT_LEVEL * (shadow.max() - ends.min())
    if in_object.any() and not (in_object[0] or in_object[-1]):
        air = np.linspace(ends[0], ends[1], width, dtype=np.float32)
        radius = min(1.1 * abs(offsets[in_object]).max() + 2, abs(offsets).max())
        return sinograms - air, float(radius), 1
    radius = max(min(center, width - 1 - center), 2)
    window = np.cos(np.pi / 2 * np.clip(offsets / radius, -1, 1)).astype(np.float32) ** 2
    level = (sinograms @ window / window.sum()).mean(axis=1)[:, None, None]
    # What lies outside the window crosses it faster than anything inside.
    return (sinograms - level) * window, max(radius, width - radius), math.pi
