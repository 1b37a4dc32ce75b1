"""The kernels against a plain NumPy version of the same mathematics."""

import os
import platform
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from burnish.patches.canvas import Canvas
from burnish.patches.matching import Matcher, Search, references
from burnish.patches.shrinkage import Aggregate, Shrinkage


def random_case(seed):
    random = np.random.default_rng(seed)
    patch = int(random.integers(2, 13))
    search = Search(
        patch,
        group=int(random.integers(4, 40)),
        window=int(random.integers(8, 21)),
        stride=int(random.integers(max(patch // 2, 1), patch + 1)),
        skip=int(random.integers(1, 3)),
        distance_penalty=float(random.choice([0, 0.01])),
        reach=int(random.integers(0, 3)),
        depth=1 + seed % 4 // 2,
        phase=seed,
    )
    sides = search.least_side + random.integers(0, 9, 2) * (seed % 3)
    canvas = Canvas(int(random.integers(search.depth, 5)), *map(int, sides))
    return search, canvas, random.normal(0, 2, (2, canvas.frames, *sides)).astype(np.float32)


def match(guide, canvas, search, wanted):
    return Matcher(guide, canvas, search)(wanted)


def groups_as_positions(groups, canvas):
    offsets = groups.transpose(0, 2, 1).reshape(-1, groups.shape[1])
    return np.stack(np.unravel_index(offsets, (canvas.frames, canvas.height, canvas.pitch)), -1)


def plain_distances(image, search, reference):
    """The distance to every position, infinite outside the window."""
    used = slice((search.patch - 1) % search.skip // 2, None, search.skip)
    shape = (search.depth, search.patch, search.patch)
    patches = sliding_window_view(image.astype(float), shape)[..., used, used]
    _, y, x = np.indices(patches.shape[:3])
    distances = ((patches - patches[tuple(reference)]) ** 2).mean((-3, -2, -1))
    distances += search.distance_penalty * ((y - reference[1]) ** 2 + (x - reference[2]) ** 2)
    sides = np.minimum([2 * search.reach + 1, search.window, search.window], distances.shape)
    starts = np.clip(reference - sides // 2, 0, distances.shape - sides)
    window = tuple(map(slice, starts, starts + sides, strict=True))
    result = np.full_like(distances, np.inf)
    result[window] = distances[window]
    return result


def plain_filter(noisy, guide, variance, groups, search, shrinkage):
    patch, depth = search.patch, search.depth
    total, weights = np.zeros((2, *noisy.shape))
    taper = np.outer(*[np.kaiser(patch, shrinkage.taper)] * 2)
    for group in groups:
        places = [np.s_[z : z + depth, y : y + patch, x : x + patch] for z, y, x in group]
        rows, pilot = (np.array([a[at].ravel() for at in places], float) for a in (noisy, guide))
        mean, size = rows.mean(0), len(group)
        rows, pilot = rows - mean, pilot - pilot.mean(0)
        if shrinkage.mix == "pixels":
            rows, pilot = rows.T, pilot.T
        powers, axes = np.linalg.eigh(pilot @ pilot.T / pilot.shape[1])
        noise = shrinkage.ridge * variance[tuple(group.T)].mean()
        gains = np.polynomial.polynomial.polyval(noise / (powers + noise), shrinkage.gain)
        gain = axes * gains @ axes.T
        if shrinkage.mix == "pixels":
            filtered, passed = (gain @ rows).T, np.full(size, (gain**2).sum(1).mean())
        else:
            filtered, passed = gain @ rows, gain.var(1) * size
        for at, values, weight in zip(
            places, filtered + mean, 1 / (passed + 1 / size), strict=True
        ):
            total[at] += weight * taper * values.reshape(depth, patch, patch)
            weights[at] += weight * taper
    return total / weights


@pytest.mark.parametrize("seed", range(12))
def test_groups_are_the_nearest_patches(seed):
    search, canvas, (image, _) = random_case(seed)
    wanted = references(canvas, search)
    groups = groups_as_positions(match(canvas.flatten(image), canvas, search, wanted), canvas)
    np.testing.assert_array_equal(groups[:, 0], wanted.reshape(-1, 3))
    for group in groups[:: len(groups) // 40 + 1]:
        distances = plain_distances(image, search, group[0])
        nearest = np.sort(distances, axis=None)[: search.group]
        np.testing.assert_allclose(np.sort(distances[tuple(group.T)]), nearest, rtol=1e-4)


@pytest.mark.parametrize("seed", range(12))
def test_filter_is_an_eigendecomposition(seed):
    search, canvas, (noisy, guide) = random_case(seed)
    gain = [(1, -1), (1, 0.5, -8.1, 6.7), (1, -1.5, 0.5)][seed % 3]
    shrinkage = Shrinkage(("patches", "pixels")[seed % 2], 0.5 + seed / 8, gain, seed / 5)
    variance = np.random.default_rng(seed).uniform(0.5, 2, noisy.shape)
    flat_noisy, flat_guide = canvas.flatten(noisy), canvas.flatten(guide)
    if seed % 5 == 0:
        guide, flat_guide = noisy, flat_noisy
    groups = match(flat_guide, canvas, search, references(canvas, search))
    total = Aggregate(canvas, search, shrinkage)
    total.add(groups, flat_noisy, flat_guide, canvas.flatten(variance))
    positions = groups_as_positions(groups, canvas)
    expected = plain_filter(noisy, guide, variance, positions, search, shrinkage)
    np.testing.assert_allclose(canvas.view(total.mean()), expected, atol=5e-3)


@pytest.mark.parametrize("value", [0.0, 1e30])
def test_groups_stay_inside_where_distances_tie_or_overflow(value):
    search, canvas = Search(4, 16, 8, 4), Canvas(1, 11, 13)
    image = canvas.flatten(np.random.default_rng(0).normal(size=(11, 13)) * value)
    groups = groups_as_positions(match(image, canvas, search, references(canvas, search)), canvas)
    assert ((groups >= 0) & (groups <= (0, 7, 9))).all()


def test_an_image_smaller_than_the_window_is_refused():
    search, canvas = Search(8, 16, 16, 4), Canvas(1, 20, 40)
    with pytest.raises(ValueError, match="23 pixels a side"):
        match(canvas.blank(), canvas, search, references(canvas, search))


def test_on_the_plainest_processor_with_every_access_checked(tmp_path):
    """Four-wide vectors without fused multiply-add must agree too, and stay inside their arrays."""
    settings = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    if platform.machine() in ("x86_64", "AMD64"):
        settings["NUMBA_CPU_NAME"] = "generic"
    files = [Path(__file__).with_name(f"test_{each}.py") for each in ("engine", "ct", "geodesics")]
    command = [sys.executable, "-m", "pytest", "-q", *files, "-k", "not plainest"]
    run = subprocess.run(command, env=os.environ | settings, capture_output=True, check=False)
    assert run.returncode == 0, run.stdout.decode()


def test_the_plainest_check_can_fail():
    script = (
        "import numba, numpy; from burnish.simd import lanes\n"
        "numba.njit(boundscheck=True)(lambda a: lanes.store(a, 0, lanes.load(a, 3)))"
        "(numpy.zeros(10, 'f4'))"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
    assert b"IndexError" in run.stderr


def test_it_works_where_no_folder_is_writable():
    script = """
import tempfile

def refuse(*args, **kwargs):
    raise PermissionError

tempfile.TemporaryFile = refuse  # numba's way of asking
import burnish, numpy
from burnish.patches import matching
noise = numpy.random.default_rng(0).normal(size=(30, 30))
print(matching._match.stats.cache_path, burnish.denoise(noise, noise=9).max() < 0.5)
"""
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [b"None", b"True"]


@pytest.mark.parametrize("seed", range(12))
def test_passing_over_covered_references_leaves_no_pixel_out(seed):
    search, canvas, (image, _) = random_case(seed)
    search = replace(search, cover=1, stride=max(search.patch // 2, 1))
    wanted = references(canvas, search)
    groups = match(canvas.flatten(image), canvas, search, wanted)
    covered = np.zeros(image.shape, bool)
    for z, y, x in groups_as_positions(groups, canvas).reshape(-1, 3):
        covered[z : z + search.depth, y : y + search.patch, x : x + search.patch] = True
    assert covered.all()
    assert len(np.unique(groups[:, 0])) < len(np.unique(wanted.reshape(-1, 3), axis=0))
