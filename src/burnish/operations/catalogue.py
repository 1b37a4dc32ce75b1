"""Every operation that has a widget and a command."""

from burnish.operations.ct.process import process
from burnish.operations.decompose import separate
from burnish.operations.degrade import add_noise, downsample
from burnish.operations.denoise import denoise
from burnish.operations.description import Operation, description_of
from burnish.operations.despeckle import despeckle
from burnish.operations.eigenimages import eigenimages
from burnish.operations.inpaint import inpaint
from burnish.operations.segment import segment
from burnish.operations.slices import even_slices
from burnish.operations.upscale import upscale, wavelet_bands
from burnish.operations.views import edges, regions

OPERATIONS: dict[str, Operation] = {
    "denoise": description_of(denoise),
    "despeckle": description_of(despeckle),
    "reconstruct": description_of(process),
    "upscale": description_of(upscale),
    "inpaint": description_of(inpaint),
    "segment": description_of(segment),
    "separate": description_of(separate),
    "edges": description_of(edges),
    "regions": description_of(regions),
    "eigenimages": description_of(eigenimages),
    "wavelet_bands": description_of(wavelet_bands),
    "add_noise": description_of(add_noise),
    "downsample": description_of(downsample),
    "even_slices": description_of(even_slices),
}

STEPS = (
    *(name for name in OPERATIONS if name != "reconstruct"),
    "crop",
    "noise_map",
    "ct.normalize",
    "ct.process",
    "ct.project",
    "ct.reconstruct",
)
"""The public names that a recipe may call."""
