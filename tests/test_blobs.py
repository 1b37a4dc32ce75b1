"""What `segment` makes of nuclei and vessels with no parameter given, and its clean-up."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import burnish
from burnish import Image
from burnish.segmentation.distances import nearest_labels


def discs(shape, centres, radius, spacing=None):
    """Labels, by the nearest centre."""
    seeds = np.zeros(shape, int)
    seeds[tuple(np.transpose(centres))] = np.arange(len(centres)) + 1
    distance, nearest = ndimage.distance_transform_edt(seeds == 0, spacing, return_indices=True)
    return seeds[tuple(nearest)] * (distance < radius)


def photographed(scene, sigma=3, seed=0):
    blurred = ndimage.gaussian_filter(np.asarray(scene, float), 1)
    return np.random.default_rng(seed).normal(100 + blurred, sigma).astype("f4")


def f1(truth, labels):
    return burnish.compare(truth, labels, labels=True)["f1"]


def measured(labels):
    return labels.provenance["steps"][-1]["measured"]


GRID = discs((300, 300), np.indices((6, 6)).reshape(2, -1).T * 48 + 30, 12)


def vessels(side=300):
    random, marks = np.random.default_rng(0), np.ones((side, side), bool)
    for start in np.linspace(0, 2 * np.pi, 9)[1:]:
        turn = start + np.cumsum(random.normal(0, 0.02, side))
        path = side / 2 + np.cumsum([np.cos(turn), np.sin(turn)], 1) * 0.42
        marks[tuple(path.astype(int))] = False
    return ndimage.distance_transform_edt(marks) <= 2


@pytest.mark.parametrize(("bright", "times"), [(4, 5), (18, 5), (4, 10)])
def test_dim_nuclei_are_found_beside_bright_ones(bright, times):
    assert (
        f1(
            GRID,
            burnish.segment(photographed(40 * (GRID > 0) * np.where(bright >= GRID, times, 1))),
        )
        == 1
    )


def test_a_grid_of_tiny_squares():
    on = np.arange(320) % 8 < 4
    squares = 100.0 * np.roll(np.outer(on, on), (2, 2), (0, 1))
    for pixels in (squares, np.random.default_rng(0).normal(squares, 5)):
        assert burnish.segment(pixels).max() == 1600


@pytest.mark.parametrize("seed", range(3))
def test_chromatin_and_nucleoli_stay_inside_one_nucleus(seed):
    truth = discs((360, 420), [(120, 110), (240, 300)], 75)
    grain = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=truth.shape), 3)
    nucleoli = discs(truth.shape, [(110, 100), (250, 320)], 14) > 0
    scene = 60 * (truth > 0) * ~nucleoli * np.exp(0.35 * grain / grain.std())
    labels = burnish.segment(photographed(scene))
    assert f1(truth, labels) == 1
    assert labels[nucleoli].all()


def test_touching_nuclei_are_parted_as_strongly_as_asked():
    centres = [(y, x + gap) for y in (40, 100, 160) for x in (40, 140) for gap in (0, 24)]
    truth = discs((200, 220), centres, 15)
    pixels = photographed(80 * (truth > 0))
    assert f1(truth, burnish.segment(pixels, size=30)) == 1
    assert burnish.segment(pixels, size=30, split=False).max() == 6
    assert burnish.segment(pixels, size=45, split_strength=0.05).max() == 6


def test_thick_slices_are_parted_in_3d():
    spacing, centres = (
        (3, 1, 1),
        [(8, 40, 40), (16, 40, 44), (10, 90, 40), (10, 90, 66), (12, 50, 110)],
    )
    truth = discs((26, 130, 140), centres, 15, spacing)
    pixels = np.array([photographed(80 * (plane > 0), seed=i) for i, plane in enumerate(truth)])
    assert f1(Image(truth, "ZYX"), burnish.segment(Image(pixels, "ZYX", spacing))) == 1


def test_blocks_join_the_objects_that_they_cut():
    truth = discs((120, 2200), [(y, x) for y in (30, 80) for x in range(16, 2190, 28)], 13)
    pixels = photographed(80 * (truth > 0))
    labels = burnish.segment(pixels)
    assert f1(truth, labels) == 1
    assert_array_equal(burnish.segment(da.from_array(pixels, 500)), labels)


def test_a_fundus_photograph_gives_its_vessels_and_not_its_rim():
    truth, (y, x) = vessels(), np.ogrid[-150:150, -150:150]
    field = np.hypot(y, x) < 145
    light = field * (1 - np.hypot(y, x) ** 2 / 60_000)
    colours = [
        light * level * (1 - depth * truth) for level, depth in ((200, 0.04), (110, 0.3), (50, 0.1))
    ]
    photograph = np.stack([photographed(each, 1.5, i) - 92 for i, each in enumerate(colours)], -1)
    labels = burnish.segment(Image(photograph))
    found = measured(labels)
    assert (found["structure"], found["polarity"], found["colour"]) == ("tubes", "dark", "green")
    assert burnish.compare(truth, labels.data > 0, labels=True)["dice"] > 0.8
    assert not labels.data[np.hypot(y, x) > 140].any()
    assert "length" in burnish.measure(photograph, labels)


def test_each_channel_has_its_own_structure():
    pixels = np.stack([photographed(60 * (GRID > 0)), photographed(60 * vessels())])
    labels = burnish.segment(Image(pixels, "CYX"))
    assert measured(labels)["structure"] == ["blobs", "tubes"]
    assert f1(GRID, labels.data[0]) == 1
    assert_array_equal(labels.data[1] > 0, burnish.segment(pixels[1]) > 0)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("structure", ["auto", "blobs", "tubes"])
def test_noise_gives_no_objects(seed, structure):
    random = np.random.default_rng(seed)
    kinds = {
        "white": random.normal(size=(256, 256)),
        "photons": random.poisson(0.5, (256, 256)),
        "smooth": ndimage.gaussian_filter(random.normal(size=(256, 256)), 1.5),
        "volume": Image(random.normal(size=(8, 96, 96)), "ZYX"),
    }
    found = {
        name: np.max(burnish.segment(each, structure=structure)) for name, each in kinds.items()
    }
    assert not any(found.values()), found


class TestCleanUp:
    truth = discs((160, 200), [(40, 40), (100, 60), (3, 120)], 14)
    truth += 4 * discs(truth.shape, [(110, 150)], 9)
    image = Image(photographed(80 * (truth > 0)), scale=(0.5, 0.5), units=("micrometer",) * 2)

    @pytest.mark.parametrize(
        ("settings", "kept"),
        [
            ({}, {1, 2, 3, 4}),
            ({"drop_border": True}, {1, 2, 4}),
            ({"min_size": 500}, {1, 2}),
            ({"min_size": "125 um2"}, {1, 2}),
            ({"max_size": "0.0102 mm"}, {4}),
        ],
    )
    def test_objects_are_dropped(self, settings, kept):
        labels = burnish.segment(self.image, **settings).data
        assert set(self.truth[ndimage.binary_erosion(labels > 0, iterations=3)]) == kept
        assert labels.max() == len(kept)

    def test_a_ring_has_its_objects_number(self):
        labels, rings = (burnish.segment(self.image, ring=ring).data for ring in (None, "2 µm"))
        distance, nearest = ndimage.distance_transform_edt(labels == 0, return_indices=True)
        assert_array_equal(rings, labels[tuple(nearest)] * ((distance > 0) & (distance <= 4)))

    @pytest.mark.parametrize(
        ("settings", "words"),
        [
            ({"min_size": "5 um3"}, "must be an area"),
            ({"min_size": -1}, "number of pixels"),
            ({"max_size": "5 s"}, "number of pixels"),
            ({"min_size": 9, "max_size": 8}, "no object could stay"),
            ({"ring": "2 um2"}, "must be a length"),
            ({"ring": 1000}, "from 1 to 256"),
        ],
    )
    def test_a_bad_size_is_named(self, settings, words):
        with pytest.raises(ValueError, match=words):
            burnish.segment(self.image, **settings)

    def test_a_unit_needs_a_scale(self):
        with pytest.raises(ValueError, match="Set its scale"):
            burnish.segment(self.image.data, min_size="5 um")


@pytest.mark.parametrize(("shape", "spacing"), [((40, 50), (1, 1)), ((9, 20, 30), (2.5, 0.7, 1))])
def test_distances_are_scipys(shape, spacing):
    random = np.random.default_rng(0)
    labels = random.integers(1, 99, shape) * (random.random(shape) < 0.01)
    distance, nearest = nearest_labels(labels, spacing)
    assert_allclose(distance, ndimage.distance_transform_edt(labels == 0, spacing), rtol=1e-5)
    for label in np.unique(nearest):
        own = ndimage.distance_transform_edt(labels != label, spacing)
        assert_allclose(own[nearest == label], distance[nearest == label], rtol=1e-5)


def test_regions_leave_padding_out():
    radius = np.hypot(*np.ogrid[-128:128, -128:128])
    truth = np.select([radius < 20, radius < 80, radius < 120], [3, 2, 1], 0)
    hounsfield = np.random.default_rng(0).normal(np.choose(truth, [0, -1000, 40, 900]), 15)
    found = burnish.regions(np.where(truth, hounsfield, -3024))
    assert (found == truth).mean() > 0.97
