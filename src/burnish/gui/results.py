"""A result takes its source's place on screen, and one key flips between the two."""

from collections.abc import Sequence
from typing import Any

import napari
from napari.layers import Image as ImageLayer
from napari.layers import Layer
from napari.utils.key_bindings import coerce_keybinding

from burnish.core.layers import made_from
from burnish.gui.channels import channel_layers
from burnish.gui.form import input_layers

FLIP_KEY = "W"  # for "was". napari has taken B.
_REPLACES = "burnish replaces"
"""In a result's metadata: whether it stands in for "all" of its source, or for a "part"."""


def add_in_place(viewer: napari.Viewer, source: Layer, result: Layer, *, whole: bool) -> None:
    """Show a result instead of its source and of earlier results, under any labels and shapes."""
    layers = viewer.layers
    if source not in layers:
        viewer.add_layer(result)
        return
    result.metadata[_REPLACES] = "all" if whole else "part"
    if whole:
        below = _versions(source, layers)
    else:
        # The source stays on show around a part, which must cover it and not add to it.
        below, result.blending = input_layers(viewer, ImageLayer), "translucent_no_depth"
    layers.insert(max(map(layers.index, below)) + 1, result)
    _show(result, layers)
    layers.events.removed.connect(_bring_back_source)
    if coerce_keybinding(FLIP_KEY) not in viewer.keymap:
        viewer.bind_key(FLIP_KEY, flip)


def is_in_place(layer: Layer) -> bool:
    """Whether a layer stands in for its source."""
    return _REPLACES in layer.metadata


def blend_parts(results: Sequence[Layer], sources: Sequence[Layer]) -> None:
    """Of the parts of several channels, only the lowest need cover what lies below."""
    for result in results[1:]:
        if result.metadata.get(_REPLACES) == "part" and (source := made_from(result, sources)):
            result.blending = source.blending


def flip(viewer: napari.Viewer) -> None:
    """Flip between before and after."""
    layers = input_layers(viewer, ImageLayer)
    results = [each for each in layers if is_in_place(each) and made_from(each, layers)]
    if not results:
        return
    selected = viewer.layers.selection
    chosen = max(
        reversed(results),
        key=lambda each: (each in selected, made_from(each, layers) in selected, each.visible),
    )
    flip_results(viewer, [each for each in channel_layers(chosen, layers) if each in results])


def flip_results(viewer: napari.Viewer, results: Sequence[Layer]) -> None:
    """Show the sources of results that are on show, and otherwise the results, displayed alike."""
    layers, was_after = viewer.layers, any(result.visible for result in results)
    pairs = [(source, result) for result in results if (source := made_from(result, layers))]
    turned_on = [(source, result) for source, result in pairs if source.visible or result.visible]
    for source, result in turned_on or pairs:
        old, new = (result, source) if was_after else (source, result)
        if old.visible:
            new.contrast_limits, new.gamma = old.contrast_limits, old.gamma
            new.colormap = old.colormap
        _show(new, layers)
    viewer.status = "Before" if was_after else "After"


def _show(layer: Layer, layers: Sequence[Layer]) -> None:
    """Of all the versions of an image, show this one. A part lies on its source."""
    shown = [layer]
    if layer.metadata.get(_REPLACES) == "part":
        shown.append(made_from(layer, layers))
    # The new one comes on first, so that nothing else is uncovered in between.
    for each in shown + _versions(layer, layers):
        if each.visible != (each in shown):  # The setter slices the layer again.
            each.visible = each in shown


def _versions(layer: Layer, layers: Sequence[Layer]) -> list[Layer]:
    """The layers that take turns in one place: a source, and all that stand in for it."""
    original = _original(layer, layers)
    return [each for each in layers if _original(each, layers) == original]


def _original(layer: Layer, layers: Sequence[Layer]) -> Layer:
    source = made_from(layer, layers) if is_in_place(layer) else None
    return layer if source is None else _original(source, layers)


def _bring_back_source(event: Any) -> None:
    """Deleting the result that is on show must not leave the screen black."""
    removed, layers = event.value, event.source
    source = made_from(removed, layers) if is_in_place(removed) and removed.visible else None
    if source and not any(each.visible for each in _versions(source, layers)):
        source.visible = True
