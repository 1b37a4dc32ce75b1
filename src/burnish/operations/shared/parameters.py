"""The parameters that many operations have."""

from typing import Annotated, Any, Literal

from burnish.core.parameters import Control, Quality
from burnish.core.progress import ProgressCallback
from burnish.operations.shared.inputs import ImageLike

Input = Annotated[ImageLike, "A NumPy, dask or zarr array, an `Image`, or a napari layer."]
Axes = Annotated[
    str | None,
    Control(
        "A letter for each axis: T time, C channel, Z, Y, X, S for RGB samples, Q for unknown.",
        parse=str,
    ),
]
MaskImage = Annotated[
    Any,
    Control("Only the pixels that this marks are used and changed.", image=True, advanced=True),
]
Workers = Annotated[
    int | None,
    Control("The most threads to use. The default is one a core.", (1, 1024), advanced=True),
]
Reporting = Annotated[
    ProgressCallback | None, "Receives `(done, total)`, and cancels by raising `Cancelled`."
]
QualityChoice = Annotated[Quality, Control("Trades time for accuracy.")]
Strength = Annotated[
    float,
    Control(
        "0 changes nothing, 1 comes closest to the noise-free image, and more is smoother.",
        bounds=(0, 100),
        slider=(0, 3),
    ),
]
Across = Annotated[
    Literal["auto", "none", "Z", "T"],
    Control(
        "Z denoises a stack in 3D, and auto does so where its slices look alike. "
        "T denoises along time. none takes each plane alone.",
        advanced=True,
        estimated=True,
    ),
]
Smoothing = Annotated[
    float, Control("The sigma of a blur first, in pixels.", bounds=(0, 50), slider=(0, 8))
]
