import json

import dask.array as da
import numpy as np
import pydicom
import pytest
from click.testing import CliRunner
from phantoms import scanner_screen
from scipy import ndimage
from skimage import data, filters, measure

import burnish
from burnish.cli import main
from burnish.methods import Reference, SpliceLoop


def blobs(seed=0, side=384, radius=9, count=50):
    """Discs under uneven light and noise, and their mask."""
    rng, seeds = np.random.default_rng(seed), np.ones((side, side), bool)
    seeds[tuple(rng.integers(0, side, (2, count)))] = False
    truth = ndimage.distance_transform_edt(seeds) < radius
    y, x = np.mgrid[:side, :side] / side
    light = 40 + 140 * x + 50 * np.sin(4 * y)
    return rng.normal(light + 35 * ndimage.gaussian_filter(truth * 1.0, 1), 8).astype("f4"), truth


def dice(found, truth):
    return 2 * ((found > 0) & truth).sum() / ((found > 0).sum() + truth.sum())


@pytest.mark.parametrize(("radius", "count"), [(4, 150), (9, 50), (22, 12)])
@pytest.mark.parametrize("sign", [1, -1])
def test_blobs_are_found_where_otsu_fails(radius, count, sign):
    pixels, truth = blobs(radius, radius=radius, count=count)
    assert dice(pixels > filters.threshold_otsu(pixels), truth) < 0.5
    assert dice(burnish.segment(sign * pixels), truth) > 0.9


@pytest.mark.parametrize("kind", ["constant", "gaussian", "poisson", "nan", "tiny"])
def test_nothing_gives_no_objects(kind):
    rng = np.random.default_rng(0)
    pixels = {
        "constant": np.full((200, 200), 7),
        "gaussian": rng.normal(size=(300, 300)),
        "poisson": rng.poisson(3, (300, 300)),
        "nan": np.full((50, 50), np.nan),
        "tiny": np.ones((1, 1)),
    }[kind]
    assert not burnish.segment(pixels).any()


def test_the_parts_add_up_and_the_background_is_smooth():
    pixels, truth = blobs()
    background, foreground = burnish.decompose(pixels)
    np.testing.assert_allclose(background + foreground, pixels, atol=1e-3)
    assert np.abs(np.diff(background, 2)).max() < 0.05
    assert abs(foreground[~ndimage.binary_dilation(truth, iterations=3)].mean()) < 1.5


def test_tiles_and_slices_join_as_scipy_joins_them_and_frames_do_not():
    field = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(36, 290, 270)), 4)
    pixels = np.random.default_rng(1).normal(100.0 * (field > 1.6 * field.std()), 3).astype("f4")
    labels = np.asarray(
        burnish.segment(da.from_array(pixels, 100), axes="ZYX", size=12, split=False)
    )
    expected, count = ndimage.label(labels > 0)
    assert count > 10
    assert (
        len(np.unique([labels.ravel(), expected.ravel()], axis=1).T)
        == count + 1
        == labels.max() + 1
    )
    frames = burnish.segment(pixels[:2], axes="TYX", size=12)
    assert set(frames[0].ravel()) & set(frames[1].ravel()) == {0}


def test_splitting_least_size_and_one_mask():
    y, x = np.mgrid[:160, :160]
    shapes = (np.hypot(y - 60, x - 50) < 14) | (np.hypot(y - 60, x - 74) < 14)
    pixels = np.random.default_rng(0).normal(50.0 * (shapes | (np.hypot(y - 120, x - 110) < 6)), 2)
    assert burnish.segment(pixels, split=False).max() == 2
    assert burnish.segment(pixels).max() == 3
    assert burnish.segment(pixels, split=False, min_size=300).max() == 1
    assert burnish.segment(pixels, output="mask", denoise=True).max() == 1
    assert not burnish.segment(pixels, threshold=200).any()
    assert not burnish.segment(pixels, mask=x > 95)[:, :96].any()


@pytest.mark.parametrize("by", ["thresholds", "clusters"])
def test_regions_and_edges(by):
    truth = np.repeat([[1, 2, 3]], 50, 1).repeat(140, 0)
    pixels = np.random.default_rng(0).normal(30 * truth, 8)
    assert (burnish.regions(pixels, by=by) == truth).mean() > 0.98
    assert set(np.nonzero(burnish.edges(pixels))[1]) <= {48, 49, 50, 51, 98, 99, 100, 101}
    assert burnish.edges(pixels).sum() > 270
    assert not burnish.edges(np.ones((20, 20))).any()


class TestMeasure:
    @pytest.mark.parametrize("shape", [(300, 280), (20, 150, 170)])
    def test_it_agrees_with_scikit_image(self, shape):
        rng, scale = np.random.default_rng(0), (3, 0.5, 0.25)[-len(shape) :]
        labels = ndimage.label(ndimage.gaussian_filter(rng.normal(size=shape), 5) > 0.012)[0]
        pixels, axes = rng.normal(1e6, 1, shape), "ZYX"[-len(shape) :]
        image = burnish.Image(da.from_array(pixels, 64), axes, scale, units=("um",) * len(shape))
        table = burnish.measure(image, labels)
        theirs = measure.regionprops(labels, pixels, spacing=scale)
        pairs = {
            "area" if len(shape) == 2 else "volume": "area",
            "diameter": "equivalent_diameter_area",
            "major_axis": "axis_major_length",
            "mean": "intensity_mean",
            "std": "intensity_std",
            "max": "intensity_max",
        }
        for ours, name in pairs.items():
            np.testing.assert_allclose(table[ours], [each[name] for each in theirs], 1e-5, 1e-5)
        np.testing.assert_allclose(table["centroid_x"], [each.centroid[-1] for each in theirs])
        touching = [
            0 in each.bbox or np.equal(each.bbox[len(shape) :], shape).any() for each in theirs
        ]
        assert table["on_border"] == touching
        assert set(table["unit"]) == {"µm"}

    def test_noise_figures_and_edge_width(self):
        step = np.tile(np.where(np.arange(200) < 100, 100.0, 160), (200, 1))
        sharp, soft = (ndimage.gaussian_filter(step, sigma) for sigma in (1, 3))
        frames = np.random.default_rng(0).normal([sharp, soft], [[[5]], [[2]]])
        drawn = np.tile(np.repeat([1, 0, 3, 0, 2], 40), (200, 1))
        table = burnish.measure(frames, drawn, background=1, axes="TYX")
        assert (table["t"], table["label"]) == ([0, 0, 0, 1, 1, 1], [1, 2, 3] * 2)
        assert table["cnr"][1::3] == pytest.approx([60 / 50**0.5, 60 / 8**0.5], rel=0.03)
        assert table["enl"][::3] == pytest.approx([400, 2500], rel=0.05)
        assert table["edge_width"][2::3] == pytest.approx([2.56, 7.69], rel=0.15)

    def test_no_labels_and_bad_labels(self):
        assert burnish.measure(np.ones((5, 5)), np.zeros((5, 5), int)).height == 0
        with pytest.raises(ValueError, match="shape"):
            burnish.measure(np.ones((5, 5)), np.ones((4, 4), int))
        with pytest.raises(ValueError, match="whole numbers"):
            burnish.measure(np.ones((5, 5)), np.full((5, 5), 0.5))


class TestLoop:
    def test_the_default_test_passes_and_a_hopeless_one_stops(self):
        pixels, scene, sector, drawn = scanner_screen()
        passing, hopeless = (
            burnish.despeckle(burnish.Image(pixels), method=method, quality="fast")
            for method in ("loop", SpliceLoop(rounds=3, threshold=1))
        )
        (rounds,), (capped,) = (
            r.provenance["steps"][0]["measured"]["rounds"] for r in (passing, hopeless)
        )
        assert rounds[-1]["passed"]
        assert [each["passed"] for each in capped] == [False] * 3
        assert (hopeless.data - scene)[sector & ~drawn].std() < 0.5 * (pixels - scene)[
            sector & ~drawn
        ].std()

    def test_a_threshold_is_learnt_saved_and_used(self, tmp_path):
        (folder := tmp_path / "clean").mkdir()
        for number in range(2):
            burnish.write(data.camera()[number::2, ::2], folder / f"{number}.png")
        (folder / "notes.txt").write_text("two scans")
        saved, out = tmp_path / "r.json", tmp_path / "out.tif"
        assert CliRunner().invoke(main, ["learn", str(folder), str(saved)]).exit_code == 0
        reference = Reference.load(saved)
        assert reference.images == 2
        assert reference.threshold == pytest.approx(filters.threshold_otsu(data.camera()), abs=25)
        options = ["--method", "loop", "--set", f"threshold={saved}", "--quality", "fast"]
        ran = CliRunner().invoke(main, ["despeckle", str(folder / "0.png"), str(out), *options])
        assert "Round 1" in ran.output
        assert "r.json" not in json.dumps(burnish.read(out).provenance)
        saved.write_text('{"format": 2}')
        with pytest.raises(ValueError, match="newer"):
            Reference.load(saved)


def test_the_commands(tmp_path):
    pixels, truth = blobs()
    scan, labels, table = (str(tmp_path / name) for name in ("a.tif", "b.tif", "c.csv"))
    burnish.write(pixels, scan)
    assert "Objects:" in CliRunner().invoke(main, ["segment", scan, labels]).output
    assert dice(np.asarray(burnish.read(labels)), truth) > 0.9
    assert CliRunner().invoke(main, ["measure", scan, labels, "--csv", table]).exit_code == 0
    assert len((tmp_path / "c.csv").read_text().splitlines()) == np.max(burnish.read(labels)) + 1


def test_the_edge_of_a_sector_is_no_object():
    pixels, _, sector, _ = scanner_screen()
    pixels = pixels * sector
    pixels[120:126, 150:260] = 240
    labels = burnish.segment(pixels)
    assert labels[122, 160:250].all()
    assert (labels > 0)[sector & ~ndimage.binary_erosion(sector, iterations=8)].mean() < 0.03


def test_labels_that_dicom_turned_over_still_measure_their_voxels(tmp_path):
    pixels = np.arange(4 * 6 * 5.0).reshape(4, 6, 5)
    image = burnish.Image(pixels, "ZYX", units=("millimeter",) * 3, affine=np.diag([-1, 1, 2, 1]))
    labels = burnish.regions(image, smoothing=0)
    burnish.write(labels, tmp_path / "labels.dcm")
    saved = burnish.read(tmp_path / "labels.dcm")
    assert not np.array_equal(saved, labels)
    assert burnish.measure(image, saved)["mean"] == burnish.measure(image, labels)["mean"]
    assert burnish.compare(labels, saved)["mse"] == 0


def test_half_a_calibration_counts_as_none():
    image = burnish.Image(np.ones((3, 5, 5)), "ZYX", (2, 1, 1), units=("millimeter", None, None))
    assert burnish.measure(image, image.data)["volume"] == [75]


@pytest.mark.filterwarnings("ignore:The calibration")
def test_text_around_an_ultrasound_scan_is_no_object(tmp_path):
    source = burnish.read(pydicom.examples.get_path("palette_color"))
    burnish.write(burnish.crop(source, [(0, source.shape[0])]), tmp_path / "a.tif")
    labels = np.asarray(burnish.segment(burnish.read(tmp_path / "a.tif")))
    outside = ~burnish.scan_area(source)
    assert burnish.segment(np.asarray(source))[outside].any()
    assert not labels[outside].any()


def test_a_batch_never_replaces_its_inputs(tmp_path):
    burnish.write(pixels := blobs()[0], tmp_path / "a.tif")
    ran = CliRunner().invoke(main, ["segment", str(tmp_path), str(tmp_path), "--overwrite"])
    assert ran.exit_code == 0
    np.testing.assert_array_equal(burnish.read(tmp_path / "a.tif"), pixels)


@pytest.mark.parametrize("operation", [burnish.segment, burnish.separate])
def test_a_bool_image_is_taken_as_zeros_and_ones(operation):
    marks = np.random.default_rng(0).random((64, 64)) > 0.5
    np.testing.assert_array_equal(operation(marks), operation(marks.astype(np.uint8)))
