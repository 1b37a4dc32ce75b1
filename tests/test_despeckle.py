import io

import dask.array as da
import dicom_sources
import numpy as np
import pytest
from phantoms import scanner_screen, speckle
from PIL import Image
from scipy import ndimage

import burnish

PIXELS, SCENE, SECTOR, DRAWN = scanner_screen()
TISSUE = ndimage.binary_erosion(SECTOR & ~DRAWN, iterations=5)


def error(result):
    return (result - SCENE)[TISSUE].std()


def test_only_the_tissue_changes():
    result, area = burnish.despeckle(PIXELS), burnish.scan_area(PIXELS)
    assert error(result) < error(PIXELS) / 3
    assert (area != SECTOR).mean() < 0.005
    np.testing.assert_array_equal(result[DRAWN | ~area], PIXELS[DRAWN | ~area])


def test_blanking_removes_the_surround_and_its_text():
    result = burnish.despeckle(PIXELS, outside="blank")
    assert not result[~ndimage.binary_dilation(SECTOR, iterations=2)].any()
    assert result[TISSUE].min() > 20


def test_two_panes_are_both_found():
    area = burnish.scan_area(np.hstack([PIXELS, scanner_screen(1)[0]]))
    assert (area != np.hstack([SECTOR, SECTOR])).mean() < 0.005


def test_a_tinted_lossy_screen_keeps_its_tint_and_its_doppler():
    tint, flow = np.array([1.1, 1, 0.8]), np.s_[90:120, 180:225]
    colour = np.where(DRAWN[..., None], 255, PIXELS[..., None] * tint).astype(np.uint8)
    colour[flow] = PIXELS[flow][..., None] * (1.3, 0.2, 0.1)
    Image.fromarray(colour).save(stream := io.BytesIO(), "jpeg", quality=85)
    colour = np.asarray(Image.open(stream))
    result, grey = burnish.despeckle(colour), TISSUE.copy()
    grey[82:128, 172:233] = False
    np.testing.assert_array_equal(result[flow], colour[flow])
    np.testing.assert_array_equal(result[DRAWN], colour[DRAWN])
    assert (result[..., 1] - SCENE)[grey].std() < error(PIXELS) / 2.5
    np.testing.assert_allclose(result[grey].mean(0) / result[grey][:, 1].mean(), tint, atol=0.02)


def test_an_edited_area_is_obeyed():
    mask = burnish.scan_area(PIXELS)
    mask[:, :200] = False
    changed = burnish.despeckle(PIXELS, mask=mask) != PIXELS
    assert not changed[:, :200].any()
    assert changed[mask & TISSUE].mean() > 0.99


def test_a_loop_has_one_model_and_does_not_flicker():
    loop = np.stack([PIXELS, scanner_screen(1)[0], PIXELS])
    result = burnish.despeckle(
        burnish.Image(da.from_array(loop, (1, 100, 400)), "TYX"), quality="fast"
    )
    (model,) = result.provenance["steps"][0]["measured"]["noise"]
    assert burnish.NoiseModel.from_dict(model).sigma == pytest.approx(3 * 5.57, rel=0.15)
    frames = result.data.compute()
    np.testing.assert_array_equal(frames[0], frames[2])
    np.testing.assert_array_equal(frames, burnish.despeckle(loop, quality="fast"))


def test_strength_runs_from_gentle_to_flat():
    scan = 100 + speckle((160, 160))
    spreads = [burnish.despeckle(scan, strength=s).std() for s in (0, 0.25, 0.5, 1, 2)]
    assert spreads[0] == pytest.approx(scan.std())
    assert (np.diff(spreads[:4]) < 0).all()
    assert max(spreads[3:]) < spreads[0] / 12  # Plain speckle is flat at 1 already.


@pytest.mark.parametrize(
    "pixels", [np.zeros((1, 1)), np.full((40, 50), 7.0), np.full((30, 30, 3), np.nan)]
)
@pytest.mark.parametrize("mask", [None, np.zeros((1, 1))])
def test_an_image_without_echoes_comes_back(pixels, mask):
    np.testing.assert_array_equal(burnish.despeckle(pixels, mask=mask), pixels)


def test_a_hole_stays_where_it_is():
    pixels = PIXELS.astype(np.float32)
    pixels[150, 220] = np.nan
    assert np.argwhere(np.isnan(burnish.despeckle(pixels))).tolist() == [[150, 220]]


def test_a_frame_larger_than_any_screen_is_refused():
    with pytest.raises(ValueError, match="8192"):
        burnish.despeckle(da.zeros((20_000, 20_000)))


class TestBlanking:
    noise = np.random.default_rng(0).normal(12, 3, PIXELS.shape)
    menu = PIXELS.copy()
    menu[268:, 30:370] = 50 + 60 * (np.random.default_rng(1).random((32, 340)) < 0.1)

    @pytest.mark.parametrize("screen", [PIXELS + noise, PIXELS + np.linspace(0, 40, 400), menu])
    def test_a_noisy_or_sloping_surround_and_a_menu_are_no_tissue(self, screen):
        area = burnish.scan_area(screen.clip(0, 255).astype(np.uint8), certain=True)
        assert area[TISSUE].all()
        assert not area[~ndimage.binary_dilation(SECTOR, iterations=5)].any()

    def test_the_part_of_a_sector_without_echoes_belongs_to_it(self):
        dark = np.where(SECTOR & (np.arange(300) > 110)[:, None], 1, PIXELS).astype(np.uint8)
        assert burnish.scan_area(dark, certain=True)[TISSUE].all()

    def test_a_doubtful_area_is_refused(self, tmp_path):
        busy = np.where(SECTOR | DRAWN, PIXELS, 70 + speckle(PIXELS.shape, 5)).clip(0, 255)
        with pytest.raises(ValueError, match=r"in doubt.*mask"):
            burnish.despeckle(busy, outside="blank")
        with pytest.raises(ValueError, match="in doubt"):
            burnish.save_figure([burnish.Image(busy, is_ultrasound=True)], tmp_path / "a.png")
        assert not burnish.despeckle(busy, outside="blank", mask=SECTOR, quality="fast")[:16].any()

    def test_the_headers_region_serves_where_the_picture_does_not(self, tmp_path):
        (file,) = dicom_sources.ultrasound()
        file.SequenceOfUltrasoundRegions = [dicom_sources.region(MinX0=4, MinY0=6)]
        area = burnish.scan_area(
            burnish.read(dicom_sources.saved([file], tmp_path / "a")), certain=True
        )
        assert area.sum() == area[6:, 4:].sum() == 18 * 28

    @pytest.mark.parametrize("name", ["a.tif", "a.png", "a.zarr", "a.nii", "a.h5"])
    def test_a_scan_stays_known_as_one_in_other_formats(self, tmp_path, name):
        (file,) = dicom_sources.ultrasound()
        file.set_pixel_data(PIXELS, "MONOCHROME2", 8)
        del file.SequenceOfUltrasoundRegions
        burnish.write(burnish.read(dicom_sources.saved([file], tmp_path / "in")), tmp_path / name)
        burnish.save_figure([burnish.read(tmp_path / name)], tmp_path / "auto.png")
        burnish.save_figure(
            [burnish.read(tmp_path / name)], tmp_path / "blank.png", outside="blank"
        )
        assert (tmp_path / "auto.png").read_bytes() == (tmp_path / "blank.png").read_bytes()
