import copy
import json
import pickle

import dask.array as da
import nibabel
import numpy as np
import pydicom
import pytest
import tifffile
from npe2 import PluginManifest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

import burnish
from burnish.core.acquisition import Channel
from burnish.core.layers import layer_like
from burnish.gui.files.reader import get_reader
from burnish.gui.files.series_list import SeriesList
from burnish.io import formats, spilling

OURS = {"plugin": "napari-burnish"}


def test_the_manifest_names_every_format():
    offered = PluginManifest.from_distribution("napari-burnish").contributions
    written = {ending for writer in offered.writers for ending in writer.filename_extensions}
    assert written - {".dicom-folder"} == {
        ending for form in formats.declared() for ending in form.written_endings
    }
    for ending in (ending for form in formats.declared() for ending in form.read_endings):
        assert "*" + ending.removeprefix(".ome") in offered.readers[0].filename_patterns


def test_other_folders_are_declined(tmp_path):
    (tmp_path / "notes.txt").write_text("no image")
    assert get_reader(str(tmp_path)) is None


@pytest.mark.parametrize("name", ["a.ome.tif", "a.ome.zarr"])
def test_channels_open_as_layers_and_save_back(viewer, tmp_path, noisy, name):
    channels = (Channel("nuclei", "#0000ff"), Channel("actin", "#ff8000"))
    values = np.stack([[noisy, noisy.T]] * 3)
    image = burnish.Image(
        values, "ZCYX", (2, 1, 0.5, 0.5), (4, 0, 5, 6), ("um", None, "um", "um"), channels=channels
    )
    burnish.write(image, tmp_path / name)
    nuclei, actin = viewer.open(tmp_path / name, **OURS)
    assert (nuclei.name, nuclei.colormap.name, actin.name) == ("nuclei, a", "blue", "actin, a")
    viewer.layers.reverse()
    viewer.layers.save(str(tmp_path / f"b{name}"), **OURS)
    back = burnish.read(tmp_path / f"b{name}")
    assert_array_equal(back, values)
    assert (back.axes, back.scale, back.translate) == ("ZCYX", image.scale, image.translate)
    assert back.units[0] == "micrometer"
    assert [(each.name, each.color) for each in back.channels] == [
        (each.name, each.color) for each in channels
    ]


def test_dicom_goes_through_a_layer_unseen(viewer, ct_series, open_widget, press_run, tmp_path):
    folder, _ = ct_series()
    assert viewer.open(next(folder.iterdir()), plugin=None)[0].data.shape == (48, 64)
    viewer.layers.clear()
    viewer.open(folder, **OURS)
    press_run(open_widget("Denoise"))
    result = viewer.layers[1]
    shown = json.dumps(result.metadata) + repr(result.metadata) + str(pickle.dumps(result.metadata))
    assert "ID-31415" not in shown
    assert tmp_path.name not in shown
    result.metadata = copy.deepcopy(result.metadata)
    result.save(str(tmp_path / "out.dcm"), **OURS)
    assert pydicom.dcmread(tmp_path / "out.dcm").PatientID == "ID-31415"
    affine = burnish.read(folder).affine
    assert_allclose(burnish.read(tmp_path / "out.dcm").affine, affine, atol=1e-5)

    source = viewer.layers[0]
    painted = viewer.add_labels(source.data > 0, scale=source.scale, translate=source.translate)
    painted.save(str(tmp_path / "mask.nii.gz"), **OURS)
    assert_allclose(nibabel.load(tmp_path / "mask.nii.gz").affine, affine, atol=1e-5)
    (opened,) = viewer.open(tmp_path / "mask.nii.gz", **OURS)
    assert type(opened) is type(painted)


def test_several_series_offer_a_choice(viewer, ct_series):
    ct_series()
    folder, second = ct_series((0, 1), SeriesNumber=9)
    assert len(viewer.open(folder, **OURS)) == 1
    (choice,) = (it for it in viewer.window.dock_widgets.values() if isinstance(it, SeriesList))
    choice.list.setCurrentRow(1)
    choice.button.click()
    assert_array_equal(viewer.layers[1].data, second)


def test_files_open_as_a_stack(viewer, tmp_path, noisy):
    for number in (10, 9):
        tifffile.imwrite(tmp_path / f"{number}.tif", noisy + number)
    (layer,) = viewer.open([tmp_path / "10.tif", tmp_path / "9.tif"], stack=True, **OURS)
    assert_array_equal(layer.data, [noisy + 9, noisy + 10])


def test_a_foreign_pyramid_saves_at_full_size_with_its_labels(viewer, tmp_path, noisy):
    viewer.add_image([da.from_array(noisy), da.from_array(noisy[::2, ::2])], scale=(2, 3))
    viewer.add_labels((noisy > 99).astype(int), scale=(2, 3), name="cells")
    viewer.layers.save(str(tmp_path / "a.zarr"), **OURS)
    image, labels = viewer.open(tmp_path / "a.zarr", **OURS)
    assert_array_equal(image.data, noisy)
    assert_array_equal(labels.data, noisy > 99)
    assert tuple(labels.scale) == (2, 3)
    with pytest.raises(OSError, match="one at a time"):
        viewer.layers.save(str(tmp_path / "a.tif"), **OURS)


def test_a_rotated_layer_keeps_its_place_and_gains_no_orientation(viewer, tmp_path, noisy):
    layer = viewer.add_image(noisy, scale=(2, 3), rotate=30, translate=(5, 6))
    layer.save(str(tmp_path / "a.nii"), **OURS)
    assert nibabel.load(tmp_path / "a.nii").header["sform_code"] == 0
    place = burnish.read(tmp_path / "a.nii").affine @ (7, 11, 0, 1)
    assert_allclose(place[1::-1], layer.data_to_world((11, 7)), rtol=1e-6)


def test_the_user_sets_the_scale(viewer, open_widget, tmp_path, noisy):
    layers = [viewer.add_image(noisy), viewer.add_image(noisy)]
    widget = open_widget("Set scale")
    widget.steps[0].value, widget.steps[1].value = "0.25 um", "half"
    widget.button.native.click()
    assert "no step" in widget.status.value
    widget.steps[1].value, widget.units[1].value = "0.5", "micrometer"
    widget.button.native.click()
    assert "0.5 µm wide" in widget.status.value
    assert [menu.current_choice for menu in widget.units] == ["µm", "µm"]
    layers[0].save(str(tmp_path / "a.tif"), **OURS)
    back = burnish.read(tmp_path / "a.tif")
    assert (back.scale, back.units) == ((0.25, 0.5), ("micrometer",) * 2)
    assert tuple(layers[1].scale) == (0.25, 0.5)


def test_a_large_result_opens_from_disk(
    viewer, open_widget, press_run, noisy, tmp_path, monkeypatch
):
    monkeypatch.setenv("BURNISH_SCRATCH", str(tmp_path))
    monkeypatch.setattr(spilling, "memory_budget", lambda: 1000)
    values = np.tile(noisy, (2, 2))
    viewer.add_image(values, scale=(2, 2))
    assert "temporary store" in press_run(open_widget("Denoise"))
    result = viewer.layers[1]
    assert result.multiscale
    assert not any(name.startswith("burnish") for name in result.data[0].dask.layers)
    assert_array_equal(result.data[0], burnish.denoise(values))
    assert len(list(tmp_path.glob("*/result.ome.zarr"))) == 1


def test_results_of_another_kind_or_shape_become_layers(viewer, noisy):
    source = viewer.add_image(noisy, colormap="magma", axis_labels=("angle", "x"))
    labels = burnish.Image((noisy > 99).astype(np.int32), "AX", is_labels=True)
    assert layer_like(source, labels, "labels").as_layer_data_tuple()[2] == "labels"
    slices = layer_like(source, burnish.Image(noisy[:9, :9] / 1e4), "slices", same_space=False)
    assert (slices.axis_labels, slices.contrast_limits[1] < 1) == (("y", "x"), True)


@pytest.mark.parametrize("samples", [3, 4])
@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_a_colour_result_is_drawn_like_its_source(viewer, tmp_path, samples, dtype):
    values = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, (8, 8, samples), dtype)
    burnish.write(values, tmp_path / "a.png")
    (source,) = viewer.open(tmp_path / "a.png", **OURS)
    before = viewer.screenshot(flash=False)
    result = viewer.add_layer(burnish.denoise(source, strength=0))
    source.visible = False
    assert before.std() > 20
    assert_allclose(viewer.screenshot(flash=False).astype(int), before, atol=2)
    result.save(str(tmp_path / "b.png"), **OURS)
    assert_array_equal(burnish.read(tmp_path / "b.png"), values)


def test_naparis_own_save_to_folder_still_works(viewer, tmp_path):
    viewer.add_image(np.zeros((5, 6), np.uint8), name="one")
    viewer.add_labels(np.zeros((5, 6), np.uint8), name="two")
    viewer.layers.save(str(tmp_path / "folder"))
    assert sorted(each.stem for each in (tmp_path / "folder").iterdir()) == ["one", "two"]


def test_a_dicom_folder_replaces_nothing(viewer, ct_series):
    folder, _ = ct_series()
    before = {file: file.read_bytes() for file in folder.iterdir()}
    viewer.open(folder, **OURS)
    with pytest.raises(FileExistsError, match="Choose another name"):
        viewer.layers.save(f"{folder}.dicom-folder", plugin="napari-burnish")
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


@pytest.mark.parametrize("name", ["a.nii", "a.dcm", "a.dicom-folder"])
def test_a_rotated_layer_is_not_mirrored(viewer, ct_series, tmp_path, name):
    folder, _ = ct_series()
    (layer,) = viewer.open(folder, **OURS)
    layer.rotate = 1
    viewer.layers.save(str(tmp_path / name), plugin="napari-burnish")
    old, new = (
        burnish.read(each).affine
        for each in (folder, tmp_path / name.removesuffix(".dicom-folder"))
    )
    turn = Rotation.from_matrix(new[:3, :3] @ np.linalg.inv(old[:3, :3]))
    assert np.degrees(turn.magnitude()) == pytest.approx(1, abs=1e-3)
    assert np.linalg.norm(new[:3, 3] - old[:3, 3]) < 1
