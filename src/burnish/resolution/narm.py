"""The nonlocal autoregressive model (Dong, Zhang, Lukac and Shi, 2013).

Each sample is also a weighted sum of the centres of similar patches. Most of those pixels are
unknown, so this gives them an equation. Each patch is sparse in its cluster's basis, and close to
what its similar patches predict. The samples are held exactly, so the paper's Lagrange multiplier
is not needed.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from burnish.core.arrays import Floats
from burnish.core.parameters import Quality
from burnish.core.progress import Progress
from burnish.core.solvers import conjugate_gradients
from burnish.patches.canvas import Canvas
from burnish.patches.matching import Matcher, Search, references
from burnish.resolution.dictionaries import Dictionaries
from burnish.resolution.resampling import LANCZOS
from burnish.resolution.sensor import Projection, Sampling, Sensor
from burnish.resolution.upscaler import Upscaler

# The published values.
_HIGH_PASS_SIGMA = 1.6  # pixels. Patches are clustered by what this blur removes.
_EPSILON = 0.3  # keeps the adaptive weights of the coding step finite

# Chosen by trial, for values that span about `prior.RANGE`.
_SEARCH = Search(patch=5, group=12, window=32, stride=1, distance_penalty=0.1)
_RIDGE = 2000.0  # of the regression on similar patches
_GUIDE_BLUR = 1.6  # pixels, at first. Aliased patches would predict their own aliasing.
_PATCH_WEIGHT = 0.7  # of the coded patches, against the autoregression
_SPARSITY = 5.0  # the weight of the L1 term
_NONLOCAL = 5.6  # the weight that pulls a code towards its nonlocal prediction
_MIN_PULL = 1.2  # is added to that weight
_FIRST_BOOST = 8  # multiplies both weights in the first model, and falls towards 1
_MODELS: dict[Quality, int] = {"fast": 2, "balanced": 4, "best": 8}  # times the model is fitted
_STEPS = 5  # with each model
_SOLVER_STEPS = 4  # of conjugate gradients, in each step

_BATCHES_PER_REPORT = 512  # of reference patches, between two reports of progress


@dataclass(frozen=True)
class NARM(Upscaler):
    """For point samples, to repeat the paper. Predicts each sample from similar patches.

    References
    ----------
    .. [1] Dong, W., Zhang, L., Lukac, R. and Shi, G. (2013). Sparse representation based image
       interpolation with nonlocal autoregressive modeling. IEEE Transactions on Image Processing
       22(4).
    .. [2] Sushma, M., Nath, M. K., Lokeshwari, R., Premalatha, T. and Santhini, J. V. (2015).
       Wavelet-NARM based sparse representation for bio medical images. International Journal of
       Image, Graphics and Signal Processing 7(3).
    """

    name: ClassVar[str] = "narm"
    group: ClassVar[str] = "Papers"
    sampling: ClassVar[Sampling] = "point"
    takes_any_factors: ClassVar[bool] = False

    def upscale(self, samples: Floats, sensor: Sensor, progress: Progress) -> Floats:
        """Brightness is solved for, and colour is interpolated."""
        factor = int(sensor.coarsest.factor)
        height, width = (side * factor for side in samples.shape[1:])
        least = -(-_SEARCH.window // factor)
        short = [(0, max(least - side, 0)) for side in samples.shape[1:]]
        samples = np.pad(samples, [(0, 0), *short], "symmetric")
        fine = Projection(sensor, samples)(sensor.interpolate(samples, LANCZOS))
        project, models = Projection(sensor, samples[:1]), _MODELS[self.quality or "balanced"]
        for done in range(models):
            share = progress.step(done, models)
            model = _NonlocalModel(fine[0], project, 1 - done / models, share.part(0, 0.5))
            for step in range(_STEPS):
                fine[:1] = model.improved(fine[:1], share.step(_STEPS + step, 2 * _STEPS))
        return fine[:, :height, :width]


class _NonlocalModel:
    """The regression weights and the dictionaries, fitted to one estimate of the image.

    `remaining` falls from 1 towards 0 as the estimates improve, and the regularisation with it.
    """

    def __init__(
        self, plane: Floats, project: Projection, remaining: float, progress: Progress
    ) -> None:
        from scipy import ndimage, sparse

        self._project, self._boost = project, _FIRST_BOOST**remaining
        guide = ndimage.gaussian_filter(plane, _GUIDE_BLUR * remaining)
        self._predict = _regression(guide, progress)
        details = _patches(plane - ndimage.gaussian_filter(plane, _HIGH_PASS_SIGMA))
        self._dictionaries = Dictionaries.learnt(_patches(plane), details)
        self._autoregress = sparse.kron(*project.observe, "csr") @ self._predict

    def improved(self, planes: Floats, progress: Progress) -> Floats:
        """One step of coding, and one of solving for the image."""
        patches = _patches(planes[0])
        level = patches.mean(1, keepdims=True)
        codes = self._dictionaries.analyse(patches - level)
        predicted = self._dictionaries.analyse(self._predict @ patches - level)
        pull = _NONLOCAL * self._boost / (np.square(codes - predicted) + _EPSILON) + _MIN_PULL
        blend = (codes + pull * predicted) / (1 + pull)
        threshold = _SPARSITY * self._boost / (np.abs(blend) + _EPSILON) / (1 + pull)
        sparse_codes = blend - np.clip(blend, -threshold, threshold)
        wanted = _averaged(self._dictionaries.synthesise(sparse_codes) + level, planes.shape)
        matrix, free = self._autoregress, self._project.null_component
        residual = self._project.samples.ravel() - matrix @ planes.ravel()
        descent = (matrix.T @ residual).reshape(planes.shape) + _PATCH_WEIGHT * (wanted - planes)

        def hessian(change: Floats) -> Floats:
            product = (matrix.T @ (matrix @ change.ravel())).reshape(planes.shape)
            return free(product + _PATCH_WEIGHT * change)

        change = conjugate_gradients(
            hessian, free(descent), np.zeros_like(planes), _SOLVER_STEPS, progress
        )
        return self._project(planes + change)


def _patches(plane: Floats) -> Floats:
    """The patch around each pixel, as `(pixels, pixels of a patch)`."""
    padded = np.pad(plane, _SEARCH.patch // 2, "reflect")
    return sliding_window_view(padded, (_SEARCH.patch, _SEARCH.patch)).reshape(plane.size, -1)


def _averaged(patches: Floats, shape: tuple[int, ...]) -> Floats:
    """Each pixel's mean over the patches that cover it."""
    (_, height, width), side = shape, _SEARCH.patch
    total, count = np.zeros((2, height + side - 1, width + side - 1), np.float32)
    for (i, j), layer in zip(np.ndindex(side, side), patches.T.copy(), strict=True):
        total[i : i + height, j : j + width] += layer.reshape(height, width)
        count[i : i + height, j : j + width] += 1
    return np.asarray((total / count)[None, side // 2 : -(side // 2), side // 2 : -(side // 2)])


def _regression(guide: Floats, progress: Progress) -> Any:
    """The sparse matrix that predicts each patch from similar ones, with weights of sum 1."""
    from scipy import sparse

    search, patches = _SEARCH, _patches(guide)
    padded = np.pad(guide, search.patch // 2, "reflect")
    canvas = Canvas(1, *padded.shape)
    flat, wanted, others = canvas.flatten(padded), references(canvas, search), search.group - 1
    match, columns, weights = Matcher(flat, canvas, search), [], []
    for start in range(0, len(wanted), _BATCHES_PER_REPORT):
        progress(start / len(wanted))
        groups = match(wanted[start : start + _BATCHES_PER_REPORT])
        y, x = np.divmod(groups.swapaxes(1, 2).reshape(-1, search.group), canvas.pitch)
        pixels = y * guide.shape[1] + x
        differences = patches[pixels[:, 1:]] - patches[pixels[:, :1]]
        gram = differences @ differences.swapaxes(1, 2)
        ridge = _RIDGE + 1e-5 * np.trace(gram, 0, 1, 2)
        gram += ridge[:, None, None] * np.eye(others, dtype=np.float32)
        solved = np.linalg.solve(gram, np.ones(others, np.float32))
        columns.append(pixels[:, 1:])
        weights.append(solved / solved.sum(1, keepdims=True))
    entries = (np.concatenate(parts)[: guide.size].ravel() for parts in (weights, columns))
    return sparse.csr_array((*entries, np.arange(guide.size + 1) * others), (guide.size,) * 2)
