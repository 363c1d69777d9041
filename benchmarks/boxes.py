"""`--boxes`: its verdicts, those against cleanlab's ObjectLab, and its time.

Constants were chosen on the data of seed 0 and its even-numbered images. So give the data of
another seed, and read the figures for the odd ones.
"""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from cleanlab.object_detection import rank
from sklearn.metrics import average_precision_score

import cleanlab_cs
from benchmarks.box_sets import detections, part, repeated, table_of
from benchmarks.measure import nlclean
from benchmarks.parts import run_parts
from cleanlab_cs.cleaning.image_boxes import PROPOSED, VERDICTS
from cleanlab_cs.dataset.boxes.geometry import CORNERS, iou
from cleanlab_cs.progress import QUIET

_SAME, _FIRST = 0.5, 50  # an IoU, and a number of flags


def audited(file: Path, out: Path, **flags: Path) -> pd.DataFrame:
    cleanlab_cs.audit(file, boxes=True, out=out, observer=QUIET, **flags)
    return pd.read_csv(out / "boxes.csv", dtype={"id": str}).fillna({"id": "", "issue": ""})


def answers_to(file: Path) -> pd.DataFrame:
    return pd.read_csv(file.with_suffix(".answers.csv"), dtype={"id": "Int64"})


def half(table: pd.DataFrame, rest: int) -> pd.DataFrame:
    numbers = table["path"].str.extract(r"(\d+)\.")[0].astype(int)
    return table[numbers % 2 == rest]


def hits(proposals: pd.DataFrame, missing: pd.DataFrame) -> np.ndarray:
    """For each proposal, in order, whether it is the first to match a box that is missing."""
    left, found = {path: list(own[CORNERS].to_numpy()) for path, own in missing.groupby("path")}, []
    for path, box in zip(proposals["path"], proposals[CORNERS].to_numpy(), strict=True):
        overlaps = iou(np.reshape(left.get(path, []), (-1, 4)), box)
        found.append(overlaps.max(initial=0) >= _SAME)
        if found[-1]:
            left[path].pop(overlaps.argmax())
    return np.array(found, bool)


def figures(table: pd.DataFrame, answers: pd.DataFrame) -> str:
    """For each kind its average precision, and how many of its flags are right."""
    table, said = table.fillna(dict.fromkeys(VERDICTS, 0)), []
    given, answers = table[table["id"] != ""], answers[answers["path"].isin(table["path"])]
    for kind, planted in answers.groupby("kind"):
        if kind not in table:
            continue
        if kind == "missing":
            lines = table[table["id"] == ""].sort_values(kind, ascending=False, kind="stable")
            right = hits(lines, planted)
            precision = (right * right.cumsum() / np.arange(1, len(right) + 1)).sum() / len(planted)
            more = f", {right[:_FIRST].sum()} of the first {_FIRST}"
        else:
            lines, right = given, given["id"].isin(planted["id"].astype(str)).to_numpy()
            precision, more = average_precision_score(right, given[kind]), ""
        if "issue" in lines:
            flags = (lines["issue"] == kind).to_numpy()
            more += f"; {right[flags].sum()} of {flags.sum()} flags, for {len(planted)}"
        said.append(f"{kind} {100 * precision:.1f}{more}")
    return "\n    ".join(["", *said])


def verdicts(data: Path, scratch: Path) -> None:
    for file in (data / "aquarium/planted.json", data / "blood/given.json"):
        table, answers = audited(file, scratch / file.parent.name), answers_to(file)
        for name, own in {"odd": half(table, 1), "even": half(table, 0), "all": table}.items():
            print(f"{file.parent.name}, {name}:{figures(own, answers)}", flush=True)
        wanted = answers.dropna(subset="id").astype({"id": str}).set_index("id")
        loose = table[
            (table["issue"] == "loose") & table["id"].isin(wanted.index[wanted["kind"] == "loose"])
        ]
        if len(loose):
            right = wanted.loc[loose["id"], CORNERS].to_numpy()
            before, after = (
                np.median(iou(loose[c].to_numpy(), right)) for c in (CORNERS, PROPOSED)
            )
            fixed = table[table["auto_action"] == "relabel"].set_index("id")["predicted_label"]
            mended = (fixed == wanted["label"].reindex(fixed.index)).sum()
            print(f"  A loose box's median IoU goes from {before:.2f} to {after:.2f}.")
            print(f"  clean changes {len(fixed)} classes, {mended} of them to the published one.")
    table = audited(data / "aquarium/truth.json", scratch / "truth")
    print("aquarium as published:", table["issue"].value_counts().drop("").to_dict(), end=" ")
    print("and clean:", table["auto_action"].value_counts().drop("keep").to_dict())


def small(data: Path, scratch: Path) -> None:
    """Some of the odd images, audited by themselves."""
    root, answers = data / "aquarium", answers_to(data / "aquarium/planted.json")
    for step in (2, 6, 16):
        planted, truth = (
            audited(
                part(root / name, slice(1, None, step), scratch / name),
                scratch / f"{name}{step}",
                root=root,
            )
            for name in ("planted.json", "truth.json")
        )
        print(f"{planted['path'].nunique()} images:{figures(planted, answers)}")
        print("    as published:", truth["issue"].value_counts().drop("").to_dict(), flush=True)


def object_lab(file: Path, results: list[dict], threshold: float) -> pd.DataFrame:
    """Its scores as a table like ours. It has none for spurious boxes."""
    (table, value), found = table_of(file), pd.DataFrame(results)
    classes, labels, predictions, places = [each["id"] for each in value["categories"]], [], [], []
    for image in value["images"]:
        own, theirs = (each[each["image_id"] == image["id"]] for each in (table, found))
        numbers = np.array([classes.index(each) for each in own["category_id"]], int)
        labels.append({"bboxes": own[CORNERS].to_numpy(), "labels": numbers})
        boxes = np.reshape(theirs["bbox"].tolist(), (-1, 4))
        rows = np.c_[boxes[:, :2], boxes[:, :2] + boxes[:, 2:], theirs["score"]]
        predictions.append(by_class := np.empty(len(classes), object))
        for at, key in enumerate(classes):
            by_class[at] = rows[theirs["category_id"] == key]
        places.append(
            pd.DataFrame(np.concatenate(by_class)[:, :4], columns=CORNERS).assign(
                path=image["file_name"]
            )
        )
    inputs = {"labels": labels, "predictions": predictions}
    with warnings.catch_warnings(action="ignore"):
        swap = rank.compute_swap_box_scores(**inputs, high_probability_threshold=threshold)
        badloc = rank.compute_badloc_box_scores(**inputs, low_probability_threshold=threshold)
        overlooked = rank.compute_overlooked_box_scores(
            **inputs, high_probability_threshold=threshold
        )
    order = pd.concat([table[table["image_id"] == image["id"]] for image in value["images"]])
    given = order.astype({"id": str}).assign(
        wrong_class=1 - np.concatenate(swap), loose=1 - np.concatenate(badloc)
    )
    proposals = pd.concat(places).assign(id="", missing=1 - np.concatenate(overlooked))
    return pd.concat([given, proposals.dropna(subset="missing")], ignore_index=True)


def peer(data: Path, scratch: Path) -> None:
    """Both get the same detections. ObjectLab is run at several thresholds."""
    for folder, name in (("aquarium", "planted"), ("blood", "given")):
        file, answers = data / folder / f"{name}.json", answers_to(data / folder / f"{name}.json")
        for weakness in (0.05, 0.3):
            results = detections(data / folder / "truth.json", weakness, 1)
            (predictions := scratch / "results.json").write_text(json.dumps(results))
            ours = audited(file, scratch / f"{folder}{weakness}", predictions=predictions)
            print(f"{folder}, weakness {weakness}, nlclean:{figures(half(ours, 1), answers)}")
            for threshold in (0.95, 0.7, 0.5, 0.2):
                theirs = half(object_lab(file, results, threshold), 1)
                print(f"  ObjectLab at {threshold}:", *figures(theirs, answers).split(), flush=True)


def speed(data: Path, scratch: Path) -> None:
    """Each audit starts with an empty cache."""
    source, table = data / "aquarium/planted.json", pd.read_csv(data / "cifar10n/aggregate.csv")
    table.head(12_000).to_csv(ordinary := scratch / "ordinary.csv", index=False)
    cases = {
        "12,000 images": [ordinary, "--root", data / "cifar10n"],
        "aquarium": [source, "--boxes"],
        "ten times aquarium": [repeated(source, 10, scratch / "ten"), "--boxes"],
    }
    for number, (name, words) in enumerate(cases.items()):
        places = "--out", scratch / f"run{number}", "--cache-dir", scratch / f"cache{number}"
        cost = nlclean("audit", *words, *places)
        print(f"{name}: {cost}; {cleanlab_cs.Run(places[1]).summary['timings']}", flush=True)


if __name__ == "__main__":
    run_parts(__doc__, verdicts, small, peer, speed)
