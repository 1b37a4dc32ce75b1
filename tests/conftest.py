import numpy as np
import pydicom
import pytest
from pydicom.uid import generate_uid
from skimage import data


@pytest.fixture(scope="session")
def clean():
    return data.camera()[60:252, 150:342].astype(np.float32)


@pytest.fixture(scope="session")
def noisy(clean):
    pixels = clean + np.random.default_rng(0).normal(0, 20, clean.shape).astype(np.float32)
    pixels.flags.writeable = False
    return pixels


@pytest.fixture
def ct_series(tmp_path):
    """Makes a folder of oblique CT slices in shuffled files, and gives their Hounsfield units."""

    def make(heights=(0, 2.5, 5, 7.5, 10), name="ct", tilt=0, **fields):
        folder, rng = tmp_path / name, np.random.default_rng(1)
        folder.mkdir(exist_ok=True)
        series, values = generate_uid(), []
        rows, columns = np.array([0.8, 0.6, 0]), np.array([0, 0, -1])
        for number, height in zip(rng.permutation(len(heights)), heights, strict=True):
            file = pydicom.dcmread(pydicom.examples.get_path("ct"))
            stored = file.pixel_array[:48, :64] + rng.integers(0, 50, (48, 64), np.int16)
            file.set_pixel_data(stored, "MONOCHROME2", 16)
            place = (10, -20, 30) + height * (np.cross(rows, columns) + tilt * columns)
            file.update(
                {
                    "PatientName": "Müller^Zoë",
                    "PatientID": "ID-31415",
                    "SeriesInstanceUID": series,
                    "InstanceNumber": int(number),
                    "TemporalPositionIdentifier": heights[: len(values)].count(height),
                    "ImageOrientationPatient": [*rows, *columns],
                    "ImagePositionPatient": place.round(4).tolist(),
                    "PixelSpacing": [0.5, 0.75],
                    "RescaleSlope": 1 + len(values) / 2,
                }
                | fields
            )
            file.save_as(folder / f"IM{series[-6:]}{number}")
            values.append(stored * float(file.RescaleSlope) - 1024)
        return folder, np.array(values)

    return make
