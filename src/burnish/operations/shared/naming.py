"""What a result is called, in a layer list, a table and a figure."""

from burnish.core.image import Image
from burnish.core.provenance import Step
from burnish.operations.shared.catalogue import find_operation
from burnish.operations.shared.lineage import changes_to


def channel_name(image: Image) -> str:
    """The name or else the number of the one channel that an image is, if it has either."""
    if len(image.channels) == 1 and image.channels[0].name:
        return image.channels[0].name
    place = {} if "C" in image.axes else image.channel_place
    return f"Channel {place['number']}" if place else ""


def step_names(image: Image) -> list[str]:
    """The words for each step that changed an image, which for one channel are its own steps.

    Examples
    --------
    >>> import burnish, numpy as np
    >>> smooth = burnish.denoise(Image(np.ones((2, 8, 8)), "CYX"), method="median", noise=1)
    >>> channel_name(smooth.channel(1)), step_names(smooth.channel(1))
    ('Channel 1', ['denoised (median)'])
    """
    return list(map(_step_name, changes_to(image)))


def _step_name(step: Step) -> str:
    described = find_operation(step["operation"])
    return described.suffix_for(step) if described else step["operation"].replace("_", " ")
