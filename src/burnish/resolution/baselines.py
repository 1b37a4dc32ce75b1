"""Interpolation and iterative back-projection, aligned with the sensor's samples."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

from burnish.core.arrays import Floats
from burnish.core.parameters import Control
from burnish.core.progress import Progress
from burnish.resolution.resampling import CUBIC, LINEAR
from burnish.resolution.sensor import Sensor
from burnish.resolution.upscaler import Upscaler


@dataclass(frozen=True)
class _Baseline(Upscaler):
    group: ClassVar[str] = "Baseline"
    denoises: ClassVar[bool] = False


@dataclass(frozen=True)
class Nearest(_Baseline):
    """To show the acquired pixels as blocks. Invents no value.

    References
    ----------
    .. [1] Gonzalez, R. C. and Woods, R. E. (2008). Digital Image Processing, 3rd edition. Prentice
       Hall.
    """

    name: ClassVar[str] = "nearest"

    def upscale(self, samples: Floats, sensor: Sensor, progress: Progress) -> Floats:
        """Repeat each sample."""
        return sensor.nearest(samples)


@dataclass(frozen=True)
class Bilinear(_Baseline):
    """Where nothing may overshoot. Draws straight lines between samples.

    References
    ----------
    .. [1] Gonzalez, R. C. and Woods, R. E. (2008). Digital Image Processing, 3rd edition. Prentice
       Hall.
    """

    name: ClassVar[str] = "bilinear"

    def upscale(self, samples: Floats, sensor: Sensor, progress: Progress) -> Floats:
        """Interpolate."""
        return sensor.interpolate(samples, LINEAR)


@dataclass(frozen=True)
class Bicubic(_Baseline):
    """The usual baseline: Keys's cubic.

    References
    ----------
    .. [1] Keys, R. G. (1981). Cubic convolution interpolation for digital image processing. IEEE
       Transactions on Acoustics, Speech, and Signal Processing 29, 1153-1160.
    """

    name: ClassVar[str] = "bicubic"

    def upscale(self, samples: Floats, sensor: Sensor, progress: Progress) -> Floats:
        """Interpolate."""
        return sensor.interpolate(samples, CUBIC)


@dataclass(frozen=True)
class BackProjection(_Baseline):
    """Sharper than bicubic for area samples or a blur, and as quick. It sharpens noise too.

    References
    ----------
    .. [1] Irani, M. and Peleg, S. (1991). Improving resolution by image registration. CVGIP:
       Graphical Models and Image Processing 53, 231-239. doi:10.1016/1049-9652(91)90045-L
    """

    name: ClassVar[str] = "back-projection"

    iterations: Annotated[
        int, Control("More iterations sharpen the image, and its noise.", (1, 100))
    ] = 10

    def upscale(self, samples: Floats, sensor: Sensor, progress: Progress) -> Floats:
        """Interpolate, and then add the interpolated residual again and again."""
        fine = sensor.interpolate(samples, CUBIC)
        observe = sensor.observing(samples).astype(fine.dtype)
        for done in range(self.iterations):
            progress(done / self.iterations)
            fine += sensor.interpolate(samples - observe(fine), CUBIC)
        return fine
