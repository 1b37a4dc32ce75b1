"""Denoising along time, and in volumes whose voxels are long or whose slices share noise."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage, signal

import burnish
from burnish.core.progress import Progress
from burnish.denoising.series.drift import Drift
from burnish.denoising.series.heights import alternates
from burnish.denoising.series.pipeline import SeriesDenoising
from burnish.denoising.series.windows import shrink_windows
from burnish.execution.tiles import tile_grid
from burnish.methods import LowRank
from burnish.noise.sharing import SharedNoise, neighbour_correlations
from burnish.operations.denoise import advice_on_time


def normal(shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def field(shape, sigma, seed=1):
    values = ndimage.gaussian_filter(normal(shape, seed), sigma, mode="wrap")
    return values / values.std()


def gain(truth, before, after):
    return 10 * np.log10(np.mean((before - truth) ** 2) / np.mean((after - truth) ** 2))


def along_time(series, **options):
    return burnish.denoise(series, **{"axes": "TYX", "across": "T"} | options)


@pytest.fixture
def scene(clean):
    return clean[40:104, 40:104]


class TestWhatItGains:
    @pytest.mark.parametrize(("frames", "least"), [(2, 1), (3, 1.5), (8, 4), (140, 8)])
    def test_a_still_scene_gains_with_its_length(self, scene, frames, least):
        truth = np.tile(scene[:40, :40], (frames, 1, 1))
        noisy = truth + 20 * normal(truth.shape)
        alone = burnish.denoise(noisy[:2], noise=20)
        assert gain(truth[:2], alone, along_time(noisy)[:2]) > least

    def test_flashes_in_few_photons_keep_their_height(self, scene):
        random, (rows, columns) = np.random.default_rng(2), np.indices(scene.shape)
        down, across = random.uniform(6, 58, (2, 10, 1, 1))
        cells = 6 * np.exp(-((rows - down) ** 2 + (columns - across) ** 2) / 12)
        traces = signal.lfilter([1], [1, -0.7], random.random((48, 10)) < 0.06, axis=0)
        flashes = np.tensordot(traces, cells, 1)
        truth = 0.5 + scene / 50 + flashes
        noisy = random.poisson(truth)
        result = along_time(noisy)
        assert gain(truth, noisy, result) > 13
        assert ((result - truth + flashes) * flashes).sum() / np.square(flashes).sum() > 0.9
        assert result.mean() == pytest.approx(noisy.mean(), rel=1e-3)

    def test_lone_photons_are_not_kept_as_spots(self, scene):
        truth = np.tile(0.1 * scene / scene.mean(), (32, 1, 1))
        noisy = np.random.default_rng(0).poisson(truth)
        result = along_time(noisy)
        assert gain(truth, along_time(noisy, noise="poisson"), result) > -1
        assert result.min() >= 0

    def test_volumes_beat_the_best_truncated_pca(self):
        maps = np.tanh(2 * field((4, 6, 32, 32), (0, 1.5, 1.5, 1.5)))
        truth = np.tensordot(normal((24, 4), 3), maps, 1)
        noisy = truth + normal(truth.shape)
        courses = np.linalg.svd(truth.reshape(24, -1), full_matrices=False)[0][:, :4]
        truncated = np.tensordot(courses @ courses.T, noisy, 1)
        assert gain(truth, truncated, along_time(noisy, axes="TZYX")) > 1.5

    def test_fine_texture_is_not_taken_for_noise(self):
        truth = 100 + np.tensordot(normal((24, 2), 3), 8 * normal((2, 48, 48), 4), 1)
        noisy = truth + normal(truth.shape)
        assert gain(truth, noisy, along_time(noisy)) > 7  # Rank 2 of 24 allows 10.8.

    def test_colour_is_filtered_and_alpha_stays(self, scene):
        truth = np.tile(np.dstack([scene, scene.T, 255 - scene, scene])[:40, :40], (8, 1, 1, 1))
        noisy = truth + 20 * normal(truth.shape)
        result = along_time(noisy, axes="TYXS")
        assert_array_equal(result[..., 3], noisy[..., 3])
        alone = burnish.denoise(noisy[0])
        assert gain(truth[0, ..., :3], alone[..., :3], result[0, ..., :3]) > 3

    @pytest.mark.parametrize("kind", ["averaged", "repeated", "looped"])
    def test_frames_may_share_their_noise(self, scene, kind):
        noise = normal((24, 48, 48))
        if kind == "averaged":
            noise = signal.lfilter([0.8], [1, -0.6], noise, axis=0)
        else:
            noise = noise[np.arange(24) // 2 if kind == "repeated" else np.arange(24) % 12]
        truth = np.tile(scene[:48, :48], (24, 1, 1))
        noisy = truth + 20 * noise
        assert gain(truth[9], burnish.denoise(noisy[9]), along_time(noisy)[9]) > 2


class TestMotion:
    def test_a_shaking_field_is_followed_exactly(self, clean):
        corners = np.random.default_rng(0).integers(40, 50, (12, 2))
        truth = np.array([clean[top : top + 80, left : left + 80] for top, left in corners])
        noisy = truth + 20 * normal(truth.shape)
        drift = Drift.of(noisy[:, None] / 20, Progress())
        assert_array_equal(drift.corners, corners.max(0) - corners)
        assert gain(truth, burnish.denoise(noisy, noise=20), along_time(noisy)) > 3

    def test_noise_does_not_move_a_still_scene(self, scene):
        assert not Drift.of(scene / 50 + normal((40, 1, 64, 64)), Progress()).corners.any()

    @pytest.mark.parametrize(("degrees", "least"), [(3, 0.7), (77, -0.4)])
    def test_a_turning_scene_is_not_smeared(self, clean, degrees, least):
        turned = [ndimage.rotate(clean, degrees * n, reshape=False, order=1) for n in range(8)]
        truth = np.array(turned)[:, 64:128, 64:128]
        noisy = truth + 20 * normal(truth.shape)
        assert gain(truth, burnish.denoise(noisy, noise=20), along_time(noisy, noise=20)) > least

    def test_a_moving_spot_leaves_no_trail(self, scene):
        rows, columns = np.indices(scene.shape)
        spots = np.array(
            [np.exp(-((rows - 30) ** 2 + (columns - x) ** 2) / 6) for x in range(8, 56, 3)]
        )
        noisy = scene + 80 * spots + 10 * normal(spots.shape)
        heights = (
            np.einsum("tyx,syx->ts", along_time(noisy) - scene, spots)
            / 80
            / np.square(spots[0]).sum()
        )
        assert np.diagonal(heights).mean() > 0.9
        assert abs(np.diagonal(heights, 3).mean()) < 0.02


class TestWeakChanges:
    @pytest.mark.parametrize(("frames", "sigmas"), [(40, 0.2), (21, 0.5), (12, 1)])
    @pytest.mark.parametrize("calibration", [0, 500])
    def test_a_signal_that_alternates_stays(self, scene, frames, sigmas, calibration):
        perfusion = (
            10 * sigmas * (1 + field(scene.shape, 1.5) / 2) * (np.indices(scene.shape)[0] > 24)
        )
        signs = np.resize([1, -1], frames)
        truth = scene + np.multiply.outer(signs, perfusion)
        truth[0] += calibration
        noisy = truth + 10 * normal(truth.shape)
        result = along_time(noisy)
        difference = (result[2::2].mean(0) - result[1::2].mean(0)) / 2
        assert (difference * perfusion).sum() / np.square(perfusion).sum() > 0.95
        assert gain(truth, noisy, result) > 7

    @pytest.mark.parametrize(("side", "sigmas", "least"), [(4, 3, 0.4), (32, 0.5, 0.8)])
    def test_a_spark_in_one_frame_stays(self, scene, side, sigmas, least):
        noisy = scene + 10 * normal((16, *scene.shape))
        sparks = np.zeros_like(noisy)
        for frame, corner in ((3, 9), (7, 20), (12, 27)):
            sparks[frame, corner : corner + side, corner : corner + side] = 10 * sigmas
        found = along_time(noisy + sparks, noise=10) - along_time(noisy, noise=10)
        assert found[sparks > 0].mean() > least * 10 * sigmas

    def test_each_frame_of_a_bleaching_series_keeps_its_brightness(self, scene):
        truth = np.multiply.outer(np.exp(-np.arange(16) / 5), scene / 8)
        noisy = np.random.default_rng(0).poisson(truth)
        assert_allclose(along_time(noisy).mean((1, 2)), noisy.mean((1, 2)), rtol=0.005)

    def test_other_changes_do_not_count_as_alternating(self):
        time = np.arange(32)[:, None, None, None]
        for seed in range(10):
            noise = normal((1, 32, 1, 64, 64), seed)
            changes = (0, 50 * np.exp(-time / 5), 9 * np.sin(time), 9 * normal(time.shape, seed))
            assert not any(alternates(noise + each) for each in changes)

    def test_a_region_keeps_a_time_course_far_below_the_noise(self, scene):
        course, noisy = np.sin(np.arange(24)), scene + 20 * normal((24, *scene.shape))
        faint = noisy + 0.4 * course[:, None, None]
        found = (along_time(faint, noise=20) - along_time(noisy, noise=20)).mean((1, 2))
        assert_allclose(found, 0.4 * course, atol=0.04)


class TestAnyInput:
    def test_chunks_and_threads_change_nothing(self):
        noisy = field((140, 24, 24), 3) + normal((140, 24, 24))
        lazy = along_time(da.from_array(noisy, (33, 7, 24)), quality="fast")
        assert isinstance(lazy, da.Array)
        assert_array_equal(lazy, along_time(noisy, quality="fast", workers=1))

    @pytest.mark.parametrize(
        "shape", [(100_000, 1, 2048, 2048), (300, 200, 512, 512), (8, 1, 9000, 9000)]
    )
    def test_tiles_are_bounded(self, shape):
        image = burnish.Image(np.broadcast_to(np.uint8(0), shape), "TZYX")
        grid = tile_grid(
            image, SeriesDenoising(LowRank(), "TZYX" if shape[1] > 1 else "TYX").footprint
        )
        sides = [
            min(cuts[0].stop + 2 * halo, size)
            for cuts, halo, size in zip(grid.cuts, grid.halo, shape, strict=True)
        ]
        assert np.prod(sides) < 12e6

    def test_it_reports_progress_and_can_be_cancelled(self, scene):
        noisy, shares = scene + 20 * normal((8, *scene.shape)), []
        along_time(noisy, progress=lambda done, total: shares.append(done / total))
        assert shares == sorted(shares)
        assert len(set(shares)) > 10

        def cancel(done, total):
            if done > total / 2:
                raise burnish.Cancelled

        with pytest.raises(burnish.Cancelled):
            along_time(noisy, progress=cancel)

    @pytest.mark.parametrize(
        "shape", [(1, 1, 30, 30), (5, 1, 7, 40), (6, 1, 9, 11), (2, 2, 17, 16), (4, 5, 19, 23)]
    )
    @pytest.mark.parametrize("noise", [None, 1])
    def test_any_shape_is_smoothed(self, shape, noise):
        noisy = 1000 + normal(shape)
        result = along_time(noisy, axes="TZYX", noise=noise)
        assert result.std() < 0.8 * noisy.std()
        assert result.mean() == pytest.approx(noisy.mean(), abs=0.1)

    def test_a_series_without_noise_stays(self, scene):
        still = np.tile(scene, (8, 1, 1))
        assert_array_equal(along_time(still), still)
        for changing in (
            still * np.linspace(1, 2, 8)[:, None, None],
            still + 50 * (np.indices(still.shape)[:2].sum(0) > 40),
        ):
            assert np.abs(along_time(changing) - changing).mean() < 0.01

    @pytest.mark.parametrize("factor", [1e-12, 1e12])
    def test_units_do_not_matter(self, scene, factor):
        noisy = scene[:32, :32] + 20 * normal((8, 32, 32))
        assert (along_time(noisy * factor) / factor - along_time(noisy)).std() < 0.3

    def test_holes_padding_and_masked_pixels_stay(self, scene):
        truth = np.tile(scene, (10, 1, 1))
        noisy, mask = truth + 20 * normal(truth.shape), np.indices(scene.shape)[1] < 50
        noisy[:, :12], noisy[3, 30:33, 30], noisy[5] = 0, np.nan, np.nan
        result = along_time(noisy, mask=mask)
        assert_array_equal(np.isnan(result), np.isnan(noisy))
        assert_array_equal(result[:, :12], noisy[:, :12])
        assert_array_equal(result[..., 50:], noisy[..., 50:])
        assert gain(*(each[6:, 12:, :50] for each in (truth, noisy, result))) > 9

    @pytest.mark.parametrize("blank", [0, np.nan])
    def test_blank_frames_do_not_hide_the_noise(self, scene, blank):
        noisy = scene + 20 * normal((16, *scene.shape))
        noisy[::2] = blank
        assert gain(scene, noisy[1::2], along_time(noisy)[1::2]) > 9

    def test_more_strength_removes_more(self, scene):
        noisy = scene + 20 * normal((8, *scene.shape))
        removed = [(noisy - along_time(noisy, strength=each)).std() for each in (0, 0.5, 1, 2)]
        assert removed[0] == 0
        assert (np.diff(removed) > 0.1).all()

    def test_time_is_suggested_only_where_it_would_help(self, scene):
        still, noise = np.tile(scene, (8, 1, 1)), normal((8, *scene.shape))
        assert advice_on_time(burnish.Image(still + 100 * noise, "TYX"))
        unrelated = 50 * field(still.shape, (0, 2, 2)) + 20 * noise
        for pixels, axes in (
            (still + 20 * noise, "ZYX"),
            (unrelated, "TYX"),
            (0 * still, "TYX"),
            (ndimage.gaussian_filter(still, 1), "TYX"),
        ):
            assert not advice_on_time(burnish.Image(pixels, axes))


def test_one_window_is_shrunk_as_gavish_and_donoho_say():
    matrix = normal((32, 64)) + normal((32, 2), 1) @ normal((2, 64), 2) * 0.7
    mean = matrix.mean(0)
    left, values, right = np.linalg.svd((matrix - mean) / 8, full_matrices=False)
    shrunk = np.sqrt(np.maximum((values**2 - 1.5) ** 2 - 2, 0)) / values * (values > 1 + 0.5**0.5)
    result = shrink_windows(matrix.reshape(1, 32, 1, 8, 8), Progress()).reshape(32, 64)
    assert (result - mean - 8 * (left * shrunk) @ right).std() < 0.05


class TestVolumes:
    volume = 100 * np.tanh(field((16, 64, 64), 2.5))

    @pytest.mark.parametrize("sigma", [0.01, 0.6, 1])
    def test_shared_noise_is_measured_and_whitened(self, sigma):
        noise = field(self.volume.shape, (sigma, 0, 0))
        wanted = [np.mean(noise * np.roll(noise, lag, 0)) for lag in range(4)]
        assert_allclose(neighbour_correlations(self.volume + 20 * noise), wanted, atol=0.07)
        shared = SharedNoise.of(self.volume + 20 * noise)
        assert (shared is None) == (sigma == 0.01)
        if shared:
            white = shared.whitened(noise, 0)
            assert np.mean(white[1:] * white[:-1]) < wanted[1] / 2
            assert_allclose(shared.coloured(white, 0), noise, atol=1e-4)

    @pytest.mark.parametrize("noise", [None, 25])
    def test_slices_that_share_noise_still_gain_from_each_other(self, noise):
        noisy = self.volume + 25 * field(self.volume.shape, (0.75, 0, 0), 2)
        together = burnish.denoise(noisy, axes="ZYX", noise=noise)
        assert gain(self.volume, burnish.denoise(noisy, noise=noise), together) > 0.7

    def test_thick_slices_get_flatter_patches(self):
        truth = 100 * np.tanh(3 * field((64, 64, 64), 2))[::4]
        noisy = truth + 25 * normal(truth.shape)
        blind, told = (
            np.asarray(
                burnish.denoise(
                    burnish.Image(noisy, "ZYX", scale=(step, 2, 2)), noise=25, across="Z"
                )
            )
            for step in (2, 8)
        )
        assert gain(truth, blind, told) > 0.2
