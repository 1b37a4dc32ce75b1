"""The ways to reconstruct. The docstring's first line says when to choose each."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

from burnish.core.arrays import Doubles, Floats
from burnish.core.parameters import Control, check_fields
from burnish.core.progress import Progress


@dataclass(frozen=True)
class FBP:
    """For scans with enough views. Filtered back-projection: exact, and fast.

    The method is that of [1]_, and the back-projection is done by Fourier gridding [2]_.

    References
    ----------
    .. [1] Kak, A. C. and Slaney, M. (1988). Principles of Computerized Tomographic Imaging. IEEE
       Press.
    .. [2] Beatty, P. J., Nishimura, D. G. and Pauly, J. M. (2005). Rapid gridding reconstruction
       with a minimal oversampling ratio. IEEE Transactions on Medical Imaging 24, 799-808.
       doi:10.1109/TMI.2005.848376
    """

    name: ClassVar[str] = "fbp"

    filter: Annotated[
        Literal["ramp", "shepp-logan", "hann"],
        Control("The reconstruction filter. Ramp is the sharpest, and Hann the least noisy."),
    ] = "ramp"

    def __post_init__(self) -> None:
        check_fields(self)

    def invert(
        self, views: Floats, angles: Doubles, axis: float, size: int, progress: Progress
    ) -> Floats:
        """The attenuation per pixel."""
        from burnish.tomography.fbp import fbp  # scipy is slow to import.

        return fbp(views, angles, axis, size, self.filter)


@dataclass(frozen=True)
class POCS:
    """For few or noisy views. Iterates towards a slice that fits the rays and is not negative.

    Projection onto convex sets, in the parallel form with which [1]_ reconstructs its sinograms.

    References
    ----------
    .. [1] Góes, D. A. and Mascarenhas, N. D. A. (2020). Poisson denoising under a Bayesian nonlocal
       approach using geodesic distances with low-dose CT applications. Digital Signal Processing
       106, 102835. doi:10.1016/j.dsp.2020.102835
    """

    name: ClassVar[str] = "pocs"

    iterations: Annotated[
        int | None,
        Control(
            "More iterations give a sharper, noisier slice. Left out, it stops by itself.",
            (1, 10_000),
        ),
    ] = None

    def __post_init__(self) -> None:
        check_fields(self)

    def invert(
        self, views: Floats, angles: Doubles, axis: float, size: int, progress: Progress
    ) -> Floats:
        """The attenuation per pixel."""
        from burnish.tomography.pocs import pocs

        return pocs(views, angles, axis, size, self.iterations, progress)


METHODS: dict[str, type] = {method.name: method for method in (FBP, POCS)}
