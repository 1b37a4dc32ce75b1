"""Wavelet-NARM: some bands of a three-level decomposition are dropped before NARM."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from burnish.core.arrays import Floats, float_type
from burnish.core.contract import Footprint, Tile
from burnish.core.parameters import Control
from burnish.core.progress import Progress
from burnish.noise.holes import fill_holes
from burnish.resolution.narm import NARM
from burnish.resolution.sensor import Sensor

Selection = Literal["R", "RA", "RZ1", "RZ2", "RZ3", "R1", "R2", "R3"]
Wavelet = Annotated[
    str, Control("A discrete wavelet by its PyWavelets name, such as db4.", parse=str)
]

_LEVELS = (1, 2, 3)  # 1 is the finest.


@dataclass(frozen=True)
class WaveletNARM(NARM):
    """To repeat the paper. Drops wavelet bands before NARM, which measures worse than none.

    References
    ----------
    .. [1] Sushma, M., Nath, M. K., Lokeshwari, R., Premalatha, T. and Santhini, J. V. (2015).
       Wavelet-NARM based sparse representation for bio medical images. International Journal of
       Image, Graphics and Signal Processing 7(3).
    .. [2] Dong, W., Zhang, L., Lukac, R. and Shi, G. (2013). Sparse representation based image
       interpolation with nonlocal autoregressive modeling. IEEE Transactions on Image Processing
       22(4).
    """

    name: ClassVar[str] = "wavelet-narm"

    selection: Annotated[
        Selection,
        Control(
            "Which wavelet detail to keep. R: all. RA: none. RZ1 to RZ3: all but that level. "
            "R1 to R3: only that level. Level 1 is the finest."
        ),
    ] = "R"
    wavelet: Wavelet = "haar"

    def __post_init__(self) -> None:
        super().__post_init__()
        wavelet_reach(self.wavelet)

    @property
    def halo(self) -> int:
        """The wavelet needs context of its own."""
        return super().halo + wavelet_reach(self.wavelet)

    def upscale(self, samples: Floats, sensor: Sensor, progress: Progress) -> Floats:
        """NARM, of the selected bands."""
        return super().upscale(selected(samples, self.wavelet, self.selection), sensor, progress)


@dataclass(frozen=True)
class Selections:
    """All eight selections of a plane, which the executor computes tile by tile."""

    axes: str
    wavelet: str

    @property
    def footprint(self) -> Footprint:
        """Planes."""
        halo = dict.fromkeys(self.axes, wavelet_reach(self.wavelet))
        return Footprint(self.axes, halo, outputs=len(get_args(Selection)))

    def apply(self, tile: Tile, state: None, progress: Progress) -> NDArray[Any]:
        """Holes stay as they are."""
        plane = fill_holes(tile.pixels.astype(float_type(tile.pixels)), tile.usable())
        bands = [selected(plane, self.wavelet, each) for each in get_args(Selection)]
        return np.where(tile.usable(), bands, tile.pixels)


def selected(planes: Floats, wavelet: str, selection: Selection) -> Floats:
    """The planes, rebuilt from their approximation and some levels of detail.

    Examples
    --------
    >>> selected(np.array([[0.0, 2], [4, 6]]), "haar", "RZ1").round(6).tolist()
    [[3.0, 3.0], [3.0, 3.0]]
    """
    import pywt

    named = {int(digit) for digit in selection if digit.isdigit()}
    kept = set(_LEVELS) - named if selection == "R" or "Z" in selection else named

    def rebuilt(fine: Floats, level: int) -> Floats:
        if level not in _LEVELS:
            return fine
        coarse, details = pywt.dwt2(fine, wavelet)
        bands = rebuilt(coarse, level + 1), details if level in kept else (None,) * 3
        return np.asarray(pywt.idwt2(bands, wavelet)[..., : fine.shape[-2], : fine.shape[-1]])

    return rebuilt(planes, 1)


def wavelet_reach(wavelet: str) -> int:
    """How far the coarsest level's filters reach, in whole cells of that level."""
    import pywt

    if wavelet not in pywt.wavelist(kind="discrete"):
        raise ValueError(f"`wavelet` must be one such as haar, db4 or sym8, not {wavelet!r}.")
    return int(2 ** len(_LEVELS) * (pywt.Wavelet(wavelet).dec_len - 2))
