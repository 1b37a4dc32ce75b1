"""The data model: pixels, what their axes mean, and where they lie."""

import numbers
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from burnish.core.acquisition import Channel, Scan, Source
from burnish.core.arrays import Array, viewed
from burnish.core.geometry import along, in_space, is_sound, join_affine, split_affine
from burnish.core.provenance import Provenance, new_step, provenance_of, steps_of

AXES = "TCZYXSAQ"
SPACES = ("unknown", "scanner", "aligned", "talairach", "mni", "template")
"""In the order of NIfTI's codes."""
_PER_AXIS = ("axes", "scale", "translate", "units")


@dataclass(frozen=True, eq=False)
class Image:
    """An array with named axes and a place in space. Only `data` is required.

    Parameters
    ----------
    data
        A NumPy array, or a lazy dask or zarr array.
    axes
        A letter for each axis: Time, Channel, Z, Y, X, RGB Samples, Angle, or Q for unknown.
    scale
        The distance between pixels along each axis.
    translate
        Where the centre of the first pixel lies along each axis.
    units
        The unit of `scale` and `translate` along each axis, or None where there is none.
    affine
        The 4 x 4 map from `(x, y, z)` indices to RAS+ world coordinates, where a file gave one.
    levels
        A pyramid, finest first and starting with `data`, or empty.
    source_dtype
        The type of the pixels as they were acquired.
    provenance
        The steps that made this image.
    channels
        The name and colour of each channel, or empty. An image without a C axis has one channel.
    is_labels
        The values number objects, so they are never averaged or clipped.
    scan
        The angles, flats and darks of CT projections.
    source
        Where the pixels were read from.
    space
        The world that `affine` maps to: one of `SPACES`. In "unknown" it only turns the pixels.
    is_ultrasound
        It is a scanner's screen, which may have names burnt into it.

    Examples
    --------
    >>> Image(np.zeros((5, 48, 64))).axes
    'QYX'
    >>> Image(np.zeros((5, 48, 64)), axes="ZYX", scale=(2, 0.5, 0.5)).sizes
    {'Z': 5, 'Y': 48, 'X': 64}
    """

    data: Array
    axes: str = ""
    scale: tuple[float, ...] = ()
    translate: tuple[float, ...] = ()
    units: tuple[str | None, ...] = ()
    affine: NDArray[np.float64] | None = None
    levels: tuple[Array, ...] = ()
    source_dtype: np.dtype[Any] | None = None
    provenance: Provenance = field(default_factory=dict)
    channels: tuple[Channel, ...] = ()
    is_labels: bool = False
    scan: Scan | None = None
    source: Source | None = None
    space: str = "aligned"
    is_ultrasound: bool = False

    def __post_init__(self) -> None:
        data = _checked(self.data)
        axes = checked_axes(self.axes, data.shape) if self.axes else default_axes(data.shape)
        affine = None if self.affine is None else _checked_affine(self.affine)
        _, steps, offsets = split_affine(np.eye(4) if affine is None else affine)
        scale = _for_each_axis("scale", self.scale, axes, along(axes, steps, 1))
        translate = _for_each_axis("translate", self.translate, axes, along(axes, offsets, 0))
        scale, translate = tuple(map(float, scale)), tuple(map(float, translate))
        if not np.isfinite(scale + translate).all() or 0 in scale:
            raise ValueError(
                f"Scale {scale} and translate {translate} must be finite, scale not 0."
            )
        if self.space not in SPACES:
            raise ValueError(f"`space` must be one of {', '.join(SPACES)}, not {self.space!r}.")
        filled = {
            "data": data,
            "axes": axes,
            "scale": scale,
            "translate": translate,
            "units": _for_each_axis("units", self.units, axes, (None,) * len(axes)),
            "affine": affine,
            # New axes or a new shape can leave these behind.
            "channels": self.channels if len(self.channels) == _count(data, axes, "C") else (),
            "scan": self.scan if "A" in axes else None,
            "source_dtype": np.dtype(
                data.dtype if self.source_dtype is None else self.source_dtype
            ),
        }
        for name, value in filled.items():
            object.__setattr__(self, name, value)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(np.asarray(self.data), dtype, copy=copy)

    def __repr__(self) -> str:
        return f"Image({self.axes}, {' x '.join(map(str, self.shape))}, {self.dtype})"

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of `data`."""
        return tuple(self.data.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of `data`."""
        kind: np.dtype[Any] = np.dtype(self.data.dtype)
        return kind

    @property
    def sizes(self) -> dict[str, int]:
        """The length of each known axis."""
        return {axis: size for axis, size in zip(self.axes, self.shape, strict=True) if axis != "Q"}

    @property
    def is_oriented(self) -> bool:
        """Whether it is known which way the patient's left, front and head lie."""
        return self.affine is not None and self.space != "unknown"

    def channel(self, which: int | str) -> Image:
        """One channel, without the C axis. It is a recorded step, so a recipe takes that channel.

        Parameters
        ----------
        which
            Its number from 0, or its name in any letter case.

        Returns
        -------
        Image
            A view of the pixels. An image that is that channel already is returned as it is.

        Examples
        --------
        >>> cells = Image(np.zeros((2, 8, 8)), "CYX", channels=(Channel("DAPI"), Channel("GFP")))
        >>> cells.channel("gfp")
        Image(YX, 8 x 8, float64)
        """
        number = self.channel_number(which)
        if "C" not in self.axes:
            return self
        at = self.axes.index("C")
        place = {"number": number, "count": self.shape[at], "axis": at}
        step = new_step("select_channel", {"which": which}, place)
        return replace(
            self.without_axis(at, lambda data: data[(*[slice(None)] * at, number)]),
            channels=self.channels[number : number + 1],
            provenance=provenance_of([*steps_of(self.provenance), step]),
        )

    def channel_number(self, which: int | str) -> int:
        """Where along C the channel of this number or name lies."""
        names, count = [each.name for each in self.channels], self.sizes.get("C", 1)
        if isinstance(which, str):
            wanted = which.strip().casefold()
            matches = [i for i, name in enumerate(names) if name.strip().casefold() == wanted]
            if len(matches) == 1:
                return matches[0]
        elif isinstance(which, numbers.Integral) and 0 <= which < count:
            return int(which)
        elif count == 1 and which == self.channel_place.get("number", 0):
            return 0
        listing = ", ".join(f"{i} {name}".strip() for i, name in enumerate(names or [""] * count))
        advice = "If an axis is one of channels, call it C in `axes`." if "Q" in self.axes else ""
        raise ValueError(
            f"The image has no single channel {which!r}. Choose from: {listing}. {advice}".strip()
        )

    @property
    def channel_place(self) -> dict[str, int]:
        """For a channel of a larger image: its `number`, their `count`, and the `axis` of C."""
        selections = (s for s in steps_of(self.provenance) if s["operation"] == "select_channel")
        return next((s["measured"] for s in reversed([*selections]) if s["measured"]), {})

    def with_data(self, data: Array) -> Image:
        """New pixels in the same place. The pyramid showed the old ones, so it goes."""
        return replace(self, data=data, levels=(), is_labels=False)

    def without_axis(self, at: int, view: Callable[[Array], Array]) -> Image:
        """The image after `view` has removed one axis from its pixels."""
        kept = {name: (old := getattr(self, name))[:at] + old[at + 1 :] for name in _PER_AXIS}
        levels = tuple(viewed(level, view) for level in self.levels)
        data = levels[0] if levels else viewed(self.data, view)
        return replace(self, data=data, levels=levels, **kept)

    def with_axis(self, at: int, axis: str, data: Array) -> Image:
        """New pixels in the same place, which have one more axis."""
        new = dict(zip(_PER_AXIS, (axis, (1,), (0,), (None,)), strict=True))
        grown = {name: (old := getattr(self, name))[:at] + new[name] + old[at:] for name in new}
        return replace(self, data=data, levels=(), **grown)

    def with_geometry(self, scale: Sequence[float], translate: Sequence[float]) -> Image:
        """The same pixels at another size or place. The affine follows, and keeps its directions.

        Examples
        --------
        >>> flipped = Image(np.zeros((4, 4)), affine=np.diag([-2.0, 2, 1, 1]))
        >>> flipped.with_geometry((1, 1), (0, 0)).affine.diagonal().tolist()
        [-1.0, 1.0, 1.0, 1.0]
        """
        moved = replace(self, scale=tuple(scale), translate=tuple(translate))
        if self.affine is None or (moved.scale, moved.translate) == (self.scale, self.translate):
            return moved
        return replace(moved, affine=moved._affine_along(self.affine))

    def world_affine(self) -> NDArray[np.float64]:
        """`affine`, unless `scale` has changed since or there is none: then one that agrees."""
        if self.affine is None:
            return self._affine_along(np.eye(4))
        steps = split_affine(self.affine)[1]
        agrees = np.allclose(abs(in_space(self.scale, self.axes, steps)), steps, rtol=1e-4, atol=0)
        return self.affine if agrees else self._affine_along(self.affine)

    def _affine_along(self, affine: NDArray[np.float64]) -> NDArray[np.float64]:
        directions, steps, offsets = split_affine(affine)
        steps = in_space(self.scale, self.axes, steps)
        return join_affine(directions, steps, in_space(self.translate, self.axes, offsets))


def default_axes(shape: Sequence[int]) -> str:
    """What the axes of a bare array mean."""
    last = "YXS" if len(shape) >= 3 and shape[-1] in (3, 4) else "YX"
    return last.rjust(len(shape), "Q")


def checked_axes(axes: str, shape: Sequence[int]) -> str:
    """`axes` in capitals, if they can describe an array of this shape."""
    axes = str(axes).strip().upper()
    if unknown := sorted(set(axes) - set(AXES)):
        problem = f"{', '.join(map(repr, unknown))} is no axis. Use letters from {AXES}"
    elif len(axes) != len(shape):
        problem = f"give one letter for each of its {len(shape)} axes"
    elif any(axes.count(axis) > 1 for axis in set(axes) - {"Q"}):
        problem = "only Q may appear twice"
    elif "X" not in axes or not {"Y", "A"} & set(axes):
        problem = "they must include Y and X (or A and X for a sinogram)"
    elif "S" in axes and (axes[-1] != "S" or shape[-1] not in (3, 4)):
        problem = "S is for RGB or RGBA, so it comes last and has length 3 or 4. Use C for channels"
    else:
        return axes
    raise ValueError(f"The axes {axes!r} do not fit an image of shape {tuple(shape)}: {problem}.")


def plane_axes(axes: str) -> str:
    """The two axes that make a picture: rows, then columns."""
    return "YX" if "Y" in axes else "AX"


def _checked(data: Array) -> Array:
    if isinstance(data, np.ma.MaskedArray):
        raise ValueError("A masked array would lose its mask. Pass `a.data` and `mask=~a.mask`.")
    if isinstance(data, np.ndarray) or not (hasattr(data, "shape") and hasattr(data, "dtype")):
        if isinstance(data, str) or hasattr(data, "__fspath__"):
            raise ValueError("Got a path where an image belongs. Open it with `burnish.read`.")
        data = np.asarray(data)
    kind = np.dtype(data.dtype).kind
    if kind == "c":
        raise ValueError("The image is complex. Take its magnitude, or each part on its own.")
    if kind not in "biuf":
        raise ValueError(f"The image is not numeric: its type is {data.dtype}. Pass numbers.")
    if 0 in data.shape:
        raise ValueError(f"The image is empty: its shape is {tuple(data.shape)}.")
    if len(data.shape) < 2:
        raise ValueError(f"An image needs two dimensions or more, not shape {tuple(data.shape)}.")
    if np.isnan(data.shape).any():
        raise ValueError("The dask array's shape is unknown. Call `compute_chunk_sizes()` first.")
    return data


def _checked_affine(affine: Any) -> NDArray[np.float64]:
    matrix = np.array(affine, np.float64)
    if matrix.shape != (4, 4) or not is_sound(matrix):
        raise ValueError("`affine` must be a finite, invertible 4 x 4 matrix.")
    return matrix


def _count(data: Array, axes: str, axis: str) -> int:
    return int(data.shape[axes.index(axis)]) if axis in axes else 1


def _for_each_axis(
    name: str, values: Sequence[Any], axes: str, defaults: tuple[Any, ...]
) -> tuple[Any, ...]:
    values = tuple(() if values is None else values) or defaults
    if axes.endswith("S") and len(values) == len(axes) - 1:
        return (*values, defaults[-1])
    if len(values) != len(axes):
        raise ValueError(f"`{name}` has {len(values)} values, but the axes are {axes}.")
    return values
