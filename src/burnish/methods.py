"""The methods' classes, for setting their fields: `denoise(image, method=LowRank(patch=6))`."""

from burnish.denoising.lowrank import LowRank

__all__ = ["LowRank"]
