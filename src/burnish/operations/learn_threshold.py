"""`burnish.learn_threshold`."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

import numpy as np

from burnish import io
from burnish.core.docstrings import documented
from burnish.core.image import Image, plane_axes
from burnish.io import formats
from burnish.io.staging import staged_file
from burnish.operations.despeckle import scan_area
from burnish.operations.shared.inputs import ImageLike, as_image, in_grey
from burnish.ultrasound.loop import otsu_of_decomposition
from burnish.ultrasound.splice import Reference


@documented
def learn_threshold(
    references: Annotated[
        str | os.PathLike[str] | Iterable[ImageLike], "Clean scans: a folder, or a list of images."
    ],
    save: Annotated[str | os.PathLike[str] | None, "A .json file for the result."] = None,
    *,
    overwrite: Annotated[bool, "Replace that file if it exists."] = False,
) -> Reference:
    """Learn the threshold of the ultrasound paper's test. A movie counts by its middle frame.

    Returns
    -------
    Reference
        Its `threshold` is for `burnish.methods.SpliceLoop`.

    Examples
    --------
    >>> learn_threshold([np.random.default_rng(0).uniform(50, 150, (96, 96))]).images
    1
    """
    if save is not None and Path(save).suffix.lower() != ".json":
        raise ValueError(f"A threshold's file name ends in .json, and {save} does not.")
    is_path = isinstance(references, str | os.PathLike)
    thresholds = []
    for image in _images_in(Path(references)) if is_path else map(as_image, references):  # type: ignore[arg-type]
        grey = in_grey(image, None)[0]
        plane = plane_axes(grey.axes)
        middle = (
            slice(None) if a in plane else n // 2
            for a, n in zip(grey.axes, grey.shape, strict=True)
        )
        frame = np.asarray(grey.data[tuple(middle)])
        thresholds.append(otsu_of_decomposition(frame, scan_area(frame) & np.isfinite(frame)))
    if not thresholds:
        raise ValueError("There is no image to learn from. Give a folder of clean scans.")
    reference = Reference(float(np.mean(thresholds)), len(thresholds))
    if save is not None:
        with staged_file(save, overwrite=overwrite) as unfinished:
            unfinished.write_text(reference.text())
    return reference


def _images_in(folder: Path) -> Iterator[Image]:
    if not (folder := folder.expanduser()).is_dir():
        raise ValueError(f"{folder} is not a folder. Give one that holds clean scans.")
    for path in formats.entries(folder):
        if formats.is_likely_image(path):
            yield from io.read_all(path)
