"""The table of boxes.csv: a line for each box of the dataset, and for each that is proposed."""

import numpy as np
import pandas as pd

from cleanlab_cs.cleaning import policy
from cleanlab_cs.cleaning.image_boxes import PROPOSED, VERDICTS, BoxFlag, ImageBoxes, suggested
from cleanlab_cs.dataset.boxes.box import new_key
from cleanlab_cs.dataset.boxes.comparing import differing
from cleanlab_cs.dataset.boxes.geometry import CORNERS, areas, by_corner
from cleanlab_cs.dataset.manifest import Manifest, held_out
from cleanlab_cs.reports.findings import BoxFindings

_OF_GIVEN = list(VERDICTS[:3])
_WORTH_PROPOSING = 0.05  # the probability that a box is loose


def box_table(manifest: Manifest, found: BoxFindings) -> pd.DataFrame:
    """Most suspect first. Each line's `row` is the manifest's."""
    assert manifest.boxes is not None
    table = pd.concat([_given(manifest, found), _proposals(found)], ignore_index=True)
    table = table[table["row"].isin(manifest.rows.index[manifest.present()])]
    table = table.drop_duplicates(["row", "key"])  # A proposal may have been answered already.
    chances = table[list(VERDICTS)].fillna(0)
    verdict = chances.idxmax(axis=1).where(chances.max(axis=1) > 0.5, "")
    # A box that only juts out of its image may have a graver problem.
    is_mild = (table["fault"] == "outside") & (verdict != "")
    table["issue"] = table["fault"].where((table["fault"] != "") & ~is_mild, verdict)
    is_fault = ~table["issue"].isin(["", *VERDICTS])
    table["probability"] = chances.max(axis=1).mask(is_fault, 1.0)
    is_other = (
        (table["wrong_class"] > 0.5) | (table["issue"] == "unknown_class") | table["is_proposal"]
    )
    table["predicted_label"] = table["other"].where(is_other).fillna(table["label"]).astype(str)
    table[PROPOSED] = _proposed(table, manifest.boxes.sizes)
    training = ~table["row"].isin(manifest.rows.index[held_out(manifest.rows["split"])])
    table["sure"] = policy.sure_boxes(table, training)
    return table.sort_values("probability", ascending=False, kind="stable", ignore_index=True)


def _given(manifest: Manifest, found: BoxFindings) -> pd.DataFrame:
    assert manifest.boxes is not None
    verdicts, table = found.verdicts, manifest.boxes.edited
    judged = pd.DataFrame({name: getattr(verdicts, name) for name in _OF_GIVEN}, found.judged)
    judged = judged.assign(missing=0.0, predicted_probability=verdicts.other_probability)
    judged["other"], judged[PROPOSED] = np.array(found.classes)[verdicts.other], verdicts.better
    table = table.join(judged).assign(is_proposal=False)
    table.loc[~table["label"].isin(found.classes), list(VERDICTS)] = np.nan
    table.loc[table["answered"], list(VERDICTS)] = 0.0
    return table


def _proposals(found: BoxFindings) -> pd.DataFrame:
    verdicts, labels = found.verdicts, np.array(found.classes)[found.verdicts.missing_class]
    corners = verdicts.unboxed.boxes.round(1)
    table = pd.DataFrame(np.c_[corners, corners], columns=[*CORNERS, *PROPOSED]).assign(
        row=verdicts.unboxed.image,
        key=list(map(new_key, corners)),
        label=labels,
        other=labels,
        missing=verdicts.missing,
        is_proposal=True,
        **dict.fromkeys(_OF_GIVEN, 0.0),
        **dict.fromkeys(("id", "fault"), ""),
        **dict.fromkeys(("ignored", "outlined", "answered"), False),
    )
    return table[areas(corners) > 0]


def _proposed(table: pd.DataFrame, sizes: np.ndarray) -> np.ndarray:
    """A box that is inside out, or juts out of its image, has an obvious better place."""
    pairs = np.sort(table[CORNERS].to_numpy().reshape(-1, 2, 2), axis=1)
    mended = pairs.reshape(-1, 4).clip(0, by_corner(sizes[table["row"]]))
    is_plain = table["issue"].isin(["outside", "reversed"]).to_numpy()
    boxes = np.where(is_plain[:, None], mended, table[PROPOSED].to_numpy().round(1))
    is_worth = is_plain | table["is_proposal"] | (table["loose"] > _WORTH_PROPOSING)
    return np.where((is_worth.to_numpy() & (areas(boxes) > 0))[:, None], boxes, np.nan)


def image_boxes(manifest: Manifest, table: pd.DataFrame, groups: pd.Series) -> pd.Series:
    """The `ImageBoxes` of each row of the manifest. `groups` are its duplicate groups."""
    assert manifest.boxes is not None
    flags: dict[int, dict[str, BoxFlag]] = {}
    for line in table[table["issue"] != ""].to_dict("records"):
        chance = line["predicted_probability" if line["issue"] == "wrong_class" else "probability"]
        flag = BoxFlag(line["issue"], chance, suggested(line), line["sure"])
        flags.setdefault(line["row"], {})[line["key"]] = flag
    differ, edits = differing(manifest.boxes, groups), manifest.boxes.edits
    each = [
        ImageBoxes(flags.get(row, {}), edits.get(row, {}), bool(d)) for row, d in differ.items()
    ]
    return pd.Series(each, differ.index, object)


def report_columns(table: pd.DataFrame, of_images: pd.Series) -> pd.DataFrame:
    sizes = table["row"][~table["is_proposal"]].value_counts()
    columns = {
        "boxes": sizes.reindex(of_images.index, fill_value=0),
        "box_issues": [len(each.flagged) for each in of_images],
        "boxes_differ": [each.differ for each in of_images],
    }
    return pd.DataFrame(columns, of_images.index)
