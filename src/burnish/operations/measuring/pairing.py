"""Laying labels over the image that they are measured on."""

from dataclasses import replace

import numpy as np

from burnish.core.arrays import Array, viewed
from burnish.core.image import Image
from burnish.core.layers import is_layer
from burnish.core.provenance import steps_of
from burnish.operations.measuring.layout import Layout
from burnish.operations.shared.inputs import ImageLike, aligned_to, as_image, in_grey


def paired(image: ImageLike, regions: Image, axes: str | None) -> tuple[Layout, Array]:
    """The image's layout, and labels in the shape of each of its channels."""
    grey = in_grey(as_image(image, axes), None)[0]
    labels = aligned_to(grey, regions)
    if not (isinstance(image, Image) or is_layer(image) or axes) and labels.shape == grey.shape:
        grey = replace(labels, data=grey.data, levels=())  # Only the labels may know the geometry.
    elif not axes:
        grey = with_axes_of(labels, grey)
    layout = Layout.of(grey, channels_as_rows=_has_channels(labels, grey))
    shape = layout.image.shape
    if not _fits(labels.shape, shape):
        raise ValueError(
            f"The regions' shape {labels.shape} does not fit the image's {grey.shape}. It must "
            "match the image's last axes, with or without its channels. Give lines as `lines`."
        )
    return layout, viewed(labels.data, lambda data: np.broadcast_to(data, shape))


def with_axes_of(labels: Image, image: Image) -> Image:
    """The image, with its unknown axes named as they were when its labels were made."""
    shared = [at for at, axis in enumerate(image.axes) if axis not in set("CS") - set(labels.axes)]
    if tuple(image.shape[at] for at in shared) != labels.shape:
        return image
    axes = list(image.axes)
    for at, axis in zip(shared, labels.axes, strict=True):
        if axes[at] == "Q" and axis not in image.axes:
            axes[at] = axis
    return replace(image, axes="".join(axes))


def tube_channels(labels: Image) -> list[bool]:
    """Whether `segment` found tubes: one answer for all of the labels' channels, or one each."""
    found: dict[int, bool] = {}
    for step in steps_of(labels.provenance):
        if step["operation"] == "segment":
            kinds = np.atleast_1d(step["measured"].get("structure", "blobs")) == "tubes"
            one = "channel" in step
            found = found | {step["channel"]: kinds[0]} if one else dict(enumerate(kinds))
        elif step["operation"] == "select_channel" and "number" in step["measured"]:
            found = {0: found.get(step["measured"]["number"], False)}
    return [bool(found.get(number)) for number in range(labels.sizes.get("C", 1))]


def _fits(shape: tuple[int, ...], whole: tuple[int, ...]) -> bool:
    return shape == whole[-len(shape) :]


def _has_channels(labels: Image, grey: Image) -> bool:
    """Whether labels span the image's C axis."""
    if "C" not in grey.axes or not _fits(labels.shape, grey.shape):
        return False
    from_end = len(grey.axes) - grey.axes.index("C")
    is_whole = labels.shape == grey.shape
    return from_end <= len(labels.axes) and (is_whole or labels.axes[-from_end] in "CQ")
