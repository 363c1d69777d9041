"""Draws boxes in their scene."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

from cleanlab_cs.dataset.boxes.box import Box
from cleanlab_cs.dataset.boxes.geometry import CORNERS, around, by_corner, centres, sides
from cleanlab_cs.dataset.decoding import THUMBNAIL_SIDE, UnreadableImage
from cleanlab_cs.dataset.store import ImageStore, as_jpeg
from cleanlab_cs.dataset.threads import in_threads
from cleanlab_cs.reports.pages import data_url

_GIVEN, _PROPOSED, _OTHERS = "#ff3b30", "#30ff6a", "#ffffff"
_SIDE, _DECODED = 224, 1024  # pixels
_CONTEXT, _LEAST_VIEW = 2.5, 0.2  # A view is so many times its box, and so much of its image.


class BoxPictures:
    """`images` and the `row` of `table`, which is a run's, are by row of the report."""

    def __init__(self, images: ImageStore, table: pd.DataFrame) -> None:
        self._images, given = images, table[~table["is_proposal"]]
        self._corners, self._at = given[CORNERS].to_numpy(), given.groupby("row").indices
        self._is_flagged = (given["issue"] != "").to_numpy()

    def __call__(self, row: int, side: int = THUMBNAIL_SIDE) -> Image.Image:
        """The whole image, with its flagged boxes in red."""
        picture, size = self._images.decoded(row, side)
        picture.thumbnail((side, side))
        at, view = self._at.get(row, []), np.array([0, 0, *size])
        _draw(picture, view, self._corners[at], _OTHERS, 1)
        _draw(picture, view, self._corners[at][self._is_flagged[at]], _GIVEN, 2)
        return picture

    def cards(
        self, each: Iterable[tuple[dict[str, Any], Box | None, Box | None]]
    ) -> list[dict[str, Any]]:
        """Each line with a `picture` of its `row`, around a given box and a proposed one."""

        def card(asked: tuple[dict[str, Any], Box | None, Box | None]) -> dict[str, Any]:
            try:
                picture = self._close_up(asked[0]["row"], *asked[1:])
            except UnreadableImage:
                return asked[0] | {"picture": ""}
            return asked[0] | {"picture": data_url("jpeg", as_jpeg(picture, _SIDE, quality=75))}

        return list(in_threads(card, each))

    def _close_up(self, row: int, given: Box | None, proposed: Box | None) -> Image.Image:
        picture, full_size = self._images.decoded(row, _DECODED)
        size, both = (
            np.array(full_size),
            [np.reshape(b.corners if b else [], (-1, 4)) for b in (given, proposed)],
        )
        points = np.concatenate(both).reshape(-1, 2).clip(0, size)
        box = np.r_[points.min(0), points.max(0)]
        span = np.minimum(max(_CONTEXT * sides(box).max(), _LEAST_VIEW * size.max()), size)
        view = around(centres(box).clip(span / 2, size - span / 2), span)
        shape = (span * _SIDE / span.max()).round().clip(1).astype(int)
        inside = (view / by_corner(size)).clip(0, 1) * by_corner(np.array(picture.size))
        picture = picture.resize(tuple(shape), Image.Resampling.BICUBIC, tuple(inside))
        _draw(picture, view, self._corners[self._at.get(row, [])], _OTHERS, 1)
        for boxes, colour in zip(both, (_GIVEN, _PROPOSED), strict=True):
            _draw(picture, view, boxes, colour, 3)
        return picture


def _draw(
    picture: Image.Image, view: np.ndarray, boxes: np.ndarray, colour: str, width: int
) -> None:
    """`view` is the part of the image that `picture` shows."""
    placed = (boxes - by_corner(view[:2])) * by_corner(np.array(picture.size) / sides(view))
    pen = ImageDraw.Draw(picture)
    for low, high in np.sort(placed.clip(-10, max(picture.size) + 10).reshape(-1, 2, 2), axis=1):
        pen.rectangle([*(low - width + 1), *(high + width - 1)], outline=colour, width=width)
