"""Every operation that has a widget and a command."""

from burnish.operations.denoise import denoise
from burnish.operations.description import Operation, description_of

OPERATIONS: dict[str, Operation] = {
    described.name: described for described in map(description_of, (denoise,))
}
