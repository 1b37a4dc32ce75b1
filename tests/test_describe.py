import importlib
import inspect
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from click.testing import CliRunner

import burnish
from burnish.cli import main
from burnish.core.acquisition import Channel
from burnish.core.references import references_in
from burnish.operations.shared.catalogue import all_operations

ROOT = Path(__file__).parents[1]
CITATION = yaml.safe_load((ROOT / "CITATION.cff").read_text(encoding="utf-8"))
PIXELS = np.random.default_rng(0).normal(100, 5, (2, 48, 48))
CELLS = burnish.Image(PIXELS, "CYX", channels=(Channel("DAPI"), Channel("GFP")))


def fields_of(entry):
    return {name: value.strip("{}") for name, value in re.findall(r"(\w+) = \{(.*)\}", entry)}


def with_step(**step):
    blank = {"version": "9", "parameters": {}, "measured": {}, "estimates": {}}
    return burnish.Image(PIXELS, provenance={"format": 2, "steps": [blank | step]})


def test_it_gives_the_steps_their_values_the_version_and_each_reference_once():
    once = burnish.denoise(CELLS.channel("GFP"), method="median", noise=4, strength=1.25)
    paragraph, listing = burnish.describe(burnish.denoise(once, method="median")).split("\n\n")
    facts = [f"Burnish {burnish.__version__} [1]", "GFP", "median method [2]", "strength = 1.25"]
    places = [paragraph.index(fact) for fact in facts]
    assert places == sorted(places)
    assert paragraph.count("[2]") == 2
    assert "noise = 4" in paragraph
    assert paragraph.count("It measured") == 1
    assert [line[:3] for line in listing.splitlines()] == ["[1]", "[2]"]
    assert "median filtering" in listing


def test_the_optics_are_given_in_words_with_their_units():
    plane = burnish.Image(PIXELS[0], scale=(0.1, 0.1), units=("um", "um"))
    optics = burnish.Optics("widefield", 1.2, 520, 1.333)
    text = burnish.describe(burnish.deconvolve(plane, optics, quality="fast"))
    assert "a widefield microscope (numerical aperture 1.2, emission at 520 nm, immersion" in text


def test_a_channel_is_described_by_its_own_steps():
    noisy = burnish.add_noise(CELLS.channel(0), 3, seed=1)
    both = burnish.merge_channels([noisy, burnish.denoise(CELLS.channel(1), method="mean")])
    assert re.search(
        "in channel DAPI, the Add noise.*in channel GFP, the De", burnish.describe(both)
    )
    assert "Add noise" not in burnish.describe(both.channel(1))


def test_the_command_reads_a_released_file():
    file = str(ROOT / "tests/released/labels.ome.tif")
    text = CliRunner().invoke(main, ["describe", file]).output
    for fact in ("Burnish 0.1.0", "lowrank", "size = 11.3 pixels", "threshold = 22.24", "Minaee"):
        assert fact in text
    assert CliRunner().invoke(main, ["describe", file, "--bibtex"]).output.count("@") == 3


def test_a_step_of_a_later_version_is_described_in_few_words():
    values = {"factor": {"Z": 3}, "angles": list(range(180)), "unset": None, "deep": [[[[[1]]]]]}
    text = burnish.describe(with_step(operation="sharpen", parameters=values))
    assert "sharpen step was run (factor = Z 3; angles = 180 values from 0 to 179;" in text
    assert "unset" not in text


def test_a_files_text_stays_text():
    image = with_step(operation="x\x1b[2J", version="1}\\input{a}")
    assert "\x1b" not in burnish.describe(image)
    assert r"1\textbraceright{}\textbackslash{}input" in burnish.describe(image, bibtex=True)


def test_an_image_without_steps_is_refused():
    with pytest.raises(ValueError, match="no record"):
        burnish.describe(PIXELS)


def test_the_bibtex_agrees_with_the_citation_file():
    methods = [each for operation in all_operations() for each in operation.methods.values()]
    entries = [fields_of(it.bibtex) for method in methods for it in references_in(method)]
    for work in CITATION["references"]:
        entry = next(each for each in entries if each["title"] == work["title"])
        names = [f"{each['family-names']}, {each['given-names'][0]}" for each in work["authors"]]
        assert all(map(str.startswith, entry["author"].split(" and "), names, strict=True))
        assert entry["author"].count(" and ") == len(names) - 1
        for ours, theirs in {"number": "issue", "pages": "start"}.items():
            assert entry.get(ours, "") == str(work.get(theirs, ""))
        for name in ("journal", "volume", "year", "doi"):
            assert entry.get(name, "") == str(work.get(name, ""))
    own = fields_of(burnish.describe(with_step(operation="x"), bibtex=True))
    assert own["title"] == CITATION["title"]
    assert own["author"].lower() == CITATION["authors"][0]["name"]


def test_every_reference_is_parsed_and_spelt_in_one_way():
    found = set()
    for path in (ROOT / "src").rglob("*.py"):
        if ".. [1]" in path.read_text(encoding="utf-8"):
            module = importlib.import_module(".".join(path.relative_to(ROOT / "src").parts)[:-3])
            parts = [module, *(each for _, each in inspect.getmembers(module, callable))]
            ours = (it for it in parts if inspect.getmodule(it) is module)
            found |= {reference for each in ours for reference in references_in(each)}
    keys = [re.match(r"@\w+\{(\w+)", reference.bibtex)[1] for reference in found]
    assert len(keys) > 30
    assert sorted(keys) == sorted(set(keys))
    assert all("author" in fields_of(reference.bibtex) for reference in found)


def test_a_meeting_is_no_journal():
    text = "\n.. [1] Li, Q.-A. (2010). Is it R&D? A Conference on Noise 2, 60-65. doi:10.1/a_b"
    (reference,) = references_in(SimpleNamespace(__doc__=text))
    assert reference.bibtex.startswith("@inproceedings{li2010is,")
    assert fields_of(reference.bibtex) == {
        "author": "Li, Q.-A.",
        "title": r"Is it R\&D?",
        "booktitle": "A Conference on Noise",
        "volume": "2",
        "pages": "60--65",
        "year": "2010",
        "doi": "10.1/a_b",
    }
