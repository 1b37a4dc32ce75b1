"""Undoing a known blur. To add a method, list it here."""

from burnish.resolution.deconvolution.lowrank import LowRankDeconvolver
from burnish.resolution.deconvolution.richardson_lucy import RichardsonLucy

METHODS: dict[str, type] = {"auto": LowRankDeconvolver} | {
    method.name: method for method in (LowRankDeconvolver, RichardsonLucy)
}
