"""File > Open."""

import itertools
from collections.abc import Callable, Sequence
from pathlib import Path

import napari
from napari.utils.notifications import show_warning

from burnish.core.errors import warnings_to
from burnish.gui.files.display import LayerData, open_series
from burnish.io import formats
from burnish.io.folder import is_read_with, stack_of
from burnish.io.reading import series_at, with_source
from burnish.io.series import Series

_MAX_FILES_CHECKED = 200  # so that a huge folder of other files is declined quickly


def get_reader(path: str | Sequence[str]) -> Callable[..., list[LayerData]] | None:
    """Our reader, if the path is in a known format. napari offers us every folder."""
    first = Path(path if isinstance(path, str) else path[0])
    if not first.exists():
        return None
    if formats.is_plain_folder(first):
        files = itertools.islice(formats.entries(first), _MAX_FILES_CHECKED)
        is_readable = any(is_read_with(first, file) for file in files)
    else:
        is_readable = formats.is_known(first)
    return read_layers if is_readable else None


def read_layers(path: str | Sequence[str]) -> list[LayerData]:
    """The layers of the first series. Any others are offered in a list, which blocks nothing."""
    paths = [Path(path)] if isinstance(path, str) else list(map(Path, path))
    with warnings_to(show_warning):
        found = series_at(paths[0]) if len(paths) == 1 else _stacked(paths)
    name = formats.stem_of(paths[0].resolve())
    images = [each for each in found if not each.attached]
    viewer = napari.current_viewer()
    if len(images) > 1 and viewer is not None:
        from burnish.gui.files.series_list import SeriesList  # Qt widgets import slowly.

        viewer.window.add_dock_widget(SeriesList(found, name, viewer), name=f"Series in {name}")
        found = [found[0], *itertools.takewhile(lambda each: each.attached, found[1:])]
    return [
        layer
        for each in found
        for layer in open_series(each, name if images == [each] else f"{name} {each.name}")
    ]


def _stacked(paths: list[Path]) -> list[Series]:
    """What File > Open Files as Stack means."""
    form = formats.recognised(paths[0])
    if form and form.series_among:
        found = form.series_among(paths)
    else:
        found = [stack_of(paths, paths[0].name)]
    return with_source(found, paths[0])
