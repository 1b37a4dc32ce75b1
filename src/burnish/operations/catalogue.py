"""Every operation that has a widget and a command."""

from burnish.operations.denoise import denoise
from burnish.operations.description import Operation, description_of
from burnish.operations.despeckle import despeckle

OPERATIONS: dict[str, Operation] = {
    "denoise": description_of(denoise),
    "despeckle": description_of(despeckle),
}
