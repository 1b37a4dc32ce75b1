"""Channels, and a result's place on the screen."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QApplication

import burnish
from burnish.core.acquisition import Channel


@pytest.fixture
def cells(noisy):
    return np.stack([noisy[:96, :96], 3 * noisy[96:, 96:]])


@pytest.fixture
def channels(viewer, cells, tmp_path):
    named = (Channel("DAPI"), Channel("GFP"))
    image = burnish.Image(cells, "CYX", (1, 0.5, 0.5), units=(None, "um", "um"), channels=named)
    burnish.write(image, tmp_path / "a.ome.tif")
    return viewer.open(tmp_path / "a.ome.tif", plugin="napari-burnish")


def on_show(viewer):
    return [layer.name for layer in viewer.layers if layer.visible]


def brightness(viewer):
    QApplication.processEvents()  # A new dock narrows the canvas.
    viewer.reset_view()
    screen = viewer.screenshot(flash=False)[..., :3]
    return screen[screen.any(-1)].mean()


def test_all_channels_are_replaced_flipped_and_saved(
    viewer, channels, cells, open_widget, press_run, qtbot, answer_dialog
):
    widget = open_widget("Denoise")
    before = brightness(viewer)
    press_run(widget)
    assert on_show(viewer) == ["DAPI, a denoised (lowrank)", "GFP, a denoised (lowrank)"]
    assert brightness(viewer) == pytest.approx(before, rel=0.03)
    widget.control("method").value = "median"
    press_run(widget)
    after = ["DAPI, a denoised (median)", "GFP, a denoised (median)"]
    assert on_show(viewer) == after
    for expected in (["DAPI, a", "GFP, a"], after):
        qtbot.keyClick(widget.window().focusWidget(), Qt.Key.Key_W)
        assert on_show(viewer) == expected

    path = answer_dialog("result.tif")
    widget.result_bar.save_button.click()
    qtbot.waitUntil(lambda: widget.panel.job is None)
    saved = burnish.read(path)
    assert_array_equal(saved, burnish.denoise(cells, method="median", axes="CYX"))
    assert (saved.scale[1:], saved.units[2]) == ((0.5, 0.5), "micrometer")
    assert [each.name for each in saved.channels] == ["DAPI", "GFP"]

    viewer.layers.remove(after[0])
    assert on_show(viewer) == ["DAPI, a", after[1]]
    QApplication.processEvents()
    viewer.layers.remove("DAPI, a denoised (lowrank)")  # Deleting a hidden layer can crash napari.
    QApplication.processEvents()
    viewer.add_image(cells[0], scale=(0.5, 0.5), units=("um", "um"))
    assert brightness(viewer) > 0


def test_another_readers_channels_stay_together_through_two_steps(
    viewer, cells, open_widget, press_run
):
    viewer.add_image(cells, channel_axis=0, name=["red", "green"])
    viewer.add_labels(np.eye(96, dtype=int), name="marks")
    press_run(open_widget("Downsample"))
    press_run(open_widget("Denoise"))
    steps = "downsampled denoised (lowrank)"
    assert on_show(viewer) == [f"red {steps}", f"green {steps}", "marks"]


def test_a_part_covers_its_source_and_does_not_add_to_it(viewer, channels, open_widget, press_run):
    viewer.add_shapes([[(4, 4), (40, 40)]], units=("um", "um"), visible=False)
    widget = open_widget("Denoise")
    before = brightness(viewer)
    widget.scope.value = "the drawn region"
    press_run(widget)
    assert len(on_show(viewer)) == 4
    assert brightness(viewer) == pytest.approx(before, rel=0.03)


def test_the_noise_follows_the_layer_and_each_channel_keeps_its_own(
    viewer, channels, open_widget, qtbot, noisy
):
    widget = open_widget("Denoise")
    widget.measure_button.native.click()
    qtbot.waitUntil(lambda: widget.panel.job is None, timeout=60_000)
    green = widget.models[0].sigma
    widget.source.value = channels[0]
    assert widget.models[0].sigma == pytest.approx(green / 3, rel=0.2)
    widget.source.value = viewer.add_image(noisy, units=("um", "um"))
    assert (widget.plot.isVisible(), widget.words.text()) == (False, "")
    widget.source.value = channels[0]
    widget.keep.value = True
    widget.source.value = channels[1]
    assert widget.chosen()[1]["noise"][0].sigma == green


def test_only_an_unknown_axis_is_asked_about(viewer, open_widget, press_run, cells):
    viewer.add_image(cells, axis_labels=("t", "y", "x"))
    widget = open_widget("Denoise")
    assert widget.axes.unknown.isHidden()
    widget.source.value = viewer.add_image(cells)
    assert not widget.axes.unknown.isHidden()
    widget.axes.menus[0].native.setCurrentText("slices in depth")
    assert widget.chosen()[1]["axes"] == "ZYX"


def test_a_colour_result_has_its_sources_thumbnail(viewer, open_widget, press_run):
    source = viewer.add_image(np.full((64, 64, 3), (200, 90, 20), np.uint8))
    press_run(open_widget("Denoise"))
    viewer.layers[1].refresh()
    assert_allclose(viewer.layers[1].thumbnail, source.thumbnail, atol=1)
