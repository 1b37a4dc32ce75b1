"""Telling echoes from what the scanner drew: text, calipers, traces and Doppler colour."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from burnish.core.arrays import Floats, Mask
from burnish.denoising.local import box_mean, lowest
from burnish.noise.model import NoiseModel

_LEAST_INK = 0.27  # Around a line 1 pixel wide it is 1/3, and around a pair of pixels under 0.19.

Frame = NDArray[Any]
"""`(samples, rows, columns)`, with one sample or three."""


@dataclass(frozen=True)
class Screen:
    """How one scanner shows its echoes. It holds for a whole loop, so that nothing flickers."""

    black: float
    white: float
    tint: tuple[float, ...]
    """Each sample's share of an echo's brightness."""
    sharp: float
    """A step between neighbours that speckle does not make."""
    bright: float
    """A height above the surroundings that speckle does not reach."""

    @classmethod
    def of(cls, frames: Sequence[Frame]) -> "Screen":
        """Measure frames that hold no NaN."""
        black = float(min(frame.min() for frame in frames))
        span = float(max(brightness(frame).max() for frame in frames)) - black
        tints, heights = [np.ones((len(frames[0]), 1))], [np.zeros(1)]
        steps: list[Floats] = [np.zeros(1)]
        for frame in frames[:3]:
            grey = brightness(frame)
            step, floor = step_down(grey), lowest(grey, 5)
            # Text has the background within reach of every pixel, and a banner is flat.
            tissue = (step > 0) & (floor > black + 0.02 * span)
            tints.append((frame[:, tissue][:, ::7] - black) / (grey[tissue][::7] - black))
            steps.append(step[tissue][::7])
            heights.append(np.abs(_height(grey)[tissue][::7]))
        sharp, bright = (float(np.quantile(np.concatenate(each), 0.8)) for each in (steps, heights))
        tint = np.median(np.concatenate(tints, 1), 1)
        return cls(
            black,
            black + span,
            tuple((tint / tint.mean()).tolist()),
            max(2 * sharp, 0.24 * span),
            max(3.5 * bright, 0.2 * span),
        )

    def graphics(self, frame: Frame, noise: NoiseModel | None = None) -> Mask:
        """Where the scanner drew something, with its soft edge."""
        return ~lowest(~(self.strokes(frame, noise) | self.colours(frame)), 3)

    def strokes(self, frame: Frame, noise: NoiseModel | None = None) -> Mask:
        """Text and lines: bright, with a sheer edge."""
        grey, span = brightness(frame), self.white - self.black
        is_white = grey >= self.white - 0.02 * span
        step = step_down(grey)
        drawn = (step > self.sharp) & (is_white | (_height(grey) > self.bright))
        if noise is not None and drawn.any():  # Fine noise can be as sheer as any stroke.
            drawn &= step > 4.2 * noise.level(box_mean(grey)) / min(noise.grain)
        if drawn.any():
            # An echo as bright as a stroke still takes two or three pixels to rise.
            # The scan's own rim rises at once too, but falls on one side only.
            rise = grey - lowest(grey, 5)
            drawn &= (step > 0.55 * rise) & (grey + lowest(-lowest(grey, 7), 7) > 0.7 * rise)
            # A bright point of tissue lies alone, where the pixels of a stroke do not.
            drawn &= is_white | (box_mean(box_mean(drawn.astype(np.float32))) > _LEAST_INK)
            ink = np.where(drawn, grey, np.inf)
            drawn |= grey >= lowest(ink, 5)  # the inside of thick strokes
        return np.asarray(drawn)

    def colours(self, frame: Frame) -> Mask:
        """Doppler and coloured graphics: whatever is off the echoes' tint."""
        if len(frame) == 1:
            return np.zeros(frame.shape[1:], bool)
        above = brightness(frame) - self.black
        off = [np.abs(frame[i] - (self.black + above * self.tint[i])) for i in range(3)]
        return np.asarray(np.max(off, 0) > 0.05 * (self.white - self.black) + 0.12 * above)


def brightness(frame: Frame) -> Floats:
    """The mean of the samples."""
    return np.asarray(frame.mean(0, np.result_type(frame.dtype, np.float32)))


def step_down(grey: Floats) -> Floats:
    """How far each pixel lies above the lowest of its four neighbours."""
    padded = np.pad(grey, 1, "edge")
    above_or_below = np.minimum(padded[:-2, 1:-1], padded[2:, 1:-1])
    beside = np.minimum(padded[1:-1, :-2], padded[1:-1, 2:])
    return np.asarray(grey - np.minimum(above_or_below, beside))


def _height(grey: Floats) -> Floats:
    return np.asarray(grey - ndimage.uniform_filter(grey, 9))
