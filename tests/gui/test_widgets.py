"""What is particular to each widget."""

import csv

import numpy as np
import pytest
from PIL import Image
from qtpy.QtWidgets import QApplication

import burnish


@pytest.fixture
def sample(viewer):
    return lambda key: viewer.open_sample("napari-burnish", key)[0]


@pytest.fixture
def press(qtbot):
    def click(widget, button):
        button.native.click()
        qtbot.waitUntil(lambda: widget.panel.job is None, timeout=120_000)
        return widget.panel.status.text()

    return click


def test_noise_is_measured_in_a_drawn_region_and_reused(
    viewer, open_widget, press, press_run, noisy, qtbot
):
    viewer.add_image(np.hstack([noisy, np.random.default_rng(0).normal(100, 4, (192, 192))]))
    widget = open_widget("Denoise")
    widget.even.value = viewer.add_shapes([[(95, 288), (90, 90)]], shape_type="ellipse")
    press(widget, widget.measure_button)
    assert "uncorrelated" in widget.words.text()
    assert widget.models[0].sigma == pytest.approx(4, rel=0.05)
    assert widget.plot.isVisible()
    qtbot.waitUntil(lambda: not widget.plot.drawing.busy, timeout=60_000)
    assert widget.plot.pixmap().width() == widget.plot.width()
    press_run(widget)
    expected = burnish.denoise(viewer.layers[0].data, noise=widget.models)
    np.testing.assert_array_equal(viewer.layers[1].data, expected)


def test_despeckle_shows_its_area_and_obeys_edits(viewer, sample, open_widget, press_run):
    source, widget = sample("ultrasound"), open_widget("Despeckle")
    widget.control("quality").value = "fast"
    press_run(widget)
    _, result, area = viewer.layers
    assert "speckle" in widget.words.text().lower()
    assert ((area.data > 0) == (source.data[0] > 0)).mean() > 0.97
    np.testing.assert_array_equal(burnish.Recipe.of(result).run(source).data, result.data)
    area.data[:, :240] = 0
    press_run(widget)
    np.testing.assert_array_equal(viewer.layers[2].data[..., :240], source.data[..., :240])
    assert (result.data != source.data)[..., :240].any()


def test_ct_from_a_trial_to_all_slices(viewer, sample, open_widget, press, press_run):
    sample("projections")
    widget = open_widget("Reconstruct CT")
    said = press(widget, widget.buttons["Try row"])
    assert all(part in said for part in ("Angles 0 to 179.5", "column 130.", "air columns"))
    _, plain, denoised = viewer.layers
    assert denoised.data[170:190, 160:180].std() < plain.data[170:190, 160:180].std() / 2
    assert "stripes reach" in press(widget, widget.buttons["Show stripes"])
    press(widget, widget.buttons["Sweep centre"])
    assert len(viewer.layers) == 2
    viewer.dims.set_point(0, 22)
    assert float(widget.control("center").value) == pytest.approx(131.5, abs=0.25)
    widget.control("rows").value = "14:17"
    assert "column 131." in press_run(widget)
    assert [layer.data.shape for layer in viewer.layers[1:]] == [(3, 256, 256)]


def test_ct_on_one_sinogram(viewer, sample, open_widget, press, press_run):
    sample("sinogram")
    widget = open_widget("Reconstruct CT")
    assert "sharpest" in press(widget, widget.buttons["Sweep centre"])
    press_run(widget)
    assert viewer.layers[-1].data[170:190, 160:180].mean() == pytest.approx(0.012, rel=0.05)


def test_ct_says_that_it_will_be_slow_while_it_can_be_cancelled(viewer, open_widget, qtbot):
    viewer.add_image(burnish.ct.project(np.pad(np.ones((99, 99)), 200), np.arange(20) * 9) / 99)
    panel = open_widget("Reconstruct CT").panel
    panel.run_button.native.click()
    qtbot.waitUntil(lambda: "It takes roughly" in panel.status.text(), timeout=120_000)
    assert panel.status.text().startswith(("Working", "Compiling"))
    panel.cancel_button.native.click()
    assert (panel.status.text(), len(viewer.layers)) == ("Cancelled.", 1)


def test_segment_its_slider_and_measure(
    viewer, sample, open_widget, press_run, qtbot, answer_dialog
):
    raw = sample("nuclei")
    viewer.add_layer(burnish.denoise(raw, quality="fast"))
    widget = open_widget("Segment")
    for box in widget.extras.values():
        box.value = True
    assert "Objects: 4" in press_run(widget)
    _, denoised, background, foreground, _, labels = viewer.layers
    np.testing.assert_allclose(background.data + foreground.data, denoised.data, atol=1e-3)
    before = labels.data
    widget.slider.value = 1.6
    qtbot.waitUntil(lambda: not widget.relabelling.busy)
    assert 0 < (labels.data > 0).sum() < (before > 0).sum()
    np.testing.assert_array_equal(burnish.Recipe.of(labels).run(raw.data), labels.data)

    measuring, path = open_widget("Measure"), answer_dialog("objects.csv")
    assert measuring.source.value is raw
    press_run(measuring)
    measuring.table.export_button.click()
    rows = list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))
    assert float(rows[0]["area"]) == pytest.approx((labels.data == 1).sum() * 0.09)
    assert float(rows[0]["mean"]) == pytest.approx(raw.data[labels.data == 1].mean())


def test_a_papers_experiment(viewer, open_widget, press_run, clean):
    truth = viewer.add_image(clean[:64, :64], scale=(2, 2), rotate=30)
    press_run(open_widget("Downsample"))
    widget = open_widget("Add noise")
    widget.control("noise").value = "2"
    press_run(widget)
    assert "(lowrank, estimate)" in press_run(open_widget("Upscale"))
    np.testing.assert_allclose(
        viewer.layers[-1].data_to_world((9, 5)), truth.data_to_world((9, 5)), atol=1e-6
    )
    comparing = open_widget("Compare")
    assert "has the shape (32, 32)" in press_run(comparing)
    del viewer.layers[1:3]
    comparing.form.error_maps.value = True
    press_run(comparing)
    error = viewer.layers[1].data - truth.data
    np.testing.assert_array_equal(viewer.layers[2].data, error)
    assert comparing.table.table["mse"] == pytest.approx([np.mean(error**2)], rel=1e-5)


def test_painted_damage_is_filled(viewer, open_widget, press_run, clean):
    viewer.add_image(np.where(np.arange(192) == 90, 0, clean))
    widget = open_widget("Inpaint")
    assert "Choose a layer as damaged" in press_run(widget)
    widget.paint_button.native.click()
    viewer.layers[1].paint((100, 90), 1)
    press_run(widget)
    changed = viewer.layers[1].data != viewer.layers[0].data
    assert changed[100, 90]
    assert not changed[viewer.layers[2].data == 0].any()


@pytest.mark.parametrize(("title", "planes"), [("Eigenimages", 9), ("Wavelet bands", 8)])
def test_stacks_of_parts(viewer, sample, open_widget, press_run, title, planes):
    sample("ultrasound")
    assert "Added" in press_run(open_widget(title))
    assert len(viewer.layers[1].data) == planes


def test_a_recipe_is_copied_saved_and_run_on_a_folder(
    viewer, open_widget, press_run, noisy, answer_dialog, tmp_path
):
    result = viewer.add_layer(burnish.denoise(viewer.add_image(noisy), strength=1.5))
    widget, saved = open_widget("Recipe"), answer_dialog("r.json")
    widget.fixed["1.noise"].value = True
    widget.copy_button.native.click()
    exec(QApplication.clipboard().text(), script := {})
    np.testing.assert_array_equal(script["process"](noisy), result.data)
    widget.save_button.native.click()
    (tmp_path / "in").mkdir()
    for name in "ab":
        burnish.write(noisy, tmp_path / "in" / f"{name}.npy")
    batch = open_widget("Batch")
    batch.saved.value, batch.inputs.value, batch.results.value = (
        saved,
        tmp_path / "in",
        tmp_path / "out",
    )
    assert "Files made: 2" in press_run(batch)
    np.testing.assert_array_equal(burnish.read(next((tmp_path / "out").glob("b.*"))), result.data)
    assert "1.noise (fixed)" in (tmp_path / "out" / "values.csv").read_text()


def test_a_figure_of_a_loop(viewer, sample, open_widget, press_run, answer_dialog):
    viewer.add_layer(burnish.despeckle(sample("ultrasound"), quality="fast"))
    widget, path = open_widget("Export figure"), answer_dialog("loop.gif")
    units = ("millimeter",) * 2
    widget.profile.value = viewer.add_shapes([[(38, 20), (38, 70)]], shape_type="line", units=units)
    assert "Saved" in press_run(widget)
    with Image.open(path) as loop:
        assert (loop.n_frames, loop.info["duration"], loop.width > 960) == (16, 60, True)


def test_a_figure_keeps_the_colour_of_each_layer(viewer, open_widget, press_run, answer_dialog):
    halves = np.zeros((2, 40, 40))
    halves[0, :, :20], halves[1, :, 20:] = 10, 1000
    viewer.add_image(halves, channel_axis=0, colormap=["red", "blue"])
    widget, path = open_widget("Export figure"), answer_dialog("cells.png")
    widget.outlines.value = viewer.add_labels(np.pad(np.ones((4, 4), int), 18))
    widget.inset.value = viewer.add_shapes([[(18, 15), (28, 25)]], shape_type="rectangle")
    assert "Saved" in press_run(widget)
    with Image.open(path) as page:
        counts = {colour: count for count, colour in page.getcolors(2**16)}
        merged = page.getpixel((page.width * 7 // 10, page.height // 4))
    assert min(counts[255, 0, 0], counts[0, 0, 255]) > page.width * page.height / 10
    assert merged == (255, 0, 0)
    assert (255, 215, 0) in counts


def test_a_figure_shows_the_plane_on_screen(viewer, open_widget, press_run, answer_dialog):
    volume = np.zeros((10, 20, 30))
    volume[:5, 3] = 1
    viewer.add_image(volume, axis_labels=("z", "y", "x"), colormap="red")
    viewer.dims.order = (1, 0, 2)
    viewer.dims.set_point(1, 3)
    widget, path = open_widget("Export figure"), answer_dialog("side.png")
    assert "Saved" in press_run(widget)
    with Image.open(path) as page:
        rows, columns = np.nonzero((np.asarray(page) == (255, 0, 0)).all(-1))
    assert np.ptp(columns) / np.ptp(rows) == pytest.approx(6, rel=0.02)


def test_the_methods_text_is_copied(viewer, sample, open_widget):
    result = viewer.add_layer(burnish.downsample(sample("nuclei")))
    widget = open_widget("Recipe")
    widget.methods_button.native.click()
    assert QApplication.clipboard().text() == burnish.describe(result)
    widget.bibtex_button.native.click()
    assert QApplication.clipboard().text().startswith("@misc{burnish,")


def test_a_batch_repeats_the_slider_on_the_chosen_channel(
    viewer, sample, open_widget, press_run, qtbot, tmp_path
):
    nuclei = sample("nuclei").data
    viewer.layers.clear()
    (tmp_path / "in").mkdir()
    for name, gain in (("a", 1), ("b", 4)):
        cells = burnish.Image(gain * np.stack([nuclei.T, nuclei]), "CYX")
        burnish.write(cells, tmp_path / "in" / f"{name}.ome.tif")
    viewer.open(tmp_path / "in/a.ome.tif", plugin="napari-burnish")
    widget = open_widget("Segment")
    widget.source.value = viewer.layers[1]
    press_run(widget)
    batch = open_widget("Batch")
    widget.slider.value = 1.5
    qtbot.waitUntil(lambda: not widget.relabelling.busy)
    assert "threshold_factor=1.5" in batch.steps.text()
    assert not batch.fixed["2.threshold"].value
    batch.inputs.value, batch.results.value = tmp_path / "in", tmp_path / "out"
    assert "Files made: 2" in press_run(batch)
    for name in "ab":
        saved = burnish.read(tmp_path / f"out/{name}.ome.tif")
        np.testing.assert_array_equal(saved, viewer.layers[-1].data)
