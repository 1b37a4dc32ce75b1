"""Nikon's ND2. Each stage position is a series."""

import math
import threading
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from burnish.core.acquisition import Channel
from burnish.core.image import Image
from burnish.core.optics import stated_optics
from burnish.core.regions import Region, shape_of
from burnish.io.axes import known_axes
from burnish.io.calibration import calibrated, time_step
from burnish.io.declaration import Format
from burnish.io.pixels import Pixels, size_and_mtime
from burnish.io.series import Series, ToArray

_FRAME_AXES = "CYXS"
_CONFOCAL = {"laserScanConfocal", "spinningDiskConfocal"}
_OTHER_PSF = {"multiphoton", "SIM", "iSIM", "sora", "liveSR", "RCM", "TIRF", "transmitDetector"}
_TIMES_READ = 32  # Each frame's time is a slow read, and this many show any change of pace.


def _series(path: Path) -> list[Series]:
    """The positions, in the order of their acquisition."""
    file, lock = _parsed(path, size_and_mtime(path))
    with lock, file:
        count = file.sizes.get("P", 1)
    names = [f"position {i}" for i in range(count)] if count > 1 else [path.stem]
    return [Series(name, partial(_load, path, i)) for i, name in enumerate(names)]


@lru_cache(8)
def _parsed(path: Path, stamp: object) -> tuple[Any, threading.Lock]:
    """A closed reader. It keeps its index of frames, which is slow to read, when it is reopened."""
    import nd2

    try:
        with nd2.ND2File(path) as file:
            _ = file.sizes  # This reads the index.
    except ValueError as error:  # The library's message quotes the bytes that it found.
        raise ValueError("its index is missing: it is cut short. Copy it again.") from error
    return file, threading.Lock()


def _load(path: Path, position: int, to_array: ToArray) -> Image:
    file, lock = _parsed(path, size_and_mtime(path))
    with lock, file:
        loops = {axis: size for axis, size in file.sizes.items() if axis not in _FRAME_AXES}
        frames = np.arange(math.prod(loops.values())).reshape(tuple(loops.values()))
        if (count := file.attributes.sequenceCount) < frames.size:
            raise ValueError(
                f"it has {count:,} of its {frames.size:,} frames. Save it again in NIS-Elements."
            )
        frames = frames[tuple(position if axis == "P" else slice(None) for axis in loops)]
        letters = "".join(axis for axis in file.sizes if axis != "P")
        plane = [size for axis, size in file.sizes.items() if axis in _FRAME_AXES]
        pixels = _Frames(path, np.asarray(frames), plane, file.dtype)
        described = getattr(file.metadata, "channels", None) or []  # The oldest files have none.
        is_calibrated = described[0].volume.axesCalibrated if described else (False,) * 3
        steps = zip("XYZ", file.voxel_size(), is_calibrated, strict=True)
        stated = {axis: (step, "µm") for axis, step, is_known in steps if is_known}
        if "T" in letters and described:
            along_time = np.moveaxis(frames, letters.index("T"), 0).reshape(loops["T"], -1)[:, 0]
            stated["T"] = time_step(path, _times(file, along_time)), "s"
    axes = known_axes(letters.removesuffix("S")) + "S" * letters.endswith("S")
    image = Image(to_array(pixels), axes, channels=tuple(map(_channel, described)))
    return calibrated(image, path, stated)


def _times(file: Any, frames: NDArray[np.intp]) -> dict[int, float]:
    """When some of the time points were really taken, which may be slower than was asked."""
    points = np.linspace(0, len(frames) - 1, _TIMES_READ).round().astype(int).tolist()
    stamps = {i: file.frame_metadata(int(frames[i])).channels[0].time for i in sorted(set(points))}
    return {i: stamp.relativeTimeMs / 1000 for i, stamp in stamps.items()}


def _channel(described: Any) -> Channel:
    channel, microscope = described.channel, described.microscope
    flags = set(microscope.modalityFlags)
    is_confocal = bool(flags & _CONFOCAL) and not flags & _OTHER_PSF
    is_widefield = flags - {"camera"} == {"fluorescence"}
    optics = stated_optics(
        microscope="confocal" if is_confocal else "widefield" if is_widefield else None,
        aperture=microscope.objectiveNumericalAperture,
        wavelength=channel.emissionLambdaNm,
        excitation=channel.excitationLambdaNm,
        immersion_index=microscope.immersionRefractiveIndex,
    )
    return Channel(channel.name, "#" + bytes(channel.color[:3]).hex(), optics=optics)


class _Frames(Pixels):
    """Numbered frames along the leading axes. Each frame holds all the channels."""

    def __init__(self, path: Path, frames: NDArray[np.intp], plane: list[int], dtype: Any) -> None:
        super().__init__(path, (*frames.shape, *plane), dtype, plane)
        self._frames = frames

    def read(self, region: Region) -> NDArray[Any]:
        outer, inner = region[: self._frames.ndim], region[self._frames.ndim :]
        box = np.empty(shape_of(region), self.dtype)
        file, lock = _parsed(self.path, size_and_mtime(self.path))
        with lock, file:
            for index, number in np.ndenumerate(self._frames[outer]):
                box[index] = file.read_frame(int(number))[inner]
        return box


FORMAT = Format(title="ND2", endings=(".nd2",), series=_series, extra="nd2")
