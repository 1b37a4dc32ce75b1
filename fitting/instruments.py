"""Simulated instruments. Each returns a scene, and a function that takes a noisy exposure.

The ranges and probabilities were chosen by trial, to cover what real instruments produce.
"""

from collections.abc import Callable

import numpy as np
import scenes
from fields import (
    ACROSS,
    DOWN,
    RADIUS,
    SHAPE,
    SIDE,
    X,
    Y,
    chance,
    cloud,
    filtered,
    gaussian,
    log_uniform,
    one_of,
    region,
    sometimes,
    white,
)
from numpy.random import Generator
from PIL import Image
from scipy import fft, ndimage

from burnish.core.arrays import Floats
from burnish.tomography.fbp import disc, fbp

Acquisition = tuple[Floats, Callable[[], Floats]]


def _scene(random: Generator) -> Floats:
    return scenes.scene(random, sometimes(random, random.uniform(0.3, 1.7), 0.55))


def _sigma(random: Generator) -> float:
    """As a share of the scene's range. One image in four is nearly clean."""
    return log_uniform(random, *((0.012, 0.4) if chance(random, 0.75) else (0.001, 0.015)))


def _unevenness(random: Generator, probability: float) -> Floats | float:
    """A factor on the noise's amplitude, as from coils, vignetting or stitched tiles."""
    if not chance(random, probability):
        return 1.0
    if chance(random, 0.5):
        factor = np.exp(random.uniform(0.1, 0.7) * cloud(random, random.uniform(2.8, 4)))
    elif chance(random, 0.85):
        offsets = (random.normal(0, 35, 2) + np.stack([Y, X], -1)).T
        down, across = offsets / random.uniform(30, 110, (2, 1, 1))
        factor = 1 + random.uniform(-0.6, 5) * np.exp(-(down**2) - across**2)
    else:
        factor = 1 + random.uniform(0.3, 2) * region(random, 30)
    return (factor / factor.mean()).astype(np.float32)


def _smoothing(random: Generator) -> Floats:
    """The gain of what electronics, demosaicing or a reconstruction does to noise."""
    stretch = np.exp(random.normal(0, 0.3)) if chance(random, 0.4) else 1
    radius = np.hypot(DOWN * stretch, ACROSS / stretch)
    odds = {"blur": 4.5, "scan lines": 2.5, "tail": 1.5, "window": 1, "sharpened": 0.7}
    match one_of(random, odds):
        case "blur":
            sigma = random.uniform(0.3, 1.35)
            angle = sometimes(random, random.uniform(0, 3), 0.3)
            gain = gaussian(sigma * stretch, sigma / stretch, angle)
        case "scan lines":
            gain = gaussian(0, random.uniform(0.35, 1.6))
        case "tail":
            gain = (1 + (radius / log_uniform(random, 0.1, 1)) ** 2) ** -random.uniform(0.2, 1)
        case "window":
            cutoff = random.uniform(0.6, 1.5)
            gain = np.cos(np.pi / 2 * np.minimum(radius / cutoff, 1.2)) ** 2 + 0.03
        case _:
            sharpening = 1 + random.uniform(0.3, 2) * (1 - gaussian(1.2, 1.2))
            gain = sharpening * gaussian(*[random.uniform(0, 0.8)] * 2)
    return gain / gain.max()


def _mottle(
    random: Generator, clean: Floats, level: Floats | float
) -> Callable[[], Floats | float]:
    """Now and then a second noise, which is coarser and follows the brightness in its own way."""
    if not chance(random, 0.2):
        return lambda: 0.0
    gain = gaussian(*log_uniform(random, 0.6, 2.4) * np.exp(random.normal(0, 0.25, 2)))
    following = (np.abs(clean) + 0.05) ** random.uniform(0, 1)
    amplitude = np.mean(level) * following / following.mean() * random.uniform(0.5, 1.8)
    return lambda: filtered(amplitude * white(random), gain)


def camera(random: Generator) -> Acquisition:
    """Gaussian or uniform noise, whose level may follow the brightness or the place."""
    clean, level = _scene(random), np.ones(SHAPE, np.float32)
    gain = _smoothing(random) if chance(random, 0.6) else None
    if chance(random, 0.4):
        lifted = clean + log_uniform(random, 0.01, 1)
        level = lifted ** one_of(random, {0.5: 2, 1: 1, random.random(): 1})
    sigma, is_uniform = _sigma(random), chance(random, 0.08)
    level = level / level.mean() * _unevenness(random, 0.25) * sigma
    stripes = sometimes(random, random.uniform(0.1, 0.8) * sigma, 0.12)
    floor = sometimes(random, log_uniform(random, 0.003, 0.3) * sigma, 0.6)
    if gain is not None:
        clean = filtered(clean, gain) if chance(random, 0.45) else clean
        gain = gain / np.sqrt(np.mean(gain**2))
    mottle = _mottle(random, clean, level if gain is None else level * gain.max())

    def expose() -> Floats:
        noise = level * (random.uniform(-1.73, 1.73, SHAPE) if is_uniform else white(random))
        if gain is not None:
            noise = filtered(noise, gain) + floor * white(random)
        return clean + noise + mottle() + stripes * random.normal(size=(SIDE, 1))

    return clean, expose


def photon_counter(random: Generator) -> Acquisition:
    """From thousands of photons a pixel down to mostly empty pixels."""
    photons = log_uniform(random, *((0.7, 100) if chance(random, 0.75) else (100, 5000)))
    rate = (_scene(random) + log_uniform(random, 0.002, 0.3)) * photons
    read = sometimes(random, log_uniform(random, 0.1, 3), 0.55)
    gain = _smoothing(random) if chance(random, 0.25) else np.ones_like(RADIUS)
    is_multiplied = chance(random, 0.25)  # Each photon then gives a pulse of random height.
    stripes = read * sometimes(random, random.uniform(0, 0.4), 0.2)

    mottle = _mottle(random, rate, np.sqrt(rate) * 0.7)

    def expose() -> Floats:
        counts = random.poisson(rate)
        pulses = random.gamma(2 * counts + 1e-9, 0.5) if is_multiplied else counts
        signal = pulses + read * white(random) + mottle() + stripes * random.normal(size=(SIDE, 1))
        return (signal if gain.min() == 1 else filtered(signal.astype(np.float32), gain)) / photons

    return filtered(rate, gain) / photons, expose


def magnetic_resonance(random: Generator) -> Acquisition:
    """The magnitude over one coil or several, from part of k-space."""
    down, across = random.uniform(0.4, 1.3, 2)
    order = log_uniform(random, 6, 60)
    gain = 1 / (1 + np.abs(DOWN / down) ** order) / (1 + (ACROSS / across) ** order)
    clean = filtered(_scene(random) + sometimes(random, random.uniform(0, 0.1), 0.5), gain)
    level = 0.7 * _sigma(random) * _unevenness(random, 0.35) / np.sqrt(np.mean(gain**2))
    others = one_of(random, {1: 3, 3: 1})

    def expose() -> Floats:
        real, *rest = (filtered(level * white(random), gain) for _ in range(1 + others))
        return np.sqrt((clean + real) ** 2 + sum(part**2 for part in rest))

    return np.abs(clean), expose


def _ray_variances(
    random: Generator, width: int, angles: Floats
) -> tuple[Floats, tuple[float, ...]]:
    """Rays through more tissue and bone count fewer photons. Also gives the body's ellipse."""
    body = (0, 0, *(width * random.uniform((0.28, 0.2), (0.55, 0.38))))
    paths, columns = np.zeros((len(angles), width), np.float32), np.arange(width) - width / 2
    ellipses = [(*body, 1.0)]
    for _ in range(random.integers(8)):
        radii = width * log_uniform(random, 0.015, 0.15) * random.uniform(0.5, 1.5, 2)
        is_lung = radii.min() > 0.08 * width
        density = random.uniform(-0.9, 0) if is_lung else random.uniform(0.5, 2.5)
        ellipses.append((*(random.uniform(-0.8, 0.8, 2) * body[2:]), *radii, density))
    cosine, sine = np.cos(angles)[:, None], np.sin(angles)[:, None]
    for x, y, a, b, density in ellipses:
        half = (a * cosine) ** 2 + (b * sine) ** 2
        chords = np.maximum(half - (columns - x * cosine - y * sine) ** 2, 0)
        paths += density * a * b / half * np.sqrt(chords)
    variances = np.exp(random.uniform(1, 7) * paths / paths.max())
    variances /= variances.mean(1, keepdims=True) ** random.uniform(0, 0.6)  # mA modulation
    # A starved ray's logarithm has heavy tails, so some streaks stand far above the others.
    starved = variances / variances.max() * sometimes(random, random.uniform(0, 1.3), 0.5)
    return variances * np.exp(starved * random.normal(size=paths.shape)), body[2:]


def computed_tomography(random: Generator) -> Acquisition:
    """Noise that is back-projected, under a soft or a sharp kernel."""
    step = one_of(random, {1: 3, 2: 1})  # Pixels wider than the detector's alias the noise.
    width = int(random.choice([256, 320, 384])) if step == 1 else 416
    views = random.integers(200, 400)
    angles = np.arange(views) * np.pi / views
    variances, (wide, tall) = _ray_variances(random, width, angles)
    cutoff = random.uniform(0.4, 1.5) if step == 1 else random.uniform(0.55, 1)
    frequency = 2 * fft.rfftfreq(width) / cutoff
    kernel = np.cos(np.pi / 2 * np.minimum(frequency, 1)).clip(0) ** log_uniform(random, 0.25, 2.2)
    kernel *= 1 + sometimes(random, random.uniform(0, 3), 0.3) * frequency**2
    top, left = (random.triangular(0, 0.5, 1, 2) * (width - step * SIDE)).astype(int)
    crop = np.s_[top : top + step * SIDE : step, left : left + step * SIDE : step]
    y, x = (np.indices((width, width), np.float32) - width / 2)[:, *crop]

    clean = scenes.scene(random, 0)
    if chance(random, 0.65):  # Soft tissue is faint beside air and bone.
        clean = 0.4 + clean * log_uniform(random, 0.03, 0.5)
        clean = clean + sometimes(random, 0.5, 0.7) * scenes.organs(random)
        clean *= np.clip((1 - np.hypot(x / wide, y / tall) + 0.04 * cloud(random, 3)) * 80, 0, 1)
        if chance(random, 0.4):  # Lungs.
            vessels = scenes.spots(random)
            lung = 0.08 + 0.7 * vessels / (vessels.max() + 1e-9)
            clean += region(random, 30) * (clean > 0.3) * (lung - clean)
    clean = ndimage.gaussian_filter(clean, random.uniform(0.4, 1.3)) * disc(width)[crop]

    rotation = sometimes(random, random.uniform(0, 180), 0.3)

    def noise() -> Floats:
        rays = np.sqrt(variances) * random.standard_normal(variances.shape, np.float32)
        rays = fft.irfft(fft.rfft(rays) * kernel, width).astype(np.float32)
        return fbp(rays, np.degrees(angles) + rotation, (width - 1) / 2, width, "ramp")[crop]

    draws = [noise(), noise()]
    scale = log_uniform(random, 0.002, 0.2) / draws[0].std()
    return clean, lambda: clean + scale * draws.pop()


def _speckle_power(
    random: Generator,
    amplitude: Floats,
    coherent: Floats | float,
    grain: Floats,
    looks: int,
    floor: float,
) -> Floats:
    """The intensity from diffuse scatterers, specular reflectors and white receiver noise."""
    grain = grain / np.sqrt(np.mean(grain**2))
    parts = (filtered(amplitude * white(random), grain) + coherent for _ in range(2 * looks))
    total = sum((part + floor * white(random) if floor else part) ** 2 for part in parts)
    return total / (2 * looks)


def coherence_tomography(random: Generator) -> Acquisition:
    """Fine speckle in the tissue, and the detector's white speckle around it."""
    echoes = scenes.layers(random) if chance(random, 0.5) else np.minimum(_scene(random), 1.2)
    amplitude = 10 ** (echoes * random.uniform(0.4, 1.8)) - sometimes(random, 1, 0.6)
    grain = gaussian(random.uniform(0.2, 1.7), random.uniform(0, 1.7))
    looks, floor = one_of(random, {1: 3, 2: 1}), random.uniform(0.5, 2)
    exponent = one_of(random, {0.01: 3, 0.25: 1, 0.5: 1})  # The first is all but a logarithm.
    black = log_uniform(random, 0.003, 0.4) * floor**2

    def displayed(power: Floats) -> Floats:
        return np.maximum(power, black) ** exponent / exponent / 10

    clean = displayed(amplitude**2 + floor**2)
    return clean, lambda: displayed(_speckle_power(random, amplitude, 0.0, grain, looks, floor))


def ultrasound(random: Generator) -> Acquisition:
    """Speckle as scanners show it: compounded, smoothed, often magnified, and with bright walls."""
    axial = log_uniform(random, 0.35, 1.2)
    widths = np.array([axial, min(axial * log_uniform(random, 0.9, 2.6), 2.4)])
    grain = gaussian(*widths, sometimes(random, random.normal(0, 0.4), 0.6))
    span, looks = random.uniform(35, 80), one_of(random, {1: 4, 2: 2, 4: 2})
    echoes = np.minimum(scenes.scene(random, random.uniform(0.6, 1.8), scenes.UNTEXTURED), 1.2)
    amplitude = 10 ** (echoes * random.uniform(0.25, 0.9) * span / 20)
    walls = one_of(random, {scenes.membranes: 3, scenes.layers: 2})(random) ** 3 * region(random, 2)
    walls += (random.random(SHAPE) < sometimes(random, 1e-3, 0.5)) * random.exponential(4, SHAPE)
    walls = ndimage.gaussian_filter(walls, widths)
    reflectivity = sometimes(random, log_uniform(random, 2, 40), 0.75)
    coherent = amplitude * walls / (walls.max() + 1e-9) * reflectivity
    # Tissue varies at scales just above the grain. That looks like speckle, and counts as it.
    unevenness = sometimes(random, random.uniform(0, 0.35), 0.7)
    patches = gaussian(*widths * random.uniform(1.3, 2.5))
    patches = patches / np.sqrt(np.mean(patches**2))
    black, gamma = random.uniform(-0.4, 0.25), log_uniform(random, 0.8, 2.2)
    smoothing = widths * sometimes(random, random.uniform(0.2, 1.2), 0.7)
    zoom = np.ones(2)
    if chance(random, 0.4):
        zoom = log_uniform(random, 1.2, 4.5) * np.array([1, random.uniform(0.8, 1.5)])
    levels, floor = random.uniform(100, 400), sometimes(random, log_uniform(random, 0.3, 3), 0.3)

    def displayed(power: Floats) -> Floats:
        grey = ndimage.gaussian_filter(10 * np.log10(power + 1e-9) / span, smoothing)
        picture = Image.fromarray((np.maximum(grey - black, 0) ** gamma).astype(np.float32))
        magnified = picture.resize(
            SHAPE, Image.Resampling.BICUBIC, (0, 0, *SIDE / np.maximum(zoom[::-1], 1))
        )
        return np.round(np.asarray(magnified) * levels) / levels

    def expose() -> Floats:
        uneven = amplitude * np.exp(unevenness * filtered(white(random), patches))
        return displayed(_speckle_power(random, uneven, coherent, grain, looks, floor))

    return displayed(amplitude**2 + coherent**2), expose


INSTRUMENTS = {
    camera: 35, photon_counter: 21, magnetic_resonance: 6, computed_tomography: 19,
    coherence_tomography: 6, ultrasound: 13,
}  # fmt: skip
