"""The `psf` parameter: from optics, an array or a layer to a kernel for each channel."""

from typing import Annotated, Any

import numpy as np

from burnish.core import units
from burnish.core.arrays import Floats
from burnish.core.image import Image, plane_axes
from burnish.core.layers import is_layer
from burnish.core.optics import Optics
from burnish.core.parameters import Control
from burnish.operations.shared.inputs import as_image, for_each_channel, in_grey, spatial_steps
from burnish.resolution.psf.computed import computed_psf
from burnish.resolution.psf.measured import prepared, trimmed

_MOST_GIVEN = 2**27  # voxels of a PSF as it is given
_MOST_SIDE = 513  # pixels of one that is ready
_QUESTIONS = {
    "microscope": "Is the microscope widefield or confocal?",
    "aperture": "What is the objective's numerical aperture?",
    "wavelength": "What wavelength is emitted, in nanometres?",
    "immersion_index": "What is the immersion's index (air 1.0, water 1.333, oil 1.515)?",
    "excitation": "What is the laser's wavelength, in nanometres?",
    "pinhole": "How wide is the pinhole, in Airy units?",
    "sample_index": "What is the mounting medium's refractive index?",
}

PSF = Annotated[
    Any,
    Control(
        "An image of one point of light. Left out, it is computed from the microscope's optics.",
        image=True,
        label="PSF",
        described_by=Optics,
    ),
]


def optics_of(image: Image) -> list[Optics]:
    """What the file says of each channel."""
    stated = [channel.optics or Optics() for channel in image.channels]
    return stated or [Optics()] * image.sizes.get("C", 1)


def psfs_for(image: Image, psf: Any) -> tuple[str, list[Floats], list[Optics | None]]:
    """The axes that are blurred, each channel's PSF along them, and the optics it came from."""
    given = _for_each_channel(psf, image)
    stack = _stack_axis(image, given)
    axes = stack + plane_axes(image.axes)
    psfs: list[Floats] = []
    optics: list[Optics | None] = []
    for number, (each, stated) in enumerate(zip(given, optics_of(image), strict=True)):
        if isinstance(each, Image):
            psfs.append(_from_image(each, image, axes))
            optics.append(None)
        else:
            optics.append(known := (each or Optics()).completed_by(stated))
            psfs.append(_from_optics(known, image, axes, number))
    return axes, psfs, optics


def _for_each_channel(psf: Any, image: Image) -> list[Image | Optics | None]:
    if not isinstance(psf, list | tuple) and isinstance(whole := _as_psf(psf), Image):
        psf = [whole.channel(each) for each in range(whole.sizes.get("C", 1))]
        if "C" not in image.axes and image.channel_place.get("count") == len(psf):
            psf = psf[image.channel_place["number"]]
    return list(map(_as_psf, for_each_channel("psf", psf, image)))


def _as_psf(psf: Any) -> Image | Optics | None:
    if psf is None or isinstance(psf, Optics):
        return psf
    is_bare = not (isinstance(psf, Image) or is_layer(psf))
    image = as_image(psf, "ZYX" if is_bare and np.ndim(psf) == 3 else None)
    return in_grey(image, None)[0]


def _stack_axis(image: Image, given: list[Image | Optics | None]) -> str:
    """Z, or the one unknown axis if a PSF with depth says that it is Z, or nothing."""
    images = [each for each in given if isinstance(each, Image)]
    if any(np.prod(each.shape[:-2]) == 1 for each in images):
        return ""
    if image.sizes.get("Z", 1) > 1:
        return "Z"
    if all(size == 1 for axis, size in zip(image.axes, image.shape, strict=True) if axis == "Q"):
        return ""
    if images and image.axes.count("Q") == 1:
        return "Q"
    raise ValueError(
        f"Is this a Z-stack or a series of separate pictures? Its axes are {image.axes}, and Q is "
        "unknown. Say what they mean with `axes`, such as ZYX or TYX."
    )


def _from_optics(optics: Optics, image: Image, axes: str, channel: int) -> Floats:
    if optics.missing:
        which = f"channel {channel}" if image.sizes.get("C", 1) > 1 else "this image"
        questions = " ".join(_QUESTIONS[name] for name in optics.missing)
        raise ValueError(
            f"The blur of {which} is not known. {questions} Give a PSF, or else "
            f"{', '.join(optics.missing)} (in a script, as `psf=burnish.Optics(...)`)."
        )
    steps = _micrometres(image, axes)
    if steps is None:
        raise ValueError(
            f"How large is a pixel along {', '.join(axes)}? The PSF depends on it. "
            "Give it with Set scale, with --scale, or as the image's `scale` and `units`."
        )
    return trimmed(computed_psf(optics, steps, image.sizes.get("Z", 1)))


def _from_image(psf: Image, image: Image, axes: str) -> Floats:
    if np.prod(psf.shape[:-3]) > 1 or np.prod(psf.shape) > _MOST_GIVEN:
        raise ValueError(
            f"A PSF is a plane or a stack around one point, and this one has shape {psf.shape}. "
            "Crop it, or average an image of beads with `psf_from_beads`."
        )
    light = np.asarray(psf, float).reshape(-1, *psf.shape[-2:])
    if not np.isfinite(light).all():
        raise ValueError(
            "The PSF has values that are not finite. Replace them with its background."
        )
    if len(axes) == 2:  # A plane is blurred by the slice in focus.
        light = light[light.max((1, 2)).argmax()]
    ready = prepared(light, _zooms(psf, image, axes))
    if max(ready.shape) > _MOST_SIDE:
        raise ValueError(
            f"The PSF spans {max(ready.shape)} of the image's pixels, over {_MOST_SIDE}. "
            "Crop it around one point, and check both pixel sizes."
        )
    return ready


def _zooms(psf: Image, image: Image, axes: str) -> list[float]:
    """A PSF that has no scale, or whose image has none, is taken to be on the image's pixels."""
    zooms = []
    for theirs, ours in zip(range(-len(axes), 0), map(image.axes.index, axes), strict=True):
        unit, target = psf.units[theirs], units.unit_named(image.units[ours])
        factor = units.factor(unit, target) if target else None
        if not unit and not target and set(psf.scale) != {1} and set(image.scale) != {1}:
            factor = 1
        zooms.append(abs(image.scale[ours] / psf.scale[theirs] / factor) if factor else 1)
    if not all(1 / 64 < zoom < 1000 for zoom in zooms):
        raise ValueError("The PSF's pixels differ hugely from the image's. Check both their units.")
    return [round(zoom, 4) for zoom in zooms]


def _micrometres(image: Image, axes: str) -> list[float] | None:
    steps, unit = spatial_steps(image, [image.axes.index(axis) for axis in axes])
    factor = units.factor(unit, "micrometer")
    return [step * factor for step in steps] if factor else None
