"""CZI, LIF and ND2. Their libraries write nothing, so the tests lay out small files."""

import struct
from types import MappingProxyType
from types import SimpleNamespace as Fields

import imagecodecs
import nd2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from burnish import read, read_all
from burnish.core.acquisition import Channel
from burnish.core.optics import Optics

CZI_XML = b"""<ImageDocument><Metadata><Information><Image>
<ObjectiveSettings><ObjectiveRef Id="O:1"/>
<RefractiveIndex>1.518</RefractiveIndex></ObjectiveSettings>
<Dimensions><Channels>
<Channel Id="0" Name="DAPI"><AcquisitionMode>WideField</AcquisitionMode>
<EmissionWavelength>465</EmissionWavelength></Channel><Channel Id="1" Name="GFP"/>
</Channels><T><Positions><Interval><Increment>2.5</Increment></Interval></Positions></T></Dimensions>
</Image><Instrument><Objectives><Objective Id="O:0"><LensNA>0.3</LensNA></Objective>
<Objective Id="O:1"><LensNA>1.4</LensNA></Objective></Objectives></Instrument></Information>
<Scaling><Items><Distance Id="X"><Value>1e-7</Value></Distance>
<Distance Id="Y"><Value>2e-7</Value></Distance></Items></Scaling>
<DisplaySetting><Channels><Channel Id="0"><Color>#FF00A0FF</Color></Channel></Channels>
</DisplaySetting></Metadata></ImageDocument>"""


def czi_bytes(tiles, compression=0):
    """Each tile is its pixels, its starts by axis, and how many times it is subsampled."""

    def segment(name, body):
        return struct.pack("<16sqq", name, len(body), len(body)) + body

    start, blocks, entries = 32 + 512, b"", b""
    for values, starts, shrink in tiles:
        stored = {"X": values.shape[1], "Y": values.shape[0]}
        names = [name for name in "XYZCTSM" if name in stored | starts]
        kind, at = 3 if values.ndim == 3 else 1, start + len(blocks)
        fields = kind, at, starts.get("file", 0), compression, shrink > 1, len(names)
        entry = struct.pack("<2siqiiB5xi", b"DV", *fields)
        for name in names:
            size = stored.get(name, 1)
            whole = size * shrink if name in stored else 1
            entry += struct.pack("<4siifi", name.encode(), starts.get(name, 0), whole, 0, size)
        data = values.tobytes()
        if compression == 6:
            data = b"\3\1\1" + imagecodecs.zstd_encode(data[::2] + data[1::2])
        sizes = struct.pack("<iiq", 0, 0, len(data))
        blocks += segment(b"ZISRAWSUBBLOCK", sizes + entry.ljust(240, b"\0") + data)
        entries += entry
    notes = segment(b"ZISRAWMETADATA", struct.pack("<ii248x", len(CZI_XML), 0) + CZI_XML)
    directory = segment(b"ZISRAWDIRECTORY", struct.pack("<i124x", len(tiles)) + entries)
    notes_at = start + len(blocks)
    header = struct.pack("<ii44xqq", 1, 0, notes_at + len(notes), notes_at).ljust(512, b"\0")
    return segment(b"ZISRAWFILE", header) + blocks + notes + directory


@pytest.mark.parametrize("compression", [0, 6])
def test_czi_has_scenes_channels_scale_and_optics(tmp_path, pixels, compression):
    values = pixels(2, 3, 2, 5, 6) * 200
    tiles = [
        (values[s, t, c], {"S": s, "T": t, "C": c, "X": 100 * s}, 1)
        for s, t, c in np.ndindex(2, 3, 2)
    ]
    (tmp_path / "a.czi").write_bytes(czi_bytes(tiles, compression))
    scenes = read_all(tmp_path / "a.czi")
    assert_array_equal(scenes, values)
    assert scenes[1].axes == "TCYX"
    assert_allclose(scenes[1].scale, (2.5, 1, 0.2, 0.1))
    assert scenes[1].channels == (
        Channel("DAPI", "#00a0ff", optics=Optics("widefield", 1.4, 465, 1.518)),
        Channel("GFP", optics=Optics(None, 1.4, None, 1.518)),
    )


def test_czi_tiles_join_in_colour_and_without_their_pyramid(tmp_path, pixels):
    under, over, small = pixels(3, 5, 6, 3, dtype="uint8")
    tiles = [(over, {"X": -6, "Y": 2, "M": 1}, 1), (under, {"X": -10, "M": 0}, 1)]
    (tmp_path / "a.czi").write_bytes(czi_bytes([*tiles, (small, {"X": -10, "M": 2}, 2)]))
    expected = np.zeros((7, 10, 3), np.uint8)
    expected[:5, :6], expected[2:, 4:] = under[..., ::-1], over[..., ::-1]
    image = read(tmp_path / "a.czi")
    assert image.axes == "YXS"
    assert_array_equal(image, expected)
    assert_array_equal(image.data[1:4, 3:8, 1], expected[1:4, 3:8, 1])


def test_a_czi_with_tiles_in_another_file_is_refused(tmp_path, pixels):
    tiles = [(pixels(5, 6), {"X": 6 * part, "M": part, "file": part}, 1) for part in (0, 1)]
    (tmp_path / "a.czi").write_bytes(czi_bytes(tiles))
    with pytest.raises(ValueError, match="spread over several files"):
        read(tmp_path / "a.czi")


LIF_HARDWARE = """<Attachment Name="HardwareSetting">
<ATLConfocalSettingDefinition NumericalAperture="1.3" RefractionIndex="1.46" PinholeAiry="1"
EmissionWavelengthForPinholeAiryCalculation="580">
<Spectro><MultiBand Channel="1" LeftWorld="400" RightWorld="420"/>
<MultiBand Channel="2" LeftWorld="490" RightWorld="510" DyeName="Leica/EGFP"/></Spectro>
<AotfList><Aotf><LaserLineSetting LaserLine="405" IntensityDev="0"/>
<LaserLineSetting LaserLine="488" IntensityDev="5"/></Aotf></AotfList>
<DetectorList><Detector Channel="1" IsActive="0"/><Detector Channel="2" IsActive="1"/>
<Detector Channel="100" IsActive="1"/></DetectorList></ATLConfocalSettingDefinition></Attachment>"""


def lif_bytes(values, channels, dimensions):
    """A channel is its tag, offset and colour. A dimension is its ID, count, length and stride."""
    listed = "".join(
        f'<ChannelDescription DataType="0" ChannelTag="{tag}" Resolution="8" Min="0" Max="255" '
        f'NameOfMeasuredQuantity="" Unit="" LUTName="{colour}" IsLUTInverted="0" '
        f'BytesInc="{offset}" BitInc="0"/>'
        for tag, offset, colour in channels
    )
    spans = "".join(
        f'<DimensionDescription DimID="{number}" NumberOfElements="{count}" Origin="5e-7" '
        f'Length="{length}" Unit="m" BytesInc="{stride}" BitInc="0"/>'
        for number, count, length, stride in dimensions
    )
    xml = f"""<LMSDataContainerHeader Version="2"><Element Name="project"><Children>
    <Element Name="cells"><Data><Image><ImageDescription><Channels>{listed}</Channels>
    <Dimensions>{spans}</Dimensions></ImageDescription>{LIF_HARDWARE}</Image></Data>
    <Memory Size="{values.size}" MemoryBlockID="B"/></Element></Children></Element>
    </LMSDataContainerHeader>"""
    header = struct.pack("<IIBI", 0x70, 2 * len(xml) + 5, 0x2A, len(xml)) + xml.encode("utf-16-le")
    block = struct.pack("<IIBQBI", 0x70, 16, 0x2A, values.size, 0x2A, 1) + "B".encode("utf-16-le")
    return header + block + values.tobytes()


PLANE = [(1, 6, 5e-7, 1), (2, 5, 8e-7, 6)]


def test_lif_has_tiles_channels_scale_and_optics(tmp_path, pixels):
    values = pixels(2, 3, 2, 5, 6, dtype="uint8")
    dimensions = [*PLANE, (3, 3, -4e-6, 60), (10, 2, 1, 180)]
    (tmp_path / "a.lif").write_bytes(
        lif_bytes(values, [(0, 0, "Green"), (0, 30, "Gray")], dimensions)
    )
    tiles = read_all(tmp_path / "a.lif")
    assert_array_equal(tiles, values)
    assert tiles[1].axes == "ZCYX"
    assert_allclose(tiles[1].scale, (2, 1, 0.2, 0.1))
    confocal = Optics("confocal", 1.3, 500, 1.46, excitation=488, pinhole=1.16)
    assert tiles[1].channels == (
        Channel("EGFP", "#00ff00", optics=confocal),
        Channel("", "#ffffff", optics=Optics(None, 1.3, None, 1.46)),
    )


def test_a_lif_sweep_has_a_channel_for_each_wavelength(tmp_path, pixels):
    values = pixels(3, 5, 6, dtype="uint8")
    (tmp_path / "a.lif").write_bytes(lif_bytes(values, [(0, 0, "")], [*PLANE, (5, 3, 2e-8, 30)]))
    channels = read(tmp_path / "a.lif").channels
    assert [(each.name, each.optics.wavelength) for each in channels[1:]] == [
        ("510 nm", 510),
        ("520 nm", 520),
    ]


def test_lif_colour_is_rgb_without_its_padding(tmp_path, pixels):
    stored = pixels(5, 8, 3, dtype="uint8")
    channels = [(1, 2, "Red"), (2, 1, "Green"), (3, 0, "Blue")]
    dimensions = [(1, 7, 1e-6, 3), (2, 5, 1e-6, 24)]
    (tmp_path / "a.lif").write_bytes(lif_bytes(stored, channels, dimensions))
    image = read(tmp_path / "a.lif")
    assert (image.axes, image.shape) == ("YXS", (5, 7, 3))
    assert_array_equal(image, stored[:, :7, ::-1])


@pytest.mark.parametrize("name", ["a.czi", "a.lif"])
def test_a_file_cut_short_is_refused(tmp_path, pixels, name):
    lif = lif_bytes(pixels(5, 6, dtype="uint8"), [(0, 0, "")], PLANE)
    whole = czi_bytes([(pixels(5, 6), {}, 1)]) if name == "a.czi" else lif
    for size in (40, len(whole) // 2, len(whole) - 10):
        (tmp_path / name).write_bytes(whole[:size])
        with pytest.raises(ValueError, match=f"Cannot read .*{name}"):
            read(tmp_path / name)


@pytest.fixture
def nikon(tmp_path, pixels, monkeypatch):
    """A stand-in for `nd2.ND2File`, with 3 times, 2 positions and 2 channels."""

    def described(name, *flags):
        channel = nd2.structures.ChannelMeta(name, 0, nd2.structures.Color(0, 51, 255), 450, 405)
        microscope = nd2.structures.Microscope(
            objectiveNumericalAperture=0.75, immersionRefractiveIndex=1, modalityFlags=list(flags)
        )
        volume = Fields(axesCalibrated=(True, True, False))
        return Fields(channel=channel, microscope=microscope, volume=volume)

    class File:
        path, values, dtype = tmp_path / "a.nd2", pixels(3, 2, 2, 5, 6), np.dtype("uint16")
        sizes = MappingProxyType(dict(zip("TPCYX", values.shape, strict=True)))
        attributes = Fields(sequenceCount=6)
        metadata = Fields(
            channels=[described("DAPI", "fluorescence", "camera"), described("BF", "brightfield")]
        )

        def __enter__(self):
            return self

        def __exit__(self, *_):
            pass

        def voxel_size(self):
            return 0.1, 0.2, 1.0

        def read_frame(self, number):
            return self.values[divmod(number, 2)]

        def frame_metadata(self, number):
            return Fields(channels=[Fields(time=Fields(relativeTimeMs=9000 + 750 * number))])

    monkeypatch.setattr(nd2, "ND2File", lambda _: File())
    File.path.touch()
    return File


def test_nd2_has_positions_channels_scale_and_optics(nikon):
    positions = read_all(nikon.path)
    assert_array_equal(positions, nikon.values.swapaxes(0, 1))
    assert (positions[1].axes, positions[1].scale) == ("TCYX", (1.5, 1, 0.2, 0.1))
    dapi, transmitted = positions[1].channels
    assert dapi == Channel(
        "DAPI", "#0033ff", optics=Optics("widefield", 0.75, 450, 1, excitation=405)
    )
    assert transmitted.optics.microscope is None


def test_frames_that_an_nd2_lacks_are_not_read_as_black(nikon):
    nikon.attributes.sequenceCount = 5
    with pytest.raises(ValueError, match="5 of its 6 frames"):
        read(nikon.path, series=0)
