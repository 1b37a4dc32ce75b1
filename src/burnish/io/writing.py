"""`burnish.write`."""

import errno
import os
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from burnish.core.arrays import sliceable
from burnish.core.errors import warn, warnings_to
from burnish.core.image import Image
from burnish.core.layers import image_of_layer, is_layer, with_transforms
from burnish.core.progress import ProgressCallback
from burnish.io import formats
from burnish.io.declaration import Format
from burnish.io.export import Export
from burnish.io.reading import series_at
from burnish.io.series import errors_naming
from burnish.io.staging import real_path, staged

OME_VERSIONS = ("0.5", "0.4")


def write(
    image: Any,
    path: str | os.PathLike[str],
    *,
    dtype: DTypeLike | None = None,
    overwrite: bool = False,
    resume: bool = False,
    anonymize: bool = False,
    ome_version: Literal["0.5", "0.4"] = "0.5",
    labels: Mapping[str, Any] | None = None,
    progress: ProgressCallback | None = None,
    workers: int | None = None,
) -> None:
    """Save an image, an array or a layer, block by block. The format follows the path.

    Nothing appears under `path` until the result is whole.

    Parameters
    ----------
    image
        An `Image`, a NumPy, dask or zarr array, or a napari layer.
    path
        Ends in `.ome.zarr`, `.ome.tif`, `.nii`, `.nii.gz`, `.dcm`, `.nrrd`, `.mha`, `.mrc`,
        `.h5`, `.png` or `.npy`. A name without an ending is a folder for a DICOM series.
    dtype
        The type to store. Values are rounded and clipped, never rescaled.
    overwrite
        Replace the image at `path`. A file or store that holds anything else is refused.
    resume
        Go on with an interrupted write to Zarr, if its source and steps were the same.
    anonymize
        Leave out the DICOM fields that identify a patient. Text in the pixels stays.
    ome_version
        The version of OME-Zarr.
    labels
        Labels to store, by name, inside an OME-Zarr image.
    progress
        Receives `(done, total)` blocks, and cancels by raising `Cancelled`.
    workers
        The most threads to use.

    Examples
    --------
    >>> import tempfile, numpy as np, burnish
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     burnish.write(np.full((2, 2), 1.6), f"{folder}/a.ome.tif", dtype="uint8")
    ...     np.asarray(burnish.read(f"{folder}/a.ome.tif")).tolist()
    [[2, 2], [2, 2]]
    """
    target, picture = Path(path).expanduser(), _as_image(image)
    check = partial(check_target, target, overwrite=overwrite, resume=resume, labels=labels or ())
    form = check()
    if ome_version not in OME_VERSIONS:
        raise ValueError(f"`ome_version` must be '0.5' or '0.4', not {ome_version!r}.")
    if labels and not form.holds_labels:
        able = formats.titles(lambda each: each.holds_labels)
        raise ValueError(f"Only {able} holds an image with its labels. Save them one at a time.")
    frames = (picture.scan.flats, picture.scan.darks) if picture.scan else ()
    if not form.holds_flats_and_darks and any(each is not None for each in frames):
        able = formats.titles(lambda each: each.holds_flats_and_darks)
        warn(f"{form.title} has no place for the flats and darks. Write {able} to keep them.")
    attached = {name: _as_labels(name, each, picture) for name, each in (labels or {}).items()}
    stored_type = _checked_type(dtype)
    assert form.write is not None  # `for_writing` returns no read-only format.
    try:
        with staged(real_path(target), check, resume=resume) as unfinished:
            export = Export(
                unfinished, target, stored_type, ome_version, anonymize, attached, progress, workers
            )
            form.write(picture, export)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EFBIG) and str(target) not in str(error):
            raise OSError(error.errno, f"{error.strerror}. Make room for", str(target)) from error
        raise


def check_target(
    path: Path, *, overwrite: bool, resume: bool = False, labels: Collection[str] = ()
) -> Format:
    """The format to write. Overwriting replaces one image, and `labels` that are written anew."""
    form = formats.for_writing(path)
    if resume and not form.can_resume:
        able = formats.titles(lambda each: each.can_resume)
        raise ValueError(f"Only a write to {able} can resume, and {path} is {form.title}.")
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return form
    if not overwrite:
        raise FileExistsError(f"{path} exists. Choose another name, or ask to overwrite it.")
    if lost := _lost_by_overwriting(path, form, labels):
        raise FileExistsError(
            f"{path} also holds {lost}, which would be lost, so it is not replaced. "
            "Choose another name."
        )
    return form


def _lost_by_overwriting(path: Path, form: Format, labels: Collection[str]) -> str:
    if path.is_dir():
        if form.other_contents is None:
            return "other files, being a folder"
        return form.other_contents(path, labels)
    try:
        with warnings_to(lambda _: None), errors_naming(path):
            count = form.count_images(path) if form.count_images else len(series_at(path))
    except ValueError:  # What cannot be read is not worth keeping.
        return ""
    return "other images" if count > 1 else ""


def _as_image(given: Any) -> Image:
    """The image, with data that is a NumPy or a dask array."""
    if is_layer(given):
        given = with_transforms(image_of_layer(given), given.as_layer_data_tuple()[1])
    image = given if isinstance(given, Image) else Image(given)
    return replace(image, data=sliceable(image.data), levels=())


def _as_labels(name: str, given: Any, image: Image) -> Image:
    """A bare array has no geometry, so it takes the image's."""
    labels = replace(_as_image(given), is_labels=True)
    if isinstance(given, Image) or is_layer(given):
        return labels
    for left_out in ("", "CS", "CST"):
        kept = [i for i, axis in enumerate(image.axes) if axis not in left_out]
        if labels.shape == tuple(image.shape[i] for i in kept):
            geometry: dict[str, Any] = {
                name: tuple(getattr(image, name)[i] for i in kept)
                for name in ("scale", "translate", "units")
            }
            axes = "".join(image.axes[i] for i in kept)
            return replace(labels, axes=axes, affine=image.affine, space=image.space, **geometry)
    raise ValueError(
        f"The labels {name!r} have the shape {labels.shape}, and the image {image.shape}. "
        "Give them as an `Image`, which says where they lie."
    )


def _checked_type(dtype: DTypeLike | None) -> np.dtype[Any] | None:
    try:
        if dtype is None or np.dtype(dtype).kind in "iuf":
            return None if dtype is None else np.dtype(dtype)
    except TypeError:
        pass
    raise ValueError(f"`dtype` must be a type of number, such as uint16, not {dtype!r}.")
