"""Statistics that describe a class of images: spectral signatures, and histograms of gradients.

A signature [1]_ is a mean power spectrum, estimated by Welch's method [2]_. The survey of Gaussian
scale mixtures [3]_ describes it.

References
----------
.. [1] Torralba, A. and Oliva, A. (2003). Statistics of natural image categories. Network:
   Computation in Neural Systems 14, 391-412.
.. [2] Welch, P. (1967). The use of the fast Fourier transform for the estimation of power spectra:
   A method based on time averaging over short, modified periodograms. IEEE Transactions on Audio
   and Electroacoustics 15, 70-73.
.. [3] Arun Kumar, K., Nandhini, R., Dhivya, S. and Logeshwari, M. (n.d.). A survey on image
   denoising using different denoising methods.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from burnish.core.arrays import Doubles

SHARES = (0.6, 0.8, 0.9)  # of the energy, which the curves of a signature enclose
_MAX_FITTED_FREQUENCY = 0.4  # cycles per pixel. The slope is fitted below it, short of Nyquist.


@dataclass(frozen=True, eq=False)
class Signature:
    """A mean power spectrum (Torralba and Oliva, 2003)."""

    power: Doubles
    """Square, with zero frequency in the middle. Its mean is the variance of the images."""

    @classmethod
    def of(cls, planes: Sequence[Doubles], side: int) -> Self:
        """Welch's mean over half-overlapping Hann windows."""
        taper, total, count = np.outer(*[np.hanning(side + 2)[1:-1]] * 2), np.zeros((side,) * 2), 0
        for plane in planes:
            windows = np.lib.stride_tricks.sliding_window_view(plane, taper.shape)
            for row in windows[:: side // 2, :: side // 2]:
                whole = row[np.isfinite(row).all((1, 2))]
                centred = whole - whole.mean((1, 2), keepdims=True)
                total += np.square(abs(np.fft.fft2(centred * taper))).sum(0)
                count += len(whole)
        if not count:
            raise ValueError(
                f"Every square of {side} pixels has missing values. Give a smaller `window`."
            )
        return cls(np.fft.fftshift(total) / (count * np.square(taper).sum()))

    @property
    def frequencies(self) -> Doubles:
        """Along either axis of `power`, in cycles per pixel."""
        return np.fft.fftshift(np.fft.fftfreq(len(self.power))).astype(float)

    @property
    def levels(self) -> dict[float, float]:
        """The power at the curves that enclose 60, 80 and 90% of the energy."""
        falling = np.sort(self.power, None)[::-1]
        places = np.searchsorted(np.cumsum(falling), np.multiply(SHARES, falling.sum()))
        return dict(zip(SHARES, falling[places].tolist(), strict=True))

    @property
    def slope(self) -> float:
        """The exponent with which power falls. It is 0 for white noise, and near 2 for scenes."""
        radius = np.hypot(self.frequencies[:, None], self.frequencies)
        used = (radius > 2 / len(radius)) & (radius < _MAX_FITTED_FREQUENCY) & (self.power > 0)
        if not used.any():
            return float("nan")
        logs = np.log(radius[used]), np.log(self.power[used])
        return float(-np.polyfit(*logs, 1, w=1 / radius[used])[0])

    def plot(self, axes: Any = None) -> Any:
        """Draw the spectrum and its three curves on matplotlib axes, and return them."""
        axes, at = axes or _new_axes(1), self.frequencies
        axes.pcolormesh(
            at, at, np.log10(self.power + 1e-12 * self.power.max() + 1e-300), cmap="gray"
        )
        axes.contour(at, at, self.power, sorted(set(self.levels.values())), colors="#e8912d")
        axes.set(
            xlabel="cycles per pixel, x",
            ylabel="cycles per pixel, y",
            aspect=1,
            ylim=(at[-1], at[0]),
        )
        return axes


@dataclass(frozen=True, eq=False)
class Gradients:
    """Histograms of an image's gradients. Each is `(shares, edges)`."""

    magnitude: tuple[Doubles, Doubles]
    orientation: tuple[Doubles, Doubles]
    """Of the gradient, weighted by its magnitude, in degrees anticlockwise from rightward."""

    @classmethod
    def of(cls, planes: Sequence[Doubles], bins: int) -> Self:
        """From Sobel's differences, in the image's units per pixel."""
        from scipy import ndimage

        parts = [(ndimage.sobel(p, 1) - 1j * ndimage.sobel(p, 0)).ravel() / 8 for p in planes]
        slopes = (joined := np.concatenate(parts))[np.isfinite(joined)]
        half = 90 / bins  # The first bin is centred on 0.
        degrees = (np.degrees(np.angle(slopes)) + half) % 180 - half
        histograms = (
            np.histogram(abs(slopes), bins, (0, float(abs(slopes).max(initial=1e-30)))),
            np.histogram(degrees, bins, (-half, 180 - half), weights=abs(slopes)),
        )
        return cls(*((counts / (counts.sum() or 1), edges) for counts, edges in histograms))

    def plot(self, axes: Any = None) -> Any:
        """Draw both on a pair of matplotlib axes, and return those."""
        left, right = axes = _new_axes(2) if axes is None else axes
        left.stairs(*self.magnitude, fill=True)
        left.set(xlabel="gradient magnitude", ylabel="share", yscale="log")
        right.stairs(*self.orientation, fill=True)
        right.set(xlabel="gradient orientation, degrees")
        return axes


def _new_axes(count: int) -> Any:
    from matplotlib import pyplot  # Only its figures appear in a console or a notebook.

    return pyplot.subplots(1, count, layout="constrained")[1]
