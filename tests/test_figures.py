import imageio_ffmpeg
import numpy as np
import pytest
from phantoms import scanner_screen
from PIL import Image

import burnish


def saved(images, path, **options):
    burnish.save_figure(images, path, overwrite=True, **options)
    with Image.open(path) as picture:
        return np.asarray(picture.convert("L"))


def test_panels_share_one_window_and_one_field(tmp_path):
    dim, bright = np.full((400, 400), 25.0), np.full((800, 800), 75.0)
    page = saved([dim, bright], tmp_path / "a.png", limits=(0, 100), scale_bar=False)
    assert (page == 64).sum() == pytest.approx((page == 191).sum(), rel=1e-3)
    assert (page == 64).sum() >= 800**2


def test_the_scale_bar_has_its_stated_length(tmp_path):
    image = burnish.Image(np.zeros((400, 400)), scale=(0.1, 0.1), units=("millimeter",) * 2)
    panel = saved([image], tmp_path / "a.png")[30:420, 8:400]
    assert (panel == 255).sum(1).max() == 100  # 10 mm


def test_an_ultrasound_figure_loses_what_is_burnt_around_it(tmp_path):
    source = burnish.Image(scanner_screen()[0])
    panels, name = [source, burnish.despeckle(source, quality="fast")], np.s_[45:80, 8:80]
    assert saved(panels, tmp_path / "a.png", outside="keep")[name].max() == 255
    assert not saved(panels, tmp_path / "a.png")[name].any()


def test_a_video_has_every_frame(tmp_path):
    loop = burnish.Image(np.random.default_rng(0).random((7, 33, 41)), "TYX")
    burnish.save_figure([loop], tmp_path / "a.mp4", profile=[(1, 1), (30, 30)])
    assert imageio_ffmpeg.count_frames_and_secs(tmp_path / "a.mp4")[0] == 7


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [("a.pdf", {}, ".png"), ("a.gif", {}, "single plane"), ("a.png", {"titles": "ab"}, "2 titles")],
)
def test_bad_requests_leave_no_file(tmp_path, name, options, cause):
    with pytest.raises(ValueError, match=cause):
        burnish.save_figure([np.eye(9)], tmp_path / name, **options)
    assert not list(tmp_path.iterdir())
