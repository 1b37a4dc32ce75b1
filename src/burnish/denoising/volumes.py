"""The array layout that denoisers use, whatever a tile's axes."""

from typing import Any

from numpy.typing import NDArray


def as_volume(pixels: NDArray[Any], axes: str) -> NDArray[Any]:
    """A `(samples, frames, rows, columns)` view. Alpha is left out, so it passes through."""
    samples = pixels[..., :3] if axes.endswith("S") else pixels[..., None]
    return (samples if samples.ndim == 4 else samples[None]).transpose(3, 0, 1, 2)
