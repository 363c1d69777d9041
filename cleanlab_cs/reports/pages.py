"""What the HTML reports share: templates that escape all text, and embedded thumbnails."""

import base64
from collections.abc import Callable
from functools import cache
from typing import Any

import jinja2
import pandas as pd
from PIL import Image

from cleanlab_cs.dataset.decoding import THUMBNAIL_SIDE, UnreadableImage
from cleanlab_cs.dataset.store import as_jpeg
from cleanlab_cs.dataset.threads import in_threads
from cleanlab_cs.reports import TEMPLATES


@cache
def template(name: str) -> jinja2.Template:
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_bounded,
    )
    pages.filters["named"] = jinja2.pass_context(
        lambda context, label: context["summary"]["class_names"].get(label, label)
    )
    return pages.get_template(name)


def with_pictures(
    rows: pd.DataFrame, picture_of: Callable[[int], Image.Image]
) -> list[dict[str, Any]]:
    """Each row with its `picture`. `picture_of` takes a value of the index."""

    def thumbnail(row: int) -> str:
        try:
            return data_url("jpeg", as_jpeg(picture_of(row), THUMBNAIL_SIDE, quality=80))
        except UnreadableImage:
            return ""

    records = rows.to_dict("records") if len(rows) else []  # which is slow even with no rows
    pictures = in_threads(thumbnail, rows.index)
    return [row | {"picture": picture} for row, picture in zip(records, pictures, strict=True)]


def data_url(kind: str, data: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def _bounded(value: object) -> object:
    # Markup, a subclass of str, is the template's own.
    long = type(value) is str and len(value) > 500 and not value.startswith("data:image/")
    return f"{str(value)[:500]}…" if long else value
