import numpy as np
import pytest
from scipy.io import savemat

import burnish

PIXELS = np.arange(24, dtype="u2").reshape(4, 6)
HELTOMO = {
    "angles": np.arange(4) * 0.5,
    "distanceSourceOrigin": 400.0,
    "distanceSourceDetector": 550.0,
    "distanceUnit": "mm",
    "pixelSizePost": 0.2,
    "measurers": "A. Name",
}


@pytest.mark.parametrize("compressed", [False, True])
def test_arrays_are_found_by_name_in_structs_and_cells(tmp_path, compressed):
    cells = np.array([None, None])
    cells[:] = "words", PIXELS + 2
    stack, path = np.arange(60.0).reshape(3, 4, 5), tmp_path / "a.mat"
    variables = {"list": np.arange(9), "stack": stack, "s": {"t": {"u": PIXELS}}, "c": cells}
    savemat(path, variables, do_compression=compressed)
    assert len(burnish.read_all(path)) == 3
    for name, array in (("stack", stack), ("s.t.u", PIXELS), ("c{2}", PIXELS + 2)):
        np.testing.assert_array_equal(burnish.read(path, series=name).data, array, strict=True)


def test_a_heltomo_sinogram_is_a_fan(tmp_path):
    savemat(tmp_path / "a.mat", {"CtData": {"sinogram": PIXELS, "parameters": HELTOMO}})
    image = burnish.read(tmp_path / "a.mat")
    assert (image.axes, image.scale[1], image.units[1]) == ("AX", 0.2, "millimeter")
    scan = image.scan
    assert (scan.beam, scan.source_distance, scan.detector_distance) == ("fan", 400, 150)
    assert scan.angles.tolist() == [0, 0.5, 1, 1.5]


def test_a_whole_heltomo_scan_is_a_cone(tmp_path):
    savemat(tmp_path / "a.mat", {"Ct": {"sinogram": np.ones((6, 4, 5)), "parameters": HELTOMO}})
    with pytest.raises(ValueError, match="cone beam"):
        burnish.ct.process(burnish.read(tmp_path / "a.mat"))


def test_other_files_are_refused_by_name(tmp_path):
    nested = {"image": PIXELS}
    for _ in range(20):
        nested = {"inner": nested}
    savemat(tmp_path / "deep.mat", nested)
    savemat(tmp_path / "none.mat", {"angles": np.arange(9), "name": "words"})
    savemat(tmp_path / "cut.mat", {"image": np.ones((99, 99))})
    (tmp_path / "cut.mat").write_bytes((tmp_path / "cut.mat").read_bytes()[:999])
    (tmp_path / "new.mat").write_bytes(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM" + bytes(400))
    for name, cause in {"deep": "nested", "none": "no numeric", "cut": "cut", "new": "-v7"}.items():
        with pytest.raises(ValueError, match=f"{name}.mat.*{cause}"):
            burnish.read(tmp_path / f"{name}.mat")
