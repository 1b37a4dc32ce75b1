"""Inputs, and whatever else lies at a target, survive every write."""

import os
import socket
import subprocess
import sys
from dataclasses import replace

import dask.array as da
import dicom_sources
import h5py
import numpy as np
import pytest
import zarr
from click.testing import CliRunner
from numpy.testing import assert_array_equal

import burnish
from burnish import BurnishWarning, Cancelled, read, write
from burnish.cli import main


def command(*words):
    return CliRunner().invoke(main, ["add-noise", *map(str, words), "--noise", "3", "--seed", "0"])


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_a_batch_into_its_own_folder_leaves_every_input(tmp_path, ct_series, pixels):
    (study := tmp_path / "study").mkdir()
    for name in ("study/one", "study/two"):
        ct_series(name=name)
    for name in ("a.ome.tif", "b.ome.zarr"):
        write(pixels(9, 9), study / name)
    before = contents(study)
    assert command(study, study, "--overwrite").exit_code == 0
    assert before.items() <= contents(study).items()
    assert read(study / "one-2").shape == read(study / "one").shape


def test_slices_are_not_replaced_even_by_name(ct_series):
    before = contents(folder := ct_series()[0])
    assert "would replace an input" in command(folder, folder, "--overwrite").output
    assert contents(folder) == before


def test_no_file_of_a_stack_is_replaced_by_its_result(tmp_path, pixels):
    for number in range(3):
        write(pixels(9, 9), tmp_path / f"s{number}.tif")
    before = contents(tmp_path)
    assert "would replace an input" in command(tmp_path, tmp_path / "s0.tif", "--overwrite").output
    assert contents(tmp_path) == before
    assert command(tmp_path / "s0.tif", tmp_path / "s0.tif", "--overwrite").exit_code == 0


def test_a_second_echo_is_not_replaced_with_the_first(tmp_path):
    files = dicom_sources.mr() + dicom_sources.mr()
    for number, file in enumerate(files):
        file.EchoTime = 10 + 10 * (number // 3)
    folder = dicom_sources.saved(files, tmp_path / "a")
    with pytest.raises(FileExistsError, match="other series"):
        write(read(folder, series=0), folder, overwrite=True)


def test_a_mask_among_the_results_stays(tmp_path, pixels):
    for name in ("in/a.npy", "in/b.npy", "out/a.npy"):
        write(pixels(9, 9), tmp_path / name)
    before = contents(tmp_path)
    assert (
        command(
            tmp_path / "in", tmp_path / "out", "--mask", tmp_path / "out/a.npy", "--overwrite"
        ).exit_code
        == 0
    )
    assert before.items() < contents(tmp_path).items()


@pytest.mark.parametrize("version", [2, 3])
def test_a_store_of_other_things_is_not_replaced(tmp_path, pixels, version):
    group = zarr.open_group(store := tmp_path / "project.zarr", mode="w", zarr_format=version)
    group["raw"], group["other"] = pixels(9, 9), pixels(5, 5)
    before = contents(store)
    assert command(store / "raw", store, "--overwrite").exit_code == 1
    with pytest.raises(FileExistsError, match="also holds other"):
        write(pixels(9, 9), store, overwrite=True)
    assert contents(store) == before


@pytest.mark.parametrize("version", ["0.4", "0.5"])
def test_labels_and_notes_in_a_store_are_kept_unless_written_anew(tmp_path, pixels, version):
    store, marks = tmp_path / "a.zarr", {"cells": pixels(9, 9)}
    write(pixels(9, 9), store, labels=marks, ome_version=version)
    with pytest.raises(FileExistsError, match="labels/cells"):
        write(pixels(9, 9), store, overwrite=True)
    write(new := pixels(9, 9), store, labels=marks, overwrite=True)
    (store / "notes.txt").write_text("mine")
    with pytest.raises(FileExistsError, match=r"notes\.txt"):
        write(pixels(9, 9), store, labels=marks, overwrite=True)
    assert_array_equal(read(store), new)


def test_a_file_of_several_images_is_not_replaced(tmp_path, pixels):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["exchange/data"], file["slices/volume"] = pixels(9, 9), pixels(9, 9)
    with pytest.raises(FileExistsError, match="other images"):
        write(pixels(9, 9), tmp_path / "a.h5", overwrite=True)


@pytest.mark.parametrize("name", ["a.tif", "a.zarr", "a"])
def test_a_target_that_appears_meanwhile_stays(tmp_path, pixels, name):
    with pytest.raises(FileExistsError, match="exists"):
        write(
            pixels(9, 9),
            tmp_path / name,
            progress=lambda *_: (tmp_path / name).write_text("theirs"),
        )
    assert (tmp_path / name).read_text() == "theirs"


def test_a_stale_claim_whose_process_number_was_used_again(tmp_path, pixels):
    (stage := tmp_path / "a.tif.partial").mkdir()
    (stage / "burnish-writer").write_text(f"{os.getpid()} {socket.gethostname()}")
    with pytest.raises(FileExistsError, match=r"delete .*a\.tif\.partial"):
        write(pixels(9, 9), tmp_path / "a.tif")
    os.utime(stage / "burnish-writer", (1e9, 1e9))
    write(pixels(9, 9), tmp_path / "a.tif")
    assert [each.name for each in tmp_path.iterdir()] == ["a.tif"]


def test_odd_entries_neither_stop_a_batch_nor_hide_its_failures(tmp_path, pixels):
    (folder := tmp_path / "in").mkdir()
    (folder / "loop.tif").symlink_to("loop.tif")
    (folder / os.fsdecode(b"bad\xe9.tif")).write_text("damaged")
    write(pixels(9, 9), folder / os.fsdecode(b"caf\xe9.tif"))
    write(pixels(9, 9), folder / "z.tif")
    words = ["denoise", folder, tmp_path / "out", "--noise", "0"]
    done = subprocess.run(
        [sys.executable, "-m", "burnish", *words], capture_output=True, check=False
    )
    assert (done.returncode, len(list((tmp_path / "out").iterdir()))) == (1, 2)
    assert all(part in done.stderr for part in (b"2 of 4 failed", b"bad\\udce9.tif", b"loop.tif"))


class TestResume:
    def stopped(self, image, path):
        def stop(done, total):
            if done == total - 1:
                raise Cancelled

        with pytest.raises(Cancelled):
            write(image, path, progress=stop, workers=1)

    def first_count(self, image, path):
        counts = []
        write(image, path, resume=True, progress=lambda done, _: counts.append(done))
        assert_array_equal(read(path), image)
        return counts[0]

    @pytest.fixture
    def work(self, tmp_path, pixels):
        np.save(tmp_path / "in.npy", pixels(4, 300, 1100))
        np.save(tmp_path / "mask.npy", pixels(300, 1100) > 9)

        def made(before=1, after=1):
            """Each edit touches one corner, so a block that is made again need not show it."""
            corner = da.from_array(np.pad([[1]], [(0, 299), (0, 1099)]))
            source = read(tmp_path / "in.npy")
            edited = replace(source, data=source.data + corner * before)
            result = burnish.add_noise(edited, 5, seed=0, mask=read(tmp_path / "mask.npy"))
            return replace(result, data=result.data + corner * after)

        return made

    def test_the_same_edits_and_a_mask_from_a_file_go_on(self, tmp_path, work):
        self.stopped(work(), tmp_path / "a.zarr")
        assert self.first_count(work(), tmp_path / "a.zarr") > 3

    @pytest.mark.parametrize("edit", ["before", "after"])
    def test_another_edit_starts_over(self, tmp_path, work, edit):
        self.stopped(work(), tmp_path / "a.zarr")
        with pytest.warns(BurnishWarning, match="Starting over"):
            assert self.first_count(work(**{edit: 2}), tmp_path / "a.zarr") == 1

    def test_every_operation_has_the_same_identity_in_another_process(self, tmp_path):
        np.save(tmp_path / "in.npy", np.random.default_rng(0).poisson(900, (40, 3, 48)))
        script = (
            "import sys, burnish; from burnish.execution.identity import identity_of\n"
            "image = burnish.read(sys.argv[1])\n"
            "steps = burnish.denoise, burnish.upscale, burnish.segment\n"
            "results = [step(image, axes='YZX') for step in steps]\n"
            "results.append(burnish.ct.process(image, axes='AYX', flats=1000, center=23.5))\n"
            "print([identity_of(each.data) for each in results])"
        )
        one, other = (
            subprocess.check_output([sys.executable, "-c", script, tmp_path / "in.npy"])
            for _ in range(2)
        )
        assert one == other
