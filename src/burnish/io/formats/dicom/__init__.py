"""DICOM files, folders and DICOMDIRs in, and derived series and loops out."""

from burnish.io.formats.dicom.catalogue import series, series_among
from burnish.io.formats.dicom.writer import is_replaceable, write

__all__ = ["is_replaceable", "series", "series_among", "write"]
