import pickle
import threading
import time
from dataclasses import dataclass

import dask.array as da
import numpy as np
import pytest
import zarr
from scipy import ndimage

import burnish
from burnish.core.contract import Footprint, Tile
from burnish.core.progress import Progress
from burnish.execution.labelling import label_objects
from burnish.execution.methods import fit, run


@dataclass
class Blur:
    """A method whose halo is exact, so tiles must add up to the whole."""

    footprint: Footprint

    def fit(self, sample):
        return float(np.mean([tile.pixels.mean() for tile in sample]))

    def apply(self, tile, state, progress):
        sizes = [2 * self.footprint.halo.get(axis, 0) + 1 for axis in self.footprint.axes]
        return ndimage.maximum_filter(tile.pixels, sizes)


class Enlarge:
    footprint = Footprint("YX", {"Y": 3}, zoom={"Y": 3, "X": 3}, outputs=2, dtype=np.int16)

    def apply(self, tile, state, progress):
        large = np.kron(tile.pixels, np.ones((3, 3)))
        return np.stack([large, -large])


@pytest.mark.parametrize(
    ("axes", "shape", "halo", "chunks"),
    [
        ("YX", (301, 420), {"Y": 5, "X": 9}, (100, 419)),
        ("QQYX", (2, 3, 40, 333), {"Y": 50, "X": 20}, (1, 2, 13, 7)),
        ("ZCYX", (37, 2, 20, 500), {"Z": 2, "Y": 1, "X": 1}, (5, 2, 20, 64)),
        ("YQX", (200, 3, 200), {"Y": 2, "X": 2}, (64, 3, 64)),
        ("TYX", (700, 8, 8), {"Y": 1, "X": 1}, (33, 8, 8)),
    ],
)
@pytest.mark.parametrize("kind", ["numpy", "dask", "zarr"])
def test_tiles_add_up_to_the_whole(axes, shape, halo, chunks, kind):
    pixels = np.random.default_rng(0).random(shape, np.float32)
    wrap = {
        "numpy": np.asarray,
        "dask": lambda a: da.from_array(a, chunks),
        "zarr": lambda a: zarr.array(a, chunks=tuple(max(n, 40) for n in chunks)),
    }
    method, image = Blur(Footprint("".join(halo), halo)), burnish.Image(wrap[kind](pixels), axes)
    result = run(method, fit(method, image), image)
    assert isinstance(result, np.ndarray if kind == "numpy" else da.Array)
    sizes = [2 * halo.get(axis, 0) + 1 for axis in axes]
    np.testing.assert_array_equal(result, ndimage.maximum_filter(pixels, sizes))


@pytest.mark.parametrize("wrap", [np.asarray, da.from_array])
def test_a_method_sets_its_scale_outputs_and_type(wrap):
    pixels = np.random.default_rng(0).integers(0, 99, (2, 300, 170))
    first, second = run(Enlarge(), [None], burnish.Image(wrap(pixels)))
    assert first.dtype == np.int16
    np.testing.assert_array_equal(first, pixels.repeat(3, 1).repeat(3, 2))
    np.testing.assert_array_equal(second, -first)


def test_each_channel_is_fitted_on_a_bounded_sample():
    read = []

    def count(block):
        read.append(block.size)
        return block

    levels = da.arange(2.0, chunks=1)[:, None, None] + da.zeros(
        (300, 2, 4096, 4096), chunks=(1, 1, 2048, 2048)
    )
    image = burnish.Image(levels.map_blocks(count, meta=levels._meta), "TCYX")
    assert fit(Blur(Footprint("YX")), image) == [0, 1]
    assert len(read) <= 16


def test_the_result_is_the_same_for_any_chunks_and_threads(noisy):
    expected = burnish.denoise(noisy, quality="fast", workers=1)
    np.testing.assert_array_equal(burnish.denoise(noisy, quality="fast", workers=3), expected)
    for chunks in (7, 191, (192, 50)):
        lazy = burnish.denoise(da.from_array(noisy, chunks), quality="fast")
        np.testing.assert_array_equal(lazy.compute(), expected)


def test_a_lazy_result_reads_nothing_until_asked_and_can_travel(noisy):
    def refuse(block):
        raise AssertionError("read too early")

    burnish.denoise(da.from_array(noisy).map_blocks(refuse, meta=noisy[:0]), noise=20)
    lock = threading.Lock()
    lazy = burnish.denoise(da.from_array(noisy), noise=20, progress=lambda *_: lock.locked())
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(lazy)), lazy)


def test_lazy_results_never_share_a_name(noisy):
    source = da.from_array(noisy, name="fixed")
    assert burnish.denoise(source, noise=5).name != burnish.denoise(source, noise=5).name


@pytest.mark.parametrize("wrap", [np.asarray, da.from_array])
def test_progress_rises_to_its_total(noisy, wrap):
    seen = []
    np.asarray(burnish.denoise(wrap(noisy), noise=20, progress=lambda *pair: seen.append(pair)))
    done = [pair[0] for pair in seen]
    assert done == sorted(done)
    assert len(set(done)) > 8
    assert seen[-1][0] == seen[-1][1]


@pytest.mark.parametrize("error", [burnish.Cancelled, KeyboardInterrupt, ZeroDivisionError])
def test_one_raise_stops_every_thread(noisy, error):
    calls = []

    def progress(done, total):
        calls.append(done / total)
        if len(calls) == 5:
            raise error

    with pytest.raises(error):
        burnish.denoise(np.tile(noisy, (6, 6)), noise=20, workers=2, progress=progress)
    count = len(calls)
    time.sleep(0.2)
    assert len(calls) == count
    assert max(calls) < 0.2


def test_a_halo_and_a_zoom_go_along_any_axis():
    class Thinner:
        footprint = Footprint("ZYX", {"Z": 1}, zoom={"Z": 3})

        def apply(self, tile, state, progress):
            return ndimage.maximum_filter1d(tile.pixels, 3, axis=0).repeat(3, 0)

    pixels = np.random.default_rng(0).random((40, 2, 9, 9), np.float32)
    for data in (pixels, da.from_array(pixels, 7)):
        result = run(Thinner(), [None], burnish.Image(data, "ZCYX"))
        np.testing.assert_array_equal(result, Thinner().apply(Tile(pixels), None, None))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("shape", "space"), [((2, 1100, 2100), (1, 2)), ((70, 2, 300, 20), (0, 2, 3))]
)
def test_blocks_label_as_scipy_does(shape, space, seed):
    marks = np.random.default_rng(seed).random(shape) < (0.55 if len(space) == 2 else 0.3)
    structure = np.zeros((3,) * len(shape), bool)
    for axis in space:
        structure[tuple(slice(None) if i == axis else 1 for i in range(len(shape)))] = True
    expected, count = ndimage.label(marks, structure)
    given = da.from_array(marks, 333) if seed else marks
    labels, found = label_objects(given, space, Progress())
    pairs = np.unique(np.asarray(labels, np.int64)[marks] * (count + 1) + expected[marks])
    assert found == count == len(pairs)


def test_an_edit_in_place_is_not_read_past(tmp_path, noisy):
    np.save(tmp_path / "a.npy", np.tile(noisy, (6, 6)))
    image = burnish.read(tmp_path / "a.npy")
    image.data[:] = 7
    assert (np.asarray(burnish.denoise(image, noise=1, method="mean")) == 7).all()
