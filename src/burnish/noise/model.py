"""`NoiseModel`: how strong the noise is at each intensity, and how it is correlated."""

import json
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from burnish.arrays import Doubles
from burnish.noise.curves import Curve, Law, Table
from burnish.noise.spectrum import Spectrum

FORMAT = 1


@dataclass(frozen=True, repr=False)
class NoiseModel:
    """Noise level against intensity, and its spectrum.

    Get one from `estimate_noise`, or state one with a class method.

    Examples
    --------
    >>> camera = NoiseModel.poisson(gain=2, offset=100, read_sigma=3)
    >>> float(camera.level(108))
    5.0
    >>> camera
    Poisson-Gaussian noise, gain 2, uncorrelated
    """

    curve: Curve
    """The variance at each intensity."""
    kind: str = "white"
    spectrum: Spectrum | None = None
    """None where neighbouring pixels' noise is independent."""
    colour: tuple[float, ...] = (1.0, 1.0, 1.0)
    """In RGB, the relative noise in brightness, red against blue, and green against both."""
    points: tuple[tuple[float, float], ...] = ()
    """The `(intensity, sigma)` pairs that were measured."""

    @classmethod
    def white(cls, sigma: float) -> "NoiseModel":
        """The same `sigma` at every intensity."""
        return cls(Law((_checked("sigma", sigma) ** 2,)))

    @classmethod
    def poisson(cls, gain: float = 1, offset: float = 0, read_sigma: float = 0) -> "NoiseModel":
        """`offset + gain * photons`, plus Gaussian read noise. The defaults are raw counts."""
        if _checked("gain", gain) == 0 or not math.isfinite(offset):
            raise ValueError(
                f"`gain` must be above 0 and `offset` finite, not {gain} and {offset}."
            )
        law = Law((_checked("read_sigma", read_sigma) ** 2, float(gain)), float(offset))
        return cls(
            law, "Poisson" if (gain, offset, read_sigma) == (1, 0, 0) else "Poisson-Gaussian"
        )

    @classmethod
    def speckle(cls, variance: float, sigma: float = 0) -> "NoiseModel":
        """`x (1 + n) + g`, where `n` has this `variance` and `g` this `sigma`."""
        terms = (_checked("sigma", sigma) ** 2, 0.0, _checked("variance", variance))
        return cls(Law(terms if variance else terms[:1]), "multiplicative")

    @classmethod
    def rician(cls, sigma: float) -> "NoiseModel":
        """The magnitude of a complex signal with this `sigma` in each part, as in MRI."""
        from burnish.noise.rician import rician_curve

        return cls(rician_curve(sigma), "Rician") if _checked("sigma", sigma) else cls.white(0)

    def with_spectrum(self, power: ArrayLike) -> "NoiseModel":
        """With correlated noise, whose `power[i, j]` runs from zero frequency to Nyquist's."""
        return replace(self, spectrum=Spectrum(np.asarray(power, float)))

    def level(self, intensity: ArrayLike) -> Doubles:
        """The noise's standard deviation where the image's expected value is `intensity`."""
        return np.sqrt(self.curve(intensity))

    @property
    def sigma(self) -> float:
        """One typical level: the median over the intensities measured, or the curve's least."""
        if self.points:
            return float(np.median(self.level([intensity for intensity, _ in self.points])))
        curve = self.curve
        return math.sqrt(min(curve.variances) if isinstance(curve, Table) else curve(curve.origin))

    @property
    def darkest(self) -> float:
        """The least intensity that was measured, or else infinity."""
        return self.points[0][0] if self.points else math.inf

    @property
    def grain(self) -> tuple[float, float]:
        """The noise's correlation width down and across, in pixels. It is 1 if uncorrelated."""
        return (1.0, 1.0) if self.spectrum is None else self.spectrum.grain

    @property
    def is_silent(self) -> bool:
        """Whether there is no noise at any intensity."""
        return isinstance(self.curve, Law) and not any(self.curve.coefficients)

    @property
    def is_white(self) -> bool:
        """Whether the noise is uncorrelated, and the same at every intensity."""
        level = isinstance(self.curve, Law) and len(self.curve.coefficients) == 1
        return level and self.spectrum is None

    def scaled(self, factor: float) -> "NoiseModel":
        """The model with its standard deviation multiplied."""
        return replace(self, curve=self.curve.times(factor**2))

    def binned(self) -> "NoiseModel":
        """The noise of the means of 2 x 2 pixels."""
        spectrum, kept = (None, 0.25) if self.spectrum is None else self.spectrum.binned()
        return replace(self, curve=self.curve.times(kept), spectrum=spectrum)

    def __repr__(self) -> str:
        if self.is_silent:
            return "No noise"
        words = [f"{self.kind[0].upper()}{self.kind[1:]} noise"]
        terms = self.curve.coefficients if isinstance(self.curve, Law) else ()
        if len(terms) > 1:
            words.append(
                f"gain {terms[1]:.3g}"
                if len(terms) == 2
                else f"{terms[2] ** 0.5:.1%} of the signal"
            )
        if self.points and len(terms) != 1:
            dim, bright = self.points[0][0], self.points[-1][0]
            ends = (f"{self.level(at):.3g} at {at:.4g}" for at in (dim, bright))
            words.append("sigma " + " to ".join(ends))
        elif len(terms) < 2:
            words.append(f"sigma {self.level(np.inf if not terms else 0):.3g}")
        grain = "grain {:.1f} x {:.1f} pixels".format(*self.grain)
        return ", ".join([*words, "uncorrelated" if self.spectrum is None else grain])

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values, as provenance and saved models hold them."""
        record = {
            "format": FORMAT,
            "kind": self.kind,
            "law" if isinstance(self.curve, Law) else "table": vars(self.curve),
            "spectrum": None if self.spectrum is None else self.spectrum.power.tolist(),
            "colour": self.colour,
            "points": self.points,
        }
        return dict(json.loads(json.dumps(record)))

    @classmethod
    def from_dict(cls, record: Any) -> "NoiseModel":
        """The model that `to_dict` described."""
        try:
            if record["format"] > FORMAT:
                raise ValueError("it comes from a newer Burnish, so upgrade")
            form: Any
            form, fields = (Law, record["law"]) if "law" in record else (Table, record["table"])
            curve = form(**{k: tuple(v) if isinstance(v, list) else v for k, v in fields.items()})
            points = tuple((float(x), float(sigma)) for x, sigma in record["points"])
            spectrum = None if record["spectrum"] is None else Spectrum(record["spectrum"])
            return cls(curve, str(record["kind"]), spectrum, tuple(record["colour"]), points)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise ValueError(f"This is not a noise model that can be read: {error}.") from error


def _checked(name: str, value: float) -> float:
    if not 0 <= value < math.inf:
        raise ValueError(f"`{name}` must be finite and 0 or more, not {value!r}.")
    return float(value)
