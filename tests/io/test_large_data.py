"""Writes are whole or absent, bounded in memory, resumable, and the same on any scheduler."""

import errno
import os
import shutil
import subprocess
import sys
import tracemalloc
from dataclasses import replace

import dask.array as da
import numpy as np
import pytest
import zarr
from click.testing import CliRunner
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal
from scipy import ndimage

import burnish
from burnish import BurnishWarning, Cancelled, Image, read, write
from burnish.cli import main
from burnish.core.progress import Progress
from burnish.execution.labelling import label_objects
from burnish.io.raw import RawSink
from burnish.noise.synthesis import Degradation

NAMES = ["a.tif", "a.zarr", "a.nii.gz", "a.h5", "a.npy", "a.dcm"]


def stop_at(count):
    def progress(done, total):
        if done >= count:
            raise Cancelled

    return progress


@pytest.fixture
def source(tmp_path, pixels):
    np.save(tmp_path / "source.npy", pixels(6, 300, 300))
    return tmp_path / "source.npy"


@pytest.fixture
def noisy_copy(source):
    return lambda **options: burnish.add_noise(read(source), 5, **{"seed": 0} | options)


@pytest.fixture
def tiles(monkeypatch):
    """The origins of the tiles that `add_noise` computes."""
    seen, apply = [], Degradation.apply
    monkeypatch.setattr(Degradation, "apply", lambda *a: seen.append(a[1].origin) or apply(*a))
    return seen


@pytest.mark.parametrize("name", NAMES)
def test_each_tile_is_computed_once(tmp_path, noisy_copy, tiles, name):
    write(noisy_copy(), tmp_path / name)
    assert len(tiles) == len(set(tiles)) == 24


@pytest.mark.parametrize("name", NAMES)
def test_a_cancel_leaves_the_old_file(tmp_path, noisy_copy, pixels, name):
    old, path = pixels(9, 9), tmp_path / name
    write(old, path)
    with pytest.raises(FileExistsError):
        write(noisy_copy(), path)
    with pytest.raises(Cancelled):
        write(noisy_copy(), path, overwrite=True, progress=stop_at(5))
    assert_array_equal(read(path), old)
    assert (tmp_path / f"{name}.partial").exists() == (name == "a.zarr")


@pytest.mark.parametrize("name", ["a.tif", "a.zarr"])
def test_a_crash_leaves_nothing_that_looks_complete(tmp_path, source, noisy_copy, tiles, name):
    script = (
        "import burnish, os, sys\n"
        "result = burnish.add_noise(burnish.read(sys.argv[1]), 5, seed=0)\n"
        "burnish.write(result, sys.argv[2], progress=lambda done, _: done < 20 or os._exit(9))"
    )
    path, resume = tmp_path / name, name == "a.zarr"
    assert subprocess.call([sys.executable, "-c", script, source, path]) == 9
    assert not path.exists()
    with pytest.raises(ValueError, match="unfinished"):
        read(tmp_path / f"{name}.partial")
    write(noisy_copy(), path, resume=resume)
    assert len(tiles) == (5 if resume else 24)  # One finished tile is made again, as a check.
    assert_array_equal(read(path), noisy_copy())
    assert sorted(tmp_path.iterdir()) == [path, source]


@pytest.mark.parametrize("change", ["steps", "source", "mask", "script", "dtype"])
def test_other_work_does_not_resume(tmp_path, source, noisy_copy, change):
    mask = np.ones((6, 300, 300), bool)
    with pytest.raises(Cancelled):
        write(noisy_copy(mask=mask), tmp_path / "a.zarr", progress=stop_at(23))
    if change == "source":
        values = np.load(source)
        values[:, 5, 5] += 1
        np.save(source, values)
    mask[2, 7, 7] = change != "mask"
    result = noisy_copy(mask=mask, seed=int(change == "steps"))
    result = replace(result, data=result.data + (change == "script"))
    with pytest.warns(BurnishWarning, match="Starting over"):
        write(result, tmp_path / "a.zarr", resume=True, dtype="f8" if change == "dtype" else None)
    assert_array_equal(read(tmp_path / "a.zarr"), result)


def test_a_full_disk_is_seen_before_or_survived(tmp_path, noisy_copy, tiles, pixels, monkeypatch):
    old, path, usage = pixels(9, 9), tmp_path / "a.tif", shutil.disk_usage(tmp_path)
    write(old, path)
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=10**6))
        with pytest.raises(OSError, match=r"not enough disk space for .*a\.tif"):
            write(noisy_copy(), path, overwrite=True)
    assert not tiles

    def fill(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(RawSink, "__setitem__", fill)
    with pytest.raises(OSError, match=r"No space.*a\.tif"):
        write(noisy_copy(), path, overwrite=True)
    assert_array_equal(read(path), old)
    assert not (tmp_path / "a.tif.partial").exists()


@pytest.mark.parametrize("name", ["a.tif", "a.zarr", "a.h5", "a.nii.gz"])
def test_saving_over_the_source(tmp_path, source, name):
    write(read(source), tmp_path / name)
    image = read(tmp_path / name)
    write(burnish.add_noise(image, 5, seed=0), tmp_path / name, overwrite=True)
    assert_array_equal(read(tmp_path / name), burnish.add_noise(np.load(source), 5, seed=0))
    with pytest.raises(ValueError, match="changed since it was opened"):
        np.asarray(image)


@pytest.mark.parametrize("name", ["work", "work.zarr", "a.tif.partial"])
def test_a_folder_of_other_things_is_never_replaced(tmp_path, pixels, name):
    (tmp_path / name).mkdir()
    (tmp_path / name / "thesis.txt").write_text("mine")
    with pytest.raises(FileExistsError):
        write(pixels(9, 9), tmp_path / name.removesuffix(".partial"), overwrite=True)
    assert (tmp_path / name / "thesis.txt").read_text() == "mine"


def test_two_jobs_cannot_write_one_name(tmp_path, pixels):
    def second_job(*_):
        write(pixels(9, 9), tmp_path / "a.tif")

    with pytest.raises(FileExistsError, match="another job"):
        write(pixels(9, 9), tmp_path / "a.tif", progress=second_job)


@pytest.mark.parametrize(
    ("shape", "name", "opened"),
    [
        ((48, 1024, 1024), "a.tif", read),
        ((6144, 8192), "a.zarr", read),
        ((6144, 8192), "a.zarr", lambda path: Image(da.from_zarr(path / "0")[::-1])),
    ],
)
def test_memory_does_not_hold_the_image(tmp_path, shape, name, opened):
    noise = da.random.default_rng(0).random(shape, chunks=(1, 1024, 1024)[-len(shape) :])
    write(noise.astype(np.float32), tmp_path / name)
    burnish.denoise(np.eye(64), noise=0.3, quality="fast")  # Compiling takes memory too.
    result = burnish.denoise(opened(tmp_path / name), noise=0.3, quality="fast")
    tracemalloc.start()
    write(result, tmp_path / name, overwrite=True, workers=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert float(read(tmp_path / name).data[..., -99:, -99:].std()) < 0.1
    shutil.rmtree(tmp_path)
    assert peak < result.data.nbytes / 2


@pytest.mark.parametrize(("chunks", "workers"), [((79, 1343), 1), ((13, 500), 3), ((64, 64), 2)])
def test_chunks_and_threads_do_not_matter(tmp_path, noisy, chunks, workers):
    wide = np.tile(noisy[:80], (1, 7))
    zarr.create_array(tmp_path / "in.zarr", data=wide, chunks=chunks)
    expected = burnish.denoise(wide, quality="fast")
    for image in (read(tmp_path / "in.zarr"), Image(da.from_array(wide, chunks))):
        result = burnish.denoise(image, quality="fast")
        write(result, tmp_path / "a.zarr", overwrite=True, workers=workers)
        assert_array_equal(zarr.open_array(tmp_path / "a.zarr/0"), expected)


def test_a_cluster_gives_the_same_even_when_a_worker_dies(tmp_path, noisy):
    stack, source = np.stack([np.roll(noisy, i) for i in range(12)]), tmp_path / "in.nii.gz"
    write(stack, source)
    expected = burnish.denoise(stack, quality="fast")
    settings = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **settings) as cluster:
        with Client(cluster) as client:
            victims = list(client.run(os.getpid).values())[:1]

            def kill_one(done, total):
                if done > 3 and victims:
                    os.kill(victims.pop(), 9)

            result = burnish.denoise(read(source), quality="fast")
            write(result, tmp_path / "a.zarr", progress=kill_one)
            blobs = np.kron(stack > 150, np.ones((3, 2, 2), bool))
            tasks = cluster.scheduler.n_tasks
            labels, count = label_objects(da.from_array(blobs, 99), (0, 1, 2), Progress())
            assert cluster.scheduler.n_tasks > tasks
            assert count == int(labels.max()) == ndimage.label(blobs)[1]
        before = cluster.scheduler.n_tasks
        flags = ["--quality", "fast", "--scheduler", cluster.scheduler_address]
        run = CliRunner().invoke(main, ["denoise", str(source), str(tmp_path / "a.tif"), *flags])
        assert run.exit_code == 0, run.output
        assert cluster.scheduler.n_tasks > before
    assert not victims
    for name in ("a.zarr", "a.tif"):
        assert_array_equal(read(tmp_path / name), expected)
