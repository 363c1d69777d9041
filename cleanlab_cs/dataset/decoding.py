"""The only image decoder, so that training, previews and `predict` all see the same pixels."""

import contextlib
import io
import re
import threading
import warnings
from collections.abc import Callable, Sequence
from typing import BinaryIO, NamedTuple, TypeVar

import numpy as np
from PIL import Image, ImageCms, ImageFilter, JpegImagePlugin, PngImagePlugin

from cleanlab_cs.dataset.scientific import Unsupported, dicom, tiff, too_large

Result = TypeVar("Result")

DECODER_VERSION = 3  # part of every cache key: raise it when a picture could come out differently
MAX_PIXELS = 178_956_970  # where Pillow itself stops
THUMBNAIL_SIDE = 160  # the longer side at which copies are aligned, and reports show images
BACKGROUND = "white, or on dark grey (64, 64, 64) if what is drawn is white"
RESIZE_RULE = "resize the whole picture to the input size (bicubic, antialiased); no crop"

HEIC_SUFFIXES = frozenset({".heic", ".heif", ".hif"})
SUFFIXES = (
    HEIC_SUFFIXES
    | dicom.SUFFIXES
    | {
        *(
            ".jpg",
            ".jpeg",
            ".jpe",
            ".jfif",
            ".mpo",
            ".png",
            ".apng",
            ".webp",
            ".avif",
            ".gif",
            ".bmp",
        ),
        *(".tif", ".tiff", ".jp2", ".j2k", ".ppm", ".pgm", ".pbm", ".pnm", ".tga", ".qoi"),
    }
)
# Named, so that a stray EPS or PDF file never reaches Ghostscript.
_FORMATS = ["JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "JPEG2000", "PPM", "QOI", "TGA"]
with contextlib.suppress(ImportError):
    import pillow_heif

    pillow_heif.register_heif_opener()
    _FORMATS.append("HEIF")

# Large pictures below our limit and damaged EXIF are both handled here.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
warnings.filterwarnings("ignore", module=r"PIL\.TiffImagePlugin")
PngImagePlugin.MAX_TEXT_CHUNK = 32 << 20  # printers' colour profiles pass its own 1 MB

_ORIENTATION = 0x0112
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_DARK_GREY = (64, 64, 64)  # not black, so that black parts are seen too
_OF_BROWSERS = ("JPEG", "MPO", "PNG", "WEBP", "GIF", "BMP")
_USUAL_NO_DATA = (-32768, -32767, -9999)
_START = 132  # bytes
_GIANT_PIXELS = 40_000_000
_one_giant_at_a_time = threading.Lock()


class UnreadableImage(Exception):
    """An image that cannot be decoded. The message is the reason, worded for the report."""


class Encoding(NamedTuple):
    """How a file stores its pixels, going by its content and not by its name."""

    file_type: str = "scientific"  # Pillow's name for the format, if Pillow read it
    quantisation: Sequence[int] = ()  # a JPEG's table for brightness


def decode(
    content: BinaryIO, at_least: int, bands: tiff.Bands = ()
) -> tuple[Image.Image, tuple[int, int]]:
    """The upright RGB picture, reduced to no less than `at_least` a side, and its full size.

    The picture's `info` holds the file's `Encoding`, under the key "encoding".
    """
    (encoding, (picture, on_its_side)), size = _read(
        content, at_least, bands, lambda image: (_encoding(image), _as_viewed(image, at_least))
    )
    picture.info["encoding"] = encoding
    return picture, size[::-1] if on_its_side else size


def verify(content: BinaryIO, bands: tiff.Bands = ()) -> tuple[int, int]:
    """Decode all of it, and return its stored width and height."""
    return _read(content, 1, bands, lambda image: image.load())[1]


def geometry(content: BinaryIO, bands: tiff.Bands = ()) -> tuple[int, int, int]:
    """The upright width and height, and the EXIF orientation. Most formats need no decoding."""
    orientation, (width, height) = _read(content, MAX_PIXELS, bands, _orientation)
    return (height, width, orientation) if orientation > 4 else (width, height, orientation)


def starts_like_image(content: BinaryIO) -> bool:
    """Whether a file looks like an image. Scraped files often have no suffix to go by."""
    try:
        if dicom.is_dicom(content.read(_START)):
            return b"1.2.840.10008.1.3.10" not in content.read(256)  # which marks an index
        Image.open(content, formats=[name for name in _FORMATS if name != "TGA"])
    except Image.DecompressionBombError:
        return True
    except Exception:
        return False
    return True


def _read(
    content: BinaryIO,
    at_least: int,
    bands: tiff.Bands,
    load: Callable[[Image.Image], Result],
) -> tuple[Result, tuple[int, int]]:
    start = content.read(_START)
    content.seek(0)
    try:
        with _open(start, content, bands) as image:
            width, height = image.size
            if width * height > MAX_PIXELS:
                raise Image.DecompressionBombError
            image.draft(None, (at_least, at_least))
            if image.width * image.height <= _GIANT_PIXELS:
                return load(image), (width, height)
            with _one_giant_at_a_time:
                return load(image), (width, height)
    except Exception as error:  # decoders fail on damaged bytes with errors of every type
        raise UnreadableImage(_reason(start, error)) from error


def suffix_of(content: BinaryIO) -> str:
    """The suffix that fits the content, or "" if it is not an image."""
    with contextlib.suppress(Exception):
        return f".{Image.open(content, formats=_FORMATS).format}".lower().replace("jpeg", "jpg")
    return ""


def browsers_show(content: BinaryIO) -> bool:
    """They show a 16-bit PNG without scaling it, which leaves 12-bit data black."""
    with contextlib.suppress(Exception):
        image = Image.open(content, formats=_FORMATS)
        return image.format in _OF_BROWSERS and not _is_deep(image)
    return False


def _open(start: bytes, content: BinaryIO, bands: tiff.Bands) -> Image.Image:
    if dicom.is_dicom(start):
        return Image.fromarray(dicom.pixels_of(content, MAX_PIXELS))
    if not (raster := tiff.raster_of(start, content, bands, MAX_PIXELS)):
        return Image.open(content, formats=_FORMATS)
    values = _to_8_bits(raster.values)
    image = Image.fromarray(255 - values if raster.is_inverted else values)
    if raster.alpha is not None:
        image.putalpha(Image.fromarray(raster.alpha))
    image.getexif()[_ORIENTATION] = raster.orientation
    return image


def _is_deep(image: Image.Image) -> bool:
    """Whether the file has 16 bits a sample. Pillow says so only before loading."""
    tiles = getattr(image, "tile", None)
    return bool(tiles and re.search(r"(?:I|LA|RGB[AaX]?);16", str(tiles[0][3])))


def _encoding(image: Image.Image) -> Encoding:
    if isinstance(image, JpegImagePlugin.JpegImageFile):  # as is a phone's MPO
        return Encoding("JPEG", next(iter(image.quantization.values()), ()))
    return Encoding(image.format) if image.format else Encoding()


def _orientation(image: Image.Image) -> int:
    with contextlib.suppress(Exception):  # damaged EXIF must not cost the pixels
        if (orientation := int(image.getexif().get(_ORIENTATION, 1))) in _UPRIGHT:
            return orientation
    return 1


def _as_viewed(image: Image.Image, at_least: int) -> tuple[Image.Image, bool]:
    """The picture, and whether its width and height changed places."""
    deep_colour = image.mode in ("RGB", "RGBA") and _is_deep(image)
    image.load()
    orientation = _orientation(image)
    may_be_a_band = image.mode in ("RGBA", "LA") and (image.format == "TIFF" or deep_colour)
    if may_be_a_band and not tiff.is_transparency(np.asarray(image.getchannel("A")), 255):
        image = image.convert(image.mode[:-1])
    if deep_colour:  # Pillow keeps only the high byte.
        values = np.array(image)
        values[..., :3] = _to_8_bits(values[..., :3].astype(np.uint16) * 257)
        image = Image.fromarray(values)
    picture = _to_rgb(image)
    if (factor := min(picture.size) // (2 * at_least)) > 1:
        picture = picture.reduce(factor)
    if orientation not in _UPRIGHT:
        return picture, False
    return picture.transpose(_UPRIGHT[orientation]), orientation > 4


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        image = Image.fromarray(_to_8_bits(np.asarray(image)))
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        with contextlib.suppress(ImageCms.PyCMSError):
            srgb = ImageCms.createProfile("sRGB")
            managed = ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB")
            image = managed or image
    if image.has_transparency_data:
        layer = image if image.mode == "RGBA" else image.convert("RGBA")
        image = Image.new("RGB", layer.size, _DARK_GREY if _is_white(layer) else "white")
        image.paste(layer, mask=layer)
    return image if image.mode == "RGB" else image.convert("RGB")


def _is_white(layer: Image.Image) -> bool:
    """Whether much of an RGBA drawing, and most of its outline, would vanish on white."""
    small = np.asarray(layer.resize((128, 128), Image.Resampling.NEAREST))
    alpha, white = small[..., 3], small[..., :3].min(2) >= 225
    if (alpha < 128).mean() < 0.1:  # no more than a photograph's rounded corners
        return False
    outline = alpha - np.asarray(Image.fromarray(alpha).filter(ImageFilter.MinFilter(3)))
    return bool(
        alpha[white].sum() > 0.25 * alpha.sum() and outline[white].sum() > 0.4 * outline.sum()
    )


def _to_8_bits(values: np.ndarray) -> np.ndarray:
    """Scale by the smallest usual range that holds the values, or else by their own range."""
    ranges = [2**bits - 1 for bits in (8, 10, 12, 14, 16)]
    if values.dtype.kind == "f":
        ranges.insert(0, 1)
    scaled = _without_no_data(values)
    low, high = float(scaled.min()), float(scaled.max())
    if low >= 0 and high <= ranges[-1]:
        # A tenth of slack: resampled 0..1 data overshoots, and must not be read as 0..255.
        low, high = 0, next(top for top in ranges if high <= top * 1.1)
    scaled -= low
    scaled *= 255 / ((high - low) or 1)
    return scaled.round(out=scaled).clip(0, 255, out=scaled).astype(np.uint8)


def _without_no_data(values: np.ndarray) -> np.ndarray:
    """As float32, with the usual "no data" markers replaced by the lowest real value."""
    with np.errstate(over="ignore"):
        values = values.astype(np.float32)
    if np.isfinite(values.sum()) and values.min() >= 0:
        return values
    absent = ~(np.abs(values) < 2**31) | np.isin(values, _USUAL_NO_DATA)
    values[absent] = 0 if absent.all() else values[~absent].min()
    return values


def _reason(start: bytes, error: Exception) -> str:
    if isinstance(error, Image.DecompressionBombError):
        return str(too_large(MAX_PIXELS))
    if isinstance(error, Unsupported):
        return str(error)
    if isinstance(error, MemoryError):
        return "too large for this machine's memory; scale it down"
    if not start:
        return "the file is empty"
    if start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"<", b"{")):
        return "a web page or other text, not a picture"
    if start.startswith(b"version https://git-lfs"):
        return "a Git LFS pointer, not a picture; run git lfs pull"
    if start[4:10] in (b"ftyphe", b"ftypmi", b"ftypms") and "HEIF" not in _FORMATS:
        return "a HEIC picture, which needs the 'heic' extra: pip install pillow-heif"
    if isinstance(error, Image.UnidentifiedImageError):
        return "not a picture in a supported format"
    return f"damaged or truncated: {error}"
