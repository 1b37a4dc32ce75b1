"""Sample images, made from what scikit-image ships, so nothing is downloaded."""

from typing import Any

import numpy as np
from skimage import data

from burnish.operations.degrade import add_noise


def noisy_retina() -> list[tuple[Any, dict[str, Any], str]]:
    """The green channel of a fundus photograph, around the optic disc, with white noise."""
    green = data.retina()[400:912, 100:612, 1].astype(np.float32)
    look = {"name": "retina", "rgb": False, "contrast_limits": (30, 230)}
    return [(add_noise(green, 12, seed=0), look, "image")]
