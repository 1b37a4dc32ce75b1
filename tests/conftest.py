import numpy as np
import pytest
from skimage import data


@pytest.fixture(scope="session")
def clean():
    return data.camera()[60:252, 150:342].astype(np.float32)


@pytest.fixture(scope="session")
def noisy(clean):
    pixels = clean + np.random.default_rng(0).normal(0, 20, clean.shape).astype(np.float32)
    pixels.flags.writeable = False
    return pixels
