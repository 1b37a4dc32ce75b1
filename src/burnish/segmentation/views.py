"""Edge-based and region-based segmentation, the two other kinds in the ultrasound paper."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage import feature, filters

from burnish.core.arrays import Doubles
from burnish.core.contract import Footprint, Sample, Tile
from burnish.core.progress import Progress
from burnish.noise.holes import fill_holes
from burnish.noise.padding import find_padding

_PADDING_GAP = 0.1  # of the other pixels' range. Nearer than that, it is their darkest class.
_ABOVE_NOISE = 4.5  # times the median slope, which noise passes once in a million pixels
_BINS = 128  # of the histogram that classes are found in


@dataclass(frozen=True)
class _Smoothed:
    axes: str
    smoothing: float

    @property
    def footprint(self) -> Footprint:
        """Planes of small whole numbers."""
        halo = dict.fromkeys(self.axes, int(4 * self.smoothing) + 24)
        return Footprint(self.axes, halo, dtype=np.uint8)

    def _plane(self, tile: Tile) -> Doubles:
        filled = fill_holes(tile.pixels.astype(float), tile.usable())
        return np.asarray(ndimage.gaussian_filter(filled, self.smoothing))


@dataclass(frozen=True)
class Edges(_Smoothed):
    """Canny's detector [1]_, with one threshold for a whole channel, by Otsu's method [2]_.

    References
    ----------
    .. [1] Canny, J. (1986). A computational approach to edge detection. IEEE Transactions on
       Pattern Analysis and Machine Intelligence 8, 679-714. doi:10.1109/TPAMI.1986.4767851
    .. [2] Otsu, N. (1979). A threshold selection method from gray-level histograms. IEEE
       Transactions on Systems, Man, and Cybernetics 9, 62-66. doi:10.1109/TSMC.1979.4310076
    """

    def fit(self, sample: Sample) -> float:
        """The upper threshold of the hysteresis, on the gradient's magnitude."""
        slopes = np.concatenate([[0.0], *(self._slope(tile)[tile.usable()] for tile in sample)])
        return float(max(filters.threshold_otsu(slopes), _ABOVE_NOISE * np.median(slopes), 1e-300))

    def apply(self, tile: Tile, state: float, progress: Progress) -> NDArray[Any]:
        """1 on edges."""
        plane = self._plane(tile) / state
        found = feature.canny(plane, sigma=0, low_threshold=0.5, high_threshold=1, mode="nearest")
        return np.asarray(found & tile.usable())

    def _slope(self, tile: Tile) -> Doubles:
        plane = self._plane(tile)
        return np.asarray(np.hypot(ndimage.sobel(plane, 0), ndimage.sobel(plane, 1)))


@dataclass(frozen=True)
class IntensityClasses(_Smoothed):
    """Classes of intensity from the darkest, by multilevel Otsu thresholds [1]_ or by k-means.

    References
    ----------
    .. [1] Liao, P.-S., Chen, T.-S. and Chung, P.-C. (2001). A fast algorithm for multilevel
       thresholding. Journal of Information Science and Engineering 17, 713-727.
       doi:10.6688/JISE.2001.17.5.1
    """

    classes: int
    by: Literal["thresholds", "clusters"]

    def fit(self, sample: Sample) -> list[float]:
        """The values between classes. An image with too few levels has fewer."""
        tiles = map(_without_padding, sample)
        values = np.concatenate([[], *(self._plane(tile)[tile.usable()] for tile in tiles)])
        if not values.size or np.ptp(values) <= 1e-12 * abs(values).max():
            return []
        counts, edges = np.histogram(values, _BINS)
        middles = (edges[1:] + edges[:-1]) / 2
        classes = min(self.classes, int(np.count_nonzero(counts)))
        if self.by == "thresholds":
            last_bins = filters.threshold_multiotsu(None, classes, hist=(counts, np.arange(_BINS)))
            return list(edges[np.asarray(last_bins, int) + 1].tolist())
        low, high = np.quantile(values, (0.01, 0.99))
        means = np.linspace(low, high, 2 * classes + 1)[1::2]
        for _ in range(100):  # Lloyd's k-means
            which = np.digitize(middles, (means[1:] + means[:-1]) / 2)
            sizes, sums = (np.bincount(which, each, classes) for each in (counts, counts * middles))
            means = np.divide(sums, sizes, means, where=sizes > 0)
        return list(((means[1:] + means[:-1]) / 2).tolist())

    def apply(self, tile: Tile, state: list[float], progress: Progress) -> NDArray[Any]:
        """Each pixel's class, from 1, and 0 where a pixel is not usable."""
        tile = _without_padding(tile)
        return np.asarray((np.digitize(self._plane(tile), state) + 1) * tile.usable())


def _without_padding(tile: Tile) -> Tile:
    """Padding is constant and lies far below all else, as -3024 does around a CT slice."""
    padding = find_padding(tile.pixels[None])
    rest = tile.pixels[tile.usable() & ~padding]
    if not (padding.any() and rest.size):
        return tile
    low, high = np.quantile(rest[:: rest.size // 50_000 | 1].astype(float), (0.001, 0.999))
    return tile._replace(
        mask=tile.usable() & ~(padding & (tile.pixels <= low - _PADDING_GAP * (high - low)))
    )
