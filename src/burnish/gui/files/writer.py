"""File > Save. napari has already asked before it names a file that exists."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import napari
import numpy as np
from napari.layers import Image as ImageLayer
from napari.utils.colormaps import ensure_colormap
from napari.utils.notifications import show_warning

from burnish import io
from burnish.core.acquisition import Channel
from burnish.core.errors import warnings_to
from burnish.core.image import Image
from burnish.core.layers import (
    METADATA_KEY,
    image_of_layer,
    image_of_layer_data,
    with_transforms,
)
from burnish.gui.files.display import LayerData
from burnish.io.pixels import as_lazy
from burnish.operations.select_channel import merge_channels
from burnish.operations.shared.placing import in_register

# Without an ending, these writers would claim napari's own Save to Folder.
_FOLDER_ENDING = ".dicom-folder"


def write_layers(
    path: str, layers: Sequence[LayerData], overwrite: bool = True, **options: Any
) -> list[str]:
    """Save layers as the channels of one image, and labels inside it where the format can."""
    image_layers = [layer for layer in layers if layer[2] == "image"]
    label_layers = [layer for layer in layers if layer[2] != "image" and image_layers]
    try:
        with warnings_to(show_warning):
            labels = {layer[1]["name"]: merged([layer]) for layer in label_layers}
            io.write(
                merged(image_layers or layers), path, overwrite=overwrite, labels=labels, **options
            )
    except ValueError as error:
        # napari takes a ValueError to mean that there is no writer, and drops its message.
        raise OSError(f"Cannot save {path}. {error}") from error
    return [path]


def write_anonymous(path: str, layers: Sequence[LayerData]) -> list[str]:
    """Save as DICOM without the fields that identify a patient."""
    return write_layers(path, layers, anonymize=True)


def write_dicom_folder(path: str, layers: Sequence[LayerData], **options: Any) -> list[str]:
    """Save a file for each slice. The ending only picks this writer, so the folder drops it.

    napari's dialog has not asked about replacing a folder of that shorter name, so none is.
    """
    return write_layers(path.removesuffix(_FOLDER_ENDING), layers, overwrite=False, **options)


def write_anonymous_folder(path: str, layers: Sequence[LayerData]) -> list[str]:
    """Save such a folder without the fields that identify a patient."""
    return write_dicom_folder(path, layers, anonymize=True)


def write_zarr_04(path: str, layers: Sequence[LayerData]) -> list[str]:
    """Save as the older OME-Zarr."""
    return write_layers(path, layers, ome_version="0.4")


def merged(layers: Sequence[LayerData]) -> Image:
    """Layers as the channels of one image, with their place and display."""
    images = [_image(*layer, named=len(layers) > 1) for layer in layers]
    if len(images) == 1:
        return images[0]
    if all(each.channel_place for each in images):
        images.sort(key=lambda each: each.channel_place["number"])
    return merge_channels([replace(each, data=as_lazy(each.data)) for each in images])


def _image(data: Any, state: dict[str, Any], kind: str, named: bool) -> Image:
    image = image_of_layer_data(data, state, kind)
    if kind == "labels":
        return with_transforms(_placed_like_its_image(image), state)
    image = with_transforms(image, state)
    colormap = ensure_colormap(state["colormap"])
    top = "#" + bytes(np.rint(colormap.colors[-1, :3] * 255).astype(np.uint8)).hex()
    own = image.channels[0] if image.channels else Channel()
    # A layer that we opened is named after its file, and that may name a patient.
    name = own.name or (state["name"] if named and image.source is None else "")
    inverted, (low, high) = colormap.name == "gray_r", state["contrast_limits"]
    limits = float(low), float(high)
    channel = Channel(name, None if inverted else top, limits, inverted, own.optics)
    return replace(image, channels=(channel,))


def _placed_like_its_image(labels: Image) -> Image:
    """Labels that a user paints know nothing of the axes and orientation of what is under them."""
    viewer = napari.current_viewer()
    for layer in viewer.layers if viewer and labels.affine is None else ():
        if isinstance(layer, ImageLayer) and METADATA_KEY in layer.metadata:
            image = image_of_layer(layer)
            if in_register(image, labels):
                return replace(
                    labels,
                    axes=image.axes,
                    units=image.units,
                    affine=image.affine,
                    space=image.space,
                )
    return labels
