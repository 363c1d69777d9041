import sys

import imagecodecs
import numpy as np
import pydicom
import pytest
import tifffile
from making import advised
from PIL import Image

from cleanlab_cs import InputError
from cleanlab_cs.dataset.decoding import UnreadableImage
from cleanlab_cs.dataset.source import read_source
from cleanlab_cs.dataset.store import ImageStore


def seen(file, bands=()):
    return np.asarray(ImageStore(file.parent, [file.name], bands=bands).picture(0, 64))


@pytest.mark.parametrize(
    ("kind", "window", "expected"),
    [
        ("MONOCHROME2", None, [0, 64, 128, 255]),
        ("MONOCHROME2", (0, 1001), [0, 128, 255, 255]),
        ("MONOCHROME1", (0, 1001), [255, 127, 0, 0]),
    ],
)
def test_dicom_is_rescaled_windowed_and_inverted(tmp_path, kind, window, expected):
    data = pydicom.Dataset()
    data.SOPClassUID, data.SOPInstanceUID = pydicom.uid.CTImageStorage, "1.2.3"
    data.set_pixel_data(np.array([[0, 1000, 2000, 4000]], "u2"), kind, 12)
    data.RescaleSlope, data.RescaleIntercept = 1, -1000
    if window:
        data.WindowCenter, data.WindowWidth = [window[0] + 0.5, 7], [window[1], 7]
    data.save_as(tmp_path / "scan", enforce_file_format=True)
    assert seen(tmp_path / "scan")[0, :, 0].tolist() == pytest.approx(expected, abs=1)
    assert read_source(tmp_path, labelled=False).rows["path"].tolist() == ["scan"]


@pytest.mark.parametrize("planar", ["contig", "separate"])
def test_bands_are_chosen_and_never_guessed(tmp_path, planar, caplog, monkeypatch):
    values = np.ones((4, 5, 13), "u2") * np.arange(13, dtype="u2") * 273
    values = values if planar == "contig" else np.moveaxis(values, 2, 0)
    tifffile.imwrite(
        file := tmp_path / "a.tif", values, photometric="minisblack", planarconfig=planar
    )
    assert seen(file, (13, 7, 1))[0, 0].tolist() == [204, 102, 0]
    for bands in ((), (14,)):
        with pytest.raises(UnreadableImage, match=r"a TIFF of 13 bands.*--bands"):
            seen(file, bands)
    assert not caplog.records
    keys = [ImageStore(tmp_path, ["a.tif"], bands=b).item_keys(["0"])[0] for b in ((1,), (2,))]
    assert keys[0] != keys[1]
    monkeypatch.setitem(sys.modules, "tifffile", None)
    with pytest.raises(UnreadableImage, match=r"nlclean\[tiff\]"):
        seen(file, (1,))


@pytest.mark.parametrize(
    ("kind", "absent", "tagged"),
    [("i2", -32768, False), ("f4", -9999, False), ("f4", -3.4e38, False), ("u2", 65535, True)],
)
def test_no_data_does_not_cost_the_contrast(tmp_path, kind, absent, tagged):
    tags = [(42113, "s", 0, str(absent))] * tagged
    tifffile.imwrite(tmp_path / "a.tif", np.array([[absent, 10, 250]], kind), extratags=tags)
    assert seen(tmp_path / "a.tif")[0, :, 0].tolist() == [10, 10, 250]


def test_a_png_with_a_large_colour_profile_is_sound(tmp_path):
    Image.new("RGB", (2, 2), "red").save(tmp_path / "a.png", icc_profile=bytes(1_300_000))
    assert seen(tmp_path / "a.png")[0, 0].tolist() == [255, 0, 0]


@pytest.mark.parametrize("bands", ["0", "1,2", "red", [1, 2, 3, 4]])
def test_bad_bands_are_refused(tmp_path, bands):
    with pytest.raises(InputError, match="one band or three"):
        read_source(tmp_path, bands=bands)


RAMP = np.arange(6 * 7).reshape(6, 7)
STACK = np.stack([RAMP + 40 * band for band in range(5)]).astype("u1")


def one_by_one(file, bands, **options):
    for band in bands:
        tifffile.imwrite(file, band, append=True, **options)


def by_pillow(file, bands):
    first, *more = map(Image.fromarray, bands)
    first.save(file, save_all=True, append_images=more)


PAGED = {
    "ImageJ": lambda f, b: tifffile.imwrite(f, b, imagej=True),
    "ImageJ in time": lambda f, b: tifffile.imwrite(
        f, np.stack([b, 0 * b]), imagej=True, metadata={"axes": "TCYX"}
    ),
    "OME": lambda f, b: tifffile.imwrite(f, b, ome=True, photometric="minisblack"),
    "bands first": lambda f, b: tifffile.imwrite(f, b, photometric="minisblack"),
    "bands last": lambda f, b: tifffile.imwrite(f, np.moveaxis(b, 0, -1), photometric="minisblack"),
    "one by one": one_by_one,
    "Pillow": by_pillow,
}


@pytest.mark.parametrize("writer", PAGED)
def test_bands_as_pages_are_asked_for_and_the_advice_works(tmp_path, writer, monkeypatch):
    PAGED[writer](file := tmp_path / "a.tif", STACK)
    with pytest.raises(UnreadableImage, match="a TIFF of 5 bands") as refusal:
        seen(file)
    assert advised(str(refusal.value), "--bands") == ["--bands", "4,3,2"]
    assert np.array_equal(seen(file, (4, 3, 2)), np.dstack(STACK[[3, 2, 1]]))
    PAGED[writer](three := tmp_path / "b.tif", STACK[:3])
    assert np.array_equal(seen(three), np.dstack(STACK[:3]))
    monkeypatch.setitem(sys.modules, "tifffile", None)
    with pytest.raises(UnreadableImage, match=r"nlclean\[tiff\]"):
        seen(file, (1,))


def test_a_pyramid_or_a_fax_is_its_first_page(tmp_path):
    one_by_one(tmp_path / "a.tif", [STACK[0], STACK[1, ::2, ::2]])
    by_pillow(tmp_path / "b.tif", STACK[:2] > 20)
    assert np.array_equal(seen(tmp_path / "a.tif")[..., 0], STACK[0])
    assert np.array_equal(seen(tmp_path / "b.tif")[..., 0], 255 * (STACK[0] > 20))


RGB, RGBN = np.dstack(STACK[2:]), np.dstack(STACK[[2, 3, 4, 1]])


def in_bits(values, bits):
    return (values * ((2**bits - 1) / 255)).round().astype("u2")


@pytest.mark.parametrize(
    ("values", "options"),
    [
        (RGBN, {"extrasamples": ["unassalpha"]}),
        (RGBN, {"extrasamples": ["unspecified"]}),
        (in_bits(RGBN, 12), {}),
        (in_bits(np.dstack([RGB, 255 + 0 * STACK[0]]), 12), {}),
        (in_bits(RGB, 12), {"compression": "lzw"}),
        (np.moveaxis(in_bits(RGB, 16), 2, 0), {"planarconfig": "separate"}),
        (in_bits(RGB, 12).astype("i2"), {}),
        ((RGB / 255).astype("f2"), {}),
        (RGB, {"bigtiff": True, "byteorder": ">"}),
        (np.rot90(in_bits(RGB, 16)), {"extratags": [(274, "H", 1, 6)]}),
    ],
)
def test_a_colour_tiff_is_its_picture_however_it_is_stored(tmp_path, values, options):
    tifffile.imwrite(tmp_path / "a.tif", values, photometric="rgb", **options)
    assert np.array_equal(seen(tmp_path / "a.tif"), RGB)


@pytest.mark.parametrize("kind", ["i1", "u4", "f2", "f8", ">i2", ">f4"])
def test_a_grey_tiff_of_any_sample_type(tmp_path, kind):
    values = np.array([[-100, 0, 100]] if "i" in kind else [[0, 128, 255]], kind)
    tifffile.imwrite(tmp_path / "a.tif", values, bigtiff=">" in kind, compression="zlib")
    assert seen(tmp_path / "a.tif")[0, :, 0].tolist() == pytest.approx([0, 128, 255], abs=1)


@pytest.mark.parametrize("bits", [8, 16])
def test_true_transparency_is_still_put_on_white(tmp_path, bits):
    values = np.dstack([RGB, 255 * (RAMP > 6)]).astype("u1")
    tifffile.imwrite(tmp_path / "a.tif", values if bits == 8 else in_bits(values, 16))
    assert np.array_equal(seen(tmp_path / "a.tif"), np.where(values[..., 3:], RGB, 255))


def test_a_cutout_that_is_nearly_opaque_is_put_on_white(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.dstack([RGB, 250 * (RAMP > 6)]).astype("u1"))
    assert (seen(tmp_path / "a.tif")[RAMP <= 6] == 255).all()


def test_twelve_bits_with_a_fourth_sample_are_not_black_without_tifffile(tmp_path, monkeypatch):
    tifffile.imwrite(tmp_path / "a.tif", in_bits(RGBN, 12))
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(in_bits(RGBN, 12)))
    monkeypatch.setitem(sys.modules, "tifffile", None)
    for name in ("a.tif", "a.png"):  # Pillow keeps four of the bits.
        assert np.abs(seen(tmp_path / name) - RGB.astype(int)).max() <= 16


def scan(values, bits=12):
    data = pydicom.Dataset()
    data.SOPClassUID, data.SOPInstanceUID = pydicom.uid.CTImageStorage, "1.2.3"
    data.set_pixel_data(values, "MONOCHROME2", bits)
    return data


@pytest.mark.parametrize("lowest", [0, -1000])
@pytest.mark.parametrize("syntax", ["JPEGLosslessSV1", "JPEGLossless", "JPEGLSLossless"])
def test_losslessly_compressed_dicom(tmp_path, monkeypatch, syntax, lowest):
    values = np.tile(np.array([0, 500, 1000, 2000]) + lowest, (4, 1)).astype(
        "i2" if lowest else "u2"
    )
    data, stored = scan(values), values.view("u2") & 4095
    frame = imagecodecs.jpeg8_encode(stored, lossless=True, bitspersample=12)
    frame = imagecodecs.jpegls_encode(stored) if "LS" in syntax else frame
    data.PixelData, data["PixelData"].VR = pydicom.encaps.encapsulate([frame]), "OB"
    data.file_meta.TransferSyntaxUID = getattr(pydicom.uid, syntax)
    data.save_as(file := tmp_path / "a.dcm", enforce_file_format=True)
    assert seen(file)[0, :, 0].tolist() == [0, 64, 128, 255]
    monkeypatch.setitem(sys.modules, "imagecodecs", None)
    with pytest.raises(UnreadableImage, match=r"^a DICOM file in JPEG.* 'nlclean\[dicom\]'$"):
        seen(file)


@pytest.mark.parametrize(
    ("function", "expected"),
    [("LINEAR_EXACT", [0, 64, 128, 255]), ("SIGMOID", [30, 69, 128, 225])],  # 255 / (1 + e²) is 30
)
def test_dicoms_other_window_functions(tmp_path, function, expected):
    data = scan(np.array([[0, 1000, 2000, 4000]], "u2"))
    data.RescaleSlope, data.RescaleIntercept = 1 / 4000, 0
    data.WindowCenter, data.WindowWidth, data.VOILUTFunction = 0.5, 1, function
    data.save_as(tmp_path / "a.dcm", enforce_file_format=True)
    assert seen(tmp_path / "a.dcm")[0, :, 0].tolist() == pytest.approx(expected, abs=1)
