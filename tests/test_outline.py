"""`outline` finds simulated regions whose shape is known, and obeys every mark."""

import dask.array as da
import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from skimage.graph import MCP_Geometric

import burnish
from burnish import Image, Recipe, outline
from burnish.cli import main
from burnish.segmentation.outlining.front import spread

ROWS, COLUMNS = np.mgrid[:160, :240]


def disc(row, column, radius):
    return np.hypot(ROWS - row, COLUMNS - column) < radius


def speckled(region, echo=0.3, seed=0):
    """A log-compressed B-mode image."""
    waves = np.random.default_rng(seed).normal(size=(2, *region.shape))
    envelope = np.hypot(*ndimage.gaussian_filter(waves, (0.7, 1.4), axes=(-2, -1)))
    return 180 + 60 * np.log10(envelope * np.where(region, echo, 1))


def noisy(values, sigma=8):
    return np.random.default_rng(0).normal(values, sigma)


def dice(found, truth):
    found = np.asarray(found) > 0
    return 2 * (found & truth).sum() / (found.sum() + truth.sum())


LESION = disc(80, 100, 30)
SCAN = speckled(LESION)
LEFT, RIGHT = disc(80, 90, 25), disc(80, 135, 25)
TWINS = noisy(100 - 60 * (LEFT | RIGHT))
LOOP = np.array([disc(80, 60 + 5 * frame, 22 + 4 * np.sin(frame / 2)) for frame in range(12)])


def test_the_front_arrives_when_scikit_image_says():
    cost = np.random.default_rng(0).exponential(size=(30, 40)).astype("f4")
    seeds = np.zeros(cost.shape, bool)
    seeds[3, 4] = seeds[20, 30] = True
    order, arrival = spread(cost, seeds, cost.size)
    assert_allclose(arrival, MCP_Geometric(cost).find_costs(np.argwhere(seeds))[0], rtol=1e-5)
    assert (np.diff(arrival.ravel()[order]) >= 0).all()


@pytest.mark.parametrize("echo", [0.3, 3], ids=["dark", "bright"])
@pytest.mark.parametrize(
    ("region", "point"),
    [
        (disc(80, 100, 13), (82, 103)),
        (disc(80, 100, 60), (60, 120)),
        (disc(10, 10, 40), (15, 15)),
        (abs(ROWS - 80 - 20 * np.sin(COLUMNS / 50)) < 14, (98, 70)),
    ],
    ids=["small", "large", "corner", "vessel"],
)
def test_one_click_in_speckle(region, point, echo):
    scores = [dice(outline(speckled(region, echo, seed), [point]), region) for seed in range(5)]
    assert np.median(scores) > 0.88
    assert min(scores) > 0.6  # Now and then a winding vessel stops short.


def test_a_stroke_gets_all_of_a_thin_winding_vessel():
    middle = 80 + 20 * np.sin(COLUMNS / 50)
    stroke = abs(ROWS - middle) < 0.6
    vessel = abs(ROWS - middle) < 4
    assert dice(outline(noisy(100 + 50 * vessel), stroke), vessel) > 0.9


def test_a_faint_lesion_is_not_mistaken_for_its_organ():
    body, lesion = disc(80, 120, 75), disc(70, 110, 14)
    scan = noisy(130 * body - 45 * lesion)
    assert dice(outline(scan, [(72, 112)]), lesion) > 0.9
    assert dice(outline(scan, [(100, 150)]), body) > 0.95


def test_size_and_units_do_not_matter():
    labels = outline(SCAN, [(80, 100)])
    for changed in (SCAN * 1e-30, SCAN + 1e9, -SCAN, (SCAN * 100 - 9000).astype("i2")):
        assert dice(outline(changed, [(80, 100)]), labels > 0) > 0.99
    assert dice(outline(ndimage.zoom(SCAN, 4, order=1), [(320, 400)])[2::4, 2::4], LESION) > 0.93


def test_colours_and_channels_count_together():
    picture = noisy(np.where(LESION[..., None], (150, 90, 120), (90, 150, 120)))
    labels = outline(picture, [(80, 100)])
    assert dice(labels, LESION) > 0.97
    assert_array_equal(outline(np.moveaxis(picture, 2, 0), [(80, 100)], axes="CYX"), labels)


def test_missing_pixels():
    scan = np.where(np.random.default_rng(1).random(SCAN.shape) < 0.05, np.nan, SCAN)
    scan[:, 115:], scan[80, 100] = np.nan, np.inf
    assert dice(labels := outline(scan, [(80, 100)]), LESION & (COLUMNS < 115)) > 0.93
    assert not labels[:, 115:].any()


@pytest.mark.parametrize("image", [np.ones((1, 1)), np.ones((1, 9)), np.full((20, 20), np.nan)])
def test_an_image_with_nothing_in_it_keeps_the_mark(image):
    assert outline(image, [(0, 0)])[0, 0] == 1


def test_corrections():
    both = outline(TWINS, [(80, 90)])
    assert dice(both, LEFT | RIGHT) > 0.97
    assert_array_equal(outline(TWINS, [(80, 90), (80, 135)], outside=[(10, 10)]), both)
    assert dice(outline(TWINS, [(80, 90)], outside=[(80, 135)]), LEFT) > 0.93

    lobed = noisy(np.select([LEFT, RIGHT], [20, 70], 100), 4)
    assert dice(outline(lobed, [(80, 90)]), LEFT) > 0.95
    assert dice(outline(lobed, [(80, 90), (80, 135)]), LEFT | RIGHT) > 0.95


def test_an_outside_click_opens_a_ring():
    ring = disc(80, 100, 45) & ~disc(80, 100, 25)
    assert dice(outline(noisy(50 + 80 * ring), [(80, 135)], outside=[(80, 100)]), ring) > 0.95


@pytest.mark.parametrize("seed", range(4))
def test_marks_are_obeyed_wherever_they_are(seed):
    stack = speckled(LOOP[:3, 50:110, 30:100], seed=seed)
    picks = np.random.default_rng(seed).choice(stack.size, (3, 5), replace=False)
    outside, first, second = np.stack(np.unravel_index(picks, stack.shape), -1)
    labels = outline(stack, {1: first, 300: second}, outside=outside)
    assert labels.ravel()[picks].tolist() == [[0] * 5, [1] * 5, [300] * 5]


def test_strokes_mark_several_regions_and_stay_out_of_the_record():
    strokes, outside = np.zeros((2, *TWINS.shape), int)
    strokes[75:85, 90], strokes[75:85, 135], outside[5, 5:50] = 3, 7, 1
    labels = outline(Image(TWINS), strokes, outside=outside)
    assert min(dice(labels.data == 3, LEFT), dice(labels.data == 7, RIGHT)) > 0.93
    recipe = Recipe.of(labels)
    assert recipe.needs == ["strokes", "outside_strokes"]
    assert len(str(labels.provenance)) < 500
    assert_array_equal(recipe.run(TWINS, strokes=strokes, outside_strokes=outside), labels)


def test_it_follows_a_loop_both_ways():
    loop = speckled(LOOP)
    assert min(map(dice, outline(loop, [(5, 80, 85)], axes="TYX"), LOOP, strict=True)) > 0.9
    assert outline(loop, [(5, 80, 85)], follow=False).any((1, 2)).nonzero()[0].tolist() == [5]


def test_a_correction_holds_in_the_other_frames():
    labels = outline(noisy([TWINS] * 6, 3), [(0, 80, 90)], outside=[(0, 80, 135)])
    assert min(dice(frame, LEFT) for frame in labels) > 0.9


def test_a_ball_ends_in_each_volume_of_a_series():
    t, z, y, x = np.ogrid[:3, :20, :64, :64]
    ball = (2 * z - 20) ** 2 + (y - 30) ** 2 + (x - 28 - 2 * t) ** 2 < 15**2
    labels = outline(noisy(100 + 50 * ball), [(1, 10, 30, 30)], axes="TZYX")
    assert dice(labels, ball) > 0.95
    assert not labels[:, [0, 1, 19]].any()


def test_lazy_data_gives_the_same_labels_and_is_read_only_near_the_region():
    loop = speckled(LOOP[:4])
    labels = outline(da.from_array(loop, (3, 50, 70)), [(0, 80, 60)])
    assert isinstance(labels, da.Array)
    assert_array_equal(labels, outline(loop, [(0, 80, 60)]))
    slide = da.pad(da.from_array(SCAN.astype("f4")), (0, 60_000), constant_values=150)
    labels = outline(slide.rechunk(4096), [(80, 100)])
    assert dice(labels[:160, :240], LESION) > 0.9


def test_progress_and_cancel():
    shares = []
    outline(speckled(LOOP), [(0, 80, 60)], progress=lambda done, total: shares.append(done / total))
    assert len(set(shares)) >= len(LOOP)
    assert shares[-1] == 1

    def cancel(done, total):
        if done:
            raise burnish.Cancelled

    with pytest.raises(burnish.Cancelled):
        outline(speckled(LOOP), [(0, 80, 60)], progress=cancel)


def test_the_command(tmp_path):
    np.save(source := tmp_path / "in.npy", TWINS)
    words = ["--points", "80,90;82,85/80,135", "--outside", "5,5"]
    ran = CliRunner().invoke(main, ["outline", str(source), str(tmp_path / "out.tif"), *words])
    assert ran.exit_code == 0, ran.output
    labels = burnish.read(tmp_path / "out.tif")
    assert dice(np.asarray(labels) == 2, RIGHT) > 0.93
    assert_array_equal(Recipe.of(labels).run(TWINS), labels)


@pytest.mark.parametrize(
    ("points", "outside", "message"),
    [
        ([], None, "Nothing is marked"),
        (np.zeros(SCAN.shape), [(1, 1)], "Nothing is marked"),
        ([(1, 2, 3)], None, "needs 2 numbers"),
        ([(1, np.nan)], None, "needs 2 numbers"),
        ([(1, 2), (3,)], None, "needs 2 numbers"),
        ([(200, 100)], None, "row before the column"),
        ([(5, 5)], [(-1, 5)], "`outside` lies beyond"),
        ([(5, 5)], [(5, 5)], "Remove one"),
        ({0: [(5, 5)]}, None, "whole numbers from 1"),
        (np.ones((50, 50)), None, "strokes have the shape"),
        (SCAN, None, "whole numbers from 1"),
    ],
)
def test_bad_marks_are_explained(points, outside, message):
    with pytest.raises(ValueError, match=message):
        outline(SCAN, points, outside=outside)
