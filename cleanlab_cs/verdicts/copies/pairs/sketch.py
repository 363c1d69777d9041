"""A picture at thumbnail size: its margin, its subject, and whether it is a photograph."""

import cv2
import numpy as np
from werkzeug.utils import cached_property  # Python 3.11's has one lock for all instances

from cleanlab_cs.dataset.decoding import THUMBNAIL_SIDE
from cleanlab_cs.verdicts.copies.pairs import geometry

_SMALL_SIDE = 96  # a picture is enlarged until its longer side has this many pixels
_TINY = 48  # pixels on the longer side
_SAME_COLOUR = 10  # grey levels
_LEAST_MARGIN = 0.15  # of the edge


class Sketch:
    """Each property is worked out when first asked for, since most pairs are soon told apart."""

    def __init__(self, picture: np.ndarray) -> None:
        """`picture` is uint8, height × width × 3."""
        longer = max(picture.shape[:2])
        scale = np.clip(longer, _SMALL_SIDE, THUMBNAIL_SIDE) / longer
        width, height = (max(16, round(side * scale)) for side in picture.shape[1::-1])
        self.is_tiny, self.is_small = longer <= _TINY, longer < THUMBNAIL_SIDE
        self._enlarged = picture if scale > 1 else None
        self.colours = geometry.resized(picture, (width, height))
        self.grey = cv2.cvtColor(self.colours, cv2.COLOR_RGB2GRAY)

    @cached_property
    def keypoints(self) -> geometry.Keypoints:
        return geometry.keypoints(self.grey)

    @cached_property
    def margin_colour(self) -> np.ndarray | None:
        """Of a frame, a bar, a turned picture's corners or a plain backdrop, if there is one."""
        colours = self.colours
        edge = np.concatenate([colours[0], colours[-1], colours[:, 0], colours[:, -1]]).astype(int)
        tried = np.vstack([[(0, 0, 0), (255, 255, 255)], edge[:: len(edge) // 16]])
        shares = (np.abs(edge - tried[:, None]).max(2) <= 4).mean(1)
        # Skies and walls are nearly plain too, so a colour must fill more than black or white must.
        shares[2:] -= 0.3
        return tried[shares.argmax()] if shares.max() >= _LEAST_MARGIN else None

    @cached_property
    def subject(self) -> np.ndarray:
        """The mask of all that is not in the margin's colour."""
        if self.margin_colour is None:
            return np.ones(self.grey.shape, bool)
        return ~has_colour(self.colours, self.margin_colour)

    @cached_property
    def body(self) -> np.ndarray:
        """The convex hull of the subject, without the thin lettering that a bar may carry."""
        if self.margin_colour is None:
            return self.subject
        solid = cv2.morphologyEx(self.subject.astype(np.uint8), cv2.MORPH_OPEN, np.ones((5, 5)))
        if solid.sum() < 0.5 * self.subject.sum() or not solid.any():
            return np.ones(self.grey.shape, bool)
        hull = cv2.convexHull(cv2.findNonZero(solid))
        return cv2.fillConvexPoly(np.zeros_like(solid), hull, (1,)) > 0

    @cached_property
    def is_cut_out(self) -> bool:
        """Whether it shows objects on a plain backdrop, and no rectangle in a frame."""
        if not 0 < self.subject.mean() < 0.8:
            return False
        width, height = cv2.minAreaRect(cv2.findNonZero(self.subject.astype(np.uint8)))[1]
        return bool(self.subject.sum() < 0.85 * width * height)

    @cached_property
    def flatness(self) -> float:
        """The share of its body in flat colour or in a few greys: high in drawings and pages."""
        grey, body = self.grey, self.body
        if self._enlarged is not None:  # enlarging smooths a photograph and shades a sprite
            grey = cv2.cvtColor(self._enlarged, cv2.COLOR_RGB2GRAY)
            body = cv2.resize(body.astype("f"), grey.shape[::-1], interpolation=cv2.INTER_AREA) > 0
        ranges = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3)))[body]
        levels = np.bincount(grey[body], minlength=256) / len(ranges)
        return float(max((ranges <= 4).mean(), np.sort(levels)[-8:].sum()))


def has_colour(picture: np.ndarray, colour: np.ndarray) -> np.ndarray:
    return cv2.inRange(picture, colour - _SAME_COLOUR, colour + _SAME_COLOUR) > 0
