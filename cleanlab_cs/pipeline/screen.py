"""Screening, before any training: copies, defects and off-topic images."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from scipy.special import expit

from cleanlab_cs.dataset.decoding import MAX_PIXELS
from cleanlab_cs.dataset.manifest import held_out
from cleanlab_cs.embedding.text_image import TextImageModel
from cleanlab_cs.pipeline import held_out_labels
from cleanlab_cs.pipeline.embed import EmbeddedDataset
from cleanlab_cs.pipeline.find_copies import find_copies
from cleanlab_cs.progress import Observer
from cleanlab_cs.reports import naming
from cleanlab_cs.settings import Settings
from cleanlab_cs.verdicts.copies.judge import CopyVerdicts, first_of_each, one_of_each
from cleanlab_cs.verdicts.defects.judge import DefectVerdicts, judge_defects, shows_nothing
from cleanlab_cs.verdicts.features.groups import DuplicateGroups, duplicate_groups
from cleanlab_cs.verdicts.off_topic.judge import TopicVerdicts, except_whole_classes, judge_topics
from cleanlab_cs.verdicts.off_topic.names import NameVerdicts, judge_names


@dataclass(frozen=True, kw_only=True)
class ImageIssues:
    """What is wrong with the images themselves. Arrays have one row for each readable image."""

    copies: CopyVerdicts
    groups: DuplicateGroups
    defects: DefectVerdicts
    off_topic_probability: np.ndarray  # NaN where the question was not asked
    names: NameVerdicts | None  # with `--use-names`
    labels: np.ndarray  # the given labels, except where the class names overrule them
    train_rows: np.ndarray  # the rows to learn from: one file of each duplicate group, and no junk

    @property
    def is_off_topic(self) -> np.ndarray:
        return self.off_topic_probability > 0.5


def reader_of_names(settings: Settings, cache: Path) -> TextImageModel | None:
    return TextImageModel(torch.device(settings.device), cache) if settings.use_names else None


def screen(
    data: EmbeddedDataset,
    settings: Settings,
    reader: TextImageModel | None,
    descriptions: dict[str, str],
    cache: Path,
    observer: Observer,
) -> ImageIssues:
    """People's earlier answers, from `--decisions`, overrule each verdict."""
    copies, groups = copies_of(data, cache, observer)
    defects = defects_of(data)

    off_topic, labels, names = np.full(len(data.rows), np.nan), data.labels, None
    # Before training from scratch the features are random, and cannot tell junk from anything.
    if data.classes and settings.train != "scratch":
        topics, train_mask = _topics(data, groups, defects, observer)
        if reader:
            names = _names(data, groups, topics, train_mask, reader, descriptions, observer)
            labels = np.where(data.rows["reviewed"], labels, names.labels)
        off_topic = expit((names or topics).log_odds)[groups.of_row]
        off_topic[called_on_topic(data, groups)] = 0
        off_topic[data.rows["status"] == "too_few"] = np.nan

    rows = np.flatnonzero(data.trainable & (labels >= 0))
    rows = rows[~except_whole_classes(off_topic[rows] > 0.5, labels[rows])]
    return ImageIssues(
        copies=copies,
        groups=groups,
        defects=defects,
        off_topic_probability=off_topic,
        names=names,
        labels=labels,
        train_rows=one_of_each(copies.representative, labels, rows),
    )


def copies_of(
    data: EmbeddedDataset, cache: Path, observer: Observer, asking: np.ndarray | None = None
) -> tuple[CopyVerdicts, DuplicateGroups]:
    """With the mask `asking`, only copies of those rows are looked for."""
    digests, given = data.rows["digest"], data.rows["label"]
    # Labels go by name here, since `data.labels` leaves out the classes too small to judge.
    labels = pd.factorize(given.where((given != "") & ~held_out(data.rows["split"])))[0]
    # Detection sets are often saved with their augmentations, and `clean` drops no spare there.
    thrifty = data.manifest.boxes is not None
    copies, neighbours = find_copies(
        data.embeddings, data.features, digests.tolist(), labels, cache, observer, asking, thrifty
    )
    own_group = -1 - pd.factorize(digests)[0]
    first = first_of_each(np.where(_kept(data, "distinct"), own_group, copies.representative))
    return copies._replace(representative=first), duplicate_groups(data.features, first, neighbours)


def defects_of(data: EmbeddedDataset) -> DefectVerdicts:
    found = judge_defects(data.measures, data.labels, ~held_out(data.rows["split"]).to_numpy())
    accepted = _kept(data, "defect")
    useless = found.useless & ~accepted
    images = data.embeddings.images.take(np.flatnonzero(useless))
    confirmed = images.map(lambda image: shows_nothing(images.picture(image, MAX_PIXELS)))
    useless[useless] = [answer is True for answer in confirmed]  # it may have become unreadable
    return DefectVerdicts(np.where(accepted, "", found.names), useless)


def _topics(
    data: EmbeddedDataset, groups: DuplicateGroups, defects: DefectVerdicts, observer: Observer
) -> tuple[TopicVerdicts, np.ndarray]:
    """The verdict, and the mask of the rows that it learnt the classes from."""
    train_mask, held = data.trainable & (data.labels >= 0), held_out_labels.held_mask(data)
    # Spoilt files would pass for junk, and so lower the bar for every good image.
    spoilt = (defects.names != "")[train_mask]
    train_mask[train_mask] = ~except_whole_classes(spoilt, data.labels[train_mask])
    labels = np.where(held & held_out_labels.has_training_file(groups, held), -1, data.labels)
    with observer.task("Finding off-topic pictures", 1) as advance:
        topics = judge_topics(groups, data.embeddings.plain, labels, train_mask)
        advance(1)
    return topics, train_mask


def _names(
    data: EmbeddedDataset,
    groups: DuplicateGroups,
    topics: TopicVerdicts,
    train_mask: np.ndarray,
    reader: TextImageModel,
    descriptions: dict[str, str],
    observer: Observer,
) -> NameVerdicts:
    def embed_images(chosen: np.ndarray) -> np.ndarray:
        rows = groups.first[chosen]
        keys = [data.embeddings.keys[row] for row in rows]
        return reader.images(data.embeddings.images.take(rows), keys, observer)

    judge = partial(
        judge_names,
        groups,
        train_mask=train_mask,
        texts=[descriptions.get(label, label) for label in data.classes],
        embed_texts=reader.texts,
        embed_images=embed_images,
    )
    held = held_out_labels.held_mask(data)
    names = held_out_labels.names_by_side(judge, topics, data.labels, groups, held)
    for text in naming.notices(names, data.classes):
        observer.notice(text)
    return names


def called_on_topic(data: EmbeddedDataset, groups: DuplicateGroups) -> np.ndarray:
    """The rows that a person has labelled or kept, and their copies."""
    return np.isin(groups.of_row, groups.of_row[data.rows["reviewed"] | _kept(data, "topic")])


def _kept(data: EmbeddedDataset, question: str) -> np.ndarray:
    """The rows where a person has answered that question with "keep it"."""
    return data.rows["kept"].str.contains(question).to_numpy()
