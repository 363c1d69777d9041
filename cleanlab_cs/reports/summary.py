"""The figures of `summary.json` that describe the dataset."""

from typing import Any

import pandas as pd

from cleanlab_cs.cleaning.sides import sides_of
from cleanlab_cs.errors import some
from cleanlab_cs.reports import batch, naming, shortcuts
from cleanlab_cs.reports.columns import class_error, in_another_class, is_true
from cleanlab_cs.reports.doubts import WORTH_ASKING, answer_worth
from cleanlab_cs.reports.findings import Findings, LabelFindings
from cleanlab_cs.verdicts.labels.result import LabelVerdicts
from cleanlab_cs.verdicts.off_topic.outliers import outlier_threshold

_CONFUSIONS = 1000
_TRUSTED = 0.9  # a rule of thumb: with less `trust`, a run calls itself unreliable
_REMEDY = (
    "Look at a few images and their labels: they may be shuffled, or the wrong column. If they "
    "are right, these images are far from what the backbone knows: try --train finetune, a "
    "larger --image-size or another --backbone."
)
_MEMORISED = (
    "The networks came to repeat the given labels, right or wrong, so the verdicts rest on "
    "earlier, weaker features, and may miss errors. --train frozen never has this fault."
)
_POOR_REFERENCE = (
    "These verdicts are unreliable: the image features cannot separate the reference's classes. "
    "Audit the reference by itself, or try a larger --image-size or another --backbone."
)
_MANY_COPIES = 0.3
_MISSED_RELATIVES = (
    "So many images are near relatives, as a video's frames are, that the search for them was cut "
    "short, and some leaks may be missed. When you split, give --group-column for the scene."
)
_AUGMENTED = (
    "{:.0%} of the files are extra copies, as when a set is saved with its augmentations. Each "
    "picture is judged once, but a copy that was missed can vouch for a wrong label: audit the "
    "originals if you have them."
)
_ROW_ORDER = "Check that the labels and the arrays list their rows in the same order."


def summarise(
    report: pd.DataFrame,
    classes: list[str],
    findings: Findings,
    names: dict[str, str] | None = None,
) -> dict[str, Any]:
    swapped = report[in_another_class(report)]
    confusions = swapped.groupby(["given_label", "predicted_label"]).size()
    confusions = confusions.sort_values(ascending=False, kind="stable").head(_CONFUSIONS)
    old = findings.batch
    threshold = old.outlier_threshold if old else outlier_threshold(findings.outlier_score)
    defects = report["defects"].str.split().explode().value_counts()
    counts = _counts(report, threshold)
    verdict = _about_the_verdict(findings.labels, classes, names or {}, bool(old))
    about_batch = old and batch.described(old, report)
    if about_batch:
        verdict["warnings"] += batch.warnings(about_batch)
    elif counts["extra_copies"] >= _MANY_COPIES * len(report):
        verdict["warnings"].append(_AUGMENTED.format(counts["extra_copies"] / len(report)))
    verdict["warnings"] += [_MISSED_RELATIVES] * findings.missed_relatives
    noise = class_error(report).mean()
    return {
        "counts": counts | {"other_class": len(swapped)},
        "estimated_noise_rate": None if pd.isna(noise) else float(noise),
        "classes": classes,
        "noise_by_class": _noise_by(report, "given_label"),
        "noise_by_split": _noise_by(report, "split") if (report["split"] != "").any() else {},
        "confusions": [
            {"given_label": given, "predicted_label": predicted, "count": int(count)}
            for (given, predicted), count in confusions.items()
        ],
        "defects": {name: int(count) for name, count in defects.items()},
        "shortcuts": shortcuts.described(findings.shortcuts, classes, report),
        "style_factor": findings.style and findings.style._asdict(),
        "outlier_threshold": threshold,
        "batch": about_batch,
        **verdict,
    }


def is_reliable(verdicts: LabelVerdicts) -> bool:
    return verdicts.trust >= _TRUSTED


def _counts(report: pd.DataFrame, outlier_threshold: float) -> dict[str, int]:
    copies, spare = report.groupby("duplicate_group"), is_true(report["is_extra_copy"])
    labelled_copies = report[report["given_label"] != ""].groupby("duplicate_group")["given_label"]
    sides = pd.Series(sides_of(report["split"]))
    kept_in = sides.where(~spare).groupby(report["duplicate_group"]).transform("first")
    crosses = (sides != kept_in).where(
        kept_in.notna(), is_true(report["is_leak"]) & ("copy_of" in report)
    )
    return {
        "images": len(report),
        "label_issues": int(report["is_label_issue"].sum()),
        "off_topic": int(report["is_off_topic"].sum()),
        **{status: int(n) for status, n in report["status"].value_counts().items()},
        "reviewed": int(report["reviewed"].sum()),
        "duplicate_groups": copies.ngroups,
        "duplicates": int(copies.size().sum()),
        "extra_copies": int(spare.sum()),
        "duplicate_groups_with_different_labels": int((labelled_copies.nunique() > 1).sum()),
        "leaks": int(report["is_leak"].sum()),
        "extra_copies_across_splits": int((spare & crosses).sum()),
        "defects": int((report["defects"] != "").sum()),
        "auto_relabel": int((report["auto_action"] == "relabel").sum()),
        "auto_drop": int((report["auto_action"] == "drop").sum()),
        "needs_review": int(report["needs_review"].sum()),
        "doubts": int((answer_worth(report) > WORTH_ASKING).sum()),
        "outliers": int((report["outlier_score"] > outlier_threshold).sum()),
        "outliers_off_topic": int(
            report["is_off_topic"][report["outlier_score"] > outlier_threshold].sum()
        ),
    }


def _about_the_verdict(
    findings: LabelFindings | None, classes: list[str], names: dict[str, str], is_batch: bool
) -> dict[str, Any]:
    if findings is None:
        nothing = dict.fromkeys(("verdict", "loss_mixture", "names"))
        return {"reliable": True, "warnings": [], "inseparable_classes": [], **nothing}
    verdicts, named = findings.verdicts, findings.names
    if is_batch:  # Its inseparable classes are named as new ones, and it cannot fine-tune.
        warnings = [_POOR_REFERENCE] * (not is_reliable(verdicts))
    else:
        warnings = verdict_warnings(verdicts, [names.get(label, label) for label in classes])
    return {
        "reliable": is_reliable(verdicts),
        "warnings": warnings
        + [_MEMORISED] * findings.memorised
        + (naming.warnings(named, classes) if named else []),
        "inseparable_classes": [[classes[a], classes[b]] for a, b in verdicts.inseparable],
        "verdict": {
            "sharpness": verdicts.inverse_temperature,
            "trust": verdicts.trust,
            "memorised": findings.memorised,
        },
        "loss_mixture": findings.mixture,
        "names": named and naming.described(named, classes),
    }


def _noise_by(report: pd.DataFrame, column: str) -> dict[str, dict[str, float]]:
    groups = report.groupby(
        report[column].where((report["status"] == "ok") & (report["given_label"] != ""))
    )
    columns = {
        "images": groups.size(),
        "label_issues": groups["is_label_issue"].sum(),
        "estimated_noise_rate": groups["error_probability"].mean(),
    }
    return dict(pd.DataFrame(columns).to_dict("index"))


def verdict_warnings(
    verdicts: LabelVerdicts, classes: list[Any], of_images: bool = True
) -> list[str]:
    """Warnings about the verdicts. Unset `of_images` if the caller supplied the features."""
    pairs = [(classes[a], classes[b]) for a, b in verdicts.inseparable]
    remedy, better = (_REMEDY, "--train finetune") if of_images else (_ROW_ORDER, "better features")
    if not is_reliable(verdicts):
        return [
            "These verdicts are unreliable: the image features cannot separate the classes. Few "
            f"or no labels are flagged, and the noise estimate means little. {remedy}"
        ]
    if not pairs:
        return []
    named = "; ".join(f"{some([a])} and {some([b])}" for a, b in pairs[:5])
    more = f", and {len(pairs) - 5} more pairs" if len(pairs) > 5 else ""
    return [
        f"These classes cannot be told apart, so mix-ups between them are not flagged: {named}"
        f"{more}. Merge them if they are one class; otherwise try {better}."
    ]
