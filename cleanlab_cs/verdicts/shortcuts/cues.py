"""The properties of a file that could give its class away, and the words for them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

Natural = Literal["no", "backdrop", "exposure", "light", "colour"]

_BLOCKY = 1.4  # chosen by hand: few photographs reach it at a JPEG quality of 70 or more
_DARK = 80  # of highlights: a darker picture has so little detail that any JPEG of it is blocky
_LEVELS = 4  # of each channel, in telling one plain border's colour from another's


@dataclass(frozen=True)
class Cue:
    """One way to measure a cue. A cue such as size has several."""

    name: str
    values: np.ndarray  # one for each image
    phrase: str  # completes "90% of its images ...", with a place for the values
    word: Callable[[Any], str]  # one value, in words
    # One cause often moves several cues, as a frame moves the shape. Those have a cause in common.
    causes: str
    ends: tuple[str, str] | None = (
        None  # what low and high values are called, if they have an order
    )
    # How far the subject moves it. The more it does, the better the cue must separate.
    natural: Natural = "no"
    inner: np.ndarray | None = None  # the same for the middle, which the border must do better than


def cues_of(measures: np.ndarray) -> list[Cue]:
    """`measures` has a record of `dataset.measures.MEASURES` for each image.

    Of two cues that separate about as well, the earlier is the likelier cause.
    """
    width, height = (measures[name].astype(np.int64) for name in ("width", "height"))
    return [
        Cue("border", _backdrops(measures), "have {}", _backdrop, "canvas tones", None, "backdrop"),
        Cue(
            "shape",
            np.round(width / height, 2),
            "are {} times as wide as they are high",
            "{:g}".format,
            "canvas sides",
            ("narrower", "wider"),
        ),
        *_sizes(width, height),
        *_tones(measures),
        Cue("file_type", measures["file_type"], "are {} files", bytes.decode, "encoding"),
        Cue(
            "compression",
            measures["quality"],
            "have a JPEG quality of {}",
            _quality,
            "encoding",
            ("more compressed", "less compressed"),
        ),
        Cue("compression", measures["quality"], "have a JPEG quality of {}", _quality, "encoding"),
        Cue(
            "compression",
            (measures["blockiness"] > _BLOCKY) & (measures["inner_highlights"] > _DARK),
            "show {}",
            lambda blocky: "JPEG's blocks" if blocky else "no blocks",
            "encoding grid tones",
        ),
    ]


def _sizes(width: np.ndarray, height: np.ndarray) -> list[Cue]:
    causes, ends, pixels = "canvas sides grid", ("smaller", "larger"), "{} px".format
    sides = {
        "shorter side": np.minimum(width, height),
        "longer side": np.maximum(width, height),
        "width": width,
        "height": height,
    }
    both = width << 32 | height
    return [
        *(Cue("size", v, f"have a {k} of {{}}", pixels, causes, ends) for k, v in sides.items()),
        # A source often has a few fixed sizes, or fixes one side.
        Cue("size", both, "are {}", lambda v: f"{v >> 32} \u00d7 {v & 2**32 - 1} px", causes),
        *(Cue("size", v, f"have a {k} of {{}}", pixels, causes) for k, v in sides.items()),
    ]


def _tones(measures: np.ndarray) -> list[Cue]:
    def axes(colours: np.ndarray) -> list[np.ndarray]:
        red, green, blue = colours.astype(int).T
        return [(red + green + blue) // 3, red - blue, green - (red + blue) // 2]

    level, ends = "{:.0f}".format, ("darker", "brighter")

    def brightness(part: str, words: str, natural: Natural) -> Cue:
        values, phrase = measures[f"inner_{part}"].round(), f"have {words} of {{}} (white is 255)"
        return Cue("brightness", values, phrase, level, "tones", ends, natural)

    cues = [brightness("highlights", "highlights", "exposure")]
    # On a plain backdrop, these two say how much of the picture the subject fills.
    if measures["plain_border"].mean() < 0.5:
        cues += [brightness("mean", "a mean", "light"), brightness("shadows", "shadows", "light")]
    tints = {
        "brightness": ends,
        "lead of red over blue": ("bluer", "redder"),
        "lead of green over red and blue": ("more purple", "greener"),
    }
    for (axis, tint), border, inner in zip(
        tints.items(), axes(measures["border"]), axes(measures["inner"]), strict=True
    ):
        phrase = f"have a border whose {axis} is {{}}"
        cues.append(Cue("border", border, phrase, level, "tones", tint, "colour", inner))
    return cues


def _backdrops(measures: np.ndarray) -> np.ndarray:
    """0 where the border is not plain, and otherwise 1 more than the number of its colour."""
    levels = np.round(measures["border"] / 255 * (_LEVELS - 1)).astype(int)
    colour = np.ravel_multi_index(tuple(levels.T), (_LEVELS,) * 3)
    return np.where(measures["plain_border"] > 0, 1 + colour, 0)


def _backdrop(number: int) -> str:
    if not number:
        return "no plain border"
    levels = np.array(np.unravel_index(number - 1, (_LEVELS,) * 3))
    if not np.ptp(levels):
        return f"a plain {('black', 'dark grey', 'light grey', 'white')[levels[0]]} border"
    strong = (2 * levels > levels.min() + levels.max()) @ (1, 2, 4)
    return f"a plain {('red', 'green', 'yellow', 'blue', 'purple', 'cyan')[strong - 1]} border"


def _quality(quality: float) -> str:
    return f"{quality:.0f}" if quality <= 100 else "100 (not JPEG)"
