"""Scans with the faults of real ones."""

import numpy as np
import pytest
from scans import DISCS, HALF, counted, error, sinogram, told
from scipy import ndimage

import burnish
from burnish import ct

PLAIN = {"angles": HALF, "denoise": False}
WIDE = ((0, 0, 0.7, 0.5), *DISCS[1:])  # wider than the detector


@pytest.mark.parametrize(
    ("blank", "words"),
    [([0], ": 0."), ([179], ": 179."), ([70, 71, 72], ": 70 to 72."), ([3, 90], ": 3, 90.")],
)
@pytest.mark.parametrize("flats", [None, 5000])
def test_blank_views_are_left_out_and_reported(blank, words, flats):
    counts = counted(sinogram(center=67.5), 5000)
    whole, _, said = told(ct.process, counts, flats=flats, **PLAIN)
    assert not said
    counts[blank] = 0
    result, measured, said = told(ct.process, counts, flats=flats, **PLAIN)
    assert measured["center"] == pytest.approx(67.5, abs=0.1)
    assert measured["bad_views"] == blank
    assert said.endswith(words)
    assert error(result) < 1.1 * error(whole)


@pytest.mark.parametrize("value", [0, np.nan, np.inf, 12])
def test_so_are_those_of_line_integrals(value):
    paths = sinogram(center=67.5)
    paths[70:73] = value
    result, measured, _ = told(ct.reconstruct, paths, angles=HALF)
    assert measured["bad_views"] == [70, 71, 72]
    assert error(result) < 0.04
    with pytest.warns(burnish.BurnishWarning, match="70 to 72"):
        assert ct.find_center(paths, HALF) == pytest.approx(67.5, abs=0.1)


def test_normalize_interpolates_them_between_their_neighbours_in_angle():
    angles = np.random.default_rng(0).permutation(HALF)
    counts = counted(sinogram(angles=angles), 50_000)
    counts[9] = 0
    result, _, said = told(ct.normalize, counts, angles=angles)
    assert "interpolated: 9." in said
    assert np.abs(result - sinogram(angles=angles))[9].mean() < 0.01


@pytest.mark.parametrize("flat", [100, 100.3, 103, 90])
def test_a_column_whose_flat_is_at_its_dark_is_bridged(flat):
    counts, flats = counted(sinogram(), 5000) + 100.0, np.full(128, 5100.0)
    counts[:, 85], flats[85] = np.random.default_rng(0).normal(100, 2, 180), flat
    result, measured, _ = told(ct.process, counts, flats=flats, darks=100, stripes="none", **PLAIN)
    assert measured["bad_columns"] == [85]
    assert error(result) < 0.06


@pytest.mark.parametrize(
    ("beam", "discs"),
    [
        (np.linspace(1, 0.7, 180), DISCS),
        (np.random.default_rng(0).uniform(0.7, 1, 180), DISCS),
        (np.where(HALF < 110, 1, 0.7), DISCS),
        (np.where(HALF < 110, 1, 0.7), WIDE),
    ],
    ids=["decay", "flicker", "step", "step without air"],
)
def test_a_drifting_beam_is_corrected(beam, discs):
    paths = sinogram(discs=discs)
    result, measured, _ = told(ct.normalize, counted(paths, 50_000 * beam[:, None]), flats=50_000)
    assert measured["beam_drift"] == pytest.approx(0.3, abs=0.02)
    assert np.abs((result - paths).mean(axis=1)).max() < 0.015


@pytest.mark.parametrize("discs", [DISCS, WIDE, [(0.2, 0, 0.4, 1)], [(0.6, 0, 0.1, 1)]])
def test_an_object_that_leaves_the_detector_is_no_fault(discs):
    counts = counted(sinogram(discs=discs), 5000)
    measured = told(ct.normalize, counts, flats=5000, stripes="none")[1]
    assert not {"bad_views", "bad_columns", "beam_drift"} & measured.keys()


def test_stripes_that_drift_go_too():
    rng, paths = np.random.default_rng(0), sinogram(256)
    steady, rate = ndimage.gaussian_filter1d(rng.normal(0, 0.01, (2, 256)), 0.5)
    stripes = steady + rate * np.linspace(-1.7, 1.7, 180)[:, None]
    counts = counted(paths + stripes, 60_000)
    left = ct.normalize(counts, 60_000, angles=HALF) - paths
    rings = ndimage.uniform_filter1d(np.diff(left), 20, axis=0)
    # The steady part alone would leave 0.7 of them.
    assert rings.std() < 0.55 * np.diff(stripes).std()


class TestTheAxis:
    @pytest.fixture
    def tilted(self):
        rows = [sinogram(64, HALF[::2], 33 + 0.1 * (row - 19.5)) for row in range(40)]
        return burnish.Image(counted(np.stack(rows, 1), 20_000))

    def test_a_tilt_is_followed(self, tilted):
        result, measured, _ = told(ct.process, tilted, angles=180, denoise=False)
        assert (measured["center"], measured["tilt"]) == pytest.approx((33, 0.1), rel=0.05)
        assert max(error(result[row], 64) for row in (0, 39)) < 0.06

    def test_a_given_centre_holds_for_all_rows_unless_a_tilt_is_given(self, tilted):
        options = {"angles": 180, "denoise": False, "center": 33, "rows": (0, 1)}
        assert error(ct.process(tilted, **options).data[0], 64) > 0.12
        assert error(ct.process(tilted, tilt=0.1, **options).data[0], 64) < 0.06
        with pytest.raises(ValueError, match="off the detector"):
            ct.process(tilted, tilt=1, **options | {"center": 50})

    def test_noise_is_no_tilt(self):
        counts = counted(np.repeat(sinogram(64, HALF[::2])[:, None], 9, 1), 200)
        assert told(ct.process, counts, angles=180, denoise=False)[1]["tilt"] == 0

    def test_noise_alone_has_no_sure_centre(self):
        with pytest.warns(burnish.BurnishWarning, match="centre is unsure"):
            ct.find_center(np.random.default_rng(0).normal(size=(180, 128)), HALF)


@pytest.mark.parametrize("seed", range(40))
def test_no_slice_is_wrong_in_silence(seed):
    rng = np.random.default_rng(seed)
    center, photons = rng.uniform(40, 55), rng.choice([30, 300, 3000, 30_000])
    angles = np.arange(120) * rng.choice([1.5, 3])
    beam, view = np.full((120, 1), float(photons)), rng.integers(117)
    if rng.random() < 0.4:
        beam *= np.linspace(1, rng.uniform(0.7, 0.9), 120)[:, None]
    counts = counted(sinogram(96, angles, center), beam, seed)
    options = {"angles": angles, "flats": photons, "denoise": False}
    best = error(ct.reconstruct(np.log(beam / counts.clip(0.5)), angles, center=center), 96)
    fault, value = [
        (np.s_[view : view + 3], 0),
        (np.s_[rng.choice([0, -1])], 0),
        (np.s_[view], photons),
        (np.s_[view, 48:], 0),
        (np.s_[:, rng.integers(96)], 0),
        (np.s_[:, rng.integers(96)], 2 * photons),
    ][seed % 6]
    counts[fault] = value
    result, measured, said = told(ct.process, counts, **options)
    if "unsure" in said:
        assert photons == 30
    else:
        assert measured["center"] == pytest.approx(center, abs=0.6)
        assert error(result, 96) < 1.25 * best
