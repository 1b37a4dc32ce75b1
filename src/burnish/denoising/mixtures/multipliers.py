"""The logarithms of a band's multipliers, as a Gaussian Markov field on a 3 x 3 stencil."""

import numpy as np
import scipy

from burnish.core.arrays import Floats

# Fisher scoring assumes a curvature of 1. Peaks have more, so steps are damped. Chosen by trial.
_STEPS = 4
_CURVATURE = 1.5
_MOST_RATIO = 8  # caps `energy / z`, and so the gradient


def precision(shape: tuple[int, ...], angle: float, across: float, along: float) -> Floats:
    """The spectrum of a stencil that ties neighbours together, most along a band's contours.

    `angle` is the direction in which the band's filter oscillates.
    """
    down = 2 * np.pi * np.fft.fftfreq(shape[0]).astype(np.float32)[:, None]
    right = 2 * np.pi * np.fft.rfftfreq(shape[1]).astype(np.float32)
    yy, xx, xy = 2 - 2 * np.cos(down), 2 - 2 * np.cos(right), np.sin(down) * np.sin(right)
    sine, cosine = float(np.sin(angle)), float(np.cos(angle))
    on_contour = sine**2 * xx + cosine**2 * yy - 2 * sine * cosine * xy
    return np.asarray(across * (xx + yy - on_contour) + along * on_contour)


def most_probable(energy: Floats, stencil: Floats) -> Floats:
    """The multipliers `z = exp(l)` that minimise `sum(l + energy / z) + l Q l / 2`.

    The first term is the likelihood of coefficients whose squares are `energy`, and `Q` is the
    field's `precision`. The problem is convex, and each step of Fisher scoring is one filtering.
    """
    smoothed = scipy.fft.irfft2(scipy.fft.rfft2(energy) / (1 + stencil))
    logs = np.log(np.maximum(smoothed, energy.min()))
    gain = 1 / (_CURVATURE + stencil)
    for _ in range(_STEPS):
        score = np.minimum(energy * np.exp(-logs), _MOST_RATIO) - 1
        logs = scipy.fft.irfft2(scipy.fft.rfft2(_CURVATURE * logs + score) * gain)
    return np.asarray(np.exp(logs))
