"""The rectangles that a labeling tool is given for an image, and what we say of each."""

from collections.abc import Iterator

import numpy as np

from cleanlab_cs.cleaning.answers.answer import PROPOSAL
from cleanlab_cs.cleaning.answers.known_boxes import Line
from cleanlab_cs.cleaning.answers.redrawn import Handed
from cleanlab_cs.cleaning.image_boxes import ISSUES
from cleanlab_cs.run import Run


def box_labels(run: Run) -> list[str]:
    """A box of an unknown class has to come back as it went, so its label is among them."""
    assert run.boxes is not None
    return list(dict.fromkeys([*run.box_names, *run.boxes["label"].unique(), PROPOSAL]))


def shapes(sent: Handed) -> Iterator[tuple[str, np.ndarray, str]]:
    """Each one's label, its corners as shares of the image, and a remark."""
    for line, corners in zip(sent.lines, sent.boxes, strict=True):
        yield line["label"], corners, remark(line)
    for line, corners in zip(sent.proposals, sent.proposed, strict=True):
        kind = "missing" if line["is_proposal"] else "better"
        yield PROPOSAL, corners, f"a {kind} {line['predicted_label']} box"


def remark(line: Line) -> str:
    other = f", perhaps {line['predicted_label']}" * (line["predicted_label"] != line["label"])
    return ISSUES.get(line["issue"], "") + other
