import re
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import dask.array as da
import imageio_ffmpeg
import matplotlib as mpl
import numpy as np
import pytest
from click.testing import CliRunner
from phantoms import scanner_screen
from PIL import Image
from scipy import ndimage

import burnish
from burnish.cli import main
from burnish.core.acquisition import Channel
from burnish.workflows.figures.field import FieldOfView, profile_of

RED, GREEN, YELLOW, GOLD = (255, 0, 0), (0, 255, 0), (255, 255, 0), (255, 215, 0)
SMALL = {"dpi": 100, "scale_bar": False}
BANDS = np.zeros((2, 30, 30))
BANDS[0, :20], BANDS[1, 10:] = 10, 5000
CELLS = burnish.Image(
    BANDS,
    "CYX",
    (1, 0.5, 0.5),
    units=(None, "micrometer", "micrometer"),
    channels=(Channel("DAPI", "#ff0000"), Channel("Tubulin", "#00ff00")),
)


@pytest.fixture
def saved(tmp_path):
    def save(images, **options):
        burnish.save_figure(images, tmp_path / "a.png", overwrite=True, **options)
        with Image.open(tmp_path / "a.png") as picture:
            return np.asarray(picture)

    return save


@pytest.fixture
def texts(tmp_path):
    def save(images, **options):
        burnish.save_figure(images, tmp_path / "a.svg", overwrite=True, dpi=50, **options)
        return [each.text for each in ElementTree.parse(tmp_path / "a.svg").iterfind(".//{*}text")]

    return save


def where(page, colour):
    return (page == colour).all(-1)


def box_of(marked):
    """Of the largest connected part, since letters have every grey."""
    parts = ndimage.label(marked)[0]
    return ndimage.find_objects(parts)[np.bincount(parts.ravel())[1:].argmax()]


def test_panels_share_one_window_and_one_field_and_lose_no_pixel(saved):
    dim, bright = np.full((600, 600), 25.0), np.full((1200, 1200), 75.0)
    page = saved([dim, bright], limits=(0, 100), scale_bar=False)
    assert where(page, 64).sum() == pytest.approx(where(page, 191).sum(), rel=1e-3)
    assert where(page, 64).sum() >= 1200**2


@pytest.mark.parametrize("names", [("DAPI", "Tubulin"), ("", ""), ("PMT", "PMT")])
def test_each_channel_keeps_its_colour_and_window_and_they_add_up(saved, names):
    channels = tuple(map(Channel, names, ("#ff0000", "#00ff00"), strict=True))
    page = saved([replace(CELLS, channels=channels)], **SMALL)
    third = where(page, YELLOW).sum()
    assert third > 1000
    for colour in (RED, GREEN):  # two thirds of its own panel, and one of the merged one
        assert where(page, colour).sum() == pytest.approx(3 * third, rel=0.03)


def test_a_result_is_shown_in_the_window_of_its_source(saved):
    page = saved([CELLS, CELLS.with_data(BANDS * 0.2)], channels="apart", **SMALL)
    assert where(page, (51, 0, 0)).sum() == where(page, RED).sum() > 0
    assert where(page, (0, 51, 0)).sum() == where(page, GREEN).sum() > 0


def test_limits_can_be_given_for_each_channel(saved):
    page = saved([CELLS], limits=[(0, 50), (0, 12500)], channels="merged", **SMALL)
    assert where(page, (51, 102, 0)).any()


def test_a_channel_in_the_index_is_shown_alone(texts):
    assert texts([CELLS], index=[1], scale_bar=False) == ["Tubulin, original"]


def test_titles_name_the_channel_and_the_method(texts):
    smooth = burnish.denoise(CELLS, method="median", noise=1)
    layers = [each.channel(at) for at in (0, 1) for each in (CELLS, smooth)]
    stages, channels = ("original", "denoised (median)"), ("DAPI", "Tubulin", "Merged")
    expected = [f"{channel}, {stage}" for stage in stages for channel in channels]
    assert texts([CELLS, smooth], scale_bar=False) == texts(layers, scale_bar=False) == expected
    assert texts([CELLS, smooth], titles=["a", "b"], channels="merged", scale_bar=False) == [
        "Merged, a",
        "Merged, b",
    ]


def test_a_users_text_stays_text_whatever_their_settings(texts):
    titles = [r"$\frac{1$ <b>&", "_under\x00score"]
    with mpl.rc_context({"text.usetex": True, "svg.fonttype": "path"}):
        found = texts([np.eye(9)] * 2, titles=titles, profile=[(0, 0), (8, 8)])
        assert mpl.rcParams["text.usetex"]
    assert found.count(titles[0]) == found.count("_under score") == 2  # title and legend


def test_bars_and_profiles_have_ticks_and_units(texts):
    found = texts([CELLS], colour_bar=True, profile=[(0, 5), (29, 5)])
    assert {"2 µm", "Distance (µm)", "Intensity", "10", "4000"} <= set(found)


@pytest.mark.parametrize("ending", ["pdf", "svg", "tif", "png"])
def test_a_file_has_its_width_and_no_trace_of_where_or_when_it_was_made(tmp_path, ending):
    paths = [tmp_path / f"{name}.{ending}" for name in ("Smith", "Jones")]
    for path in paths:
        burnish.save_figure([CELLS], path, width=127, dpi=120)
    content = paths[0].read_bytes()
    assert content == paths[1].read_bytes()
    assert not re.search(rb"CreationDate|dc:date", content)
    if ending in ("tif", "png"):
        with Image.open(paths[0]) as page:
            assert (page.width, round(page.info["dpi"][0]), page.mode) == (600, 120, "RGB")
    else:
        points = re.search(rb'(?:MediaBox \[ 0 0 |width=")([\d.]+)', content)[1]
        assert float(points) == pytest.approx(5 * 72)
        assert (b"/FontFile2" if ending == "pdf" else b"<text") in content


def test_the_scale_bar_has_its_stated_length(saved):
    image = burnish.Image(np.zeros((400, 400)), scale=(0.1, 0.1), units=("millimeter",) * 2)
    page = saved([image])
    panel = page[box_of(where(page, 0))]
    assert where(panel, 255).sum(1).max() == pytest.approx(panel.shape[1] / 4, abs=1)  # 10 mm


def test_outlines_lie_on_the_borders_of_labels(saved):
    labels = np.zeros((20, 20), int)
    labels[5:10, 2:16] = 7
    page = saved([np.zeros((40, 40))], outlines=labels, **SMALL)
    panel = page[box_of(where(page, 0))]
    rows, columns = np.nonzero(where(panel, GOLD))
    sides = np.array([rows.min(), rows.max(), columns.min(), columns.max()]) / len(panel) * 20
    assert sides == pytest.approx([5, 10, 2, 16], abs=0.1)
    assert not panel[round(7.5 / 20 * len(panel)), len(panel) // 2].any()


def test_an_inset_shows_single_pixels_of_a_huge_lazy_image(saved):
    pixels = da.zeros((5000, 5000), dtype="u1", chunks=2500)
    pixels[1001, 1001] = 100
    page = saved([pixels], limits=(0, 255), inset=[(999.5, 999.5), (1003.5, 1003.5)], **SMALL)
    spot, panel = (box_of(where(page, value))[1] for value in (100, 0))
    assert spot.stop - spot.start == pytest.approx(0.42 / 4 * (panel.stop - panel.start), abs=2)


def test_a_profile_follows_a_ramp_in_true_lengths():
    ramp = burnish.Image(np.add.outer(10.0 * np.arange(20), np.arange(30)), scale=(2, -0.5))
    plane = FieldOfView.shared_by([ramp]).plane(ramp, ())
    distances, values = profile_of(plane, np.array([(4, -1), (16, -9.0)]))
    assert distances[-1] == pytest.approx(np.hypot(12, 8))
    assert values == pytest.approx(np.linspace(22, 98, len(values)))
    assert np.isnan(profile_of(plane, np.array([(4, -1), (4, 9.0)]))[1][-1])


@pytest.mark.parametrize(
    ("plane", "sides"),
    [("axial", "RL"), ("coronal", "RL"), ("sagittal", "AP")],
)
@pytest.mark.parametrize("seed", range(3))
def test_a_patient_lies_the_same_way_however_a_file_stores_them(saved, texts, plane, sides, seed):
    random, affine = np.random.default_rng(seed), np.eye(4)
    affine[:3, :3] = random.permutation(np.eye(3)) * random.choice([-1, 1], 3)
    affine[:3, 3] = -affine[:3, :3] @ np.full(3, 3.5)
    right, front, head = np.tensordot(affine[:3, :3], np.indices((8, 8, 8))[::-1] - 3.5, 1)
    towards = {"axial": (right, front), "coronal": (right, head), "sagittal": (front, head)}[plane]
    patient = burnish.Image((np.minimum(*towards) > 0) * 100.0 + 50, "ZYX", affine=affine)
    page = saved([patient], plane=plane, limits=(0, 255), **SMALL)
    rows, columns = box_of(where(page, 150))
    assert max(rows.stop / len(page), columns.stop / page.shape[1]) < 0.6  # the top left quarter
    assert texts([patient], plane=plane, scale_bar=False)[:2] == list(sides)


def test_an_ultrasound_figure_loses_what_is_burnt_around_it(saved):
    source = burnish.Image(scanner_screen()[0], is_ultrasound=True)
    name = {"inset": [(10, 0), (35, 40)], "titles": [""], **SMALL}
    erased = source.with_data(np.where(burnish.scan_area(source), source.data, 0))
    options = {"limits": (0, 255), **name}
    assert np.array_equal(saved([source], **options), saved([erased], outside="keep", **options))
    assert not np.array_equal(
        saved([source], **options), saved([source], outside="keep", **options)
    )


def test_a_video_has_every_frame(tmp_path):
    movie = burnish.Image(np.random.default_rng(0).random((7, 33, 41)), "TYX")
    burnish.save_figure([movie], tmp_path / "a.mp4", profile=[(1, 1), (30, 30)])
    assert imageio_ffmpeg.count_frames_and_secs(tmp_path / "a.mp4")[0] == 7


def test_the_command_gives_the_same_figure_and_spares_its_input(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    burnish.write(CELLS, "cells.tif")
    flags = "--width 90 --dpi 80 --colour-bar --inset 2,2:9,9 --limits 0 20 --limits 0 9000"
    assert CliRunner().invoke(main, f"figure cells.tif a.png {flags}").exit_code == 0
    options = {"inset": [(2, 2), (9, 9)], "limits": [(0, 20), (0, 9000)], "colour_bar": True}
    burnish.save_figure([CELLS], "b.png", width=90, dpi=80, **options)
    assert (tmp_path / "a.png").read_bytes() == (tmp_path / "b.png").read_bytes()
    assert (
        "another name" in CliRunner().invoke(main, "figure cells.tif cells.tif --overwrite").output
    )


def test_matplotlib_loads_late_and_pyplot_never(tmp_path):
    script = """
import sys, burnish
save_figure = burnish.save_figure
assert "matplotlib" not in sys.modules
save_figure([[[0, 1], [1, 0]]], "a.pdf", dpi=50)
assert "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("a.docx", {}, ".pdf"),
        ("a.gif", {}, "single plane"),
        ("a.png", {"titles": "ab"}, "2 titles"),
        ("a.png", {"plane": "axial"}, "which way"),
        ("a.png", {"plane": "ZX"}, "no plane ZX"),
        ("a.png", {"dpi": 0}, "dpi"),
        ("a.png", {"width": 1000, "dpi": 2400}, "Lower its width"),
        ("a.png", {"width": 20, "profile": [(0, 0), (1, 1)]}, "need a width"),
        ("a.png", {"inset": [(50, 50), (60, 60)]}, "covers none"),
        ("a.png", {"profile": [(0, 0), (1,)]}, "two different"),
        ("a.png", {"limits": (2, 1)}, "higher value"),
        ("a.png", {"outlines": burnish.Image(np.ones((4, 4), int))}, "only part"),
    ],
)
def test_bad_requests_leave_no_file(tmp_path, name, options, cause):
    with pytest.raises(ValueError, match=cause):
        burnish.save_figure([np.eye(9)], tmp_path / name, **options)
    assert not list(tmp_path.iterdir())
