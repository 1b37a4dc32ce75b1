"""Random fields and filters, from which the scenes and the noise are made."""

from typing import TypeVar

import numpy as np
from numpy.random import Generator
from scipy import fft

from burnish.core.arrays import Floats

Choice = TypeVar("Choice")

SIDE = 192
SHAPE = (SIDE, SIDE)
Y, X = np.indices(SHAPE, np.float32) - np.float32(SIDE / 2)
DOWN = 2 * fft.fftfreq(SIDE).astype(np.float32)[:, None]
ACROSS = 2 * fft.rfftfreq(SIDE).astype(np.float32)[None]
RADIUS = np.hypot(DOWN, ACROSS)
"""Frequencies, where 1 is Nyquist's."""


def chance(random: Generator, probability: float) -> bool:
    """True with this probability."""
    return random.random() < probability


def sometimes(random: Generator, value: float, probability: float) -> float:
    """`value` with this probability, and otherwise 0."""
    return value if chance(random, probability) else 0.0


def log_uniform(random: Generator, low: float, high: float) -> float:
    """A number whose logarithm is uniform."""
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def one_of[Choice](random: Generator, odds: dict[Choice, float]) -> Choice:
    """A key, with a probability in proportion to its value."""
    return list(odds)[random.choice(len(odds), p=np.divide([*odds.values()], sum(odds.values())))]


def white(random: Generator) -> Floats:
    """Gaussian noise of unit variance."""
    return random.standard_normal(SHAPE, np.float32)


def filtered(plane: Floats, gain: Floats) -> Floats:
    """With each frequency multiplied by a gain. The plane wraps around."""
    return fft.irfft2(fft.rfft2(plane) * gain.astype(np.float32), SHAPE)


def gaussian(down: float, across: float, angle: float = 0) -> Floats:
    """The gain of a Gaussian blur with these sigmas, turned by an angle."""
    first = DOWN * np.cos(angle) + ACROSS * np.sin(angle)
    second = ACROSS * np.cos(angle) - DOWN * np.sin(angle)
    return np.exp(-(np.pi**2) / 2 * ((down * first) ** 2 + (across * second) ** 2))


def cloud(random: Generator, slope: float, largest: float = 200) -> Floats:
    """A field of unit variance, whose amplitude falls as a power of frequency."""
    plane = filtered(white(random), (RADIUS + 2 / largest) ** -slope)
    return (plane - plane.mean()) / plane.std()


def region(random: Generator, sharpness: float) -> Floats:
    """1 in a random part of the plane, and 0 in the rest."""
    inside = cloud(random, random.uniform(2.2, 3.5)) + random.uniform(-0.8, 1.3)
    return np.clip(inside * sharpness, 0, 1)
