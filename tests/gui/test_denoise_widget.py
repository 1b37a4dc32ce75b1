import threading

import dask.array as da
import numpy as np
import pytest
from npe2 import PluginManifest

import burnish
from burnish.gui.demo import open_demo
from burnish.methods import LowRank

PLACE = {
    "scale": (3, 0.5, 0.25),
    "translate": (1, 20, -7),
    "rotate": 30,
    "shear": (0, 0, 0.2),
    "affine": np.diag([1, 2, 1, 1]),
    "units": ("um", "um", "um"),
    "axis_labels": ("t", "y", "x"),
}
LOOK = {"contrast_limits": (10, 200), "gamma": 0.7, "colormap": "magma", "blending": "additive"}


def assert_alike(result, source):
    for point in ((0, 0, 0), (1, 50, 9)):
        np.testing.assert_allclose(result.data_to_world(point), source.data_to_world(point))
    for name in ("units", "axis_labels", "rgb", *LOOK):
        assert getattr(result, name) == getattr(source, name)


def test_the_demo_denoises_its_sample(viewer, press_run):
    assert "Added retina denoised" in press_run(open_demo(viewer))
    source, result = viewer.layers
    assert np.diff(result.data).std() < np.diff(source.data).std() / 5


def test_it_is_in_the_filter_menu():
    menus = PluginManifest.from_distribution("napari-burnish").contributions.menus
    assert "napari-burnish.denoise" in [item.command for item in menus["napari/layers/filter"]]


def test_the_result_lies_on_its_source_and_looks_alike(viewer, open_widget, press_run, noisy):
    source = viewer.add_image(np.stack([noisy, noisy]), metadata={"patient": "A"}, **PLACE, **LOOK)
    widget = open_widget("Denoise")
    assert widget.control("axes").value == "TYX"
    widget.control("noise").value = "20.125"
    widget.control("quality").value = "fast"
    widget.control("patch").value = "6"
    press_run(widget)
    press_run(widget)
    _, result, _ = viewer.layers
    assert_alike(result, source)
    assert "patient" not in result.metadata
    expected = burnish.denoise(noisy, noise=20.125, quality="fast", method=LowRank(patch=6))
    np.testing.assert_array_equal(result.data[1], expected)


def test_a_layer_works_in_the_console(viewer, noisy):
    source = viewer.add_image(np.stack([noisy, noisy]), **PLACE, **LOOK)
    result = viewer.add_layer(burnish.denoise(source, noise=20))
    assert_alike(result, source)
    assert len(burnish.denoise(result).metadata["burnish"]["provenance"]["steps"]) == 2
    with pytest.raises(ValueError, match="points layer"):
        burnish.denoise(viewer.add_points())


def test_the_user_says_what_the_axes_mean(viewer, open_widget, press_run, noisy):
    viewer.add_image(np.dstack([noisy] * 3), rgb=False)
    widget = open_widget("Denoise")
    assert widget.control("axes").value == "QYX"
    widget.control("axes").value, widget.control("noise").value = "yxc", "20"
    press_run(widget)
    assert not viewer.layers[1].rgb
    np.testing.assert_array_equal(viewer.layers[1].data[..., 2], burnish.denoise(noisy, noise=20))


def test_a_lazy_pyramid_is_computed_at_full_size(viewer, open_widget, press_run, noisy):
    viewer.add_image([da.from_array(noisy), da.from_array(noisy[::2, ::2])], multiscale=True)
    press_run(open_widget("Denoise"))
    assert isinstance(viewer.layers[1].data, np.ndarray)
    np.testing.assert_array_equal(viewer.layers[1].data, burnish.denoise(noisy))


def test_a_drawn_region_is_a_mask(viewer, open_widget, press_run, noisy):
    viewer.add_image(noisy, scale=(2, 2), translate=(100, 0))
    widget = open_widget("Denoise")
    widget.control("mask").value = viewer.add_shapes([[(120, 40), (300, 200)]])
    press_run(widget)
    rows, columns = np.nonzero(viewer.layers[1].data != noisy)
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == pytest.approx(
        (10, 100, 20, 100), abs=1
    )


def test_errors_are_sentences_and_the_next_run_works(viewer, open_widget, press_run, noisy):
    widget = open_widget("Denoise")
    assert "no image layer" in press_run(widget)
    viewer.add_image(noisy)
    widget.control("noise").value = "-3"
    assert "noise must be" in press_run(widget)
    widget.control("noise").value = ""
    assert "Added" in press_run(widget)


def test_a_failure_in_the_worker_is_reported(viewer, open_widget, press_run, noisy):
    def fail_off_the_gui_thread(block):
        if threading.current_thread() is not threading.main_thread() and armed:
            raise RuntimeError("the disk is gone")
        return block

    armed = False
    viewer.add_image(da.from_array(noisy).map_blocks(fail_off_the_gui_thread), cache=False)
    widget, armed = open_widget("Denoise"), True
    assert "the disk is gone" in press_run(widget)
    armed = False
    assert "Added" in press_run(widget)


@pytest.mark.parametrize("how", ["cancel", "close"])
def test_stopping_ends_the_work_and_adds_nothing(viewer, open_widget, qtbot, noisy, how):
    viewer.add_image(np.tile(noisy, (12, 12)))
    widget = open_widget("Denoise")
    widget.control("quality").value = "best"
    widget.panel.run_button.native.click()
    job = widget.panel.job
    qtbot.waitUntil(lambda: widget.panel.bar.value() > 0, timeout=60_000)
    if how == "cancel":
        widget.panel.cancel_button.native.click()
    else:
        viewer.window.remove_dock_widget(widget)
    qtbot.waitUntil(job.outcome.done, timeout=60_000)
    assert isinstance(job.outcome.exception(), burnish.Cancelled)
    assert job.share < 0.5
    assert len(viewer.layers) == 1


def test_the_noise_map_is_a_layer_with_its_own_contrast(viewer, open_widget, qtbot, noisy):
    source = viewer.add_image(noisy, scale=(2, 3), contrast_limits=(0, 255))
    widget = open_widget("Denoise")
    widget.map_button.native.click()
    qtbot.waitUntil(lambda: len(viewer.layers) == 2, timeout=120_000)
    sigmas = viewer.layers[1]
    np.testing.assert_array_equal(sigmas.data, burnish.noise_map(noisy))
    np.testing.assert_array_equal(sigmas.scale, source.scale)
    assert sigmas.contrast_limits[1] < 40


def test_it_says_when_there_was_little_to_remove(viewer, open_widget, press_run):
    viewer.add_image(np.add.outer(np.arange(64.0), np.sin(np.arange(64) / 3)))
    assert "Little noise was found" in press_run(open_widget("Denoise"))


def test_it_suggests_time_until_that_is_chosen(viewer, open_widget, qtbot, clean):
    frames = burnish.add_noise(np.tile(clean[:64, :64], (6, 1, 1)), 20, seed=0)
    viewer.add_image(frames)
    widget = open_widget("Denoise")
    assert not widget.hinting.busy
    widget.control("axes").value = "TYX"
    qtbot.waitUntil(lambda: "set Across to T" in widget.hint.text(), timeout=30_000)
    widget.control("across").value = "T"
    assert not widget.hint.text()
    assert not widget.hinting.busy
