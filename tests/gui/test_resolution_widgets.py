"""The Deconvolve and Upscale widgets."""

import numpy as np
from numpy.testing import assert_array_equal
from scipy import ndimage

import burnish
from burnish.core.acquisition import Channel
from burnish.core.layers import image_of_layer

POINTS = np.zeros((96, 96))
POINTS[20::28, 20::28] = 4000
BEADS = np.random.default_rng(0).poisson(20 + ndimage.gaussian_filter(POINTS, 1.5)).astype("u2")


def test_the_file_s_optics_are_shown_and_used(viewer, open_widget, press_run, qtbot):
    whole = viewer.open_sample("napari-burnish", "widefield")[0]
    source = viewer.add_layer(burnish.crop(whole, [(10, 18), (40, 80), (40, 80)]))
    widget = open_widget("Deconvolve")
    assert widget.optics["aperture"].native.placeholderText() == "1.2, from the file"
    qtbot.waitUntil(lambda: "µm deep" in widget.words.text(), timeout=60_000)
    qtbot.waitUntil(lambda: not widget.plot.drawing.busy, timeout=60_000)
    assert widget.plot.pixmap().width() == widget.plot.width()
    widget.control("quality").value = "fast"
    assert "Added" in press_run(widget)
    assert_array_equal(viewer.layers[-1].data, burnish.deconvolve(source, quality="fast").data)


def test_it_asks_for_each_channel_s_wavelength(viewer, open_widget, press_run, tmp_path):
    units, channels = (None, "micrometer", "micrometer"), (Channel("DAPI"), Channel("GFP"))
    image = burnish.Image(
        np.stack([BEADS] * 2), "CYX", (1, 0.1, 0.1), units=units, channels=channels
    )
    burnish.write(image, tmp_path / "two.tif")
    blue, green = viewer.open(tmp_path / "two.tif", plugin="napari-burnish")
    widget = open_widget("Deconvolve")
    widget.source.value, widget.control("quality").value = blue, "fast"
    for name, value in {
        "microscope": "widefield",
        "aperture": "0.8",
        "immersion_index": "1",
    }.items():
        widget.optics[name].value = value
    widget.optics["wavelength"].value = "450"
    assert "What wavelength" in press_run(widget)
    widget.source.value = green
    widget.optics["wavelength"].value = "520"
    press_run(widget)
    records = [image_of_layer(layer).provenance["steps"] for layer in viewer.layers]
    used = [
        s["measured"]["psf"]["wavelength"] for r in records for s in r if "psf" in s["measured"]
    ]
    assert used[-2:] == [450, 520]


def test_beads_become_the_psf(viewer, open_widget, press_run, qtbot):
    viewer.add_image(BEADS)
    widget = open_widget("Deconvolve")
    widget.beads_button.native.click()
    qtbot.waitUntil(lambda: widget.panel.job is None, timeout=60_000)
    assert "Beads averaged: 9" in widget.panel.status.text()
    assert not widget.optics.visible
    press_run(widget)
    assert viewer.layers.selection.active.data.max() > 3 * BEADS.max()


def test_thick_slices_are_offered_cubic_voxels(viewer, open_widget, press_run):
    whole = viewer.open_sample("napari-burnish", "thick_slices")[0]
    viewer.add_layer(burnish.crop(whole, [(10, 14), (40, 72), (40, 72)]))
    widget = open_widget("Upscale")
    assert not widget.cubic.native.isHidden()
    widget.cubic.native.click()
    press_run(widget)
    assert viewer.layers[-1].data.shape == (16, 32, 32)
    assert_array_equal(viewer.layers[-1].scale, 1)
    widget.source.value = viewer.layers[-1]
    assert widget.cubic.native.isHidden()
