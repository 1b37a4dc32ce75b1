"""The ways to reconstruct. The docstring's first line says when to choose each."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

import numpy as np

from burnish.core.arrays import Floats
from burnish.core.parameters import Control, check_fields
from burnish.core.progress import Progress

if TYPE_CHECKING:
    from burnish.tomography.geometry import Rays

_DENOISING_ROUNDS = 6  # Twice as many gain about 0.2 dB.

Filter = Annotated[
    Literal["ramp", "shepp-logan", "hann"],
    Control("The filter of FBP. Ramp is the sharpest, and Hann the least noisy."),
]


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

    filter: Filter = "ramp"

    def __post_init__(self) -> None:
        check_fields(self)

    def invert(self, rays: Rays, size: int, progress: Progress) -> Floats:
        """The attenuation per pixel, for each row."""
        from burnish.tomography.fbp import fbp  # scipy is slow to import.

        slices = []
        for done, (views, geometry) in enumerate(zip(rays.views, rays.geometries, strict=True)):
            progress(done / len(rays.views))
            parallel, rebinned = geometry.parallel(views)
            slices.append(fbp(parallel, rebinned.angles, rebinned.center, size, self.filter))
        return np.array(slices) if len(slices) > 1 else slices[0][None]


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

    def invert(self, rays: Rays, size: int, progress: Progress) -> Floats:
        """The attenuation per pixel, for each row."""
        from burnish.tomography.pocs import pocs

        rows = enumerate(zip(rays.views, rays.geometries, strict=True))
        count = len(rays.views)
        return np.array(
            [pocs(*row, size, self.iterations, progress.step(done, count)) for done, row in rows]
        )


@dataclass(frozen=True)
class LowRankReconstruction:
    """The best for few views or a limited angle. Finds the likeliest slice that gives the rays.

    Each ray counts by its own noise. The iteration follows [1]_, with the low-rank filter of [2]_
    as its denoiser.

    References
    ----------
    .. [1] Tirer, T. and Giryes, R. (2019). Image restoration by iterative denoising and backward
       projections. IEEE Transactions on Image Processing 28, 1220-1234.
    .. [2] Kushwaha, S. and Singh, R. K. (2018). Robust denoising technique for ultrasound images by
       splicing of low rank filter and principal component analysis. Biomedical Research 29(18).
    """

    name: ClassVar[str] = "lowrank"

    rounds: Annotated[
        int, Control("More rounds fill in more of what the views miss.", (2, 10_000))
    ] = 24

    def __post_init__(self) -> None:
        check_fields(self)

    def invert(self, rays: Rays, size: int, progress: Progress) -> Floats:
        """The attenuation per pixel, for each row."""
        from burnish.tomography.lowrank import FOR_STREAKS, solved

        return solved(rays, FBP().invert, FOR_STREAKS, self.rounds, progress)


@dataclass(frozen=True)
class Denoised:
    """Another method's slices, after a few rounds of the low-rank iteration.

    Filtering the views would smear small things into arcs, and a filter that saw only the slice
    could not know its noise.
    """

    method: FBP | POCS

    def invert(self, rays: Rays, size: int, progress: Progress) -> Floats:
        """The attenuation per pixel, for each row."""
        from burnish.tomography.lowrank import FOR_NOISE, solved

        return solved(rays, self.method.invert, FOR_NOISE, _DENOISING_ROUNDS, progress)


@dataclass(frozen=True)
class AutoReconstruction:
    """FBP where the views suffice, and lowrank where they are few or leave out a wedge."""

    name: ClassVar[str] = "auto"

    filter: Filter = "ramp"

    def __post_init__(self) -> None:
        check_fields(self)


METHODS: dict[str, type] = {
    method.name: method for method in (AutoReconstruction, FBP, LowRankReconstruction, POCS)
}
