"""`burnish.estimate_noise`."""

from typing import Annotated, Any

from burnish.core.docstrings import documented
from burnish.operations.shared.inputs import as_image, as_mask, by_channel
from burnish.operations.shared.noise import fit_noise
from burnish.operations.shared.parameters import Axes, Input


@documented
def estimate_noise(
    image: Input,
    *,
    mask: Annotated[Any, "Only the pixels that this marks are measured."] = None,
    axes: Axes = None,
    impulses: Annotated[bool, "Leave out salt and pepper, and hot pixels."] = False,
) -> Any:
    """Measure the noise: its level against intensity, its spectrum, and how much they vary.

    Only a bounded sample is read. Padding does not count. Where the axes say T, the changes
    between frames are used too.

    Returns
    -------
    NoiseModel or list of NoiseModel
        One for each channel, if the image has several along C.

    Examples
    --------
    >>> import numpy as np
    >>> round(estimate_noise(np.random.default_rng(0).normal(100, 5, (256, 256))).sigma)
    5
    """
    source = as_image(image, axes)
    estimates = fit_noise(source, as_mask(mask, source), impulses=impulses)
    return by_channel([each.noise for each in estimates])
