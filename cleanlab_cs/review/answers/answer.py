"""One answer about one image."""

from typing import NamedTuple

DROP = "(drop this image)"  # the choice that stands beside the classes in labeling tools


class Answer(NamedTuple):
    path: str  # as the report has it
    label: str | None  # None drops the image
    origin: str  # the file, and the place in it
    digest: str = ""
    retyped: bool = False  # it has been through a spreadsheet, which may have respelt it


def chosen(choice: str) -> str | None:
    return None if choice == DROP else choice
