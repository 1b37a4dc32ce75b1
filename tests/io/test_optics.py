"""A channel has the optics that its file states, and no others."""

from dataclasses import replace

import pytest
import tifffile

from burnish import Image, read, write
from burnish.core.acquisition import Channel
from burnish.core.optics import Optics
from burnish.io.record import record_of, restored

CONFOCAL = Optics("confocal", 1.2, 520, 1.333, excitation=488, pinhole=1.25)
TURRET = """<Objective ID="Objective:0" LensNA="0.3" Immersion="Air"/>
<Objective ID="Objective:1" LensNA="1.4" Immersion="Oil"/>"""


def ome_optics(path, pixels, objectives, settings, *channels):
    listed = "".join(f'<Channel ID="Channel:{i}" {each}/>' for i, each in enumerate(channels))
    description = f"""<?xml version="1.0" encoding="UTF-8"?>
    <OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06">
    <Instrument ID="Instrument:0">{objectives}</Instrument><Image ID="Image:0">{settings}
    <Pixels ID="Pixels:0" DimensionOrder="XYCZT" Type="uint16" SizeX="6" SizeY="5" SizeZ="1"
    SizeC="{len(channels)}" SizeT="1">{listed}<TiffData/></Pixels></Image></OME>"""
    values = pixels(len(channels), 5, 6)
    tifffile.imwrite(
        path, values, description=description.encode(), metadata=None, photometric="minisblack"
    )
    return [channel.optics for channel in read(path).channels]


def test_ome_gives_each_channel_the_objective_that_was_used(tmp_path, pixels):
    assert ome_optics(
        tmp_path / "a.tif",
        pixels,
        TURRET,
        '<ObjectiveSettings ID="Objective:1" RefractiveIndex="1.518"/>',
        'AcquisitionMode="WideField" EmissionWavelength="461"',
        'AcquisitionMode="LaserScanningConfocalMicroscopy" PinholeSize="43" '
        'EmissionWavelength="0.52" EmissionWavelengthUnit="µm" ExcitationWavelength="488"',
        'AcquisitionMode="WideField" ContrastMethod="Phase" EmissionWavelength="0"',
    ) == [
        Optics("widefield", 1.4, 461, 1.518),
        Optics("confocal", 1.4, 520, 1.518, excitation=488),
        Optics(None, 1.4, None, 1.518),
    ]


@pytest.mark.parametrize(
    ("objectives", "settings", "expected"),
    [
        (TURRET, "", None),
        (TURRET, '<ObjectiveSettings ID="Objective:1"/>', Optics(None, 1.4, None, 1.515)),
        ('<Objective ID="Objective:0" LensNA="0.8" Immersion="Multi"/>', "", Optics(None, 0.8)),
        ('<Objective ID="Objective:0" LensNA="n/a" Immersion="Other"/>', "", None),
        ('<Objective ID="Objective:0" LensNA="NaN"/>', "", None),
    ],
)
def test_what_ome_leaves_open_is_not_guessed(tmp_path, pixels, objectives, settings, expected):
    channel = 'AcquisitionMode="SPIM"'
    assert ome_optics(tmp_path / "a.tif", pixels, objectives, settings, channel) == [expected]


NOTES = """Information|Image|Channel|AcquisitionMode #1 = WideField
Information|Image|Channel|AcquisitionMode #2 = LaserScanningConfocalMicroscopy
Information|Image|Channel|EmissionWavelength = 520.00000000000008
Information|Image|Channel|ExcitationWavelength = 488
Information|Image|Channel|Id #1 = 17
Information|Image|Channel|Id #2 = 18
Information|Image|Channel|PinholeSizeAiry #1 = 1
Information|Image|Channel|PinholeSizeAiry #2 = 1.25
Information|Image|RefractiveIndex = 1.333
Information|Instrument|Objective|LensNA = 1.2000000000000002
"""


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["c:1/2 - a", "c:2/2 - a"], [Optics("widefield", 1.2, None, 1.333), CONFOCAL]),
        (["c:2/2 - a"], [CONFOCAL]),
        (["", ""], [None, None]),
    ],
)
def test_fijis_notes_follow_channels_that_were_split(tmp_path, pixels, labels, expected):
    metadata = {"axes": "CYX", "Info": NOTES, "Labels": labels}
    tifffile.imwrite(tmp_path / "a.tif", pixels(len(labels), 5, 6), imagej=True, metadata=metadata)
    assert [channel.optics for channel in read(tmp_path / "a.tif").channels] == expected


@pytest.mark.parametrize(
    "ending", [".ome.tif", ".ome.zarr", ".nii", ".h5", ".png", ".nrrd", ".mrc"]
)
def test_optics_survive_a_save(tmp_path, pixels, ending):
    write(Image(pixels(5, 6), channels=(Channel(optics=CONFOCAL),)), tmp_path / f"a{ending}")
    assert read(tmp_path / f"a{ending}").channels[0].optics == CONFOCAL


def test_a_record_of_format_1_has_no_optics(movie):
    record = dict(record_of(movie, movie.axes), format=1)
    for channel in record["channels"]:
        del channel["optics"]
    assert restored(replace(movie, channels=()), record).channels == movie.channels
