"""Which verdicts are sure enough to act on without a person's review.

docs/reference/cleaning.md gives the reasons. `benchmarks/fit_policy.py` fits `log_odds` and
`weakness`. The other numbers were chosen by hand, from the tables that it prints.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from cleanlab_cs.dataset.manifest import held_out
from cleanlab_cs.reports.columns import in_another_class, is_true

# A label is plainly wrong where the log-odds for the suggested class, against it, are above this.
_PLAINLY = 3


class Policy(NamedTuple):
    # The log-odds that a relabel needs, at each share of plainly wrong labels. The bar is high in
    # a clean set, since most of its flags are on images that are hard but rightly labelled.
    shares: tuple[float, ...] = (0.002, 0.03)
    log_odds: tuple[float, ...] = (5.0, 0.0)
    # With weak features, some right labels look plainly wrong too. The share is therefore lowered
    # by this fraction of the classifier's error rate on the labels that are not flagged.
    weakness: float = 0.25
    # At each number of training images, the probability of being off topic that a drop needs. A
    # small set shows too little of its classes, and unusual members then look like junk.
    images: tuple[int, ...] = (500, 1000)
    junk: tuple[float, ...] = (0.995, 0.7)
    # The same at each share of images that are called off topic. Where there are very few, they
    # are as likely to be unusual members, and are soon reviewed. The higher of the two bars holds.
    junk_shares: tuple[float, ...] = (0.004, 0.012)
    rare_junk: tuple[float, ...] = (0.999, 0.7)
    junk_in_a_batch: float = 0.95
    # The probability that a change of a tag needs, at each number of flags of its kind for each
    # given tag, and at each number of training images. The higher of the two bars holds.
    tag_shares: tuple[float, ...] = (0.005, 0.03)
    tagged_images: tuple[int, ...] = (150, 600)
    tag_chances: tuple[float, ...] = (0.99, 0.6)
    # The same for a box's new class, at each share of flagged classes and each number of boxes.
    box_shares: tuple[float, ...] = (0.005, 0.03)
    boxes: tuple[int, ...] = (200, 1000)
    box_chances: tuple[float, ...] = (0.995, 0.95)


POLICY = Policy()


def sure_labels(report: pd.DataFrame, reliable: bool, policy: Policy = POLICY) -> pd.Series:
    """Rows whose suggested class is more likely to help than to harm."""
    flagged = in_another_class(report)
    odds = report["predicted_probability"] / (1 - report["error_probability"]).clip(lower=1e-9)
    judged = _judged(report)
    share = _least_share(flagged & (odds > np.exp(_PLAINLY)), judged)
    missed = (report["model_label"] != report["given_label"])[
        judged & ~is_true(report["is_label_issue"])
    ]
    share -= policy.weakness * missed.sum() / max(len(missed), 1)
    bar = np.interp(np.log(max(share, 1e-9)), np.log(policy.shares), policy.log_odds)
    # An image with a defect is poor evidence against its label.
    return flagged & (odds > np.exp(bar)) & (report["defects"] == "") & reliable


def sure_junk(
    report: pd.DataFrame, reliable: bool, policy: Policy = POLICY, known: int = 0
) -> pd.Series:
    """`known` counts the images of a reference, which show the classes too."""
    chance, judged = report["off_topic_probability"], _judged(report)
    bar = max(
        np.interp(judged.sum() + known, policy.images, policy.junk),
        policy.junk_in_a_batch * bool(known),
        np.interp(_least_share(chance > 0.5, judged), policy.junk_shares, policy.rare_junk),
    )
    return (chance > bar) & reliable


def sure_tags(cells: pd.DataFrame, rows: pd.DataFrame, policy: Policy = POLICY) -> pd.Series:
    """`cells` have a `row` of `rows`, a `tag`, `given` and an `error_probability`."""
    given, chance, judged = cells["given"], cells["error_probability"], _judged(rows)
    training, sure = cells["row"].isin(rows.index[judged]), pd.Series(False, cells.index)
    has = (given & training).groupby(cells["tag"]).transform("sum")
    # No tag is halved or doubled without a person's look.
    for kind, most in ((given, has / 2), (~given, has)):
        flags = (kind & training & (chance > 0.5)).sum()
        share = (flags - np.sqrt(flags)) / max((given & training).sum(), 1)
        bar = max(
            np.interp(share, policy.tag_shares, policy.tag_chances),
            np.interp(judged.sum(), policy.tagged_images, policy.tag_chances),
        )
        chosen = kind & training & (chance > bar)
        sure |= chosen & (chosen.groupby(cells["tag"]).transform("sum") <= most)
    return sure


def sure_boxes(table: pd.DataFrame, training: pd.Series, policy: Policy = POLICY) -> pd.Series:
    """Only a class is changed, and only a repeat or an empty box is removed."""
    judged = training & table["wrong_class"].notna() & ~table["is_proposal"]
    flagged = judged & (table["issue"] == "wrong_class")
    bar = max(
        np.interp(_least_share(flagged, judged), policy.box_shares, policy.box_chances),
        np.interp(judged.sum(), policy.boxes, policy.box_chances),
    )
    chosen = flagged & (table["predicted_probability"] > bar) & (table["loose"] <= 0.5)
    # No class is halved without a person's look.
    lost, size = (each.groupby(table["label"]).transform("sum") for each in (chosen, judged))
    # An empty box may have an outline or keypoints that are worth keeping.
    is_void = (table["issue"] == "repeated") | ((table["issue"] == "empty") & ~table["outlined"])
    return (chosen & (2 * lost <= size)) | (training & is_void)


def _least_share(marked: pd.Series, among: pd.Series) -> float:
    """The share that is marked, less its standard error."""
    count = (marked & among).sum()
    return (count - np.sqrt(count)) / max(among.sum(), 1)


def _judged(report: pd.DataFrame) -> pd.Series:
    """Only training rows count, so that the test labels cannot affect what a model learns from."""
    return (report["status"] == "ok") & ~held_out(report["split"])
