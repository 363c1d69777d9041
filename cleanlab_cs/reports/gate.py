"""The gate for CI, and `summary.md`, a short account of an audit for a pull request."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cleanlab_cs import atomic
from cleanlab_cs.dataset.storage.places import name_of
from cleanlab_cs.errors import InputError, count, require_choice
from cleanlab_cs.reports.columns import has_class_flag, in_another_class, is_true
from cleanlab_cs.reports.doubts import WORTH_ASKING, answer_worth
from cleanlab_cs.run import GATE, SUMMARY_MARKDOWN, Run

KINDS = ("labels", "doubts", "off-topic", "copies", "leaks", "defects", "outliers")
OF_A_BATCH = ("new-classes", "unlike")
_USUAL = ("labels", "off-topic", "copies", "leaks", "defects", "new-classes")
_TITLES = {
    "tags": "A tag that is forgotten, or does not belong",
    "boxes": "A box that is wrong or missing",
    "other-class": "Labels of another class",
    "off-topic": "Off topic",
    "copies": "Spare copies",
    "leaks": "Leaks across splits",
    "defects": "Defects and unreadable files",
    "new-classes": "Labels that the reference lacks",
}
_PARTS = ("tags", "boxes")
_EXAMPLES, _WARNINGS, _LONGEST = 5, 8, 400


class Gate(NamedTuple):
    kinds: tuple[str, ...]
    above: float  # it fails if more than this share of the images is of any of the kinds


def gate_of(fail_on: Any, fail_above: float | str | None, is_batch: bool) -> Gate | None:
    """The gate that the two flags ask for, if either is given."""
    if fail_on is None and fail_above is None:
        return None
    text = fail_on if isinstance(fail_on, str) else ",".join(fail_on or ())
    kinds = kinds_in(text, "--fail-on", KINDS + OF_A_BATCH) if fail_on is not None else _USUAL
    if fail_on is not None and not is_batch and (unfit := [k for k in kinds if k in OF_A_BATCH]):
        raise InputError(f"--fail-on {unfit[0]} needs a reference. Give one with --against.")
    found = re.fullmatch(r"\s*(\d*[.,]?\d+(?:e-\d+)?)\s*(%?)\s*", str(fail_above or 0))
    share = float(found[1].replace(",", ".")) / (100 if found[2] else 1) if found else 2
    if share >= 1:
        raise InputError(
            f"--fail-above {fail_above} is not a share from 0 to below 1. Write 0.05 or 5%."
        )
    return Gate(tuple(k for k in kinds if is_batch or k != "new-classes"), share)


def kinds_in(text: str, flag: str, known: tuple[str, ...]) -> tuple[str, ...]:
    words = tuple(dict.fromkeys(filter(None, re.split(r"[,;\s]+", text.lower().replace("_", "-")))))
    for word in words or [text]:
        require_choice(flag, word, known)
    return words


def record(run: Run, gate: Gate | None) -> None:
    """Hold a finished run to the gate. A run may be used again, with another gate or none."""
    if gate is None and run.gate is None:
        return
    result = None
    if gate:
        flags = _flags(run.summary, run.report)[list(gate.kinds)]
        flagged = flags.any(axis=1)
        result = gate._asdict() | {
            "passed": bool(flagged.mean() <= gate.above),
            "share": float(flagged.mean()),
            "flagged": int(flagged.sum()),
            "images": len(flagged),
            "by_kind": {kind: int(size) for kind, size in flags.sum().items()},
        }
    atomic.write_text(run.folder / GATE, json.dumps(result or {}))
    write_markdown(run.folder, run.summary, run.report, result)


def in_words(result: dict[str, Any]) -> str:
    found = ", ".join(f"{kind}: {size:,}" for kind, size in result["by_kind"].items() if size)
    return (
        f"The gate {'passed' if result['passed'] else 'failed'}: {result['flagged']:,} of "
        f"{count(result['images'], 'image')} ({result['share']:.1%}) "
        f"{'is' if result['flagged'] == 1 else 'are'} flagged{f' ({found})' * bool(found)}, and "
        f"the limit is {100 * result['above']:g}%."
    )


def write_markdown(
    folder: Path,
    summary: dict[str, Any],
    report: pd.DataFrame,
    result: dict[str, Any] | None = None,
) -> None:
    """Users' text stands only in code spans, where it can be no markup, link or mention."""
    flags, old = _flags(summary, report), summary["reference"]
    asked = list(filter(summary.get, _PARTS)) or ["other-class", "off-topic"]
    unasked = {*_PARTS, "other-class", "off-topic"}.difference(asked)
    kinds = [kind for kind in _TITLES if kind not in unasked and (old or kind != "new-classes")]
    against = f" against {_code(name_of(old['source']))}" if old else ""
    lines = [f"## nlclean: {_code(name_of(summary['source']))}{against}", ""]
    lines += [f"**{in_words(result)}**", ""] if result else []
    lines += [f"| Of {count(len(report), 'image')} | Flagged | Share |", "|---|---:|---:|"]
    lines += [f"| {_TITLES[k]} | {flags[k].sum():,} | {flags[k].mean():.1%} |" for k in kinds]
    if warnings := summary["warnings"][:_WARNINGS]:
        lines += ["", *(f"- {_with_code(text)}" for text in warnings)]
    for kind in (kind for kind in kinds if flags[kind].any()):
        rows = report[flags[kind]].head(_EXAMPLES).to_dict("records")
        lines += ["", f"<details><summary>{_TITLES[kind]}: the first {len(rows)}</summary>", ""]
        lines += [f"- {_code(row['path'])}{_detail(kind, row, bool(old))}" for row in rows]
        lines += ["", "</details>"]
    lines += [
        "",
        "The run's `report.html` has the pictures, and `report.csv` lists every image.",
        "",
    ]
    atomic.write_text(folder / SUMMARY_MARKDOWN, "\n".join(lines))


def _flags(summary: dict[str, Any], report: pd.DataFrame) -> pd.DataFrame:
    """A column for each kind. What an answer in `--decisions` has settled is not flagged."""
    is_lost = report["status"].isin(["missing", "unreadable"])
    flags = {
        "labels": is_true(report["is_label_issue"]),
        **dict.fromkeys(_PARTS, is_true(report["is_label_issue"]) & ~has_class_flag(report)),
        "other-class": in_another_class(report),
        "doubts": np.nan_to_num(answer_worth(report)) > WORTH_ASKING,
        "off-topic": is_true(report["is_off_topic"]),
        "copies": is_true(report["is_extra_copy"]),
        "leaks": is_true(report["is_leak"]),
        "defects": (report["defects"] != "") | is_lost,
        "outliers": (report["outlier_score"] > summary["outlier_threshold"]) & ~report["reviewed"],
        "new-classes": report["is_new_class"] if summary["reference"] else False,
        "unlike": bool(summary["batch"] and summary["batch"]["is_unlike"]),
    }
    return pd.DataFrame(flags)


def _detail(kind: str, row: dict[str, Any], is_batch: bool) -> str:
    labelled = f" is labelled {_code(row['given_label'])}" * bool(row["given_label"])
    if kind == "other-class":
        return f"{labelled}, and looks like {_code(row['predicted_label'])}"
    if kind == "tags":
        return f" has {_code(row['given_tags'])}, and seems to need {_code(row['predicted_tags'])}"
    if kind == "boxes":
        return f" has {count(row['box_issues'], 'flag')}"
    if kind == "defects":
        return f": {row['defects'] or row['status']}"
    if kind in ("copies", "leaks"):
        return f" repeats {_code(row['copy_of'])}" if is_batch and row["copy_of"] else ""
    return labelled


def _with_code(sentence: str) -> str:
    """Our sentences quote users' text as Python does."""
    quoted = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
    return re.sub(quoted, lambda found: _code(found[0][1:-1]), sentence)


def _code(text: str) -> str:
    text = " ".join(text[:_LONGEST].split())
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    space = " " * (len(fence) > 1 or not text)
    return f"{fence}{space}{text}{space}{fence}"
