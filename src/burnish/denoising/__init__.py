"""The denoising methods. To add one, write its file and list it here."""

from burnish.denoising.lowrank import LowRank

METHODS: dict[str, type] = {"auto": LowRank} | {method.name: method for method in (LowRank,)}
