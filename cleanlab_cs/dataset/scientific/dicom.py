"""The first frame of a DICOM file, as a viewer shows it."""

from typing import Any, BinaryIO

import numpy as np

from cleanlab_cs.dataset.scientific import Unsupported, too_large

SUFFIXES = frozenset({".dcm", ".dicom"})

_INSTALL = "which needs: pip install 'nlclean[dicom]'"
# By the end of the transfer syntax. pydicom's own plugin for lossless JPEG is under the GPL.
_CODECS = {
    **dict.fromkeys(("4.51", "4.57", "4.70"), "jpeg8_decode"),
    **dict.fromkeys(("4.80", "4.81"), "jpegls_decode"),
    **dict.fromkeys(("4.90", "4.91", "4.201", "4.202", "4.203"), "jpeg2k_decode"),
}


def is_dicom(start: bytes) -> bool:
    return start[128:132] == b"DICM"


def pixels_of(content: BinaryIO, most_pixels: int) -> np.ndarray:
    """In 8 bits: rescaled, windowed, and with white where it should be."""
    try:
        import pydicom
        from pydicom import pixels
    except ImportError:
        raise Unsupported(f"a DICOM file, {_INSTALL}") from None
    header = pydicom.dcmread(content, stop_before_pixels=True)
    if "Rows" not in header:
        raise Unsupported("a DICOM file with no picture in it")
    if header.Rows * header.Columns > most_pixels:
        raise too_large(most_pixels)
    content.seek(0)
    syntax = header.file_meta.TransferSyntaxUID
    try:
        is_deflated = syntax.is_transfer_syntax and syntax.is_deflated
        values = pixels.pixel_array(pydicom.dcmread(content) if is_deflated else content, index=0)
    except (RuntimeError, NotImplementedError):  # It has no plugin that decodes this.
        content.seek(0)
        values = _decompressed(pydicom.dcmread(content), syntax)
    kind = header.get("PhotometricInterpretation", "")
    if kind == "PALETTE COLOR":
        values = pixels.apply_color_lut(values, header)
    if values.ndim == 3:
        return (values * (255 / max(255, int(values.max())))).astype(np.uint8)
    values = pixels.apply_modality_lut(values, header)
    if header.get("VOILUTSequence"):
        values = pixels.apply_voi(values.astype(int), header)
    shown = _windowed(values.astype(np.float32), header)
    return (255 * (1 - shown if kind == "MONOCHROME1" else shown)).round().astype(np.uint8)


def _decompressed(data: Any, syntax: Any) -> np.ndarray:
    from pydicom import encaps, pixels

    about = f"a DICOM file in {syntax.name.partition(',')[0]}"
    if not (codec := _CODECS.get(syntax.removeprefix("1.2.840.10008.1.2."))):
        raise Unsupported(f"{about}, which cannot be decoded; save it uncompressed")
    try:
        import imagecodecs
    except ImportError:
        raise Unsupported(f"{about}, {_INSTALL}") from None
    frames = int(data.get("NumberOfFrames") or 1)
    values = getattr(imagecodecs, codec)(
        encaps.get_frame(data.PixelData, 0, number_of_frames=frames)
    )
    if data.get("PixelRepresentation") and values.dtype.kind == "u":  # JPEG stores no sign.
        half = 1 << (data.BitsStored - 1)
        values = ((values.astype(np.int32) + half) & (2 * half - 1)) - half
    if codec == "jpegls_decode" and data.PhotometricInterpretation == "YBR_FULL":
        values = pixels.convert_color_space(values, "YBR_FULL", "RGB")
    return np.asarray(values)


def _windowed(values: np.ndarray, header: Any) -> np.ndarray:
    """From 0 to 1, by the standard's three functions (PS3.3 C.11.2), or by the values' range."""
    low, high = float(values.min()), float(values.max())
    window = [header.get(name) for name in ("WindowCenter", "WindowWidth")]
    if None not in window and not header.get("VOILUTSequence"):
        centre, width = (float(np.ravel(each)[0]) for each in window)
        function = header.get("VOILUTFunction") or "LINEAR"
        if width > 0 and function == "SIGMOID":
            return np.asarray((1 + np.tanh(2 * (values - centre) / width)) / 2)
        if width > 0:
            # LINEAR is for whole numbers, and is not defined for a window narrower than one.
            low, high = (
                centre - width / 2,
                centre + width / 2 - (function == "LINEAR" and width > 1),
            )
    return np.asarray(((values - low) / ((high - low) or 1)).clip(0, 1))
