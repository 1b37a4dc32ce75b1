"""DICOM files, folders and DICOMDIRs in, and derived series and loops out."""

from burnish.io.formats.dicom.catalogue import series, series_among
from burnish.io.formats.dicom.writer import besides_one_image, write

__all__ = ["besides_one_image", "series", "series_among", "write"]
