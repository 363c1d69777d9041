import sys

import numpy as np
import pydicom
import pytest
import tifffile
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
