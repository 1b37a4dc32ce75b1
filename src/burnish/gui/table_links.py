"""Ties a table's rows to the labels or shapes of a layer: its selection and its features."""

from abc import ABC, abstractmethod
from collections import defaultdict
from typing import Any, NamedTuple

import napari
import numpy as np
from napari.layers import Labels, Layer, Shapes

from burnish.core.image import Image
from burnish.gui.table_view import TableView
from burnish.operations.measuring.layout import axis_column
from burnish.operations.shared.inputs import spatial_axes, spatial_steps

_CLICK_SLACK = 3  # screen pixels that a hand moves during a click
_OUR_COLUMNS = "burnish features"
"""In a layer's metadata: the features that the last measurement made, and the next replaces."""


class Measured(NamedTuple):
    """What a table was made from."""

    layer: Labels | Shapes
    source: Layer
    image: Image
    """That of the source, with the axes that it was measured along."""


class TableLink(ABC):
    """Lasts until `close`. An object is a label, or a shape's number."""

    def __init__(
        self,
        viewer: napari.Viewer,
        view: TableView,
        measured: Measured,
        objects: list[int],
    ) -> None:
        self.viewer, self.view, self._objects, self._table = viewer, view, objects, view.table
        self.layer, self.source, self._image = measured
        axes = self._image.axes
        shown = [at for at in range(self.source.ndim - 2) if axes[at] != "C"]
        names = {at: axis_column(axes.replace("C", ""), place) for place, at in enumerate(shown)}
        self._indices = {at: view.table[name] for at, name in names.items() if name in view.table}
        self._rows, self._featured = defaultdict[int, list[int]](list), list[int]()
        for row, each in enumerate(objects):
            self._rows[each].append(row)
        self._connections: list[tuple[Any, Any]] = []
        self.listen(view.row_chosen, self._go_to)
        if len(self._rows) < len(objects):
            self.listen(viewer.dims.events.current_step, self._follow_frame)
        self._follow_frame()

    def listen(self, signal: Any, slot: Any) -> None:
        """Connect, until `close`."""
        signal.connect(slot)
        self._connections.append((signal, slot))

    def close(self) -> None:
        """Let go of the layer. Its features stay."""
        while self._connections:
            signal, slot = self._connections.pop()
            signal.disconnect(slot)

    def select_row_of(self, chosen: int | None) -> None:
        """Select an object's row in the frame that is shown."""
        rows = self._rows.get(chosen, []) if chosen is not None else []
        row = self._nearest(rows, self._frame()) if rows else None
        if row != self.view.selected_row:
            self.view.select_row(row)

    @abstractmethod
    def select(self, chosen: int) -> None:
        """Select an object in the layer."""

    @abstractmethod
    def feature_rows(self) -> tuple[list[int], dict[str, list[Any]]]:
        """The object of each row that `features` must have, and the columns that it has now."""

    def _frame(self) -> Any:
        return self.source.world_to_data(self.viewer.dims.point)

    def _nearest(self, rows: list[int], frame: Any) -> int:
        def distance(row: int) -> float:
            known = [(at, cells[row]) for at, cells in self._indices.items()]
            return float(sum(abs(index - frame[at]) for at, index in known if index is not None))

        return min(rows, key=distance) if len(rows) > 1 else rows[0]

    def _follow_frame(self) -> None:
        """Features have one row an object, so one that recurs shows its values in this frame."""
        frame = self._frame()
        rows = {each: self._nearest(own, frame) for each, own in self._rows.items()}
        if list(rows.values()) == self._featured and rows:
            return
        self._featured, (objects, present) = list(rows.values()), self.feature_rows()
        replaced = self.layer.metadata.get(_OUR_COLUMNS, ())
        ours = {
            name: [cells[rows[each]] if each in rows else None for each in objects]
            for name, cells in self._table.items()
            if not any(isinstance(cell, list) for cell in cells[-1:])
            and (name in replaced or name not in present)
        }
        self.layer.features = {n: v for n, v in present.items() if n not in replaced} | ours
        self.layer.metadata[_OUR_COLUMNS] = list(ours)

    def _go_to(self, row: int) -> None:
        image, place = self._image, list(self._frame())
        space = spatial_axes(image)
        for at, step in zip(space, spatial_steps(image, space)[0], strict=True):
            centres = self._table.get(f"centroid_{image.axes[at].lower()}")
            if centres and centres[row] is not None:
                place[at] = centres[row] / step - image.translate[at] / image.scale[at]
        for at, cells in self._indices.items():
            place[at] = place[at] if cells[row] is None else cells[row]
        dims = self.viewer.dims
        world = [*dims.point[: -self.source.ndim], *self.source.data_to_world(np.rint(place))]
        dims.set_point(dims.not_displayed, [world[axis] for axis in dims.not_displayed])
        (top, left), (bottom, right) = self.source.corner_pixels[:, -2:]
        is_in_view = top <= place[-2] <= bottom and left <= place[-1] <= right
        if isinstance(self.layer, Labels) and (self.source.multiscale or not is_in_view):
            self.viewer.scene.camera.center = [world[axis] for axis in dims.displayed]
        self.select(self._objects[row])


class LabelsLink(TableLink):
    """A row shows its label alone. A click on a label, or picking it, selects its row."""

    def __init__(self, viewer: napari.Viewer, view: TableView, measured: Measured) -> None:
        super().__init__(viewer, view, measured, view.table["label"])
        self._is_isolating = False
        self.listen(self.layer.events.selected_label, self._follow_label)
        viewer.mouse_drag_callbacks.append(self._follow_click)

    def close(self) -> None:
        """Show all labels again too."""
        super().close()
        self._show_all()
        self.viewer.mouse_drag_callbacks.remove(self._follow_click)

    def select(self, chosen: int) -> None:
        """Napari marks the selected label only by hiding the others."""
        self.layer.selected_label = chosen
        self.layer.show_selected_label = self._is_isolating = True

    def feature_rows(self) -> tuple[list[int], dict[str, list[Any]]]:
        """Napari finds a label's row by the column `index`, or else by its place."""
        present = self.layer.features.to_dict("list")
        labels = present.pop("index", range(len(self.layer.features)))
        own = {
            n: v for n, v in present.items() if n not in self.layer.metadata.get(_OUR_COLUMNS, ())
        }
        places = {label: place for place, label in enumerate(labels)} if own else {}
        objects = sorted({*self._rows, *places})
        kept = {n: [v[places[o]] if o in places else None for o in objects] for n, v in own.items()}
        return objects, {"index": objects} | kept

    def _show_all(self) -> None:
        if self._is_isolating:
            self.layer.show_selected_label = self._is_isolating = False

    def _follow_label(self) -> None:
        self.select_row_of(int(self.layer.selected_label))

    def _follow_click(self, viewer: napari.Viewer, event: Any) -> Any:
        active, start = viewer.layers.selection.active, np.array(event.pos)
        yield
        while event.type == "mouse_move":
            yield
        is_click = abs(event.pos - start).max() <= _CLICK_SLACK
        if not is_click or (active is not None and active.mode != "pan_zoom"):
            return  # It moved the view, or it painted.
        self._show_all()
        sight = {"view_direction": event.view_direction, "dims_displayed": event.dims_displayed}
        value = self.layer.get_value(event.position, world=True, **sight)
        label = value[1] if isinstance(value, tuple) else value  # A pyramid gives its level too.
        if label:
            self.layer.selected_label = int(label)
        self.select_row_of(label and int(label))


class ShapesLink(TableLink):
    """A row selects its shape, and the reverse, until shapes are added or removed."""

    def __init__(
        self,
        viewer: napari.Viewer,
        view: TableView,
        measured: Measured,
        shapes: list[int],
    ) -> None:
        super().__init__(viewer, view, measured, shapes)
        self.listen(self.layer.selected_data.events.items_changed, self._follow_shape)
        self.listen(self.layer.events.data, self._follow_edit)

    def select(self, chosen: int) -> None:
        """Select a shape."""
        self.layer.selected_data = {chosen}

    def feature_rows(self) -> tuple[list[int], dict[str, list[Any]]]:
        """A row for each shape."""
        return list(range(self.layer.nshapes)), self.layer.features.to_dict("list")

    def _follow_shape(self) -> None:
        if self.layer.selected_data:
            self.select_row_of(max(self.layer.selected_data))

    def _follow_edit(self, event: Any) -> None:
        if event.action in ("adding", "removing"):  # The shapes' numbers no longer hold.
            self.close()
