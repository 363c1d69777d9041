"""Off-topic flags in small random parts of the sets, with no junk and with a little of it."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks import dirt
from benchmarks.cases import read_rows
from benchmarks.junk_examples import FLOWERS, embedded, screened, true_labels
from benchmarks.mixtures import Mixture, random_parts
from benchmarks.parts import run_parts
from cleanlab_cs.cleaning.policy import sure_junk
from cleanlab_cs.verdicts.features.groups import duplicate_groups
from cleanlab_cs.verdicts.features.normalising import normalised
from cleanlab_cs.verdicts.off_topic.judge import judge_topics

_CLEAN = {
    "products": "products/truth.csv",
    "imagewoof": "imagewoof/truth.csv",
    "labelme": "labelme/truth.csv",
    "cifar10": "cifar10n/truth-10k.csv",
    "satellite": "dirt/satellite.csv",
    "cifar100": "cifar100n/noisy-10k.csv",
}
_MOST_CLASSES = 10
_SHAPES = [(100, 10), (150, 10), (300, 10), (400, 10), (600, 10), (150, 2), (300, 2), (300, 3)]
_PARTS, _JUNK_SHARE = 30, 0.03


def clean(data: Path, scratch: Path) -> None:
    for name, manifest in _CLEAN.items():
        whole = _whole(data / manifest, scratch)
        for size, classes in _SHAPES:
            parts = [_verdicts(part) for part in random_parts(whole, size, classes, _PARTS)]
            shares = [part["flagged"].mean() for part in parts]
            print(
                f"{name}, {size} images of up to {classes} classes: {np.mean(shares):.2%} flagged, "
                f"{max(shares):.1%} at most, {pd.concat(parts)['dropped'].sum()} dropped",
                flush=True,
            )


def with_junk(data: Path, scratch: Path) -> None:
    """The flowers keep their own junk. The others get images of another set, under any label."""
    rng, flowers = np.random.default_rng(0), _whole(data / FLOWERS, scratch)
    _show("flowers", list(random_parts(flowers, 300, _MOST_CLASSES, _PARTS)))
    for name, other in (("imagewoof", "products"), ("products", "imagewoof")):
        whole, strangers = (_whole(data / _CLEAN[each], scratch) for each in (name, other))
        for classes in (_MOST_CLASSES, 2):
            parts = random_parts(whole, 300, classes, _PARTS)
            _show(
                f"{name} with {other}, up to {classes} classes",
                [_planted(part, strangers, rng) for part in parts],
            )


def audits(data: Path, scratch: Path) -> None:
    """Whole audits, in which copies and defects play their part too."""
    for name in ("products", "imagewoof"):
        for seed, size in enumerate((300, 300, 400)):
            rows = read_rows(data / _CLEAN[name]).sample(size, random_state=seed)
            report = dirt.audit(rows, scratch)[0]
            flagged = report[report["is_off_topic"].astype(bool)]
            print(f"{name}, {size}: {len(flagged)} flagged", flagged["auto_action"].tolist())


def _whole(manifest: Path, scratch: Path) -> Mixture:
    """One file of each picture, with its true label. Junk has the label that it was given."""
    images = embedded(manifest, str(scratch))
    truth = true_labels(manifest, images).to_numpy()
    labels = np.where(truth == "", images.labels, pd.Index(images.classes).get_indexer(truth))
    rows = screened(images).groups.first
    rows = rows[labels[rows] >= 0]
    return Mixture(images.embeddings.plain[rows], labels[rows], truth[rows] == "")


def _planted(part: Mixture, strangers: Mixture, rng: np.random.Generator) -> Mixture:
    count = round(_JUNK_SHARE * len(part.given))
    junk = rng.choice(strangers.features, count, replace=False), rng.choice(part.given, count)
    return Mixture(*map(np.concatenate, zip(part, (*junk, np.ones(count, bool)), strict=True)))


def _verdicts(part: Mixture) -> pd.DataFrame:
    groups = duplicate_groups(normalised(part.features), np.arange(len(part.given)))
    chance = expit(judge_topics(groups, part.features, part.given, part.given >= 0).log_odds)
    report = pd.DataFrame({"off_topic_probability": chance, "status": "ok", "split": ""})
    return report.assign(flagged=chance > 0.5, dropped=sure_junk(report, True), junk=part.is_junk)


def _show(name: str, parts: list[Mixture]) -> None:
    table = pd.concat(map(_verdicts, parts))
    junk, flagged = table[table["junk"]], table[table["flagged"]]
    print(
        f"{name}: {junk['flagged'].mean():.1%} of the junk flagged, {junk['dropped'].mean():.1%} "
        f"dropped; precision {flagged['junk'].mean():.1%}; "
        f"{table['dropped'].sum() - junk['dropped'].sum()} good images dropped",
        flush=True,
    )


if __name__ == "__main__":
    run_parts(__doc__, clean, with_junk, audits)
