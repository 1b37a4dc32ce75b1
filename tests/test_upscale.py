import dask.array as da
import numpy as np
import pytest
import pywt
from PIL import Image
from scipy import ndimage
from skimage import data, draw, restoration

import burnish
from burnish.methods import WaveletNARM
from burnish.resolution import METHODS

NAMES = [name for name in METHODS if name != "auto"]


def psnr(truth, result):
    return -10 * np.log10(np.mean((np.asarray(result) - truth)[4:-4, 4:-4] ** 2) / 255**2)


@pytest.fixture
def scene():
    return data.astronaut()[380:476, 130:226, 1].astype("f4")


@pytest.mark.parametrize("factor", [2, 3, 4])
@pytest.mark.parametrize("sampling", ["area", "point"])
@pytest.mark.parametrize("method", ["lowrank", "narm"])
def test_it_beats_bicubic_and_agrees_with_its_samples(scene, factor, sampling, method):
    small = burnish.downsample(scene, factor, sampling=sampling)
    ours = burnish.upscale(small, factor, sampling=sampling, method=method, noise=0)
    cubic = burnish.upscale(small, factor, sampling=sampling, method="bicubic")
    assert psnr(scene, ours) > psnr(scene, cubic) + (0.5 if sampling == "area" else 0)
    np.testing.assert_allclose(
        burnish.downsample(ours, factor, sampling=sampling), small, atol=1e-3
    )


def test_a_given_blur_is_undone(scene):
    small = burnish.downsample(scene, 2, sampling="point", blur=1.5)
    np.testing.assert_allclose(small, ndimage.gaussian_filter(scene, 1.5)[::2, ::2], atol=1e-3)
    told, untold = (burnish.upscale(small, sampling="point", blur=blur) for blur in (1.5, None))
    assert psnr(scene, told) > psnr(scene, untold) + 3


@pytest.mark.parametrize("blur", [None, 1.5])
def test_noise_is_not_sharpened(clean, blur):
    small = burnish.add_noise(burnish.downsample(clean, blur=blur), 10, seed=0)
    result, cubic = burnish.upscale(small, blur=blur), burnish.upscale(small, method="bicubic")
    assert psnr(clean, result) > psnr(clean, cubic) + 0.7


def test_bicubic_is_pillows(scene):
    theirs = np.asarray(Image.fromarray(scene).resize((288, 288), Image.Resampling.BICUBIC))
    ours = burnish.upscale(scene, 3, method="bicubic")
    np.testing.assert_allclose(ours[6:-6, 6:-6], theirs[6:-6, 6:-6], atol=0.01)


@pytest.mark.parametrize("sampling", ["area", "point"])
@pytest.mark.parametrize("method", NAMES[:2] + NAMES[4:])
def test_the_result_lies_over_its_source(method, sampling, tmp_path):
    def middle(image):
        return image.translate + np.multiply(image.scale, ndimage.center_of_mass(np.asarray(image)))

    spot = np.exp(-((np.indices((24, 24)) - [[[10.3]], [[12.0]]]) ** 2).sum(0) / 12)
    source = burnish.Image(spot, scale=(2, 3), translate=(5, 7), units=("millimeter",) * 2)
    result = burnish.upscale(source, 3, method=method, sampling=sampling, noise=0)
    burnish.write(result, tmp_path / "a.ome.zarr")
    np.testing.assert_allclose(
        middle(burnish.read(tmp_path / "a.ome.zarr")), middle(source), atol=0.06
    )
    assert result.provenance["steps"][0]["measured"]["acquired_scale"] == [2, 3]
    back = burnish.downsample(result, 3, sampling=sampling)
    np.testing.assert_allclose(back.scale + back.translate, (2, 3, 5, 7))


def test_dicom_keeps_its_place(ct_series, tmp_path):
    source = burnish.read(ct_series()[0])
    result = burnish.upscale(source, method="bicubic")
    burnish.write(result, tmp_path / "large")
    saved = burnish.read(tmp_path / "large")
    np.testing.assert_allclose(saved.affine @ [0.5, 0.5, 0, 1], source.affine[:, 3], atol=1e-3)


@pytest.mark.parametrize("method", NAMES)
@pytest.mark.parametrize("shape", [(1, 1), (2, 9), (20, 17, 4), (3, 9, 8)])
def test_shapes_types_and_holes(method, shape):
    pixels = np.random.default_rng(0).normal(1000, 5, shape)
    pixels.flat[-1] = np.nan
    result = burnish.upscale(pixels, method=method, quality="fast")
    assert (result.dtype, result.size, np.isnan(result).sum() > 0) == ("f8", 4 * pixels.size, True)
    assert np.isnan(result).sum() <= 9
    assert not (abs(result - 1000) > 50).any()


def test_colour_and_laziness():
    colour = data.astronaut()[:200, 100:420].astype("f4")
    small = burnish.downsample(da.from_array(colour, 77))
    lazy = burnish.upscale(small, quality="fast")
    assert isinstance(lazy, da.Array)
    np.testing.assert_array_equal(lazy, burnish.upscale(np.asarray(small), quality="fast"))
    assert psnr(colour, lazy) > psnr(colour, burnish.upscale(small, method="bicubic")) + 1


@pytest.mark.parametrize("wavelet", ["haar", "db3"])
def test_the_eight_selections_are_pywavelets(clean, wavelet):
    coarse, *details = pywt.wavedec2(clean, wavelet, level=3)
    kept = [(1, 2, 3), (), (2, 3), (1, 3), (1, 2), (1,), (2,), (3,)]
    for band, levels in zip(burnish.wavelet_bands(clean, wavelet=wavelet), kept, strict=True):
        chosen = [tuple(b * (3 - i in levels) for b in trio) for i, trio in enumerate(details)]
        np.testing.assert_allclose(band, pywt.waverec2([coarse, *chosen], wavelet), atol=0.01)


def test_wavelet_narm_upscales_its_selection(scene):
    result = burnish.upscale(scene[:32, :32], method=WaveletNARM("RZ1"), noise=0)
    np.testing.assert_allclose(
        result[::2, ::2], burnish.wavelet_bands(scene[:32, :32])[2], atol=0.01
    )
    with pytest.raises(ValueError, match="`wavelet`"):
        WaveletNARM(wavelet="hair")


@pytest.mark.parametrize("method", ["lowrank", "gsm"])
@pytest.mark.parametrize("kind", ["scratches", "half"])
def test_inpainting_against_biharmonic_and_nothing_else_changes(clean, method, kind):
    rng, damaged = np.random.default_rng(0), np.zeros(clean.shape, bool)
    for ends in rng.integers(0, 192, (12, 4)):
        damaged[draw.line(*ends)] = True
    damaged = rng.random(clean.shape) < 0.5 if kind == "half" else ndimage.binary_dilation(damaged)
    result = burnish.inpaint(np.where(damaged, np.nan, clean), damaged, method=method)
    np.testing.assert_array_equal(result[~damaged], clean[~damaged])
    theirs = restoration.inpaint_biharmonic(clean * ~damaged, damaged)
    assert psnr(clean, result) > psnr(clean, theirs) + (0.5 if method == "lowrank" else -0.2)


def test_inpainting_colour_stacks_and_wide_holes():
    pixels = np.broadcast_to(np.linspace(0, 100, 300)[:, None, None], (2, 300, 300, 3))
    damaged = np.zeros((300, 300), bool)
    damaged[110:200, 120:210] = True
    result = burnish.inpaint(pixels * ~damaged[..., None], damaged, quality="fast")
    assert np.abs(result - pixels).mean() < 0.5
    with pytest.raises(ValueError, match="Every pixel"):
        burnish.inpaint(pixels, np.ones((300, 300)))
