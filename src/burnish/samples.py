"""Sample images, generated or made from what scikit-image ships, so nothing is downloaded."""

from typing import Any

import numpy as np
from scipy import ndimage, signal
from skimage import data, transform

from burnish import ct
from burnish.core.acquisition import Channel, Scan
from burnish.core.image import Image
from burnish.core.layers import layer_state
from burnish.core.optics import Optics
from burnish.operations.add_noise import add_noise
from burnish.resolution.psf.computed import computed_psf

Layers = list[tuple[Any, dict[str, Any], str]]

_MILLIMETRES = ("millimeter", "millimeter")


def noisy_retina() -> Layers:
    """The green channel of a fundus photograph, around the optic disc, with white noise."""
    green = data.retina()[400:912, 100:612, 1].astype(np.float32)
    return _as_layers(Image(add_noise(green, 12, seed=0)), "retina", contrast_limits=(30, 230))


def fundus() -> Layers:
    """The whole photograph, in colour, at half its size."""
    small = transform.downscale_local_mean(data.retina(), (2, 2, 1))
    return _as_layers(Image(small.round().astype(np.uint8)), "fundus")


def ultrasound_loop() -> Layers:
    """A sector scan of a pulsing vessel, with fully developed, log-compressed speckle."""
    random, (y, x) = np.random.default_rng(0), np.mgrid[:360, :480]
    depth = np.hypot(y + 30, x - 240)
    sector = (depth > 60) & (depth < 380) & (abs(x - 240) < 0.75 * (y + 30))
    frames = []
    for pulse in np.sin(np.linspace(0, 2 * np.pi, 16, endpoint=False)):
        outside_lumen = np.hypot(y - 190, (x - 215) / 1.25) - 48 - 5 * pulse
        scene = np.select(
            [outside_lumen < 0, outside_lumen < 7, np.hypot(y - 265, x - 330) < 22],
            [35, 200, 150],
            110,
        )
        scene = ndimage.gaussian_filter(scene - depth / 12 + 60 * (abs(depth - 105) < 4), 1.5)
        echoes = ndimage.gaussian_filter(random.normal(size=(2, *y.shape)), (0, 0.8, 1.6))
        decibels = 10 * np.log10(np.square(echoes).sum(0))
        frames.append(sector * (scene + 3 * (decibels - decibels.mean())).clip(1, 255))
    loop = Image(
        np.array(frames, np.uint8), "TYX", (0.0625, 0.2, 0.2), units=("second", *_MILLIMETRES)
    )
    return _as_layers(loop, "ultrasound", contrast_limits=(0, 255))


def fluorescence() -> Layers:
    """Nuclei under uneven light, at about ten photons a pixel, on a camera with read noise."""
    random, (y, x) = np.random.default_rng(0), np.mgrid[:512, :512]
    nuclei = np.zeros(y.shape)
    for centre in np.indices((7, 7)).reshape(2, -1).T * 70 + random.uniform(20, 66, (49, 2)):
        rotated = ((y - centre[0]) + 1j * (x - centre[1])) * np.exp(1j * random.uniform(0, np.pi))
        inside = np.hypot(rotated.real, rotated.imag / 1.35) < random.uniform(11, 16)
        nuclei[inside] = random.uniform(0.7, 1.3)
    grain = 1 + 2 * ndimage.gaussian_filter(random.normal(size=y.shape), 2.5)
    photons = ndimage.gaussian_filter(2 + 10 * nuclei * grain.clip(0), 1.2) * (0.7 + x / 800)
    counts = random.normal(100 + 4 * random.poisson(photons), 3).round().astype(np.uint16)
    image = Image(counts, scale=(0.3, 0.3), units=("micrometer",) * 2)
    return _as_layers(image, "nuclei", contrast_limits=(95, 190))


def widefield_stack() -> Layers:
    """A nuclear envelope with spots and filaments, through a water objective's blur and haze."""
    random, steps = np.random.default_rng(0), (0.3, 0.12, 0.12)
    z, y, x = (np.indices((28, 128, 128)).T * steps - (4.1, 7.6, 7.6)).T
    radius = np.sqrt((z / 2) ** 2 + (y / 3.6) ** 2 + (x / 4.6) ** 2)
    cell = np.exp(-(((radius - 1) / 0.035) ** 2))
    cell += 120 * (random.random(z.shape) < 0.0012) * (radius < 0.85)
    for bend, shift, height in random.uniform((-0.08, -7, -2.5), (0.08, 7, 2.5), (7, 3)):
        distances = np.hypot(y - shift - bend * x * (x + 6), (z - height - x / 12) / 1.5)
        cell += 5 * np.exp(-((distances / 0.11) ** 2)) * (radius > 1.1)
    optics = Optics("widefield", aperture=1.2, wavelength=520, immersion_index=1.333)
    photons = 3 + 1500 * signal.fftconvolve(cell, computed_psf(optics, steps, len(z)), "same")
    counts = random.normal(100 + 2 * random.poisson(photons), 3).round().astype(np.uint16)
    channel = Channel("GFP", optics=optics)
    image = Image(counts, "ZYX", steps, units=("micrometer",) * 3, channels=(channel,))
    return _as_layers(image, "widefield")


def thick_slices() -> Layers:
    """A head phantom with folded tissue, in slices of 4 mm with pixels of 1 mm."""
    random, (z, y, x) = np.random.default_rng(0), np.mgrid[-48:48, -64:64, -56:56]
    radius = np.sqrt((z / 45) ** 2 + (y / 60) ** 2 + (x / 50) ** 2)
    folds = radius + 3 * ndimage.gaussian_filter(random.normal(size=z.shape), 3.5)
    ventricles = np.sqrt((z / 9) ** 2 + (y / 22) ** 2 + ((abs(x) - 9 - y / 6) / 5) ** 2) < 1
    tissues = [radius > 1, radius > 0.93, radius > 0.87, ventricles | (folds > 0.84), folds > 0.72]
    head = ndimage.gaussian_filter(np.select(tissues, [0.0, 220, 20, 40, 110], 170), 0.6)
    slices = transform.downscale_local_mean(head, (4, 1, 1))
    noisy = np.hypot(random.normal(slices, 3), random.normal(0, 3, slices.shape))
    image = Image(noisy.astype(np.float32), "ZYX", (4, 1, 1), units=("millimeter",) * 3)
    return _as_layers(image, "head")


def low_dose_sinogram() -> Layers:
    """Photon counts through the Shepp-Logan phantom."""
    return _simulated_scan(_phantom(1), "sinogram")


def low_dose_stack() -> Layers:
    """The same for a phantom that narrows towards both ends."""
    return _simulated_scan(
        np.array([_phantom(np.sqrt(1 - z**2)) for z in np.linspace(-0.3, 0.3, 32)]), "projections"
    )


def _phantom(zoom: float) -> Any:
    phantom = transform.resize(data.shepp_logan_phantom(), (256, 256))
    return 0.06 * ndimage.affine_transform(
        phantom, np.eye(2) / zoom, 127.5 * (1 - 1 / zoom), order=1
    )


def _simulated_scan(slices: Any, name: str) -> Layers:
    angles = np.arange(360) / 2
    rates = 1000 * np.exp(-ct.project(slices, angles, center=130.5))
    counts = np.random.default_rng(0).poisson(rates).astype(np.uint16)
    return _as_layers(Image(counts, "AYX" if counts.ndim == 3 else "AX", scan=Scan(angles)), name)


def _as_layers(image: Image, name: str, **display: Any) -> Layers:
    pixels, state, kind = layer_state(image, name)
    return [(pixels, state | display, kind)]
