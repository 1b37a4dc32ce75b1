"""The manual's examples run, its links lead somewhere, and its reference is current."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import numpy as np
import pydicom
import pytest
from click.testing import CliRunner

import burnish
from burnish.cli import main
from burnish.core.layers import image_of_layer

ROOT = Path(__file__).parents[2]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
EXAMPLES = {
    name: re.findall(r"```(python|sh)\n(.*?)```", path.read_text(encoding="utf-8"), re.DOTALL)
    for name, path in PAGES.items()
}


@pytest.fixture
def user_files(viewer, tmp_path, monkeypatch):
    def sample(key):
        return image_of_layer(viewer.open_sample("napari-burnish", key)[0])

    monkeypatch.chdir(tmp_path)
    loop = burnish.crop(sample("ultrasound"), [(0, 3)])
    burnish.write(loop, "loop.dcm")
    burnish.write(sample("nuclei"), "cells.tif")
    burnish.write(sample("projections"), "scan.h5")
    Path("clean-scans").mkdir()
    burnish.write(loop.data[0], "clean-scans/first.png")
    Path("ct-series").mkdir()
    shutil.copy(pydicom.examples.get_path("ct"), "ct-series")
    brain = burnish.Image(loop.data[:, 150:214, 200:264], "ZYX", affine=np.eye(4))
    burnish.write(brain, "brain.nii.gz")
    viewer.layers.clear()


@pytest.mark.parametrize("page", [name for name in PAGES if EXAMPLES[name]])
def test_the_examples_run(page, user_files, viewer):
    names = {"burnish": burnish, "viewer": viewer}
    for language, code in EXAMPLES[page]:
        if language == "python":
            exec(compile(code, page, "exec"), names)
            continue
        for line in code.splitlines():
            ran = CliRunner().invoke(main, shlex.split(line)[1:], catch_exceptions=False)
            assert ran.exit_code == 0, f"{line}\n{ran.output}"


def test_links_lead_somewhere():
    for page in PAGES.values():
        for file, anchor in re.findall(
            r"\]\((?!http)([^)#]+)#?([^)]*)\)", page.read_text(encoding="utf-8")
        ):
            assert (page.parent / file).exists(), file
            if anchor:
                text = (page.parent / file).read_text(encoding="utf-8").lower()
                assert f"# {anchor.replace('-', ' ')}\n" in text, anchor


def test_the_reference_is_current():
    script = runpy.run_path(str(ROOT / "docs" / "make_reference.py"))
    assert script["PAGE"].read_text(encoding="utf-8").strip() == "\n".join(script["lines"]())
