"""Loads the trained noise networks, to run on NumPy."""

from functools import cache
from importlib import resources
from types import SimpleNamespace

import numpy as np

from burnish.noise.network import Network
from burnish.simd.matrices import matmul


@cache
def network() -> Network:
    """The networks, with the weights that `fitting/fit.py` saved."""
    with (resources.files("burnish.noise") / "weights.npz").open("rb") as file:
        weights = {name: part.astype(np.float32) for name, part in np.load(file).items()}
    names = ("asarray", "concatenate", "exp", "log", "tanh")
    return Network(weights, SimpleNamespace(matmul=matmul, **{n: getattr(np, n) for n in names}))
