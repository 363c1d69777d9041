"""One person's answer about one image.

An image raises four questions: its label, its topic, whether it is a spare copy, and whether a
defect makes it unusable. Answers about the label and the topic hold for all copies of the image.
The other two hold for one file. With `--tags`, each tag is a question in the label's place.
With `--boxes` each box is, and an answer about it holds for one file.
"""

from typing import Any, Literal, NamedTuple

from cleanlab_cs.dataset.boxes.box import Box
from cleanlab_cs.dataset.tables import column_key

Action = Literal[
    "label",
    "drop",
    "off-topic",
    "on-topic",
    "keep-copy",
    "spare",
    "distinct",
    "usable",
    "unusable",
    "has-tag",
    "lacks-tag",
    "box",
]
HAS_TAG: Action = "has-tag"
LACKS_TAG: Action = "lacks-tag"

QUESTION_OF: dict[str, str] = {
    "label": "label",
    "drop": "label",  # in place of a label, and for that row alone
    "off-topic": "topic",
    "on-topic": "topic",
    "keep-copy": "copy",
    "spare": "copy",
    "distinct": "copy",  # it only looks like the others
    "usable": "defect",
    "unusable": "defect",
    HAS_TAG: "tag",
    LACKS_TAG: "tag",
    "box": "box",
}
# Each action that drops an image, and the reason that the log of changes gives for it.
DROP_REASONS: dict[Action, str] = {
    "drop": "dropped",
    "spare": "copy",
    "unusable": "defect",
    "off-topic": "off-topic",
}
ABOUT_THE_PICTURE = ("label", "on-topic", "off-topic")
ABOUT_A_TAG = (HAS_TAG, LACKS_TAG)
REACH_COPIES = (*ABOUT_THE_PICTURE, *ABOUT_A_TAG)
DROPS_THE_FILE = DROP_REASONS.keys() - {"off-topic"}  # `off-topic` drops the file's copies too.
# The report's note on a row that `audit --decisions` dropped.
DROP_NOTES = {"drop": "a reviewer dropped it", "off-topic": "a reviewer found it off topic"}

_WORDS = {
    **dict.fromkeys(("accept", "accepted"), "accept"),
    **dict.fromkeys(("keep", "kept"), "keep"),
    **dict.fromkeys(("drop", "dropped", "delete", "remove"), "drop"),
    **dict.fromkeys(("skip", "skipped"), "skip"),
}
MODEL_ORIGIN = "model"  # In the log, "model, ..." is the origin of a change that no person made.

# The choices that stand beside the classes in labeling tools.
DROP, OFF_TOPIC = "(drop this image)", "(off topic)"
# With boxes, a tool's image gets this along with its boxes, and so tells that they were loaded.
AS_DRAWN, PROPOSAL = "(boxes as drawn)", "(proposed)"
CHOICES: dict[str, Action] = {DROP: "drop", OFF_TOPIC: "off-topic"}


class Answer(NamedTuple):
    path: str  # as the report has it
    action: Action
    origin: str  # the file, and the place in it
    label: str = ""  # the class for the action `label`, the tag, or the box's class
    digest: str = ""
    was: str | None = None  # the row's label in the source, which tells repeated rows apart
    row: int | None = None  # of the report, if the answer was given about this very run
    copies_left: int = 0  # identical files that the person did not drop
    keeper: str = ""  # for `spare`, the digest of a copy that was to stay
    per_file: bool = False  # a label for this file, so a copy's own label does not conflict with it
    for_copies: bool = False  # a label on a row that was dropped later, which its copies still get
    retyped: bool = False  # A spreadsheet may have respelt its label, such as 007 as 7.
    box: str = ""  # the key of the box that it is about
    corners: tuple[float, ...] = ()

    @property
    def drawn(self) -> Box | None:
        """What that box is to be."""
        return Box(self.label, self.corners) if self.label else None

    def about_box(self, key: str, box: Box | None) -> "Answer":
        label, corners = box or ("", ())
        return self._replace(action="box", box=key, label=label, corners=corners)


def word_of(cell: str) -> str:
    """`accept`, `keep`, `drop` or `skip`, however a person has typed it, or else ""."""
    return _WORDS.get(column_key(cell), "")


def about_a_tag(has: bool) -> Action:
    return HAS_TAG if has else LACKS_TAG


def chosen(path: str, choice: str, origin: str, **more: Any) -> Answer:
    """The answer for a choice that was made in a labeling tool."""
    if choice in CHOICES:
        return Answer(path, CHOICES[choice], origin, **more)
    return Answer(path, "label", origin, choice, **more)
