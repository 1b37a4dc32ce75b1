import dask.array as da
import numpy as np
import pytest
from scans import DISCS, HALF, counted, error, fan, phantom, sinogram
from skimage import transform

import burnish
from burnish import ct
from burnish.core.acquisition import Scan
from burnish.methods import FBP


@pytest.mark.parametrize("method", ["fbp", FBP("shepp-logan"), FBP("hann"), "pocs", "lowrank"])
@pytest.mark.parametrize("width", [127, 128])
def test_every_method_gives_the_known_attenuation(method, width):
    result = ct.reconstruct(sinogram(width), HALF, method=method)
    assert result[80:95, 70:85].mean() == pytest.approx(2.5 / width, rel=0.01)
    assert error(result, width) < 0.045


def test_projection_is_scikit_images_and_has_its_transpose():
    image, rng = phantom(127), np.random.default_rng(0)
    assert np.abs(ct.project(image, HALF) - transform.radon(image, HALF).T).mean() < 0.003
    angles, x, y = rng.uniform(0, 360, 31), rng.normal(size=(64, 64)), rng.normal(size=(31, 64))
    there = np.vdot(ct.project(x, angles, center=29.3), y)
    assert there == pytest.approx(np.vdot(x, ct.back_project(y, angles, center=29.3)), rel=1e-3)


def test_pocs_beats_fbp_on_few_noisy_views():
    angles = np.arange(60) * 3.0
    paths = np.log(2000 / counted(sinogram(angles=angles), 2000))
    fbp, pocs = (error(ct.reconstruct(paths, angles, method=m)) for m in (FBP("hann"), "pocs"))
    assert pocs < 0.9 * fbp


@pytest.mark.parametrize(("width", "center"), [(128, 63.5), (127, 70.3), (128, 48.75)])
@pytest.mark.parametrize("angles", [HALF, np.linspace(0, 360, 241), HALF[::-1] + 17])
def test_the_centre_is_found(width, center, angles):
    paths = np.log(5000 / counted(sinogram(width, angles, center), 5000))
    assert ct.find_center(paths, angles) == pytest.approx(center, abs=0.25)


@pytest.mark.parametrize("angles", [HALF, np.arange(0, 360, 1.5), np.linspace(0, 360, 241)])
def test_missing_angles_are_found_and_reported(angles):
    with pytest.warns(burnish.BurnishWarning, match=f"from 0 to {angles[-1]:g}"):
        assert error(ct.reconstruct(sinogram(angles=angles))) < 0.03


@pytest.mark.parametrize(
    ("given", "angles"), [(180, HALF), (360.0, 2 * HALF), ("-90..89", HALF - 90)]
)
def test_angles_can_be_given_as_a_range(given, angles):
    assert error(ct.process(sinogram(angles=angles), angles=given, denoise=False)) < 0.04


def test_uneven_angles_in_any_order():
    angles = np.random.default_rng(0).uniform(0, 360, 500)
    assert error(ct.reconstruct(sinogram(angles=angles), angles)) < 0.04


@pytest.mark.parametrize("side", [1, -1])
def test_a_fan_beam_is_rebinned(side):
    angles = np.arange(360.0)
    scan = burnish.Image(fan(200 * side, 128, angles), "AX", (1, 0.2), units=(None, "millimeter"))
    result = ct.reconstruct(scan, angles, source_distance=20, detector_distance=20)
    assert result.scale == (0.1, 0.1)
    assert error(result.data * 0.1) < 0.035


@pytest.mark.parametrize(
    ("scan", "options", "cause"),
    [
        (counted(sinogram(), 1000), {"angles": HALF}, "look like counts"),
        (np.exp(-sinogram()), {"angles": HALF}, "look like counts"),
        (sinogram(), {"angles": np.radians(HALF)}, "radians"),
        (sinogram(), {"angles": HALF[:9]}, "9 angles for 180"),
        (sinogram(), {"angles": HALF, "center": 500}, "`center`"),
        (sinogram(), {"rows": (0, 2)}, "`rows`"),
        (sinogram(), {"source_distance": 100}, "needs both"),
        (burnish.Image(sinogram(), "AX", scan=Scan(beam="cone")), {}, "cone beam"),
        (np.zeros((2, 2, 9, 9)), {}, "AX or AYX"),
    ],
)
def test_nonsense_is_refused(scan, options, cause):
    with pytest.raises(ValueError, match=cause):
        ct.reconstruct(scan, **options)


class TestNormalize:
    def test_it_is_beer_and_lambert(self):
        rng, paths = np.random.default_rng(0), sinogram()
        dark, flat = rng.uniform(90, 110, 128), rng.uniform(800, 1200, 128)
        counts = dark + (flat - dark) * np.exp(-paths)
        result = ct.normalize(counts, flat, dark, stripes="none")
        np.testing.assert_allclose(result, paths, atol=1e-4)
        assert np.abs(ct.normalize(counts, flat, dark) - paths).max() < 0.01

    def test_the_air_columns_give_the_open_beam(self):
        result = ct.normalize(burnish.Image(counted(sinogram(), 100)))
        assert result.provenance["steps"][0]["measured"]["open_beam"] == pytest.approx(100, abs=1)

    def test_zingers_and_dead_pixels_do_no_harm(self):
        counts = counted(sinogram(), 20_000) + 100
        flat, dark = np.full(128, 20_100), np.full(128, 100)
        counts[40, 50], counts[90, 70], counts[100, 30] = 65_535, 0, 50
        counts[:, 85] = flat[85] = 100
        assert error(ct.reconstruct(ct.normalize(counts, flat, dark), HALF)) < 0.04

    def test_stripes_go(self):
        gains = np.random.default_rng(1).normal(1, 0.01, 128)
        gains[[30, 80, 81]] = 0.8, 1.2, 1.2
        counts = counted(sinogram() - np.log(gains), 50_000)
        kept, removed = (
            error(ct.process(counts, angles=HALF, denoise=False, stripes=stripes))
            for stripes in ("none", "faults")
        )
        assert removed < kept / 2

    @pytest.mark.parametrize(
        "centred", [[(0, 0, 0.012, 8)], [(0, 0, 0.2, 2), (0, 0, 0.18, -2)]], ids=["wire", "tube"]
    )
    def test_what_is_centred_on_the_axis_stays(self, centred):
        counts = counted(sinogram(256, discs=[*DISCS, *centred]), 50_000)
        alone = ct.reconstruct(sinogram(256, discs=centred), HALF, center=127.5)
        rest, core = ct.reconstruct(sinogram(256), HALF), alone > 0.7 * alone.max()
        result = ct.process(counts, angles=HALF)
        assert (result - rest)[core].mean() > 0.95 * alone[core].mean()


class TestStacks:
    @pytest.fixture
    def counts(self):
        return counted(np.repeat(sinogram(64, HALF[::2])[:, None], 40, 1), 300)

    def test_denoising_helps_and_borrows_from_other_rows(self, counts):
        options = {"angles": HALF[::2], "center": 31.5}
        plain = ct.process(counts[:, 5], denoise=False, **options)
        alone = ct.process(counts[:, 5], **options)
        (lent,) = ct.process(counts, rows=(5, 6), **options)
        assert error(lent, 64) < error(alone, 64) < 0.6 * error(plain, 64)

    def test_a_file_stored_by_projection_is_not_read_for_every_slab(self, counts):
        def read(projection):
            reads.append(projection.size)
            return projection

        reads, options = [], {"angles": HALF[::2], "denoise": False}
        lazy = da.from_array(counts, (1, -1, -1)).map_blocks(read, meta=counts[:0, :0, :0])
        result = ct.process(lazy, **options)
        assert isinstance(result, da.Array)
        np.testing.assert_array_equal(result, ct.process(counts, **options))
        assert sum(reads) <= 2 * counts.size

    def test_file_to_slices_and_its_recipe(self, counts, tmp_path):
        scan = Scan(HALF[::2], np.full((3, 40, 64), 300), np.zeros((2, 40, 64)))
        units = (None, "millimeter", "millimeter")
        image = burnish.Image(counts, "AYX", (1, 2, 0.5), units=units, scan=scan)
        burnish.write(image, tmp_path / "scan.h5")
        result = ct.process(ct.read(tmp_path / "scan.h5"), rows=(10, 12), denoiser="geodesic")
        assert (result.axes, result.scale, result.translate) == ("ZYX", (2, 0.5, 0.5), (20, 0, 0))
        assert error(result.data[0] * 0.5, 64) < 0.1
        np.testing.assert_allclose(burnish.Recipe.of(result).run(image), result, atol=1e-6)

    def test_a_recipe_asks_for_the_flats_that_it_had(self, counts):
        flats = np.full((40, 64), 300)
        recipe = burnish.Recipe.of(result := ct.normalize(burnish.Image(counts), flats))
        with pytest.raises(ValueError, match="`flats`"):
            recipe.run(counts)
        np.testing.assert_array_equal(recipe.run(counts, flats=flats), result)


@pytest.mark.filterwarnings("ignore:No column sees only air")
@pytest.mark.parametrize("photons", [3, 10])
def test_a_few_photons_are_still_counts(photons):
    result = ct.process(counted(sinogram(), photons), angles=HALF, center=63.5)
    assert result[80:95, 70:85].mean() == pytest.approx(2.5 / 128, rel=0.3)


def test_an_infinite_pixel_is_bridged():
    counts = counted(sinogram(), 50_000).astype("f4")
    counts[9, 3] = np.inf
    assert error(ct.process(counts, angles=HALF, denoise=False)) < 0.03


def test_a_crop_keeps_its_angles_and_flats():
    scan = burnish.Image(sinogram(), "AX", scan=Scan(HALF, np.arange(128)[None]))
    kept = burnish.crop(scan, [(10, 13), (5, 7)]).scan
    assert (kept.angles.tolist(), kept.flats.tolist()) == ([10, 11, 12], [[5, 6]])
