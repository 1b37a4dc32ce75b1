"""A series' files as one image."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from burnish.core.acquisition import Channel, Source
from burnish.core.image import Image
from burnish.core.provenance import checked_provenance
from burnish.io.calibration import calibrated
from burnish.io.formats.dicom import frames as dicom
from burnish.io.formats.dicom.frames import DicomFrame, FramePixels
from burnish.io.formats.dicom.layout import lay_out
from burnish.io.pixels import StackedPixels
from burnish.io.series import ToArray

_MOSAICS = {"MOSAIC", "VFRAME"}  # in the image type, from Siemens and United Imaging


def load(frames: Sequence[DicomFrame], to_array: ToArray) -> Image:
    """Real values, with the frames' headers kept in `source` for the writer."""
    if _MOSAICS & set(frames[0].image_type):
        raise ValueError(
            "it is a mosaic, which has all the slices of a volume side by side in one picture. "
            "Convert it to NIfTI first, for instance with dcm2niix."
        )
    for frame in {frame.path: frame for frame in frames}.values():
        dicom.check_size(frame)
    layout = lay_out(frames)
    first = layout.frames[0]
    dtype, source_dtype = _types(layout.frames)
    parts = [FramePixels(frame, dtype) for frame in layout.frames]
    parts[-1].probe()
    image = Image(
        to_array(StackedPixels(parts, layout.lengths) if layout.axes else parts[0]),
        layout.axes + "YX" + ("S" if dicom.is_colour(first.header) else ""),
        affine=layout.affine,
        source_dtype=source_dtype,
        provenance=checked_provenance(json.loads(_private(first, 1) or "{}")),
        channels=() if dicom.is_colour(first.header) else (_display_window(layout.frames),),
        source=Source(header=layout),
        space="scanner",
        is_ultrasound=first.get("Modality") in ("US", "IVUS") or bool(_private(first, 2)),
    )
    return calibrated(image, first.path, layout.steps)


def _types(frames: Sequence[DicomFrame]) -> tuple[np.dtype[Any], np.dtype[Any]]:
    """The type of the real values, and the narrowest that holds them as they were acquired."""
    stored, rescales = dicom.stored_type(frames[0].header), {frame.rescale for frame in frames}
    if rescales == {(1, 0)} or dicom.is_colour(frames[0].header):
        return stored, stored
    real = np.result_type(stored, np.float32)
    shifted = stored.itemsize <= 2 and all(m == 1 and b.is_integer() for m, b in rescales)
    return real, np.dtype(np.int16) if shifted else real


def _display_window(frames: Sequence[DicomFrame]) -> Channel:
    middle = frames[len(frames) // 2]
    centre, width = (
        float(np.ravel(middle.get(keyword, 0))[0]) for keyword in ("WindowCenter", "WindowWidth")
    )
    return Channel(
        limits=(centre - width / 2, centre + width / 2) if width > 0 else None,
        inverted=middle.get("PhotometricInterpretation") == "MONOCHROME1",
    )


def _private(frame: DicomFrame, number: int) -> Any:
    """One of our own fields, or None."""
    if dicom.PROVENANCE_OWNER not in frame.header.private_creators(dicom.PROVENANCE_GROUP):
        return None
    block = frame.header.private_block(dicom.PROVENANCE_GROUP, dicom.PROVENANCE_OWNER)
    return block[number].value if number in block else None
