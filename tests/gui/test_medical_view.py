"""The side marks are checked against the pixels on the screen, since a wrong one can do harm."""

import itertools

import nibabel
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import burnish
from burnish.gui.medical.view import marks_on_show
from burnish.gui.workarounds import work_around_napari

OURS = {"plugin": "napari-burnish"}
STANDARD = {"axial": "APRL", "coronal": "SIRL", "sagittal": "SIAP"}
LEVELS, CENTRE = {"L": 250, "A": 170, "S": 90}, 40
OPPOSITE = dict(zip("LASRPI", "RPILAS", strict=True))
STORED = [
    np.transpose([order, signs])
    for order in itertools.permutations(range(3))
    for signs in itertools.product((1, -1), repeat=3)
]


def head(stored):
    """Three blocks of different brightness: left of, in front of and above a central one."""
    values, middle = np.zeros((15, 15, 15), np.uint8), slice(5, 10)
    values[middle, middle, middle] = CENTRE
    values[:3, middle, middle] = LEVELS["L"]
    values[middle, -3:, middle] = LEVELS["A"]
    values[middle, middle, -3:] = LEVELS["S"]
    return nibabel.Nifti1Image(values, np.diag([1.0, 1.2, 1.5, 1])).as_reoriented(stored)


def sides_on_screen(viewer):
    """The top, bottom, left and right, as the blocks in a screenshot tell them."""
    screen, sides = viewer.screenshot(flash=False)[..., :3].astype(int), [""] * 4
    centre = np.argwhere((screen == CENTRE).all(-1)).mean(0)
    for side, level in LEVELS.items():
        block = np.argwhere((screen == level).all(-1))
        if len(block) > 500:
            offset = block.mean(0) - centre
            axis = int(abs(offset).argmax())
            edge = 2 * axis + int(offset[axis] > 0)
            sides[edge], sides[edge ^ 1] = side, OPPOSITE[side]
    return "".join(sides)


def assert_marked(viewer, expected=None):
    assert "".join(marks_on_show(viewer)) == sides_on_screen(viewer) != ""
    assert expected in (None, sides_on_screen(viewer))


@pytest.fixture
def open_head(viewer, tmp_path):
    def open_(stored, name="head.nii"):
        head(stored).to_filename(tmp_path / "stored.nii")
        burnish.write(burnish.read(tmp_path / "stored.nii"), tmp_path / name, overwrite=True)
        (layer,) = viewer.open(tmp_path / name, **OURS)
        layer.contrast_limits = 0, 255
        return layer

    return open_


def test_any_stored_orientation_gets_the_standard_views(viewer, open_head):
    for stored, name in zip(STORED[1::13], itertools.cycle(["head.nii", "head.dcm"])):
        open_head(stored, name)
        assert sides_on_screen(viewer) in STANDARD.values()
        for plane, sides in STANDARD.items():
            viewer.window.dock_widgets["Medical view"].buttons[plane].click()
            assert_marked(viewer, sides)
        viewer.layers.clear()
    assert viewer.scene.camera.orientation2d == ("down", "right")
    assert not any(marks_on_show(viewer))


def test_the_marks_follow_the_user_or_go(viewer, open_head):
    layer = open_head(STORED[0])
    viewer.scene.camera.orientation2d = "up", "right"
    assert_marked(viewer, "APLR")
    viewer.dims.transpose()
    assert_marked(viewer)
    viewer.dims.transpose()
    layer.rotate = 90
    viewer.reset_view()
    assert_marked(viewer)
    layer.rotate, layer.scale = 0, layer.scale * (1, 1, -1)
    assert not any(marks_on_show(viewer))
    layer.scale = abs(layer.scale)
    viewer.dims.ndisplay = 3
    assert not any(marks_on_show(viewer))
    viewer.dims.ndisplay = 2
    other = open_head(STORED[4], "mirrored.nii")
    assert "not marked" in marks_on_show(viewer)[0]
    other.visible = False
    viewer.reset_view()
    assert_marked(viewer, "APRL")
    viewer.add_image(layer.data[..., ::-1], scale=layer.scale, units=layer.units)
    assert not any(marks_on_show(viewer)[1:])


def test_a_result_keeps_the_view_and_saves_as_its_source(
    viewer, open_head, open_widget, press_run, tmp_path
):
    source = open_head(STORED[21])
    medical, widget = viewer.window.dock_widgets["Medical view"], open_widget("Denoise")
    medical.buttons["coronal"].click()
    widget.control("strength").value, widget.control("noise").value = 0, "1"
    press_run(widget)
    assert not source.visible
    assert_marked(viewer, "SIRL")
    viewer.layers[1].save(str(tmp_path / "result.nii"), **OURS)
    saved, stored = nibabel.load(tmp_path / "result.nii"), head(STORED[21])
    assert_array_equal(saved.get_fdata(), stored.get_fdata())
    assert_allclose(saved.affine, stored.affine, atol=1e-5)

    next(it for it in medical.windows.menu().actions() if it.text().startswith("Lung")).trigger()
    widget.result_bar.flip_button.click()
    assert (source.visible, list(source.contrast_limits)) == (True, [-1350, 150])


def test_the_slider_reaches_the_last_slice_whatever_the_rounding(viewer):
    work_around_napari(viewer)
    random = np.random.default_rng(0)
    layer = viewer.add_image(np.zeros((25, 4, 4)))
    for step, start in random.uniform((0.5, -100), (7, 100), (20, 2)):
        layer.scale, layer.translate = (step, 1, 1), (start, 0, 0)
        assert viewer.dims.nsteps[0] == 25
