"""Upscaling and inpainting, which estimate unmeasured pixels. To add an upscaler, list it here."""

from burnish.resolution.baselines import BackProjection, Bicubic, Bilinear, Nearest
from burnish.resolution.lowrank import LowRankUpscaler
from burnish.resolution.narm import NARM
from burnish.resolution.wavelets import WaveletNARM

_LISTED = (LowRankUpscaler, NARM, WaveletNARM, Nearest, Bilinear, Bicubic, BackProjection)
METHODS: dict[str, type] = {"auto": LowRankUpscaler} | {method.name: method for method in _LISTED}
