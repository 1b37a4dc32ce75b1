"""`NoiseModel`: how strong the noise is at each intensity, and how it is correlated."""

import json
import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from burnish.core.arrays import Doubles, Floats
from burnish.core.words import number_text
from burnish.noise.curves import Curve, VarianceLaw, VarianceTable
from burnish.noise.rician import rician_curve
from burnish.noise.spectrum import Spectrum
from burnish.noise.windows import ACROSS, BINS, DOWN, SHARES

FORMAT = 2
_NUMBERS = ("colour", "points", "variation", "doubt", "share", "magnification")
_RANGES = {"colour": (3, 0, 10), "variation": (2, 0, 100), "magnification": (2, 1, 100)}

# Thresholds for describing the noise. Each is a little above what plain white noise measures as.
_FINEST_GRAIN = 1.1  # pixels
_MARKED_RISE = 1.3  # the ratio of sigmas between two intensities
_MARKED_VARIATION = 0.35  # in log power


@dataclass(frozen=True, repr=False)
class NoiseModel:
    """Noise level against intensity, its spectrum, and how much both change with place.

    Get one from `estimate_noise`, or state one with a class method, and pass it as `noise`.

    Parameters
    ----------
    curve : VarianceLaw or VarianceTable
        The variance at each intensity.
    kind : str
        The name of the stated law, or else "measured" or "speckle".
    spectrum : Spectrum or None
        The power spectrum, or None if neighbouring pixels have independent noise.
    colour : tuple of 3 floats
        In RGB, the relative sigma of brightness, of red against blue, and of green against both.
    points : tuple of pairs
        The `(intensity, sigma)` pairs that were measured.
    variation : tuple of 2 floats
        How much the level and the spectrum vary across the image, as typical deviations of the log
        power. Filters measure that variation in each image. At 0 the model holds everywhere.
    doubt : float
        The typical error of the measured log variance.
    share : float
        The fraction of the variance in a typical small area that is noise.
    magnification : tuple of 2 floats
        The curve and the spectrum describe the image reduced by these factors, down and across.
        Coarse speckle is filtered at that size.

    Examples
    --------
    >>> camera = NoiseModel.poisson(gain=2, offset=100, read_sigma=3)
    >>> float(camera.level(108))
    5.0
    >>> camera
    Poisson-Gaussian noise, gain 2, uncorrelated
    """

    curve: Curve
    kind: str = "white"
    spectrum: Spectrum | None = None
    colour: tuple[float, ...] = (1.0, 1.0, 1.0)
    points: tuple[tuple[float, float], ...] = ()
    variation: tuple[float, ...] = (0.0, 0.0)
    doubt: float = 0.0
    share: float = 1.0
    magnification: tuple[float, ...] = (1.0, 1.0)

    def __post_init__(self) -> None:
        for name, (count, least, most) in _RANGES.items():
            values = getattr(self, name)
            if len(values) != count or not all(least <= each <= most for each in values):
                raise ValueError(f"`{name}` must be {count} numbers from {least} to {most}")
        if not self.kind or any(len(point) != 2 for point in self.points):
            raise ValueError("`kind` must be a word, and `points` pairs of intensity and sigma")
        if not (self.doubt >= 0 and 0 <= self.share <= 1):
            raise ValueError("`doubt` must be 0 or more, and `share` from 0 to 1")

    @classmethod
    def white(cls, sigma: float) -> NoiseModel:
        """Uncorrelated Gaussian noise of one level at every intensity.

        Parameters
        ----------
        sigma : float
            The standard deviation, in the image's units.

        Returns
        -------
        NoiseModel

        Examples
        --------
        >>> NoiseModel.white(5)
        White noise, sigma 5, uncorrelated
        """
        return cls(VarianceLaw((_checked("sigma", sigma) ** 2,)))

    @classmethod
    def poisson(cls, gain: float = 1, offset: float = 0, read_sigma: float = 0) -> NoiseModel:
        """Photon noise on `offset + gain * photons`, plus Gaussian read noise.

        The defaults describe raw photon counts.

        Parameters
        ----------
        gain : float
            Image units per detected photon.
        offset : float
            The image's value with no light.
        read_sigma : float
            The standard deviation with no light, in the image's units.

        Returns
        -------
        NoiseModel

        Examples
        --------
        >>> float(NoiseModel.poisson().level(100))
        10.0
        """
        if _checked("gain", gain) == 0 or not math.isfinite(offset):
            raise ValueError(
                f"`gain` must be above 0 and `offset` finite, not {gain} and {offset}."
            )
        law = VarianceLaw((_checked("read_sigma", read_sigma) ** 2, float(gain)), float(offset))
        is_raw = (gain, offset, read_sigma) == (1, 0, 0)
        return cls(law, "Poisson" if is_raw else "Poisson-Gaussian")

    @classmethod
    def speckle(cls, variance: float, sigma: float = 0) -> NoiseModel:
        """Multiplicative noise with an additive part: a signal `x` is observed as `x (1 + n) + g`.

        Parameters
        ----------
        variance : float
            The variance of `n`.
        sigma : float
            The standard deviation of `g`, in the image's units.

        Returns
        -------
        NoiseModel

        Examples
        --------
        >>> NoiseModel.speckle(0.04)
        Multiplicative noise, 20.0% of the signal, uncorrelated
        """
        terms = (_checked("sigma", sigma) ** 2, 0.0, _checked("variance", variance))
        return cls(VarianceLaw(terms if variance else terms[:1]), "multiplicative")

    @classmethod
    def rician(cls, sigma: float) -> NoiseModel:
        """The noise in the magnitude of a complex signal, as in MRI.

        Parameters
        ----------
        sigma : float
            The standard deviation of the real part, and of the imaginary part.

        Returns
        -------
        NoiseModel

        Examples
        --------
        >>> NoiseModel.rician(10)
        Rician noise, sigma 10, uncorrelated
        """
        return cls(rician_curve(sigma), "Rician") if _checked("sigma", sigma) else cls.white(0)

    def with_spectrum(self, power: ArrayLike) -> NoiseModel:
        """A copy of this model with spatially correlated noise.

        Parameters
        ----------
        power : 2D array
            Relative power, from zero frequency toward Nyquist's along each axis.

        Returns
        -------
        NoiseModel

        Examples
        --------
        >>> NoiseModel.white(5).with_spectrum([[4, 1], [4, 1]]).is_white
        False
        """
        spectrum, variation = Spectrum(np.asarray(power, float)), (self.variation[0], 0.0)
        return replace(self, spectrum=spectrum, variation=variation, magnification=(1.0, 1.0))

    def level(self, intensity: ArrayLike) -> Doubles:
        """The noise's standard deviation where the image's expected value is `intensity`."""
        return np.sqrt(self.curve(intensity))

    @cached_property
    def sigma(self) -> float:
        """One typical level: the median over the intensities measured, or the curve's least."""
        if self.points:
            return float(np.median(self.level([intensity for intensity, _ in self.points])))
        curve = self.curve
        least = min(curve.variances) if isinstance(curve, VarianceTable) else curve(curve.origin)
        return math.sqrt(least)

    @property
    def is_speckle(self) -> bool:
        """Whether it was measured as speckle, or stated as multiplicative."""
        return self.kind in ("speckle", "multiplicative")

    @property
    def darkest(self) -> float:
        """The least intensity that was measured, or else infinity."""
        return self.points[0][0] if self.points else math.inf

    @property
    def grain(self) -> tuple[float, float]:
        """The noise's correlation width down and across, in pixels. It is 1 if uncorrelated."""
        down, across = (1.0, 1.0) if self.spectrum is None else self.spectrum.grain
        return down * self.magnification[0], across * self.magnification[1]

    @property
    def grows_with_brightness(self) -> bool:
        """Whether bright areas are markedly noisier than dark ones, as with photon counts."""
        if not self.points:
            return isinstance(self.curve, VarianceLaw) and len(self.curve.coefficients) > 1
        return bool(self.level(self.points[-1][0]) > _MARKED_RISE * self.level(self.darkest))

    @property
    def is_silent(self) -> bool:
        """Whether there is no noise at any intensity."""
        curve = self.curve
        return not any(curve.coefficients if isinstance(curve, VarianceLaw) else curve.variances)

    @property
    def is_white(self) -> bool:
        """Whether the noise is uncorrelated, and the same at every intensity."""
        level = isinstance(self.curve, VarianceLaw) and len(self.curve.coefficients) == 1
        return level and self.spectrum is None

    @cached_property
    def window_spectrum(self) -> Floats:
        """The power in each bin of a window, with a mean of 1."""
        power = np.ones(BINS) if self.spectrum is None else self.spectrum.at(DOWN, ACROSS).ravel()
        return np.asarray(power / (power * SHARES).sum(), np.float32)

    def scaled(self, factor: float) -> NoiseModel:
        """A copy with sigma multiplied by `factor`, and with no variation across the image."""
        return replace(self, curve=self.curve.times(factor**2), variation=(0.0, 0.0))

    def __repr__(self) -> str:
        if self.is_silent:
            return "No noise"
        words = [self._measured_level() if self.points else self._stated_level()]
        if max(self.grain) < _FINEST_GRAIN:
            words.append("uncorrelated")
        else:
            words.append("grain {:.1f} x {:.1f} pixels".format(*self.grain))
        if self.variation[0] > _MARKED_VARIATION:
            words.append("stronger in some places")
        return ", ".join(words)

    def _measured_level(self) -> str:
        """Describe a measured curve in words, without guessing at the instrument."""
        intensities = np.array([intensity for intensity, _ in self.points])
        sigmas, name = self.level(intensities), "Speckle" if self.kind == "speckle" else "Noise"
        least, most = sigmas.argmin(), sigmas.argmax()
        if sigmas[most] < _MARKED_RISE * sigmas[least]:
            return f"{name} of sigma {number_text(self.sigma, 3)}"
        ends = (
            f"{number_text(sigmas[at], 3)} at {number_text(intensities[at])}"
            for at in sorted((least, most))
        )
        return f"{name} that changes with brightness, sigma " + " to ".join(ends)

    def _stated_level(self) -> str:
        name = f"{self.kind[0].upper()}{self.kind[1:]} noise"
        match self.curve.coefficients if isinstance(self.curve, VarianceLaw) else ():
            case (_, gain):
                return f"{name}, gain {number_text(gain, 3)}"
            case (_, _, variance):
                return f"{name}, {variance**0.5:.1%} of the signal"
            case (variance,):
                return f"{name}, sigma {number_text(variance**0.5, 3)}"
        return f"{name}, sigma {number_text(float(self.level(np.inf)), 3)}"

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values, as provenance and saved models hold them."""
        record = {
            "format": FORMAT,
            "kind": self.kind,
            "law" if isinstance(self.curve, VarianceLaw) else "table": vars(self.curve),
            "spectrum": None if self.spectrum is None else self.spectrum.power.tolist(),
        }
        record |= {name: getattr(self, name) for name in _NUMBERS}
        return dict(json.loads(json.dumps(record)))  # turns tuples into lists

    @classmethod
    def from_dict(cls, record: Any) -> NoiseModel:
        """Read a saved model, from this version of Burnish or an earlier one.

        Parameters
        ----------
        record : dict
            What `to_dict` returned.

        Returns
        -------
        NoiseModel

        Examples
        --------
        >>> NoiseModel.from_dict(NoiseModel.white(5).to_dict()).sigma
        5.0
        """
        try:
            if record["format"] > FORMAT:
                raise ValueError("it comes from a newer version of Burnish, so upgrade")
            form: Any = VarianceLaw if "law" in record else VarianceTable
            fields = record["law" if "law" in record else "table"]
            curve = form(**{name: _numbers(name, value) for name, value in fields.items()})
            spectrum = None if record["spectrum"] is None else Spectrum(record["spectrum"])
            # Format 1 had the first two. Its noise was the same at every place, as by default.
            names = _NUMBERS[:2] if record["format"] == 1 else _NUMBERS
            numbers = {name: _numbers(name, record[name]) for name in names}
            return cls(curve, str(record["kind"]), spectrum, **numbers)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise ValueError(f"This is not a noise model that can be read: {error}.") from error


def _numbers(name: str, value: Any) -> Any:
    """A finite number, or nested tuples of them."""
    if isinstance(value, list):
        return tuple(_numbers(name, each) for each in value)
    if not (isinstance(value, int | float) and math.isfinite(value)):
        raise ValueError(f"`{name}` must be a finite number, not {value!r}")
    return float(value)


def _checked(name: str, value: float) -> float:
    if not 0 <= value < math.inf:
        raise ValueError(f"`{name}` must be finite and 0 or more, not {value!r}.")
    return float(value)
