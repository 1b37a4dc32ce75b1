"""Every operation that has a widget and a command."""

from burnish.operations.ct.process import process
from burnish.operations.degrade import add_noise
from burnish.operations.denoise import denoise
from burnish.operations.description import Operation, description_of
from burnish.operations.despeckle import despeckle

OPERATIONS: dict[str, Operation] = {
    "denoise": description_of(denoise),
    "despeckle": description_of(despeckle),
    "reconstruct": description_of(process),
    "add_noise": description_of(add_noise),
}

STEPS = (
    *(name for name in OPERATIONS if name != "reconstruct"),
    "crop",
    "ct.normalize",
    "ct.process",
    "ct.project",
    "ct.reconstruct",
)
"""The public names that a recipe may call."""
