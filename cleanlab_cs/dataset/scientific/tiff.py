"""TIFFs that Pillow would refuse or show wrongly: many bands, bands as pages, or deep samples."""

import contextlib
import json
import logging
import math
import re
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from PIL import TiffImagePlugin

from cleanlab_cs.dataset.scientific import Unsupported, too_large

Bands = tuple[int, ...]  # counted from 1: one for grey, or red, green and blue

STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")

_KIND, _WIDTH, _HEIGHT, _BITS, _PHOTOMETRIC, _DESCRIPTION = 254, 256, 257, 258, 262, 270
_ORIENTATION, _SAMPLES, _PLANAR, _EXTRA, _FORMAT, _NO_DATA = 274, 277, 284, 338, 339, 42113
_WHITE_IS_ZERO, _RGB, _PALETTE = 0, 2, 3
_LARGEST_BYTES = 2 << 30
_NEARLY = 0.97  # Tools that remove a background leave the rest a little short of opaque.

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # A row gives the reason.


class Raster(NamedTuple):
    values: np.ndarray  # H × W, or H × W × 3, with NaN where there is no data
    alpha: np.ndarray | None  # from 0 to 255
    orientation: int
    is_inverted: bool


class _Header(NamedTuple):
    about: str
    pillow_is_right: bool
    pillow_is_close: bool  # It may lose the low bits, and serves if tifffile is not installed.


def raster_of(start: bytes, content: BinaryIO, bands: Bands, most_pixels: int) -> Raster | None:
    """None if the file is for Pillow to read."""
    if start[:4] not in STARTS or (header := _header(start, content, bands)).pillow_is_right:
        return None
    try:
        import imagecodecs  # noqa: F401  # tifffile needs it for LZW and for packed samples.
        import tifffile
    except ImportError:
        if header.pillow_is_close:
            return None
        raise Unsupported(f"{header.about}, which needs: pip install 'nlclean[tiff]'") from None
    with tifffile.TiffFile(content, name="image.tif", _multifile=False) as file:
        return _read(file, bands, most_pixels)


def is_transparency(sample: np.ndarray, opaque: float) -> bool:
    """Writers mark a fourth band as alpha even if it is infrared, which is seldom at its limits."""
    solid, clear = (sample >= _NEARLY * opaque).mean(), (sample <= 0).mean()
    return bool(solid > 0 and (2 * solid >= 1 - clear or clear >= 0.5))


def _header(start: bytes, content: BinaryIO, bands: Bands) -> _Header:
    if start[:4] == b"MM\0+":
        return _Header("a big-endian BigTIFF", False, False)
    tags, second = (
        TiffImagePlugin.ImageFileDirectory_v2(start[: 8 << (b"+" in start[:4])]) for _ in "12"
    )
    content.seek(tags.next)
    tags.load(content)
    if tags.next:
        content.seek(tags.next)
        second.load(content)
    content.seek(0)
    count, bits = int(tags.get(_SAMPLES, 1)), int(np.max(tags.get(_BITS, 1)))
    photometric, kind = tags.get(_PHOTOMETRIC, 1), int(np.max(tags.get(_FORMAT, 1)))
    colours = count - any(np.ravel(tags.get(_EXTRA, 0)))
    if bits >= 8 and _has_bands_as_pages(tags, second):
        return _Header("a TIFF with its bands as pages", False, False)
    about = f"a {bits}-bit TIFF of {count} band{'s' * (count > 1)}"
    has_bands = (photometric < _RGB and colours > 1) or colours > 4 or (bands and count > 1)
    if has_bands or (_NO_DATA in tags and bits > 8):
        return _Header(about, False, False)
    if (bits <= 8 and kind == 1) or photometric > _RGB:
        return _Header(about, True, True)
    is_grey = count == 1 and (bits, kind) in ((12, 1), (16, 1), (16, 2), (32, 2), (32, 3))
    is_colour = photometric == _RGB and (bits, kind, tags.get(_PLANAR, 1)) == (16, 1, 1)
    return _Header(about, False, is_grey or is_colour)


def _has_bands_as_pages(first: Any, second: Any) -> bool:
    """A stack says so in its description, or goes on with a grey page of the same size."""
    description = str(first.get(_DESCRIPTION, ""))
    if first.get(_SAMPLES, 1) > 1 or first.get(_PHOTOMETRIC, 1) >= _RGB:
        return False
    with contextlib.suppress(ValueError, LookupError, TypeError):
        if sum(size > 1 for size in json.loads(description)["shape"]) > 2:
            return True
    if re.match(r"ImageJ=.*\nimages=(?!1\n)", description):
        return True
    is_alike = all(first.get(tag) == second.get(tag) for tag in (_WIDTH, _HEIGHT, _BITS))
    return is_alike and not second.get(_KIND)  # which marks a mask, or a document's page


def _read(file: Any, bands: Bands, most_pixels: int) -> Raster:
    page = file.pages.first
    stack, shape, axes = _stack(file)
    band, height, width = _roles(shape, axes)
    count = 1 if band is None else shape[band]
    about = f"a TIFF of {count} band{'s' * (count > 1)}"
    has_alpha = page.samplesperpixel in (2, 4) and any(page.extrasamples)
    colours = 3 if page.photometric == _RGB and count < 5 else count - has_alpha
    is_colour = colours == 3 and band is not None and axes[band] not in "ZT"
    chosen = (1,) if count == 1 else bands or ((1, 2, 3) if is_colour else (1,) * (colours == 1))
    if not chosen or max(chosen) > count:
        three = "--bands 4,3,2 or " if count > 3 else "--bands 1,2,3 or " * (count == 3)
        raise Unsupported(f"{about}; choose one or three of them, as in {three}--bands 1")
    if shape[height] * shape[width] > most_pixels:
        raise too_large(most_pixels)
    if math.prod(shape) * page.dtype.itemsize > _LARGEST_BYTES:
        raise Unsupported(f"{about}, larger than the limit of 2 GiB; cut it into tiles")

    whole = np.concatenate([part.asarray(maxworkers=1).ravel() for part in stack]).reshape(shape)
    kept = [height, width, *([] if band is None else [band])]
    whole = np.moveaxis(whole, kept, range(len(kept)))
    while whole.ndim > len(kept):
        whole = whole[..., 0]
    whole = np.atleast_3d(np.abs(whole) if whole.dtype.kind == "c" else whole)
    values = whole[..., [number - 1 for number in chosen]]
    if page.photometric == _PALETTE:
        values = page.colormap.T[values[..., 0]] >> 8
    elif values.dtype == bool:
        values = values * np.uint8(255)
    elif _NO_DATA in page.tags:
        with contextlib.suppress(ValueError):
            values = np.where(values == float(page.tags[_NO_DATA].value), np.float32("nan"), values)
    alpha, opaque = None, 1 if whole.dtype.kind == "f" else 2**page.bitspersample - 1
    if has_alpha and not bands and is_transparency(whole[..., -1], opaque):
        alpha = (np.clip(whole[..., -1] / opaque, 0, 1) * 255).round().astype(np.uint8)
    return Raster(
        values[..., 0] if values.shape[-1] == 1 else values,
        alpha,
        int(page.tags.valueof(_ORIENTATION, 1)),
        page.photometric == _WHITE_IS_ZERO,
    )


def _stack(file: Any) -> tuple[list[Any], tuple[int, ...], str]:
    """The parts of the file that hold the first picture, and their shape and axes together."""
    page, first = file.pages.first, file.series[0]
    if page.samplesperpixel > 1:
        return [page], page.shape, page.axes
    # Bands that were written one by one are a series each.
    alike = [each for each in file.series if (each.shape, each.dtype) == (first.shape, first.dtype)]
    if len(first.shape) == 2 and len(alike) > 1:
        return alike, (len(alike), *first.shape), f"C{first.axes}"
    return [first], first.shape, first.axes


def _roles(shape: tuple[int, ...], axes: str) -> tuple[int | None, int, int]:
    """The axes of the bands, the height and the width. Of any others, the first plane is taken."""
    height, width = axes.index("Y"), axes.index("X")
    others = [at for at, size in enumerate(shape) if size > 1 and at not in (height, width)]
    if not others:
        return None, height, width
    band = next((at for at in others if axes[at] in "CS"), others[-1])
    # tifffile stores a bare H × W × bands array as H pages, each W high and `bands` wide.
    is_last = shape[width] < shape[band] or shape[band] == shape[height]
    if axes[band] == "Q" and shape[height] != shape[width] and is_last:
        return width, band, height
    return band, height, width
