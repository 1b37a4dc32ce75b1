import csv
import tracemalloc
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from scipy import ndimage, special
from skimage import measure as regionprops

import burnish
from burnish.cli import main
from burnish.core.acquisition import Channel
from burnish.core.provenance import new_step, provenance_of
from burnish.quality import convexity, pieces

CHANNELS = (Channel("DAPI"), Channel("GFP"))


def command(*words):
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text(encoding="utf-8").splitlines()))


def discs(count, side=96):
    labels, (rows, columns) = np.zeros((side, side), np.uint16), np.indices((side, side))
    for at in range(count):
        labels[np.hypot(rows - 14 - 23 * (at // 4), columns - 14 - 23 * (at % 4)) < 6] = at + 1
    return labels


def cells(count):
    labels = discs(count)
    dapi = np.random.default_rng(count).normal(100 + 200.0 * (labels > 0), 3)
    return burnish.Image(np.stack([dapi, 20.0 + 10 * labels]), "CYX", channels=CHANNELS)


def capsules(shape, steps, segments, radius):
    places, mask = np.stack(np.indices(shape), -1) * steps, np.zeros(shape, bool)
    for start, stop in np.array(segments, float):
        along = ((places - start) @ (stop - start) / np.square(stop - start).sum()).clip(0, 1)
        mask |= np.linalg.norm(places - start - along[..., None] * (stop - start), axis=-1) < radius
    return burnish.Image(mask, "ZYX"[-len(shape) :], steps)


def blotches(shape, level=0.02):
    noise = np.random.default_rng(0).normal(size=shape)
    return ndimage.label(ndimage.gaussian_filter(noise, 3) > level)[0]


class TestObjects:
    def test_shapes_and_medians_agree_with_scikit_image_across_tiles(self):
        labels = blotches((300, 280))
        pixels = np.random.default_rng(1).normal(size=labels.shape)
        table = burnish.measure(da.from_array(pixels, 70), da.from_array(labels, 90))
        theirs = regionprops.regionprops(labels)
        assert_allclose(table["perimeter"], [each.perimeter_crofton for each in theirs], 1e-5)
        assert_allclose(table["solidity"], [each.solidity for each in theirs])
        assert_allclose(table["median"], ndimage.median(pixels, labels, table["label"]))
        np.testing.assert_equal(dict(table), dict(burnish.measure(pixels, labels)))

    def test_solidity_in_3d(self):
        bent = capsules(
            (20, 16, 16), (1, 1, 1), [((3, 3, 3), (16, 4, 4)), ((16, 4, 4), (16, 12, 9))], 3
        )
        (theirs,) = regionprops.regionprops(bent.data.astype(int))
        assert burnish.measure(bent, bent)["solidity"] == pytest.approx([theirs.solidity], rel=0.02)

    @pytest.mark.parametrize("steps", [(1, 0.4), (1, 1, 1), (2, 0.7, 0.5)])
    def test_the_boundary_of_a_capsule_in_oblong_pixels(self, steps):
        ends = np.array([(14, 15, 14), (30, 25, 33)])[:, -len(steps) :]
        image = capsules(tuple(int(48 / step) for step in steps), steps, [ends], 11)
        table, length = burnish.measure(image, image), np.linalg.norm(ends[1] - ends[0])
        if len(steps) == 2:
            assert table["perimeter"] == pytest.approx([2 * length + 22 * np.pi], rel=0.03)
        else:
            assert table["surface"] == pytest.approx([22 * np.pi * (length + 22)], rel=0.03)

    def test_each_object_is_corrected_for_its_own_surroundings(self):
        labels = discs(12)
        pixels = np.linspace(0, 500, 96) + 10.0 * labels
        pixels[14, 14], pixels[14, 23] = np.nan, np.inf
        table = burnish.measure(pixels, labels)
        assert_allclose(table["corrected_mean"], 10 * np.arange(1, 13), atol=1e-6)
        assert table["corrected_sum"][1] == pytest.approx(20 * (labels == 2).sum())
        crowded = np.kron(np.arange(1, 17).reshape(4, 4), np.pad(np.ones((4, 4), int), 1))
        assert burnish.measure(5 + crowded, crowded)["local_background"] == [5] * 16
        assert np.isnan(burnish.measure(crowded, crowded + 1)["local_background"]).all()

    def test_edge_width_follows_the_step_across_the_edge(self):
        step = ndimage.gaussian_filter(np.tile(np.repeat([0.0, 1], 40), (80, 1)), 2)
        table = burnish.measure(burnish.Image(step, scale=(4, 0.5)), np.ones((80, 80), int))
        assert table["edge_width"] == pytest.approx([2.563 * 2 * 0.5], rel=0.1)

    def test_channels_share_a_row_and_frames_do_not(self):
        frames = np.stack([cells(3).data, 2 * cells(3).data])
        image = burnish.Image(frames, "TCYX", channels=CHANNELS)
        for labels in (discs(3), burnish.Image(np.stack([discs(3)] * 2), "TYX")):
            table = burnish.measure(image, labels)
            assert (table["frame"], table["label"]) == ([0, 0, 0, 1, 1, 1], [1, 2, 3] * 2)
            assert table["mean_GFP"] == [30, 40, 50, 60, 80, 100]
        own = burnish.measure(cells(2), np.stack([discs(1), discs(2)]))
        assert (own["channel"], own["mean"][1:]) == (["DAPI", "GFP", "GFP"], [30, 40])
        assert "median_c1" in burnish.measure(cells(2).data, discs(2), axes="CYX")

    def test_labels_name_the_unknown_axes_of_their_image(self):
        image, labels = burnish.Image(np.ones((4, 2, 5, 5)), "QCYX"), np.ones((4, 5, 5), int)
        assert burnish.measure(image, labels)["area"] == [25] * 4
        assert burnish.measure(image, burnish.Image(labels, "ZYX"))["volume"] == [100]

    def test_a_large_lazy_image_is_never_whole_in_memory(self, monkeypatch):
        monkeypatch.setattr(pieces, "_MOST_VALUES", 2**12)
        monkeypatch.setattr(convexity, "_MOST_TESTS", 2**12)
        shape, chunks = (600, 64, 64), (16, 64, 64)
        pixels = da.random.default_rng(0).normal(7, 1, shape, chunks=chunks)
        image = burnish.Image(pixels, "ZYX", (6, 1, 1))
        burnish.measure(burnish.crop(image, [(0, 2)]), np.ones((64, 64), int))  # for the imports
        tracemalloc.start()
        table = burnish.measure(image, da.ones(shape, np.uint8, chunks=chunks), workers=1)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < pixels.nbytes
        assert table["median"] + table["solidity"] == pytest.approx([7, 1], abs=0.02)


class TestTubes:
    @pytest.mark.parametrize(
        ("size", "steps", "segments", "forks"),
        [
            ((130, 1100), (1, 1), [((10, 10), (120, 1090))], 0),
            ((120, 120), (1, 1), [((10, 10), (110, 110)), ((10, 110), (110, 10))], 1),
            (
                (120, 120),
                (2, 0.5),
                [((61, 10), (61, 110)), ((61, 40), (10, 50)), ((61, 80), (110, 90))],
                2,
            ),
            ((90, 20, 20), (1, 1, 1), [((8, 9.5, 9.5), (80, 9.5, 9.5))], 0),
            (
                (90, 60, 30),
                (3, 1, 1),
                [((9, 15, 15), (81, 15, 15)), ((45, 15, 15), (60, 52, 20))],
                1,
            ),
        ],
    )
    def test_length_width_and_branch_points(self, size, steps, segments, forks):
        image = capsules(tuple(np.divide(size, steps).astype(int)), steps, segments, 4)
        table = burnish.measure(image, image, tubes=True)
        tips = 4 if len(segments) == 2 == len(size) else 2 + forks
        length = np.linalg.norm(np.diff(segments, axis=1), axis=-1).sum() + 4 * tips
        assert table["length"] == pytest.approx([length], rel=0.04)
        assert table["mean_width"] == pytest.approx([8], rel=0.07)
        assert table["branch_points"] == [forks]

    def test_forked_ends_do_not_shorten_a_thick_tube(self):
        image = capsules((9, 26, 90), (3, 1, 1), [((13.5, 12.5, 10), (13.5, 12.5, 80))], 7)
        table = burnish.measure(image, image, tubes=True)
        assert (table["length"], table["branch_points"]) == (pytest.approx([84], rel=0.05), [0])

    def test_a_ring_a_dot_and_nothing(self):
        radii = np.hypot(*np.indices((80, 80)) - 40)
        labels = (abs(radii - 30) < 3) + 2 * (radii == 0)
        table = burnish.measure(labels, labels, tubes=True)
        assert table["length"] == pytest.approx([60 * np.pi, 1], rel=0.02)
        assert burnish.measure(labels, 0 * labels, tubes=True)["length"] == []

    def test_they_follow_what_segment_found(self):
        step = new_step("segment", {}, {"structure": ["blobs", "tubes"]})
        labels = burnish.Image(np.stack([discs(1)] * 2), "CYX", provenance=provenance_of([step]))
        assert np.isnan(burnish.measure(cells(1), labels)["length"]).tolist() == [True, False]
        assert "length" in burnish.measure(cells(1), labels.channel(1))
        assert "length" not in burnish.measure(cells(1), labels.channel(0))
        assert "length" not in burnish.measure(cells(1), labels, tubes=False)


def vessel(depths, lumen=30.4, wall=7.3):
    """A dark lumen between bright walls in grey tissue, by the distance from its axis."""
    inner, outer = (special.ndtr(abs(depths) - lumen / 2 - more) for more in (0, wall))
    return 10 + 190 * inner - 140 * outer


class TestLines:
    @pytest.mark.parametrize("steps", [(1, 1), (0.8, 0.4)])
    def test_a_lumen_and_its_walls(self, steps):
        rows, columns = np.indices((150, 260)) * np.reshape(steps, (2, 1, 1))
        pixels = vessel(0.8 * (rows - 50.3) + 0.6 * (columns - 50))
        image = burnish.Image(pixels, scale=steps, units=("millimeter",) * 2)
        table = burnish.measure(image, lines=np.divide([(18, 26), (82, 74)], steps))
        assert (table["unit"], table["polarity"]) == (["mm"], ["dark"])
        found = [table[name][0] for name in ("length", "width", "wall_before", "wall_after")]
        assert found == pytest.approx([80, 30.4, 7.3, 7.3], abs=0.1)
        truth = vessel(np.array(table["distances"][0]) - 40.24)
        assert_allclose(table["profile"][0], truth, atol=8)

    def test_on_speckle_in_each_frame(self):
        rng, depths = np.random.default_rng(0), np.arange(120.0)[:, None] - 60.3
        echoes = rng.normal(size=(2, 30, 120, 60)) * vessel(depths, 50.4, 9)
        loop = np.hypot(*ndimage.gaussian_filter(echoes, (0, 0, 0.6, 1.2)))
        table = burnish.measure(loop, lines=[[(5, 30), (115, 30)]], axes="TYX")
        assert table["frame"] == list(range(30))
        assert np.sqrt(np.mean(np.square(np.subtract(table["width"], 50.4)))) < 1
        one = burnish.measure(da.from_array(loop), lines=[(7, 5, 30), (7, 115, 30)], axes="TYX")
        assert (one["frame"], one["width"]) == ([7], table["width"][7:8])

    def test_a_thin_vessel_has_its_width_at_half_height(self):
        pixels = np.tile(np.exp(-0.5 * ((np.arange(40) - 14.3) / 2) ** 2), (9, 1))
        table = burnish.measure(pixels, lines=[(4, 0), (4, 39)])
        assert table["width"] == pytest.approx([2 * 2.355], abs=0.25)
        assert table["polarity"] == ["bright"]

    def test_noise_and_flat_images_have_no_width_and_a_path_has_its_length(self):
        noise = np.random.default_rng(0).normal(size=(20, 100, 100))
        assert np.isnan(burnish.measure(noise, lines=[(50, 0), (50, 99)])["width"]).all()
        table = burnish.measure(np.full((50, 50), 0.3), lines=[(0, 0), (30, 40), (30, 49)])
        assert (table["length"], table["edges"]) == ([59], [[]])

    @pytest.mark.parametrize(
        ("given", "words"),
        [
            ({}, "either"),
            ({"lines": []}, "no line"),
            ({"lines": [(1, 1), (1,)]}, "no line"),
            ({"lines": [(1, 1), (1, 1)]}, "no length"),
            ({"lines": [(1, 1), (1, 20)]}, "leaves the image"),
            ({"lines": [(0, 1, 1), (1, 1, 5)]}, "another"),
            ({"lines": [(1, 1), (1, 5)], "line_width": 0}, "line_width"),
        ],
    )
    def test_bad_lines(self, given, words):
        with pytest.raises(ValueError, match=words):
            burnish.measure(np.ones((2, 9, 9)), **given)

    def test_a_known_length_sets_the_scale(self):
        image, line = burnish.Image(np.ones((2, 50, 50)), "ZYX", (5, 2, 1)), [(0, 0), (20, 30)]
        scaled = burnish.scale_from_line(image, line, "10 mm")
        assert scaled.scale == pytest.approx((5, 0.4, 0.2))
        with pytest.raises(ValueError, match="no length"):
            burnish.scale_from_line(image, line, "10 s")

    def test_the_command(self, tmp_path, monkeypatch):
        monkeypatch.chdir(tmp_path)
        burnish.write(np.tile(vessel(np.arange(80.0) - 40), (30, 1)), "a.tif")
        words = ["measure", "a.tif", "--line", "15,0:15,79", "--scale", "0.1mm"]
        assert command(*words, "--csv", "w.csv", "--profiles", "p.csv").exit_code == 0
        assert float(rows_of("w.csv")[0]["width"]) == pytest.approx(3.04, abs=0.01)
        assert float(rows_of("p.csv")[40]["distance"]) == pytest.approx(4)
        assert "ROW,COLUMN" in command("measure", "a.tif", "--line", "1,2,3,4").output


class TestCompare:
    def test_dice_and_f1_against_a_count_by_hand(self):
        truth = blotches((300, 280))
        found = ndimage.label(np.roll(truth, 2, 0))[0]
        matches = sum(
            np.sum((truth == t) & (found == f)) > 0.5 * np.sum((truth == t) | (found == f))
            for t, f in set(zip(truth.flat, found.flat, strict=True))
            if t and f
        )
        dice = 2 * np.sum((truth > 0) & (found > 0)) / (np.sum(truth > 0) + np.sum(found > 0))
        expected = dice, 2 * matches / (truth.max() + found.max())
        for pair in ((truth, da.from_array(found, 64)), (truth > 0, found)):
            scores = burnish.compare(*pair)
            assert (scores["dice"], scores["f1"]) == pytest.approx(expected)

    def test_half_is_no_match_and_pictures_are_no_labels(self):
        assert burnish.compare(np.array([[1, 1, 0]]), np.array([[1, 0, 0]]))["f1"] == 0
        assert burnish.compare(*np.zeros((2, 4, 4), bool))["dice"] == 1
        assert "dice" not in burnish.compare(discs(2), discs(3))

    def test_the_command(self, tmp_path):
        paths = [tmp_path / name for name in ("a.png", "b.png")]
        for path, count in zip(paths, (2, 3), strict=True):
            burnish.write(discs(count), path)
        command("compare", *paths, "--labels", "--csv", tmp_path / "s.csv")
        (row,) = rows_of(tmp_path / "s.csv")
        assert (row["dice"], row["f1"], row["extra"]) == ("0.8", "0.8", "1")


class TestFolders:
    COUNTS = (("=1.tif", 6), ("a2.tif", 7), ("a3.tif", 0), ("day 2/a2.tif", 10))

    @pytest.fixture(autouse=True)
    def _folders(self, tmp_path, monkeypatch):
        monkeypatch.chdir(tmp_path)
        for name, count in self.COUNTS:
            burnish.write(cells(count), f"raw/{name}")
            burnish.write(discs(count), f"labels/{name[:-4]}_labels.png")
        Path("raw/notes.txt").write_text("stained on Monday")

    def check(self, folder, ending=""):
        counts = [
            (row["file"], int(row["objects"])) for row in rows_of(f"{folder}/counts{ending}.csv")
        ]
        assert counts == [(name.replace("=", "'="), count) for name, count in self.COUNTS]
        objects = rows_of(f"{folder}/objects{ending}.csv")
        assert [row["file"] for row in objects] == [n for n, count in counts for _ in range(count)]
        found = sorted(float(row["median_GFP"]) for row in objects[-10:])
        assert found == list(range(30, 130, 10))

    def test_two_folders_are_paired_and_no_table_is_replaced(self, tmp_path):
        for ending in ("", "-2"):
            assert command("measure", tmp_path / "raw", tmp_path / "labels").exit_code == 0
            self.check(".", ending)
        assert "exists" in command("measure", "raw", "labels", "--csv", "objects.csv").output

    def test_unpaired_and_unfit_files_are_named_and_the_rest_measured(self):
        Path("labels/a2_labels.png").rename("labels/b.png")
        burnish.write(discs(1, 50), "labels/a3_labels.png", overwrite=True)
        ran = command("measure", "raw", "labels")
        assert ran.exit_code == 1
        assert all(f"\n  {name}: " in ran.output for name in ("a2.tif", "b.png", "a3.tif"))
        assert [row["objects"] for row in rows_of("counts.csv")] == ["6", "", "", "10"]
        assert len(rows_of("objects.csv")) == 16

    def test_folders_of_slices(self):
        for number in range(3):
            burnish.write(discs(2), f"slices/{number}.tif")
        command("measure", "slices", "slices", "--stack", "--axes", "ZYX", "--csv", "v.csv")
        assert [float(row["volume"]) for row in rows_of("v.csv")] == [3 * (discs(1) > 0).sum()] * 2

    def test_segment_dapi_and_measure_gfp(self):
        burnish.Recipe.of(burnish.segment(cells(6).channel("DAPI"))).save("r.json")
        assert command("run", "r.json", "raw", "--measure").exit_code == 0
        self.check("results")
        Path("raw/notes.txt").unlink()
        assert command("run", "r.json", "raw", "--measure", "--resume").exit_code == 0
        self.check("results", "-2")
        assert command("measure", "raw", "results").exit_code == 0
        self.check(".")

    def test_a_recipe_that_crops_measures_what_it_kept(self):
        part = burnish.crop(cells(6).channel("DAPI"), [(25, 96)])
        burnish.Recipe.of(burnish.segment(part)).save("r.json")
        assert (
            command("run", "r.json", "raw/a2.tif", "raw/day 2/a2.tif", "--measure").exit_code == 0
        )
        counts = [list(row.values()) for row in rows_of("results/counts.csv")]
        assert counts == [["a2.tif", "3"], ["a2.tif (2)", "6"]]
        assert {row["median_GFP"] for row in rows_of("results/objects.csv")[:3]} == {
            "70.0",
            "80.0",
            "90.0",
        }

    def test_a_recipe_without_labels_is_refused_before_any_work(self):
        burnish.Recipe.of(cells(1).channel(0)).save("r.json")
        assert "finds no objects" in command("run", "r.json", "raw", "--measure").output
        assert not Path("results").exists()
