"""Decodes DICOM files, and TIFFs that hold measurements. The libraries for them are optional."""

import contextlib
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from PIL import TiffImagePlugin

Bands = tuple[int, ...]  # counted from 1: one for grey, or red, green and blue

DICOM_SUFFIXES = frozenset({".dcm", ".dicom"})
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_WIDTH, _HEIGHT, _BITS, _PHOTOMETRIC, _SAMPLES, _EXTRA, _NO_DATA = (
    256,
    257,
    258,
    262,
    277,
    338,
    42113,
)
_USUAL_NO_DATA = (-32768, -32767, -9999)
_LARGEST_BYTES = 2 << 30


class Unsupported(Exception):
    """The message is the reason, and the fix."""


class Raster(NamedTuple):
    """A TIFF's header."""

    width: int
    height: int
    bands: int
    no_data: float | None


def is_dicom(start: bytes) -> bool:
    return start[128:132] == b"DICM"


def raster_of(start: bytes, content: BinaryIO, bands: Bands) -> Raster | None:
    """None unless it is a TIFF that Pillow would refuse or show wrongly."""
    if start[:4] not in _TIFF_STARTS:
        return None
    tags: Any = TiffImagePlugin.ImageFileDirectory_v2(start[: 16 if b"+" in start[:4] else 8])
    content.seek(tags.next)
    tags.load(content)
    content.seek(0)
    count, no_data = int(tags.get(_SAMPLES, 1)), None
    with contextlib.suppress(KeyError, ValueError):
        no_data = float(tags[_NO_DATA])
    has_alpha = any(np.ravel(tags.get(_EXTRA, 0)))
    as_grey = tags.get(_PHOTOMETRIC, 1) < 2 and count - has_alpha > 1
    bits = int(np.max(tags.get(_BITS, 1)))
    is_odd = as_grey or (count > 4 and not has_alpha) or (bits > 16 and count > 1) or bits > 32
    if is_odd or (bands and count > 1) or (no_data is not None and bits > 8):
        return Raster(tags[_WIDTH], tags[_HEIGHT], count, no_data)
    return None


def raster_values(raster: Raster, content: BinaryIO, bands: Bands) -> np.ndarray:
    """H × W, or H × W × 3, with NaN where there is no data."""
    about = f"a TIFF of {raster.bands} band{'s' * (raster.bands > 1)}"
    chosen = (1,) if raster.bands == 1 else bands or (1, 2, 3) * (raster.bands == 3)
    if not chosen or max(chosen) > raster.bands:
        raise Unsupported(f"{about}; choose one or three of them, as in --bands 4,3,2 or --bands 1")
    try:
        import tifffile
    except ImportError:
        raise Unsupported(f"{about}, which needs: pip install 'nlclean[tiff]'") from None
    with tifffile.TiffFile(content, name="image.tif") as file:
        page = file.pages.first
        if page.nbytes > _LARGEST_BYTES:
            raise Unsupported(f"{about}, larger than the limit of 2 GiB; cut it into tiles")
        values = page.asarray(maxworkers=1)
        values = (
            np.moveaxis(values, page.axes.index("S"), -1) if "S" in page.axes else values[..., None]
        )
    values = values[..., [band - 1 for band in chosen]]
    if raster.no_data is not None:
        values = np.where(values == raster.no_data, np.float32("nan"), values)
    return values[..., 0] if len(chosen) == 1 else values


def dicom_pixels(content: BinaryIO, most_pixels: int) -> np.ndarray:
    """The first frame as a viewer shows it, in 8 bits: rescaled, windowed and the right way up."""
    try:
        import pydicom
        from pydicom import pixels
    except ImportError:
        raise Unsupported("a DICOM file, which needs: pip install 'nlclean[dicom]'") from None
    header = pydicom.dcmread(content, stop_before_pixels=True)
    if "Rows" not in header:
        raise Unsupported("a DICOM file with no picture in it")
    if header.Rows * header.Columns > most_pixels:
        raise Unsupported(f"larger than the limit of {most_pixels:,} pixels; scale it down")
    content.seek(0)
    deflated = header.file_meta.TransferSyntaxUID.is_deflated
    try:
        values = pixels.pixel_array(pydicom.dcmread(content) if deflated else content, index=0)
    except RuntimeError as error:
        raise Unsupported(f"a compressed DICOM file: {' '.join(str(error).split())}") from error
    kind = header.get("PhotometricInterpretation", "")
    if kind == "PALETTE COLOR":
        values = pixels.apply_color_lut(values, header)
    if values.ndim == 3:
        return (values * (255 / max(255, int(values.max())))).astype(np.uint8)
    values = pixels.apply_modality_lut(values, header)
    if header.get("VOILUTSequence"):
        values = pixels.apply_voi(values.astype(int), header)
    values = values.astype(np.float32)
    low, high = float(values.min()), float(values.max())
    window = [header.get(name) for name in ("WindowCenter", "WindowWidth")]
    if None not in window and not header.get("VOILUTSequence"):
        centre, width = (float(np.ravel(each)[0]) for each in window)
        low, high = centre - width / 2, centre + width / 2 - 1
    shown = ((values - low) / max(high - low, 1e-6)).clip(0, 1)
    return (255 * (1 - shown if kind == "MONOCHROME1" else shown)).round().astype(np.uint8)


def without_no_data(values: np.ndarray) -> np.ndarray:
    """As float32, with the usual "no data" markers replaced by the lowest real value."""
    with np.errstate(over="ignore"):
        values = values.astype(np.float32)
    if np.isfinite(values.sum()) and values.min() >= 0:
        return values
    absent = ~(np.abs(values) < 2**31) | np.isin(values, _USUAL_NO_DATA)
    values[absent] = 0 if absent.all() else values[~absent].min()
    return values
