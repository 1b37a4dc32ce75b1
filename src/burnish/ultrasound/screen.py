"""Telling echoes from what the scanner drew: text, calipers, traces and Doppler colour."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from burnish.core.arrays import Floats, Mask
from burnish.denoising.local import box_mean
from burnish.noise.model import NoiseModel
from burnish.simd.stencils import lowest

# The local density of drawn pixels that makes a stroke. It is 1/3 along a line 1 pixel wide, and
# under 0.19 around a lone pair of bright pixels.
_MIN_STROKE_DENSITY = 0.27

# The other constants were chosen by trial. These are shares of the screen's range of grey.
_SATURATION_MARGIN = 0.02  # A pixel this close to black or white counts as that.
_MIN_STROKE_STEP = 0.24
_MIN_STROKE_HEIGHT = 0.2
_TINT_TOLERANCE = 0.05  # A pixel further off the tissue's tint is coloured.

_TINT_TOLERANCE_GAIN = 0.12  # The tolerance grows by this share of the pixel's brightness.
_SPECKLE_QUANTILE = 0.8  # of the steps and heights in tissue, taken as typical of strong speckle
_STEP_OVER_SPECKLE = 2  # A stroke's step is this many times that of strong speckle,
_HEIGHT_OVER_SPECKLE = 3.5  # and its height this many times.
_STEP_OVER_NOISE = 4.2  # sigmas that a step must exceed, where the noise is known
_MIN_ABRUPTNESS = 0.55  # the share of its rise that a stroke makes in one pixel
_MIN_RIDGE = 0.7  # the share of its rise by which a stroke falls on both sides

ScreenFrame = NDArray[Any]
"""`(samples, rows, columns)`, with one sample or three."""


@dataclass(frozen=True)
class Screen:
    """How one scanner shows its echoes. It holds for a whole loop, so that nothing flickers."""

    black: float
    white: float
    tint: tuple[float, ...]
    """Each colour sample's share of an echo's brightness."""
    stroke_step: float
    """A step between neighbours that speckle does not make."""
    stroke_height: float
    """A height above the surroundings that speckle does not reach."""

    @classmethod
    def of(cls, frames: Sequence[ScreenFrame]) -> Screen:
        """Measure frames that hold no NaN."""
        black = float(min(frame.min() for frame in frames))
        span = float(max(brightness(frame).max() for frame in frames)) - black
        tints, heights = [np.ones((len(frames[0]), 1))], [np.zeros(1)]
        steps: list[Floats] = [np.zeros(1)]
        for frame in frames[:3]:
            grey = brightness(frame)
            step, floor = step_down(grey), lowest(grey, 5)
            # Leave out text, which has black near every pixel, and banners, which are flat.
            tissue = (step > 0) & (floor > black + _SATURATION_MARGIN * span)
            tints.append((frame[:, tissue][:, ::7] - black) / (grey[tissue][::7] - black))
            steps.append(step[tissue][::7])
            heights.append(np.abs(_above_local_mean(grey)[tissue][::7]))
        speckle_step, speckle_height = (
            float(np.quantile(np.concatenate(each), _SPECKLE_QUANTILE)) for each in (steps, heights)
        )
        tint = np.median(np.concatenate(tints, 1), 1)
        return cls(
            black=black,
            white=black + span,
            tint=tuple((tint / tint.mean()).tolist()),
            stroke_step=max(_STEP_OVER_SPECKLE * speckle_step, _MIN_STROKE_STEP * span),
            stroke_height=max(_HEIGHT_OVER_SPECKLE * speckle_height, _MIN_STROKE_HEIGHT * span),
        )

    def graphics(self, frame: ScreenFrame, noise: NoiseModel | None = None) -> Mask:
        """Where the scanner drew something, with its soft edge."""
        return ~lowest(~(self.strokes(frame, noise) | self.colours(frame)), 3)

    def strokes(self, frame: ScreenFrame, noise: NoiseModel | None = None) -> Mask:
        """Text and lines: bright, with an abrupt edge."""
        grey, span = brightness(frame), self.white - self.black
        is_white = grey >= self.white - _SATURATION_MARGIN * span
        step = step_down(grey)
        if (drawn := step > self.stroke_step).any():
            drawn &= is_white | (_above_local_mean(grey) > self.stroke_height)
        if noise is not None and drawn.any():  # Fine noise can be as abrupt as any stroke.
            sigmas = noise.level(box_mean(grey)[drawn])
            drawn[drawn] = step[drawn] > _STEP_OVER_NOISE * sigmas / min(noise.grain)
        if drawn.any():
            # An echo as bright as a stroke still takes two or three pixels to rise.
            # The scan's own rim rises at once too, but falls on one side only.
            rise = grey - lowest(grey, 5)
            drawn &= step > _MIN_ABRUPTNESS * rise
            drawn &= grey + lowest(-lowest(grey, 7), 7) > _MIN_RIDGE * rise
            # A bright point of tissue is isolated, whereas a stroke's pixels are connected.
            density = box_mean(box_mean(drawn.astype(np.float32)))
            drawn &= is_white | (density > _MIN_STROKE_DENSITY)
            ink = np.where(drawn, grey, np.inf)
            drawn |= grey >= lowest(ink, 5)  # the inside of thick strokes
        return np.asarray(drawn)

    def colours(self, frame: ScreenFrame) -> Mask:
        """Doppler and coloured graphics: whatever is off the echoes' tint."""
        if len(frame) == 1:
            return np.zeros(frame.shape[1:], bool)
        above = brightness(frame) - self.black
        off = [np.abs(frame[i] - (self.black + above * self.tint[i])) for i in range(3)]
        tolerance = _TINT_TOLERANCE * (self.white - self.black) + _TINT_TOLERANCE_GAIN * above
        return np.asarray(np.max(off, 0) > tolerance)


def brightness(frame: ScreenFrame) -> Floats:
    """The mean of the colour samples."""
    return np.asarray(frame.sum(0, np.result_type(frame.dtype, np.float32)) / len(frame))


def step_down(grey: Floats) -> Floats:
    """How far each pixel lies above the lowest of its four neighbours."""
    padded = np.pad(grey, 1, "edge")
    above_or_below = np.minimum(padded[:-2, 1:-1], padded[2:, 1:-1])
    beside = np.minimum(padded[1:-1, :-2], padded[1:-1, 2:])
    return np.asarray(grey - np.minimum(above_or_below, beside))


def _above_local_mean(grey: Floats) -> Floats:
    return np.asarray(grey - ndimage.uniform_filter(grey, 9))
