"""The logarithms of a band's multipliers, as a Gaussian Markov field on a 3 x 3 stencil."""

import numpy as np

from burnish.core.arrays import Floats

_STEPS = 4
# Scoring takes the likelihood's curvature for 1. Peaks have more, so steps are cut short.
_CURVATURE, _STEEPEST = 1.5, 8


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


def most_probable(energy: Floats, stencil: Floats, steps: int = _STEPS) -> Floats:
    """The multipliers `z = exp(l)` that minimise `sum(l + energy / z) + l Q l / 2`.

    The first term is the likelihood of coefficients whose squares are `energy`, and `Q` is the
    field's `precision`. The problem is convex, and each step of Fisher scoring is one filtering.
    """
    from scipy import fft

    logs = np.log(np.maximum(fft.irfft2(fft.rfft2(energy) / (1 + stencil)), energy.min()))
    gain = 1 / (_CURVATURE + stencil)
    for _ in range(steps):
        surprise = np.minimum(energy * np.exp(-logs), _STEEPEST) - 1
        logs = fft.irfft2(fft.rfft2(_CURVATURE * logs + surprise) * gain)
    return np.asarray(np.exp(logs))
