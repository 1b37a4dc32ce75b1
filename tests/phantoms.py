"""Generated scans that several test modules share."""

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage


def speckle(shape, seed=0):
    """Fully developed and log-compressed, with a mean of zero."""
    field = ndimage.gaussian_filter(
        np.random.default_rng(seed).normal(size=(2, *shape)), (0, 0.8, 1.4)
    )
    decibels = 10 * np.log10((field**2).sum(0))
    return 3 * (decibels - decibels.mean())


def scanner_screen(seed=0):
    """A sector with a cyst, a banner, text, a caliper and a trace: pixels, scene, sector, drawn."""
    y, x = np.mgrid[:300, :400]
    radius = np.hypot(y - 20, x - 200)
    sector = (radius > 30) & (radius < 240) & (np.abs(x - 200) < 0.8 * (y - 20))
    scene = ndimage.gaussian_filter(np.where(np.hypot(y - 170, x - 170) < 30, 50.0, 120), 1.5)
    overlay = Image.new("1", (400, 300))
    draw = ImageDraw.Draw(overlay)
    draw.text((6, 24), "NAME 12345\nMI 1.1", 1)
    draw.text((215, 200), "4.2 cm", 1)
    draw.line([(240, 140), (250, 140), (245, 140), (245, 135), (245, 145)], 1)
    draw.line([(i, 285 + 8 * np.sin(i / 5)) for i in range(20, 380)], 1)
    drawn = np.asarray(overlay)
    pixels = np.where(sector, np.clip(scene + speckle(scene.shape, seed), 0, 255), 0)
    pixels[:16] = 60
    return np.where(drawn, 255, pixels).astype(np.uint8), scene, sector, drawn
