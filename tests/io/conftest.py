import numpy as np
import pytest

from burnish import Image
from burnish.core.acquisition import Channel


@pytest.fixture
def pixels():
    """Makes arrays in which no two pixels are likely to be equal."""
    rng = np.random.default_rng(0)
    return lambda *shape, dtype="uint16": rng.uniform(0, 250, shape).astype(dtype)


@pytest.fixture
def movie(pixels):
    return Image(
        pixels(2, 2, 5, 300, 280, dtype="float32"),
        "TCZYX",
        scale=(0.5, 1, 2, 0.25, 0.125),
        translate=(3, 0, -4, 10, 20),
        units=("second", None, "micrometer", "micrometer", "micrometer"),
        channels=(Channel('DAPI <b>&"', "#0000ff"), Channel("β-tubulin", "#ff8000")),
    )
