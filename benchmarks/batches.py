"""`--against`: what it finds in a new batch, and how long it takes."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

import cleanlab_cs
from benchmarks.cases import read_rows
from benchmarks.measure import nlclean
from benchmarks.parts import run_parts
from cleanlab_cs.progress import QUIET

_SEEDS, _PLANTED, _HELD_OUT = range(5), 0.04, 10
_EDITS = [
    lambda image: image,
    lambda image: image.resize((image.width // 2, image.height // 2)),
    ImageOps.mirror,
    lambda image: ImageOps.crop(image, min(image.size) // 12),
    lambda image: ImageEnhance.Brightness(image).enhance(1.2),
]


def clean_sets(data: Path) -> dict[str, pd.DataFrame]:
    """Without their known junk and copies."""
    products = read_rows(data / "products/truth.csv")
    flowers = read_rows(data / "dirt/flowers.truth.csv").dropna(subset="label")
    return {
        "products": products[~pd.read_csv(data / "products/pictures.csv")["picture"].duplicated()],
        "flowers": flowers[flowers["label"] != "(unsure)"][["path", "label"]],
        "imagewoof": read_rows(data / "imagewoof/truth.csv"),
    }


def batches(data: Path) -> Iterator[tuple[str, np.random.Generator, pd.DataFrame, pd.DataFrame]]:
    """A set's name, a generator, 150 to 400 of its rows, and the rest."""
    for name, rows in clean_sets(data).items():
        for seed in _SEEDS:
            rng = np.random.default_rng(seed)
            shuffled, size = rows.sample(frac=1, random_state=rng), rng.integers(150, 401)
            yield name, rng, shuffled[:size].assign(kind="good"), shuffled[size:]


def judged(new: pd.DataFrame, old: pd.DataFrame, scratch: Path, **flags: object) -> cleanlab_cs.Run:
    shutil.rmtree(scratch / "run", ignore_errors=True)
    new.to_csv(scratch / "new.csv", index=False)
    old.to_csv(scratch / "old.csv", index=False)
    files = {"against": scratch / "old.csv", "out": scratch / "run"}
    return cleanlab_cs.audit(scratch / "new.csv", observer=QUIET, **files, **flags)


def edited(rows: pd.DataFrame, edits: list, scratch: Path) -> pd.DataFrame:
    files = [str(scratch / f"edited-{number}.jpg") for number in range(len(rows))]
    for number, (path, file) in enumerate(zip(rows["path"], files, strict=True)):
        edits[number % len(edits)](Image.open(path).convert("RGB")).save(file, quality=85)
    return rows.assign(path=files)


def planted(data: Path, scratch: Path) -> None:
    """Junk comes from the other two sets and LabelMe, and has a random label."""
    sets, reports = clean_sets(data) | {"labelme": read_rows(data / "labelme/truth.csv")}, []
    for name, rng, new, old in batches(data):
        count, classes = round(_PLANTED * len(new)), np.unique(old["label"])
        moved = classes.searchsorted(new["label"][:count]) + rng.integers(1, len(classes), count)
        strangers = pd.concat(rows for other, rows in sets.items() if other != name)
        parts = [
            new[:count].assign(label=classes[moved % len(classes)], kind="wrong"),
            strangers.sample(count, random_state=rng).assign(
                label=rng.choice(classes, count), kind="junk"
            ),
            edited(old[:count], _EDITS, scratch).assign(kind="copy"),
            new[3 * count :],
        ]
        reports.append(judged(pd.concat(parts), old, scratch).report.assign(set=name))
    every = pd.concat(reports, ignore_index=True)
    for name, rows in [*every.groupby("set"), ("pooled", every)]:
        wrong, junk, copy, good = (
            rows[rows["kind"] == k] for k in ("wrong", "junk", "copy", "good")
        )
        lost = (good["auto_action"] == "drop") & ~good["is_extra_copy"]
        shares = {
            "wrong labels found": wrong["is_label_issue"],
            "and relabelled": wrong["auto_action"] == "relabel",
            "junk found": junk["is_off_topic"],
            "and dropped": junk["auto_action"] == "drop",
            "copies found": copy["copy_of"] != "",
            "good images flagged": good["suggested_action"] != "keep",
            "relabelled": good["auto_action"] == "relabel",
            "lost": lost,
        }
        print(
            f"{name}:",
            "; ".join(f"{k} {v.sum()}/{len(v)} {v.mean():.2%}" for k, v in shares.items()),
        )


def untouched(data: Path, scratch: Path) -> None:
    """With nothing planted. The sets still have a few real errors and copies."""
    for name, _, new, old in batches(data):
        run = judged(new, old, scratch, fail_above="2%")
        found = {kind: size for kind, size in run.gate["by_kind"].items() if size}
        print(
            f"{name}: {run.gate['passed']=}, {found} of {len(new)}",
            *run.summary["warnings"],
            flush=True,
        )


def clumps(data: Path, scratch: Path) -> None:
    """Ten images of a class that the reference lacks, under random labels and then under one."""
    named: dict[tuple[str, str], list[bool]] = {}
    for name, rng, new, old in batches(data):
        held = rng.choice(np.unique(old["label"]))
        strangers = old[old["label"] == held][:_HELD_OUT].assign(kind="held")
        new, old = (rows[rows["label"] != held] for rows in (new, old))
        for way, size in (("random labels", _HELD_OUT), ("one label", None)):
            labels = rng.choice(np.unique(old["label"]), size)
            report = judged(pd.concat([new, strangers.assign(label=labels)]), old, scratch).report
            members = (report["kind"] == "held").groupby(report["clump"]).agg(["sum", "mean"])
            is_named = ((members["sum"] >= _HELD_OUT / 2) & (members["mean"] > 0.5)).any()
            named.setdefault((name, way), []).append(bool(is_named))
    for (name, way), each in named.items():
        print(f"{name}, {way}: named in {sum(each)} of {len(each)} batches")


def unlike(data: Path, scratch: Path) -> None:
    """Whole batches that were processed in another way, and one of a single class."""
    edits = {"grey": ImageOps.grayscale, "blurred": lambda i: i.filter(ImageFilter.GaussianBlur(2))}
    for name, rows in clean_sets(data).items():
        rows = rows.sample(frac=1, random_state=0)
        new, old = rows[:150], rows[150:]
        for way in (*edits, "one class"):
            if way in edits:
                run = judged(edited(new, [edits[way]], scratch), old, scratch)
            else:
                own = rows[rows["label"] == rows["label"].iloc[0]][:50]
                run = judged(own, rows.drop(own.index), scratch)
            about = {key: run.summary["batch"][key] for key in ("is_unlike", "auc", "differences")}
            found = f"{run.summary['counts']['off_topic']} off topic"
            print(f"{name}, {way}: {about}, {found}, {len(run.summary['batch']['clumps'])} clumps")


def mostly_junk(data: Path, scratch: Path) -> None:
    """Forty pictures from another set under random labels, beside as many good ones or none."""
    sets, rng = clean_sets(data), np.random.default_rng(0)
    for name, other in zip(sets, np.roll(list(sets), 1), strict=True):
        rows = sets[name].sample(frac=1, random_state=0).assign(kind="good")
        junk = sets[other].sample(40, random_state=0)
        junk = junk.assign(label=rng.choice(rows["label"], 40), kind="junk")
        for good in (40, 0):
            report = judged(pd.concat([rows[:good], junk]), rows[40:], scratch).report
            print(f"{name}, {good} good:", report.groupby("kind")["is_off_topic"].sum().to_dict())


def speed(data: Path, scratch: Path) -> None:
    """Each command meets the reference in the cache, and 400 images that it has never seen."""
    old, fresh = (read_rows(data / f"cifar10n/{name}.csv") for name in ("truth", "test"))
    old.to_csv(scratch / "old.csv", index=False)
    nlclean("audit", scratch / "old.csv", "--out", scratch / "first")
    for trial in range(2):
        costs = []
        for way in ("against", "again"):
            new = fresh.sample(400, random_state=trial)
            files = [scratch / f"{way}-{trial}-{number}.png" for number in range(len(new))]
            for path, file in zip(new["path"], files, strict=True):
                # Bytes after the image's end give it a new digest.
                file.write_bytes(Path(path).read_bytes() + str(file).encode())
            rows = [old] * (way == "again") + [new.assign(path=files)]
            pd.concat(rows).to_csv(scratch / "new.csv", index=False)
            flags = ["--against", scratch / "old.csv"] * (way == "against")
            costs.append(
                nlclean("audit", scratch / "new.csv", *flags, "--out", scratch / f"{way}-{trial}")
            )
            print(way, cleanlab_cs.Run(scratch / f"{way}-{trial}").summary["timings"])
        share = costs[0].seconds / costs[1].seconds
        print(f"--against: {costs[0]}. All 50,400: {costs[1]}. That is {share:.2f}.", flush=True)


if __name__ == "__main__":
    run_parts(__doc__, planted, untouched, clumps, unlike, mostly_junk, speed)
