"""The order of a series' frames, and where they lie."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom.valuerep import TM

from burnish.core.errors import warn
from burnish.core.regions import Region
from burnish.io.calibration import warn_dropped
from burnish.io.formats.dicom.frames import DicomFrame

LPS_TO_RAS = np.diag([-1.0, -1, 1, 1])
CENTIMETRES, TISSUE_2D = 3, 1  # codes of an ultrasound region
# Headers round their numbers, so these comparisons need tolerances.
_SAME_POSITION_MM, _SAME_DIRECTION, _UNIT_LENGTH_TOLERANCE = 1e-3, 2e-3, 0.05
_SPACING_TOLERANCE, _MIN_TILT_DEGREES = 0.02, 0.5  # the first as a fraction of the mean step
_MAX_REGION_EXTENT = 1.05  # times the frame's size. A larger region means a resized picture.
# How far intervals may spread, as a fraction of their mean, and still count as one time step.
_FRAME_TIME_SPREAD, _CLOCK_SPREAD = 0.25, 0.1
_TIME_KEYWORDS = ("TemporalPositionIndex", "TemporalPositionIdentifier", "TriggerTime")


@dataclass
class FrameLayout:
    """Frames in row-major order along the axes before Y and X."""

    frames: list[DicomFrame]
    axes: str = ""
    lengths: tuple[int, ...] = ()
    steps: dict[str, tuple[object, object]] = field(default_factory=dict)
    affine: NDArray[np.float64] | None = None
    slice_offsets: NDArray[np.float64] | None = None
    """How far each uneven slice lies from where the affine puts it, along the image's axes."""
    is_complete: bool = True
    """No frame has been cut away or resampled."""

    def within(self, shape: tuple[int, ...], region: Region) -> FrameLayout:
        """The frames of a box of the image."""
        if shape[: len(self.lengths)] != self.lengths:
            return self
        numbers = np.arange(len(self.frames)).reshape(self.lengths)[region[: len(self.lengths)]]
        slice_offsets = self.slice_offsets
        if slice_offsets is not None:
            slice_offsets = slice_offsets[region[self.axes.index("Z")]]
        return replace(self._of_frames(np.asarray(numbers)), slice_offsets=slice_offsets)

    def tissue_boxes(self, shape: tuple[int, ...]) -> list[tuple[slice, slice]]:
        """Where an ultrasound header puts the echoes, if it suits a plane of this shape."""
        header = self.frames[0].header
        regions = header.get("SequenceOfUltrasoundRegions", ())
        pictures = [each for each in regions if each.get("RegionSpatialFormat") == TISSUE_2D]
        if shape != (header.Rows, header.Columns) or _exceed_frame(pictures, header):
            return []
        return [
            (
                slice(each.get("RegionLocationMinY0", 0), each.get("RegionLocationMaxY1", 0) + 1),
                slice(each.get("RegionLocationMinX0", 0), each.get("RegionLocationMaxX1", 0) + 1),
            )
            for each in pictures
        ]

    def with_slice_offsets(self, offsets: NDArray[np.float64]) -> FrameLayout:
        """The same frames, at these offsets from a new affine."""
        return replace(self, slice_offsets=offsets)

    def with_even_slices(self, nearest: NDArray[np.intp]) -> FrameLayout:
        """The frame nearest to each resampled slice. Z is the last of `axes`."""
        numbers = np.arange(len(self.frames)).reshape(self.lengths).take(nearest, -1)
        return replace(self._of_frames(numbers), slice_offsets=None)

    def _of_frames(self, numbers: NDArray[np.intp]) -> FrameLayout:
        """With these frames, in the shape that they are given in."""
        is_complete = self.is_complete and np.array_equal(numbers.ravel(), range(len(self.frames)))
        frames = [self.frames[number] for number in numbers.flat]
        return replace(self, frames=frames, lengths=numbers.shape, is_complete=is_complete)


def lay_out(frames: Sequence[DicomFrame]) -> FrameLayout:
    """Sort slices along their normal, and take repeated positions as time points."""
    frames = sorted(frames, key=_acquisition_order)
    spacing = _spacing(frames[0])
    plane = (
        _aspect(frames[0])
        if spacing is None
        else {"Y": (spacing[0], "mm"), "X": (spacing[1], "mm")}
    )
    directions, places = directions_of(frames[0]), [position_of(frame) for frame in frames]
    if directions is None or any(place is None for place in places):
        return _without_positions(frames, plane)
    orientations = [directions_of(frame) for frame in frames]
    if not all(
        each is not None and np.allclose(each, directions, atol=_SAME_DIRECTION)
        for each in orientations
    ):
        warn_dropped(frames[0].path, "its frames are not parallel, so they are a plain stack")
        return FrameLayout(frames, "Q", (len(frames),), dict(plane))
    heights = np.array(places) @ directions[:, 2]
    ranked = np.sort(heights)
    levels = ranked[np.diff(ranked, prepend=-np.inf) > _SAME_POSITION_MM]
    slices = np.searchsorted(levels, heights, side="right") - 1
    if np.ptp(np.bincount(slices)):
        warn_dropped(
            frames[0].path, "its positions repeat unequally, so the frames are a plain stack"
        )
        return FrameLayout(frames, "Q", (len(frames),), dict(plane))
    grid = np.argsort(slices, kind="stable").reshape(len(levels), -1).T
    sizes = {axis: size for axis, size in zip("TZ", grid.shape, strict=True) if size > 1}
    layout = FrameLayout(
        [frames[i] for i in grid.flat], "".join(sizes), (*sizes.values(),), dict(plane)
    )
    if "T" in sizes:
        layout.steps |= _time_step([frames[i] for i in grid[:, 0]])
    corners = np.array(places)[grid[0]]
    stride, is_even = _slice_step(frames[0], corners, directions[:, 2])
    layout.steps["Z"] = np.linalg.norm(stride), "mm" if is_even else None
    if spacing is not None:
        columns = [*(directions[:, :2] * spacing[::-1]).T, stride, corners[0]]
        layout.affine = LPS_TO_RAS @ np.vstack([np.transpose(columns), [0, 0, 0, 1]])
    if not is_even:
        axes = np.column_stack([directions[:, :2], stride / np.linalg.norm(stride)])
        residuals = corners - corners[0] - np.outer(range(len(corners)), stride)
        layout.slice_offsets = np.linalg.solve(axes, residuals.T).T
    return layout


def directions_of(frame: DicomFrame) -> NDArray[np.float64] | None:
    """The columns x, y and their normal, in the patient's coordinates."""
    if (cosines := frame.numbers("ImageOrientationPatient", 6)) is None:
        return None
    vectors: NDArray[np.float64] = np.transpose(
        [cosines[:3], cosines[3:], np.cross(cosines[:3], cosines[3:])]
    )
    lengths: NDArray[np.float64] = np.linalg.norm(vectors, axis=0)
    vectors /= np.maximum(lengths, 1e-9)
    return vectors if np.allclose(lengths, 1, atol=_UNIT_LENGTH_TOLERANCE) else None


def position_of(frame: DicomFrame) -> NDArray[np.float64] | None:
    """The centre of a frame's first pixel."""
    position, offsets = frame.numbers("ImagePositionPatient", 3), frame.get("GridFrameOffsetVector")
    if position is None or np.size(offsets) < 2 or (directions := directions_of(frame)) is None:
        return position
    return np.asarray(position + directions[:, 2] * (offsets[frame.index] - offsets[0]))


def _slice_step(
    first: DicomFrame, places: NDArray[Any], normal: NDArray[Any]
) -> tuple[NDArray[Any], bool]:
    """The mean vector from one slice to the next, and whether it holds for all."""
    if len(places) == 1:
        thickness = first.numbers("SliceThickness", 1)
        return normal * (1 if thickness is None or thickness[0] <= 0 else thickness[0]), True
    strides = np.diff(places, axis=0)
    stride, gaps = strides.mean(axis=0), strides @ normal
    length = np.linalg.norm(stride)
    if np.abs(strides - stride).max() > _SPACING_TOLERANCE * length:
        warn(
            f"The slices of {first.path.name} are unevenly spaced, {gaps.min():g} to "
            f"{gaps.max():g} mm apart, so Z has no unit. `even_slices` resamples them."
        )
        return stride, False
    if (tilt := np.degrees(np.arccos(min(stride @ normal / length, 1)))) > _MIN_TILT_DEGREES:
        warn(
            f"The slices of {first.path.name} have a gantry tilt of {tilt:.1f} degrees. The affine "
            "holds it, and the step in Z runs along the table, but the stack is shown upright."
        )
    return stride, True


def _without_positions(frames: list[DicomFrame], plane: dict[str, Any]) -> FrameLayout:
    first, count = frames[0], len(frames)
    if count == 1:
        return FrameLayout(frames, steps=plane)
    time_points, gap = (
        int(first.get("NumberOfTemporalPositions", 1)),
        first.get("SpacingBetweenSlices"),
    )
    slices = {"Z": (abs(gap), "mm")} if gap else {}
    if 1 < time_points < count and count % time_points == 0:
        return FrameLayout(
            frames, "TZ", (time_points, count // time_points), plane | slices | _time_step(frames)
        )
    if (steps := _time_step(frames)) or first.get("Modality") in ("US", "XA", "RF"):
        return FrameLayout(frames, "T", (count,), plane | steps)
    return FrameLayout(frames, "Z" if gap else "Q", (count,), plane | slices)


def _acquisition_order(frame: DicomFrame) -> tuple[float, ...]:
    times = (float(frame.get(keyword, 0)) for keyword in _TIME_KEYWORDS)
    return (*times, float(frame.get("InstanceNumber", 0)), frame.index)


def _time_step(frames: list[DicomFrame]) -> dict[str, tuple[object, object]]:
    first = frames[0]
    if first.get("FrameTime"):
        return {"T": (first.get("FrameTime") / 1000, "s")}
    if (vector := first.numbers("FrameTimeVector", len(frames))) is not None:
        if np.ptp(vector[1:]) > _FRAME_TIME_SPREAD * vector[1:].mean():
            warn_dropped(first.path, "its frames are unevenly timed, so T has no scale")
            return {"T": (1, None)}
        return {"T": (vector[1:].mean() / 1000, "s")}
    if rate := first.get("CineRate") or first.get("RecommendedDisplayFrameRate"):
        return {"T": (1 / rate, "s")}
    if directions_of(first) is not None:
        for clock in (_trigger_seconds, _clock_seconds):
            gaps = np.diff([clock(frame) for frame in frames])
            if gaps.min() > 0 and np.ptp(gaps) <= _CLOCK_SPREAD * gaps.mean():
                return {"T": (gaps.mean(), "s")}
    return {}


def _trigger_seconds(frame: DicomFrame) -> float:
    return float(frame.get("TriggerTime", frame.get("NominalCardiacTriggerDelayTime", 0))) / 1000


def _clock_seconds(frame: DicomFrame) -> float:
    time = TM(str(frame.get("AcquisitionTime", "00")).replace(":", ""))
    return (time.hour * 60 + time.minute) * 60 + time.second + time.microsecond / 1e6


def _aspect(frame: DicomFrame) -> dict[str, tuple[object, object]]:
    """Pixels that are not square, where their size is not known."""
    ratio = frame.numbers("PixelAspectRatio", 2)
    return {} if ratio is None or ratio.min() <= 0 else {"Y": (ratio[0] / ratio[1], None)}


def _spacing(frame: DicomFrame) -> NDArray[np.float64] | None:
    """Millimetres between rows, and between columns."""
    if regions := frame.get("SequenceOfUltrasoundRegions"):
        return _ultrasound_spacing(frame, regions)
    for keyword in ("PixelSpacing", "ImagerPixelSpacing"):
        if (spacing := frame.numbers(keyword, 2)) is not None:
            if spacing.min() > 0:
                return spacing
            warn_dropped(frame.path, f"its pixel spacing is {spacing.min():g} mm")
    return None


def _ultrasound_spacing(frame: DicomFrame, regions: Any) -> NDArray[np.float64] | None:
    pictures = [
        region
        for region in regions
        if region.get("PhysicalUnitsXDirection") == CENTIMETRES
        and region.get("PhysicalUnitsYDirection") == CENTIMETRES
        and region.get("PhysicalDeltaX")
        and region.get("PhysicalDeltaY")
    ]
    if not pictures:
        return None
    spacings = 10 * np.abs([(each.PhysicalDeltaY, each.PhysicalDeltaX) for each in pictures])
    if _exceed_frame(pictures, frame.header):
        warn_dropped(
            frame.path, "its ultrasound region reaches outside the image, which was resized"
        )
    elif not np.allclose(spacings, spacings[0], rtol=1e-3):
        warn_dropped(frame.path, "its ultrasound regions have different scales")
    else:
        return np.asarray(spacings[0])
    return None


def _exceed_frame(regions: Sequence[Any], header: Any) -> bool:
    return any(
        region.get(f"RegionLocationMax{axis}1", 0) > size * _MAX_REGION_EXTENT
        for region in regions
        for axis, size in (("Y", header.Rows), ("X", header.Columns))
    )
