"""The sets that `fit_off_topic.py` learns from and is checked on, as signals with answers."""

import tempfile
from pathlib import Path
from typing import NamedTuple

import joblib
import numpy as np
import pandas as pd
import torch

from benchmarks.cases import truth_of
from benchmarks.mixtures import Mixture, Pool, mixtures, thinned
from cleanlab_cs.cache_folder import cache_folder
from cleanlab_cs.dataset.scanning import with_digests
from cleanlab_cs.dataset.source import read_source
from cleanlab_cs.pipeline import embed, screen, setup
from cleanlab_cs.progress import QUIET
from cleanlab_cs.settings import Settings
from cleanlab_cs.verdicts.features.groups import duplicate_groups, pooled
from cleanlab_cs.verdicts.features.normalising import anchored, normalised
from cleanlab_cs.verdicts.off_topic.signals import TopicEvidence, topic_evidence

_POOLS = {  # and each one's subject
    "cifar10n/random1-10k.csv": "things",
    "cifar100n/noisy-10k.csv": "things",
    "imagewoof/noisy5.csv": "things",
    "dirt/satellite.csv": "land",
    "fashion/sym20-5k.csv": "clothes",
}
_MIXTURES, _THINNED = 130, 18
FLOWERS = "dirt/flowers.csv"
_SAMPLE = Path(__file__).parents[1] / "sample_data"
_WHOLE_SETS = {
    "real junk": [FLOWERS],
    "no junk": [
        *(f"imagewoof/{name}.csv" for name in ("truth", "noisy5", "noisy25")),
        *(f"cifar10n/{name}-10k.csv" for name in ("truth", "aggregate")),
        "cifar100n/noisy-10k.csv",
    ],
    "many classes": ["dirt/junk-cifar80.csv"],
    "not fitted": [
        *(f"dirt/junk-{name}.csv" for name in ("woof", "cifar10")),
        *(f"{name}/truth.csv" for name in ("products", "labelme")),
    ],
}


class Example(NamedTuple):
    name: str
    kind: str
    evidence: TopicEvidence
    is_junk: np.ndarray  # for each duplicate group: 1, 0, or NaN where the answers are unsure


def embedded(manifest: Path, scratch: str) -> embed.EmbeddedDataset:
    settings, backbone = setup.resolve(Settings(), torch.device("cpu"))
    source, work = with_digests(read_source(manifest), QUIET), Path(tempfile.mkdtemp(dir=scratch))
    return embed.embed(source, None, settings, backbone, cache_folder(), work, QUIET)


def true_labels(manifest: Path, images: embed.EmbeddedDataset) -> pd.Series:
    """They are empty for junk."""
    truth = pd.read_csv(truth_of(manifest), dtype=str)
    return truth.fillna("").set_index("path")["label"][images.rows["path"]]


def screened(images: embed.EmbeddedDataset, use_names: bool = False) -> screen.ImageIssues:
    settings = Settings(use_names=use_names, device="cpu")
    reader = screen.reader_of_names(settings, cache_folder())
    return screen.screen(images, settings, reader, {}, cache_folder(), QUIET)


def whole_set(data: Path, name: str, kind: str) -> Example:
    with tempfile.TemporaryDirectory() as scratch:
        images = embedded(data / name, scratch)
        return _audited(name, kind, images, true_labels(data / name, images).to_numpy())


def sample_set() -> Example:
    """The project's own sample: a small set with very little junk, which is plain to see."""
    with tempfile.TemporaryDirectory() as scratch:
        images = embedded(_SAMPLE / "images", scratch)
        labels = pd.read_csv(_SAMPLE / "truth.csv").fillna("").set_index("path")["label"]
        truth = labels["images/" + images.rows["path"]].to_numpy()
        return _audited("sample_data", "sample", images, truth)


def mixed_sets(data: Path, count: int) -> list[Example]:
    pools = []
    with tempfile.TemporaryDirectory() as scratch:
        for name, subject in _POOLS.items():
            images = embedded(data / name, scratch)
            truth = pd.Index(images.classes).get_indexer(true_labels(data / name, images))
            pools.append(Pool(np.array(images.embeddings.plain), truth, images.labels, subject))
    return [_example("mixture", each) for each in mixtures(pools, count)]


def thinned_flowers(data: Path, count: int) -> list[Example]:
    with tempfile.TemporaryDirectory() as scratch:
        images = embedded(data / FLOWERS, scratch)
        truth = true_labels(data / FLOWERS, images).to_numpy()
        sure = truth != "(unsure)"
        whole = Mixture(images.embeddings.plain[sure], images.labels[sure], truth[sure] == "")
    return [_example("thinned", each) for each in thinned(whole, count)]


def _audited(name: str, kind: str, images: embed.EmbeddedDataset, truth: np.ndarray) -> Example:
    """With copies grouped and spoilt files set aside, as in an audit."""
    issues = screened(images)
    groups, first = issues.groups, issues.groups.first
    shared, is_sound = (
        pooled(anchored(images.embeddings.plain), groups.of_row),
        issues.defects.names == "",
    )
    evidence = topic_evidence(groups, shared, images.labels[first], is_sound[first])
    return Example(name, kind, evidence, np.where(truth == "(unsure)", np.nan, truth == "")[first])


def _example(kind: str, mixture: Mixture) -> Example:
    features, given, is_junk = mixture
    groups = duplicate_groups(normalised(features), np.arange(len(given)))
    evidence = topic_evidence(groups, anchored(features), given, given >= 0)
    return Example("", kind, evidence, is_junk.astype(float))


def all_examples(data: Path, work: Path) -> list[Example]:
    """The flowers come first. Results are kept in `work`, so empty it if the signals change."""
    kept = joblib.Memory(work, verbose=0).cache
    whole = [kept(whole_set)(data, n, kind) for kind, names in _WHOLE_SETS.items() for n in names]
    made_up = kept(mixed_sets)(data, _MIXTURES) + kept(thinned_flowers)(data, _THINNED)
    return [*whole, kept(sample_set)(), *made_up]
