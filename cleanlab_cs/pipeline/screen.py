"""Screening, before any training: duplicates, defects and off-topic pictures."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from scipy.special import expit

from cleanlab_cs.dataset.classes import trainable
from cleanlab_cs.dataset.manifest import held_out
from cleanlab_cs.embedding.embedder import Embeddings
from cleanlab_cs.embedding.text_image import TextImageModel
from cleanlab_cs.pipeline import blind
from cleanlab_cs.pipeline.compare_pairs import by_pixels
from cleanlab_cs.pipeline.embed import EmbeddedDataset
from cleanlab_cs.progress import Observer
from cleanlab_cs.reports import naming
from cleanlab_cs.settings import Settings
from cleanlab_cs.verdicts import duplicates, keepers, names, off_topic
from cleanlab_cs.verdicts.defects import find_defects, find_useless
from cleanlab_cs.verdicts.features import anchored
from cleanlab_cs.verdicts.neighbours import Neighbours, nearest
from cleanlab_cs.verdicts.pictures import Pictures, pictures_of, pooled


@dataclass(frozen=True, kw_only=True)
class Screened:
    """Arrays have one row for each readable image."""

    original: np.ndarray  # the row that stands for each row's duplicates
    similar: np.ndarray  # the same for its duplicates and their near relatives
    pictures: Pictures
    edits: list[np.ndarray]  # signs that a file is not its group's original, gravest first
    defects: np.ndarray
    useless: np.ndarray  # its defect is so grave that nothing can be learnt from it
    off_topic: np.ndarray  # a probability, or NaN where there is none
    junk: np.ndarray  # off topic, and so left out of all learning
    labels: np.ndarray  # to learn from: the given ones, but where the names overrule them
    names: names.Findings | None

    def pool(self, data: EmbeddedDataset) -> np.ndarray:
        """The rows to learn from: one file of each picture, and no junk."""
        allowed = np.flatnonzero(trainable(data.manifest)[data.rows.index] & (self.labels >= 0))
        allowed = allowed[~off_topic.spared(self.junk[allowed], self.labels[allowed])]
        return duplicates.one_of_each(self.original, self.labels, allowed)


def reader_of_names(settings: Settings, cache: Path) -> TextImageModel | None:
    return TextImageModel(torch.device(settings.device), cache) if settings.use_names else None


def screen(
    data: EmbeddedDataset,
    settings: Settings,
    reader: TextImageModel | None,
    descriptions: dict[str, str],
    cache: Path,
    observer: Observer,
) -> Screened:
    (original, similar, losses), pictures = _duplicates(data, cache, observer)
    found = find_defects(data.measures, data.labels, ~held_out(data.rows["split"]).to_numpy())
    defects = np.where(_kept(data, "defect"), "", found)
    chances, labels, named = np.full(len(original), np.nan), data.labels, None
    # Random features cannot tell junk from anything else.
    if data.classes and settings.train != "scratch":
        held = blind.held_mask(data)
        teaches = trainable(data.manifest)[data.rows.index].to_numpy() & (labels >= 0)
        # Spoilt files would pass for junk, and so lower the bar for every good picture.
        teaches[teaches] = ~off_topic.spared((defects != "")[teaches], labels[teaches])
        with observer.task("Finding off-topic pictures", 1) as advance:
            shared = pooled(anchored(data.embeddings.plain), pictures.of_row)
            leaked = held & blind.has_training_file(pictures, held)
            topics = off_topic.judge_topics(pictures, shared, np.where(leaked, -1, labels), teaches)
            advance(1)
        log_odds = topics.log_odds
        if reader:
            texts = [descriptions.get(label, label) for label in data.classes]
            looker = _looker(data, pictures, reader, observer)
            consult = partial(
                names.consult,
                pictures,
                teaches=teaches,
                texts=texts,
                read=reader.texts,
                look=looker,
            )
            named = blind.names_by_side(consult, topics, labels, pictures, held)
            log_odds = named.log_odds
            labels = np.where(data.rows["reviewed"], labels, named.labels)
            for text in naming.notices(named, data.classes):
                observer.notice(text)
        vouched = np.isin(original, original[data.rows["reviewed"] | _kept(data, "topic")])
        chances = np.where(vouched, 0, expit(log_odds)[pictures.of_row])
        chances[data.rows["status"] == "too_few"] = np.nan
    return Screened(
        original=original,
        similar=similar,
        pictures=pictures,
        edits=keepers.signs_of_editing(original, losses, data.measures, defects),
        defects=defects,
        useless=find_useless(data.measures, defects),
        off_topic=chances,
        junk=chances > 0.5,
        labels=labels,
        names=named,
    )


def find_copies(
    embeddings: Embeddings,
    features: np.ndarray,
    digests: list[str],
    cache: Path,
    observer: Observer,
) -> tuple[np.ndarray, np.ndarray]:
    """The row that stands for each row's copies, and the one for its copies and relatives."""
    groups = _find_groups(embeddings, features, digests, None, cache, observer)[0]
    return groups.original, groups.similar


def _find_groups(
    embeddings: Embeddings,
    features: np.ndarray,
    digests: list[str],
    labels: np.ndarray | None,
    cache: Path,
    observer: Observer,
) -> tuple[duplicates.Groups, Neighbours]:
    same_bytes = duplicates.first_of_each(np.array(digests, object))
    with observer.task("Finding neighbours", 1) as advance:
        distinct = np.unique(same_bytes)
        neighbours = nearest(features, among=distinct if len(distinct) < len(digests) else None)
        advance(1)
    compare = by_pixels(embeddings.images, embeddings.images.cache_keys(digests), cache, observer)
    groups = duplicates.find_groups(same_bytes, neighbours, embeddings.pixels, compare, labels)
    return groups, neighbours


def _duplicates(
    data: EmbeddedDataset, cache: Path, observer: Observer
) -> tuple[duplicates.Groups, Pictures]:
    digests, given = data.rows["digest"], data.rows["label"]
    # By name, since `data.labels` leaves out the classes that are too small to judge.
    labels = pd.factorize(given.where((given != "") & ~held_out(data.rows["split"])))[0]
    groups, neighbours = _find_groups(
        data.embeddings, data.features, digests.tolist(), labels, cache, observer
    )
    apart = -1 - pd.factorize(digests)[0]
    original = duplicates.first_of_each(np.where(_kept(data, "distinct"), apart, groups.original))
    return groups._replace(original=original), pictures_of(data.features, original, neighbours)


def _looker(
    data: EmbeddedDataset, pictures: Pictures, reader: TextImageModel, observer: Observer
) -> names.Look:
    def look(chosen: np.ndarray) -> np.ndarray:
        rows = pictures.first[chosen]
        images = data.embeddings.images.take(rows)
        return reader.images(images, images.cache_keys(data.rows["digest"].iloc[rows]), observer)

    return look


def _kept(data: EmbeddedDataset, question: str) -> np.ndarray:
    return data.rows["kept"].str.contains(question).to_numpy()
