import numpy as np
import pytest
from qtpy.QtCore import QPoint, Qt

import burnish
from burnish.core.acquisition import Channel

LABELS = np.kron(np.array([[1, 0, 2], [0, 0, 0], [3, 0, 0]]), np.pad(np.ones((12, 12), int), 10))
BAND = np.tile(np.repeat([100.0, 10, 100], 30), (90, 1))


def click_row(qtbot, view, place):
    cell = view.grid.visualRect(view.grid.model().index(place, 0))
    qtbot.mouseClick(view.grid.viewport(), Qt.MouseButton.LeftButton, pos=cell.center())


def test_channels_go_from_a_file_to_a_linked_table_and_a_batch(
    viewer, open_widget, press_run, qtbot, tmp_path
):
    dapi = np.random.default_rng(0).normal(100 + 200.0 * (LABELS > 0), 3)
    channels = Channel("DAPI"), Channel("GFP")
    for name in "ba":
        cells = burnish.Image(np.stack([dapi, 10.0 * LABELS]), "CYX", channels=channels)
        burnish.write(cells, tmp_path / "in" / f"{name}.tif")
        first, _ = viewer.open(tmp_path / "in" / f"{name}.tif", plugin="napari-burnish")
    labels = viewer.add_layer(burnish.segment(first))
    labels.features = {"index": [2], "note": ["odd"]}
    widget = open_widget("Measure")
    assert widget.source.value is first
    press_run(widget)
    view, table = widget.table, widget.table.table
    assert (table["label"], table["median_GFP"]) == ([1, 2, 3], [10, 20, 30])
    assert list(labels.features["median_GFP"]) == [10, 20, 30]
    assert labels.features["note"][1] == "odd"
    qtbot.waitUntil(lambda: view.geometry().bottom() > widget.viewport().height() - 30)

    view.grid.sortByColumn(list(table).index("median_GFP"), Qt.SortOrder.DescendingOrder)
    click_row(qtbot, view, 0)
    assert (labels.selected_label, labels.show_selected_label) == (3, True)
    view.grid.sortByColumn(0, Qt.SortOrder.AscendingOrder)
    assert view.selected_row == 2
    labels.selected_label = 2
    assert view.selected_row == 1
    viewer.scene.camera.center = (16, 16)
    canvas = viewer.window._qt_viewer.canvas.native
    middle = QPoint(canvas.width() // 2, canvas.height() // 2)
    qtbot.mouseClick(canvas, Qt.MouseButton.LeftButton, pos=middle)
    assert (view.selected_row, labels.show_selected_label) == (0, False)

    widget.all_channels.value = False
    press_run(widget)
    assert {"mean", "note"} <= set(labels.features)
    assert "mean_GFP" not in labels.features
    click_row(qtbot, view, 1)
    viewer.window.remove_dock_widget(widget)
    assert not labels.show_selected_label

    batch = open_widget("Batch")
    batch.inputs.value, batch.results.value = tmp_path / "in", tmp_path / "out"
    assert "Objects: 6." in press_run(batch)
    assert (tmp_path / "out" / "counts.csv").read_text().split()[1:] == ["a.tif,3", "b.tif,3"]


def test_rows_and_features_follow_the_frame(viewer, open_widget, press_run, qtbot):
    frames = np.stack([LABELS, 2 * LABELS]).astype(float)
    viewer.add_image(np.stack([frames, 5 * frames]), channel_axis=0, name=["red", "green"])
    labels = viewer.add_labels(np.stack([LABELS] * 2))
    widget = open_widget("Measure")
    press_run(widget)
    click_row(qtbot, widget.table, 4)
    assert (viewer.dims.current_step[0], labels.selected_label) == (1, 2)
    assert list(labels.features["mean_green"]) == [10, 20, 30]
    viewer.dims.set_current_step(0, 0)
    assert list(labels.features["mean_red"]) == [1, 2, 3]
    widget.axes.value = "ZYX"
    press_run(widget)
    assert widget.table.table["volume"] == [288] * 3
    click_row(qtbot, widget.table, 2)
    assert labels.selected_label == 3


def test_a_line_sets_the_scale_and_measures_a_lumen(viewer, open_widget, press_run, qtbot):
    image = viewer.add_image(BAND, translate=(5, 7))
    drawn = [[(15, 17), (15, 57)], [(30, 45), (50, 60)], [(60, 12), (60, 92)]]
    shapes = viewer.add_shapes(drawn, shape_type=["line", "rectangle", "line"])
    shapes.selected_data = {0}
    scaling = open_widget("Set scale")
    scaling.length.value = "4 mm"
    scaling.line_button.native.click()
    assert image.scale == pytest.approx([0.1, 0.1])
    widget = open_widget("Measure")
    press_run(widget)
    table = widget.table.table
    assert (table["mean"][0], table["line"]) == (10, [None, 1, 2])
    assert (table["length"][1], table["width"][2]) == pytest.approx((4, 3))
    assert shapes.features["width"][2] == pytest.approx(3)
    click_row(qtbot, widget.table, 2)
    assert set(shapes.selected_data) == {2}
    assert widget.plot.isVisible()
    assert widget.plot.row["line"] == 2
    qtbot.waitUntil(lambda: not widget.plot.drawing.busy, timeout=60_000)
    assert widget.plot.pixmap().width() == widget.plot.width()
    shapes.selected_data = {1}
    assert widget.table.selected_row == 0
    shapes.remove_selected()
    click_row(qtbot, widget.table, 2)
    assert not shapes.selected_data


def test_labels_are_compared(viewer, open_widget, press_run):
    viewer.add_image(LABELS.astype(float))
    truth = viewer.add_labels(LABELS)
    viewer.add_labels(LABELS % 3)
    widget = open_widget("Compare")
    widget.reference.value = truth
    press_run(widget)
    assert (widget.table.table["dice"], widget.table.table["f1"]) == ([0.8], [0.8])
