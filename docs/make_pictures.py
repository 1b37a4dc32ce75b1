"""Make the manual's pictures from our own samples: a figure of each job, and screenshots."""

import tempfile
import time
from pathlib import Path

import napari
import numpy as np
from PIL import Image
from qtpy.QtWidgets import QApplication
from scipy import ndimage
from skimage import data, draw

import burnish
from burnish.core.layers import image_of_layer
from burnish.gui.latest_job import LatestJob

PICTURES = Path(__file__).with_name("pictures")


def save_job(name, images, titles, **options):
    """Two panels for the README."""
    with tempfile.TemporaryDirectory() as folder:
        figure = Path(folder) / "figure.png"
        burnish.save_figure(images, figure, titles=titles, width=95, dpi=200, **options)
        with Image.open(figure) as picture:
            picture.save(PICTURES / f"job-{name}.jpg", quality=88)


def filaments():
    """Photon counts of crossing lines under a Gaussian blur, and that blur."""
    random, lines = np.random.default_rng(0), np.zeros((192, 192))
    for points in random.integers(-40, 232, (22, 6)):
        lines[draw.bezier_curve(*points, 1, shape=lines.shape)] += random.uniform(300, 600)
    psf = ndimage.gaussian_filter(np.pad([[1.0]], 12), 2.5)
    return burnish.Image(random.poisson(5 + ndimage.convolve(lines, psf))), psf


def save_jobs(viewer):
    """Each with its defaults."""

    def sample(key):
        """One at a time, or napari's warning of mixed units would show in the screenshots."""
        viewer.open_sample("napari-burnish", key)
        return image_of_layer(viewer.layers.pop())

    nuclei, scan, sinogram, fundus = map(sample, ("nuclei", "ultrasound", "sinogram", "fundus"))
    nuclei = burnish.crop(nuclei, [(0, 290), (220, 510)])
    clean = burnish.denoise(nuclei)
    save_job("denoise", [nuclei, clean], ["Dim fluorescence", "Denoised"])
    save_job("segment", [nuclei, burnish.segment(clean)], ["Nuclei", "Labelled"])
    plain = {"scale_bar": False}
    save_job("vessels", [fundus, burnish.segment(fundus)], ["Fundus", "Vessels"], **plain)
    frame = burnish.crop(scan, [(0, 1), (0, 360), (60, 420)])
    keep = {"outside": "keep", "limits": (0, 220)}
    smooth = burnish.despeckle(frame)
    save_job("despeckle", [frame, smooth], ["Ultrasound", "Despeckled"], **keep)
    lumen = burnish.outline(frame, [(0, 190, 155)])
    save_job(
        "outline", [frame, lumen], ["A click in the lumen", "Its region"], outlines=lumen, **keep
    )
    slices = [burnish.ct.process(sinogram, denoise=each) for each in (False, True)]
    save_job("ct", slices, ["Low-dose CT, plain", "With denoising"], limits=(0, 0.03), **plain)
    small = burnish.downsample(burnish.Image(data.immunohistochemistry()[:180, 150:330]), 3)
    titles = ["Few pixels", "Upscaled 3 times (estimate)"]
    save_job("upscale", [small, burnish.upscale(small, 3)], titles, limits=(0, 255), **plain)
    blurred, psf = filaments()
    sharp = burnish.deconvolve(blurred, psf)
    save_job("deconvolve", [blurred, sharp], ["Blurred", "Deconvolved"], limits=(0, 260), **plain)


def shoot(viewer, sample, title, name, act):
    """Open a sample and a widget, act, wait for the work, and save the window."""
    viewer.open_sample("napari-burnish", sample)
    widget = viewer.window.add_plugin_dock_widget("napari-burnish", title)[1]
    act(widget)
    start = time.perf_counter()
    drawings = widget.findChildren(LatestJob)  # the preview, the forecast and the plot
    while widget.panel.job or any(it.busy for it in drawings) or time.perf_counter() < start + 2:
        QApplication.processEvents()
        time.sleep(0.005)
    window = Image.fromarray(viewer.window.screenshot(flash=False)).convert("RGB")
    window.save(PICTURES / name, quality=88)
    viewer.window.remove_dock_widget(widget)
    viewer.layers.clear()


def split_preview(widget):
    """With the noise that was measured."""
    widget.preview.buttons["Split"].click()
    widget.measure_button.native.click()


def press_run(widget):
    """With the defaults."""
    widget.panel.run_button.native.click()


if __name__ == "__main__":
    window = napari.Viewer()
    window.window.resize(1366, 740)
    save_jobs(window)
    shoot(window, "ultrasound", "Despeckle", "despeckle.jpg", split_preview)
    shoot(
        window,
        "projections",
        "Reconstruct CT",
        "ct.jpg",
        lambda it: it.buttons["Try row"].native.click(),
    )
    shoot(window, "nuclei", "Segment", "segment.jpg", press_run)
    shoot(window, "fundus", "Segment", "vessels.jpg", press_run)
