"""Simulated processing between the instrument and the file: resampling, clipping, JPEG."""

import io
from collections.abc import Callable

import numpy as np
from fields import SHAPE, SIDE, chance, log_uniform, sometimes
from numpy.random import Generator
from PIL import Image

from burnish.core.arrays import Floats

Edit = Callable[[Floats], Floats]


def _resampled(random: Generator) -> Edit:
    """Enlarged, turned or shifted by part of a pixel."""
    zoom = random.uniform(1.15, 2.3) if chance(random, 0.55) else 1
    angle = random.uniform(-0.8, 0.8) if zoom == 1 or chance(random, 0.15) else 0
    kinds = Image.Resampling
    kind = random.choice([kinds.BILINEAR, kinds.BICUBIC, kinds.NEAREST], p=(0.5, 0.44, 0.06))
    cosine, sine = np.cos(angle) / zoom, np.sin(angle) / zoom
    left, top = SIDE * np.array([1 - (cosine + sine) / 2, 1 - (cosine - sine) / 2])
    matrix = (cosine, sine, left, -sine, cosine, top)

    def edit(plane: Floats) -> Floats:
        picture = Image.fromarray(np.pad(plane, SIDE // 2, "symmetric"))
        return np.asarray(picture.transform(SHAPE, Image.Transform.AFFINE, matrix, int(kind)))

    return edit


def _clipped(random: Generator, example: Floats) -> Edit:
    dark = sometimes(random, random.uniform(0.01, 0.5), 0.85)
    low, high = np.quantile(example[::2, ::2], (dark, 1 - 0.45 * random.random() ** 3))
    return lambda plane: np.clip(plane, low, max(high, low + 1e-3))


def _compressed(random: Generator, example: Floats) -> Edit:
    low, span = example.min(), np.ptp(example) / random.uniform(170, 255) + 1e-9
    quality = int(random.integers(45, 97))

    def edit(plane: Floats) -> Floats:
        grey = ((plane - low) / span).round().clip(0, 255).astype(np.uint8)
        Image.fromarray(grey).save(file := io.BytesIO(), "jpeg", quality=quality)
        return np.asarray(Image.open(file), np.float32) * span + low

    return edit


def _rounded(random: Generator, example: Floats) -> Edit:
    step = np.ptp(example) / log_uniform(random, 40, 1000) + 1e-9
    return lambda plane: (plane / step).round() * step


def postprocessed(random: Generator, planes: list[Floats], is_tomogram: bool) -> list[Floats]:
    """The same random edits of each plane. The first sets their ranges."""

    def apply(edit: Edit) -> None:
        planes[:] = [edit(plane.astype(np.float32)) for plane in planes]

    if chance(random, 0.06 if is_tomogram else 0.16):
        apply(_resampled(random))
    if chance(random, 0.35 if is_tomogram else 0.17):
        apply(_clipped(random, planes[0]))
    if chance(random, 0.04):
        darkest, gamma = planes[0].min(), random.uniform(0.45, 0.8)
        apply(lambda plane: (np.maximum(plane - darkest, 0) + 0.003) ** gamma)
    if chance(random, 0.03 if is_tomogram else 0.11):
        apply(_compressed(random, planes[0]))
    elif chance(random, 0.3):
        apply(_rounded(random, planes[0]))
    if chance(random, 0.05):
        apply(np.negative)
    if chance(random, 0.5):
        apply(np.transpose)
    return [np.ascontiguousarray(plane, np.float32) for plane in planes]
