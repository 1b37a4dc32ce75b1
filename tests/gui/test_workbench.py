"""Preview, scopes and Try all, which every operation's widget shares."""

import gc
import subprocess
import sys
import threading
import tracemalloc

import dask.array as da
import numpy as np
import pytest
from npe2 import PluginManifest
from qtpy.QtWidgets import QAbstractButton, QComboBox, QLineEdit

import burnish
from burnish.gui.toolboxes import TOOLBOXES
from burnish.gui.view import visible_region

MANIFEST = PluginManifest.from_distribution("napari-burnish").contributions
TITLES = [
    *(each.display_name for each in MANIFEST.widgets if each.display_name not in TOOLBOXES),
    *(title for toolbox in TOOLBOXES.values() for title in toolbox.tools),
]


def tooltip(control):
    return control is not None and (control.toolTip() or tooltip(control.parentWidget()))


@pytest.fixture
def settle(qtbot):
    def wait(widget):
        qtbot.waitUntil(lambda: not widget.preview.latest.busy, timeout=120_000)
        return widget.preview.status.text()

    return wait


@pytest.mark.parametrize("title", TITLES)
def test_every_widget_opens_explains_itself_and_copes_with_no_layer(open_widget, press_run, title):
    widget = open_widget(title)
    if title == "Set scale":
        widget.button.native.click()
        assert "no layer" in widget.status.value
        return
    if title == "Medical view":
        widget.buttons["axial"].click()
        assert "does not say which way" in widget.status.text()
        return
    controls = [c for kind in (QComboBox, QLineEdit) for c in widget.findChildren(kind)]
    assert all(tooltip(c) for c in controls if not c.parent().inherits("QAbstractSpinBox"))
    assert widget.findChildren(QAbstractButton)
    assert widget.widget().minimumSizeHint().height() < 600
    said = press_run(widget) if hasattr(widget, "panel") else widget.status.text()
    assert said.endswith(".")
    assert "failed" not in said


@pytest.mark.parametrize("key", [each.key for each in MANIFEST.sample_data])
def test_every_sample_opens(viewer, key):
    (layer,) = viewer.open_sample("napari-burnish", key)
    assert layer.data.std() > 1


def test_the_preview_ends_as_the_result_and_follows_the_view(viewer, open_widget, settle, noisy):
    stack = np.stack([np.tile(noisy, (2, 2)), np.tile(noisy.T, (2, 2))])
    source = viewer.add_image(stack, scale=(1, 2, 2), translate=(0, 50, 0), rotate=20)
    widget, expected = open_widget("Denoise"), burnish.denoise(stack, strength=2)
    widget.preview.switch.setChecked(True)
    widget.control("strength").value = 2
    viewer.dims.set_current_step(0, 1)
    viewer.scene.camera.zoom *= 8
    assert "final" in settle(widget)
    shown = viewer.layers[-1]
    frame, top, left = np.rint(source.world_to_data(shown.data_to_world((0, 0, 0)))).astype(int)
    region = np.s_[1:2, top : top + shown.data.shape[1], left : left + shown.data.shape[2]]
    assert (frame, shown.data.size < stack.size / 8) == (1, True)
    np.testing.assert_array_equal(shown.data, expected[region])
    widget.preview.buttons["Removed"].click()
    np.testing.assert_allclose(shown.data, (stack - expected)[region], atol=1e-4)
    widget.preview.buttons["Split"].click()
    np.testing.assert_array_equal(shown.data[..., 0], stack[region][..., 0])
    assert shown not in widget.source.choices
    viewer.window.remove_dock_widget(widget)
    assert list(viewer.layers) == [source]


@pytest.mark.parametrize(
    ("title", "sample"),
    [
        ("Despeckle", "ultrasound"),
        ("Denoise", "fundus"),
        ("Upscale", "retina"),
        ("Segment", "fundus"),
        ("Downsample", "ultrasound"),
        ("Find edges", "nuclei"),
        ("Find regions", "nuclei"),
    ],
)
def test_previews_forecasts_and_runs_on_a_region(
    viewer, open_widget, settle, press_run, qtbot, title, sample
):
    (source,) = viewer.open_sample("napari-burnish", sample)
    widget = open_widget(title)
    viewer.scene.camera.zoom *= 5
    widget.preview.buttons["Split"].click()
    assert settle(widget).startswith(("This is the final", "A sketch"))
    _, shown = viewer.layers
    widget.preview.buttons["Result"].click()
    pixels = widget.operation(source).data if widget.operation.preview == "exact" else None
    seen = visible_region(viewer, source, 1024)
    if title == "Segment":  # It has the whole image's estimates, and numbers of its own.
        whole = burnish.segment(source.data)[seen[:2]] > 0
        np.testing.assert_array_equal(shown.data > 0, whole)
        expected = shown.data
    elif pixels is None:  # A sketch is the operation on the crop in view.
        expected = widget.operation(source.data[seen], axes=widget.control("axes").value)
    else:
        corner = np.rint(shown.translate / shown.scale + (title == "Upscale") / 2).astype(int)
        expected = pixels[
            tuple(map(slice, corner, corner + shown.data.shape[: shown.ndim], strict=True))
        ]
    assert np.ptp(expected) > 0
    np.testing.assert_array_equal(shown.data, expected)
    qtbot.waitUntil(lambda: widget.cost.text().endswith("B"), timeout=60_000)
    corners = np.array([(100, 200), (163, 279)]) * source.scale[-2:]
    viewer.add_shapes([corners], units=source.units[-2:])
    widget.scope.value = "the drawn region"
    assert "Added" in press_run(widget)
    (result,) = widget.result_bar.results
    np.testing.assert_allclose(result.extent.world[:, -2:], corners, atol=source.scale[-1])


def test_a_slice_of_a_huge_layer_costs_a_slice(viewer, open_widget, settle, press_run):
    def plane(block_id=None):
        read.add(block_id[0])
        return np.random.default_rng(block_id).normal(size=(1, 512, 512)).astype("f4")

    read = set()
    huge = da.map_blocks(
        plane, chunks=((1,) * 10_000, (512,), (512,)), meta=np.empty((0, 0, 0), "f4")
    )
    viewer.add_image(huge, contrast_limits=(-3, 3))
    widget = open_widget("Denoise")
    widget.preview.switch.setChecked(True)
    assert "final" in settle(widget)
    widget.scope.value = "this slice"
    assert "Added" in press_run(widget)
    assert viewer.layers[1].data.shape == (1, 512, 512)
    assert viewer.layers[1].translate[0] == viewer.dims.point[0]
    assert len(read) < 30


def test_try_all_scores_the_suitable_methods(viewer, open_widget, qtbot, clean, noisy):
    reference = viewer.add_image(clean[:64, :64])
    viewer.add_image(noisy[:64, :64])
    widget = open_widget("Denoise")
    widget.try_button.native.click()
    widget.gallery.reference.value = reference
    qtbot.waitUntil(lambda: widget.gallery.panel.job is None, timeout=240_000)
    cards = {
        item.text().split(",")[0]: item
        for item in map(widget.gallery.cards.item, range(widget.gallery.cards.count()))
    }
    assert {"lowrank", "gsm", "median"} < set(cards)
    assert "geodesic" not in cards
    assert " dB, SSIM" in cards["gsm"].text()
    widget.gallery.cards.itemClicked.emit(cards["gsm"])
    assert widget.control("method").value == "gsm"
    widget.gallery.close()


def test_a_hundred_previews_leak_nothing(viewer, open_widget, settle, noisy):
    def after(count):
        for step in range(count):
            widget.control("strength").value = 1 + step % 2 / 2
            settle(widget)
        widget.forecast.stop()  # Work that is still running holds memory, but leaks none.
        for job in [each for each in threading.enumerate() if each.name == "burnish job"]:
            job.join()
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    viewer.add_image(noisy)
    widget = open_widget("Denoise")
    widget.control("quality").value = "fast"
    widget.preview.switch.setChecked(True)
    after(4)
    tracemalloc.start()
    try:
        # A leak grows in both halves, unlike a table of Python's that happens to be enlarged.
        assert np.diff([after(4), after(50), after(50)]).min() < 2.5 * noisy.nbytes
    finally:
        tracemalloc.stop()


def test_the_source_can_be_deleted_during_a_run_or_a_preview(
    viewer, open_widget, settle, qtbot, noisy
):
    viewer.add_image(np.tile(noisy, (4, 4)))
    widget = open_widget("Denoise")
    widget.panel.run_button.native.click()
    viewer.layers.clear()
    qtbot.waitUntil(lambda: widget.panel.job is None, timeout=60_000)
    assert len(viewer.layers) == 1
    widget.preview.switch.setChecked(True)
    settle(widget)
    widget.control("strength").value = 2
    viewer.layers.remove(viewer.layers[0])
    assert "no image layer" in settle(widget)
    assert not viewer.layers


def test_quitting_during_a_run_ends_the_process():
    script = """
import napari, numpy as np
from qtpy.QtCore import QTimer
viewer = napari.Viewer()
viewer.add_image(np.random.default_rng(0).normal(size=(300, 512, 512)).astype("f4"))
widget = viewer.window.add_plugin_dock_widget("napari-burnish", "Denoise")[1]
widget.control("quality").value = "best"
widget.panel.run_button.native.click()
job = widget.panel.job
QTimer.singleShot(1500, viewer.close)
napari.run()
print(job.outcome.done() and job.outcome.exception() is None)
"""
    ended = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, timeout=90, check=True
    )
    assert ended.stdout.strip() == b"False"
    assert b"Traceback" not in ended.stderr


def test_a_preview_measures_again_after_an_edit_in_place(viewer, open_widget, settle, noisy):
    source, widget = viewer.add_image(noisy.copy()), open_widget("Denoise")
    widget.preview.switch.setChecked(True)
    settle(widget)
    source.data[...] *= 5
    widget.control("strength").value = 1.5
    settle(widget)
    shown, expected = viewer.layers[-1], burnish.denoise(source.data, strength=1.5)
    (top, left), (height, width) = shown.translate.astype(int), shown.data.shape
    np.testing.assert_array_equal(shown.data, expected[top : top + height, left : left + width])
