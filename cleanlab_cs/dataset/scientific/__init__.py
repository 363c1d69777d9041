"""Decodes DICOM files, and TIFFs that hold measurements. The libraries for them are optional."""


class Unsupported(Exception):
    """The message is the reason, and the fix."""


def too_large(most_pixels: int) -> Unsupported:
    return Unsupported(f"larger than the limit of {most_pixels:,} pixels; scale it down")
