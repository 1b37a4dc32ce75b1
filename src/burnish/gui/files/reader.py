"""File > Open."""

import itertools
from collections.abc import Callable, Sequence
from pathlib import Path

import napari
from napari.utils.notifications import show_warning

from burnish.core.errors import warnings_to
from burnish.gui.files.display import LayerData, open_series
from burnish.io import formats
from burnish.io.reading import published, series_at
from burnish.io.series import Series

_MOST_SNIFFED = 200


def get_reader(path: str | Sequence[str]) -> Callable[..., list[LayerData]] | None:
    """Our reader, if a glance says that the path is ours. napari offers us every folder."""
    first = Path(path if isinstance(path, str) else path[0])
    if not first.exists():
        return None
    form = formats.recognised(first)
    if form is formats.FOLDER:
        files = itertools.islice(formats.entries(first), _MOST_SNIFFED)
        ours = any(form.module().takes(first, file) for file in files)
    else:
        ours = form is not None or first.suffix.lower() in formats.VENDOR_PLUGINS
    return read_layers if ours else None


def read_layers(path: str | Sequence[str]) -> list[LayerData]:
    """The layers of the first series. Any others are offered in a list, which blocks nothing."""
    paths = [Path(path)] if isinstance(path, str) else list(map(Path, path))
    with warnings_to(show_warning):
        found = series_at(paths[0]) if len(paths) == 1 else _stacked(paths)
    name = formats.stem_of(paths[0].resolve())
    rivals = [each for each in found if not each.attached]
    viewer = napari.current_viewer()
    if len(rivals) > 1 and viewer is not None:
        from burnish.gui.files.series_list import SeriesList  # Reading alone needs no Qt.

        viewer.window.add_dock_widget(SeriesList(found, name, viewer), name=f"Series in {name}")
        found = [found[0], *itertools.takewhile(lambda each: each.attached, found[1:])]
    return [
        layer
        for each in found
        for layer in open_series(each, name if rivals == [each] else f"{name} {each.name}")
    ]


def _stacked(paths: list[Path]) -> list[Series]:
    """What File > Open Files as Stack means."""
    folder = formats.FOLDER.module()
    if formats.recognised(paths[0]) is formats.DICOM:
        found = formats.DICOM.module().series_among(paths)
    else:
        found = [folder.stack_of(sorted(paths, key=folder.natural_order), paths[0].name)]
    return published(found, paths[0])
