"""`burnish.write`."""

import errno
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from burnish.arrays import Progress, sliceable
from burnish.errors import warn
from burnish.image import Image
from burnish.io import formats
from burnish.io.export import Export
from burnish.io.staging import staged
from burnish.layers import image_of_layer, is_layer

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
    progress: Progress | None = None,
    workers: int | None = None,
) -> None:
    """Save an image, an array or a layer, block by block. The format follows the path.

    Nothing appears under `path` until the result is whole.

    Parameters
    ----------
    image
        An `Image`, a NumPy, dask or zarr array, or a napari layer.
    path
        Ends in `.ome.zarr`, `.ome.tif`, `.nii`, `.nii.gz`, `.dcm`, `.h5`, `.png` or `.npy`.
        A name without an ending is a folder for a DICOM series.
    dtype
        The type to store. Values are rounded and clipped, never rescaled.
    overwrite
        Replace what is at `path`.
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
    """
    target, picture = Path(path).expanduser(), _as_image(image)
    form = check_target(target, overwrite=overwrite, resume=resume)
    if ome_version not in OME_VERSIONS:
        raise ValueError(f"`ome_version` must be '0.5' or '0.4', not {ome_version!r}.")
    if labels and form is not formats.ZARR:
        raise ValueError("Only OME-Zarr holds an image with its labels. Save them one at a time.")
    frames = (picture.scan.flats, picture.scan.darks) if picture.scan else ()
    if form is not formats.HDF5 and any(each is not None for each in frames):
        warn(f"{form.title} has no place for the flats and darks. Write HDF5 to keep them.")
    attached = {name: _as_image(each) for name, each in (labels or {}).items()}
    wishes = (_checked_type(dtype), ome_version, anonymize, attached, progress, workers)
    try:
        with staged(target.resolve(), resume=resume) as unfinished:
            form.module().write(picture, Export(unfinished, target, *wishes))
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EFBIG) and str(target) not in str(error):
            raise OSError(error.errno, f"{error.strerror}. Make room for", str(target)) from error
        raise


def check_target(path: Path, *, overwrite: bool, resume: bool = False) -> formats.Format:
    """The format to write. A path that cannot be written is refused before any work is done."""
    form = formats.for_writing(path)
    if resume and form is not formats.ZARR:
        raise ValueError(f"Only a write to Zarr can resume, and {path} is {form.title}.")
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return form
    if not overwrite:
        raise FileExistsError(f"{path} exists. Choose another name, or ask to overwrite it.")
    if path.is_dir() and not (
        form in (formats.ZARR, formats.DICOM) and form.module().is_replaceable(path)
    ):
        raise FileExistsError(
            f"{path} is a folder that holds more than one {form.title} image, or other files, "
            "so it is not replaced. Choose another name."
        )
    return form


def _as_image(given: Any) -> Image:
    """The image, with data that is a NumPy or a dask array."""
    image = image_of_layer(given) if is_layer(given) else given
    image = image if isinstance(image, Image) else Image(image)
    return replace(image, data=sliceable(image.data), levels=())


def _checked_type(dtype: DTypeLike | None) -> np.dtype[Any] | None:
    try:
        if dtype is None or np.dtype(dtype).kind in "iuf":
            return None if dtype is None else np.dtype(dtype)
    except TypeError:
        pass
    raise ValueError(f"`dtype` must be a type of number, such as uint16, not {dtype!r}.")
