import struct
import zlib

import numpy as np
import pytest
from making import picture, save
from PIL import Image, ImageDraw

from cleanlab_cs.dataset import decoding
from cleanlab_cs.dataset.decoding import UnreadableImage
from cleanlab_cs.dataset.store import ImageStore

RAMP = np.tile(np.linspace(0, 1, 64), (16, 1))


def decode(file, at_least):
    return ImageStore(file.parent, [file.name]).picture(0, at_least)


def seen(file):
    return np.asarray(decode(file, 512)).astype(int)


@pytest.mark.parametrize(
    ("cut", "reason"),
    [
        (lambda data: data[: len(data) // 2], "truncated"),
        (lambda data: b"", "empty"),
        (lambda data: b"<!DOCTYPE html><title>404</title>", "web page"),
        (lambda data: b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
    ],
)
@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_a_broken_file_gives_its_reason(tmp_path, cut, reason, suffix):
    file = save(picture(0, 0, 200), tmp_path / f"a{suffix}")
    file.write_bytes(cut(file.read_bytes()))
    with pytest.raises(UnreadableImage, match=reason):
        decode(file, 32)
    with pytest.raises(UnreadableImage, match=reason):
        ImageStore(file.parent, [file.name]).verify(0)


@pytest.mark.parametrize(
    ("mode", "name"), [("CMYK", "a.jpg"), ("L", "a.png"), ("1", "a.png"), ("P", "a.gif")]
)
def test_every_mode_shows_what_a_viewer_does(tmp_path, mode, name):
    stored = picture(0, 0).convert(mode)
    file = save(stored, tmp_path / name, quality=100)
    assert np.abs(seen(file) - np.asarray(stored.convert("RGB"))).mean() < 3


@pytest.mark.parametrize(
    ("top", "dtype", "name"),
    [
        (65535, np.uint16, "a.png"),
        (4095, np.uint16, "a.png"),
        (65535, np.uint16, "a.tif"),
        (1, np.float32, "a.tif"),
    ],
)
def test_deep_pixels_are_scaled(tmp_path, top, dtype, name):
    file = save(Image.fromarray((RAMP * top).astype(dtype)), tmp_path / name)
    assert np.abs(seen(file)[..., 0] - RAMP * 255).max() <= 1


@pytest.mark.parametrize("mode", ["RGBA", "LA"])
def test_transparency_lies_on_white(tmp_path, mode):
    assert (seen(save(Image.new(mode, (8, 8), 0), tmp_path / "a.png")) == 255).all()


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
@pytest.mark.parametrize(
    ("fill", "outline", "ground"),
    [("white", "white", 64), ("white", "black", 255), ("navy", "white", 255)],
)
def test_a_drawing_that_would_vanish_on_white_lies_on_grey(tmp_path, mode, fill, outline, ground):
    icon = Image.new("RGBA", (96, 96))
    ImageDraw.Draw(icon).ellipse((16, 16, 80, 80), fill, outline, width=2)
    picture = seen(save(icon.convert(mode), tmp_path / "a.png"))
    assert picture[0, 0].tolist() == [ground] * 3
    assert np.ptp(picture) > 150


def test_exif_turns_the_picture_and_damaged_exif_does_not_lose_it(tmp_path):
    upright, exif = picture(0, 0).resize((48, 24)), Image.Exif()
    exif[0x0112] = 6
    turned = save(
        upright.rotate(90, expand=True), tmp_path / "a.jpg", exif=exif, quality=100, subsampling=0
    )
    damaged = save(
        upright, tmp_path / "b.jpg", exif=b"Exif\0\0II*\0\xff\xff", quality=100, subsampling=0
    )
    for file in (turned, damaged):
        assert np.abs(seen(file) - np.asarray(upright)).mean() < 3


@pytest.mark.parametrize(
    ("name", "format"),
    [
        ("a.webp", "WEBP"),
        ("a.avif", "AVIF"),
        ("a.heic", "HEIF"),
        ("a.jpg", "PNG"),
        ("a.JPG", "JPEG"),
        ("a.jfif", "JPEG"),
    ],
)
def test_a_file_is_decoded_by_its_content(tmp_path, name, format):
    file = save(picture(1, 0), tmp_path / name, format=format, quality=95)
    assert np.abs(seen(file) - np.asarray(picture(1, 0))).mean() < 6


def test_an_animation_is_its_first_frame(tmp_path):
    red, blue = (Image.new("RGB", (8, 8), colour) for colour in ("red", "blue"))
    file = save(red, tmp_path / "a.gif", save_all=True, append_images=[blue])
    assert seen(file)[0, 0].tolist() == [255, 0, 0]


def test_heic_without_its_extra_names_it(tmp_path, monkeypatch):
    file = save(picture(0, 0), tmp_path / "a.heic", format="HEIF")
    monkeypatch.setattr(
        decoding, "_FORMATS", [name for name in decoding._FORMATS if name != "HEIF"]
    )
    with pytest.raises(UnreadableImage, match="pillow-heif"):
        decode(file, 32)


def test_a_bomb_is_refused_from_its_header(tmp_path):
    data = bytearray(save(picture(0, 0), tmp_path / "a.png").read_bytes())
    data[16:24] = struct.pack(">II", 14_000, 14_000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "a.png").write_bytes(data)
    with pytest.raises(UnreadableImage, match="178,956,970 pixels"):
        decode(tmp_path / "a.png", 32)


def test_a_large_jpeg_is_decoded_small(tmp_path):
    small = decode(save(picture(0, 0).resize((2400, 1600)), tmp_path / "a.jpg"), 168)
    assert small.size == (300, 200)
