"""The verdict on boxes, for an embedded dataset."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from cleanlab_cs.dataset.boxes.box import corners_in
from cleanlab_cs.dataset.boxes.geometry import CORNERS, iou
from cleanlab_cs.dataset.boxes.judged import judged_boxes, training_rows
from cleanlab_cs.dataset.classes import class_indices
from cleanlab_cs.dataset.threads import batched
from cleanlab_cs.embedding.patches import PatchEmbedder
from cleanlab_cs.models import devices
from cleanlab_cs.models.patch_maps import PatchMaps
from cleanlab_cs.pipeline.embed import EmbeddedDataset
from cleanlab_cs.pipeline.screen import ImageIssues
from cleanlab_cs.progress import Observer, tracked
from cleanlab_cs.reports.findings import BoxFindings
from cleanlab_cs.settings import BOX_IMAGE_SIZE, Settings
from cleanlab_cs.training.boxes.examining import examine
from cleanlab_cs.training.boxes.heads import train_heads
from cleanlab_cs.training.boxes.recipe import RECIPE
from cleanlab_cs.training.boxes.scenes import Scene
from cleanlab_cs.verdicts.boxes.evidence import (
    BoxEvidence,
    Detections,
    Examined,
    Looks,
    Regions,
    by_image,
)
from cleanlab_cs.verdicts.boxes.judge import judge_boxes
from cleanlab_cs.verdicts.features.parallel import on_all_cores

# The heads learn from all of so few images, and otherwise from a sample, which is held in memory.
# Both numbers are for the usual size. The images outside the sample are enough to judge apart.
_ALL, _SAMPLE = 1200, 800
_PLANTED = 1000  # images outside the sample, in which errors are planted
_PART, _AT_ONCE = 16, 256  # scenes
_PIXELS = 640 / BOX_IMAGE_SIZE  # a scene's longer side, as a multiple of the backbone's
_FAINTEST, _A_BOX = 0.02, 3  # A detection is looked at if it is so sure, and among so many.


def judge(
    data: EmbeddedDataset,
    issues: ImageIssues,
    backbone: PatchMaps,
    predictions: pd.DataFrame | None,
    settings: Settings,
    cache: Path,
    observer: Observer,
) -> BoxFindings:
    evidence, table, classes = _gather(
        data, issues, backbone, predictions, settings, cache, observer
    )
    with observer.task("Judging boxes", 1) as advance:
        verdicts = judge_boxes(evidence)
        advance(1)
    agreement = _agreement(evidence)
    return BoxFindings(judged=table.index, classes=classes, verdicts=verdicts, agreement=agreement)


def _gather(
    data: EmbeddedDataset,
    issues: ImageIssues,
    backbone: PatchMaps,
    predictions: pd.DataFrame | None,
    settings: Settings,
    cache: Path,
    observer: Observer,
) -> tuple[BoxEvidence, pd.DataFrame, list[str]]:
    """The evidence, the boxes in its order, and the classes. An image is a row of the manifest."""
    boxes = data.manifest.boxes
    assert boxes is not None
    table, classes = judged_boxes(data.manifest)
    others = boxes.edited[
        ~boxes.edited.index.isin(table.index) & (boxes.edited["fault"] != "repeated")
    ]
    rows = data.rows.index[data.rows["status"] == "ok"].to_numpy()
    sample, rest = _sampled(rows, table, (BOX_IMAGE_SIZE / backbone.size) ** 2, settings.seed)
    looked_at = table[:0] if predictions is None else _worth_a_look(predictions, table)
    by_row = [_by_row(each) for each in (table, others, looked_at)]
    device, sizes = torch.device(settings.device), boxes.sizes
    embedder = PatchEmbedder(backbone, data.embeddings.precision, device, cache, observer)

    def scenes(own: np.ndarray, keep: bool) -> Iterator[Scene]:
        at = data.rows.index.get_indexer(own)
        images, keys = data.embeddings.images.take(at), [data.embeddings.keys[each] for each in at]
        found = embedder.embed(images, keys, round(_PIXELS * backbone.size), keep)
        for row, patches in zip(own, found, strict=True):
            yield Scene(patches, sizes[row], *(each.get(row, np.zeros((0, 4))) for each in by_row))

    held = list(tracked(scenes(sample, True), len(sample), "Embedding the patches", observer))
    heads, order = train_heads(held, RECIPE, settings.seed, observer), np.r_[sample, rest]
    numbered, parts = enumerate(chain(held, scenes(rest, False))), list[Examined]()

    def examined(part: list[tuple[int, Scene]]) -> Examined:
        at, own = zip(*part, strict=True)
        return examine(heads, own, order[list(at)], at[0] < len(sample) + _PLANTED, settings.seed)

    with observer.task("Looking at the boxes", len(order)) as advance, devices.one_thread():
        for some in batched(numbered, _AT_ONCE):
            parts += on_all_cores(examined, list(batched(some, _PART)))
            advance(len(some))
    table = table.iloc[np.argsort(pd.Index(order).get_indexer(table["row"]), kind="stable")]
    # A copy would vouch for its twin's label, and held-out labels must not change the others.
    teaching = training_rows(data.manifest).intersection(table["row"][table["label"].isin(classes)])
    group = pd.Series(issues.groups.of_row, data.rows.index)[teaching]
    refused = [
        (row, corners_in(key)) for row, own in boxes.edits.items() for key in own if not own[key]
    ]
    evidence = BoxEvidence(
        examined=Examined._make(map(Looks.joined, zip(*parts, strict=True))),
        labels=class_indices(table["label"], classes),
        classes=len(classes),
        train_mask=table["row"].isin(group.drop_duplicates().index).to_numpy(),
        seen=sample,
        ignored=Regions(others["row"].to_numpy(), others[CORNERS].to_numpy()),
        refused=Regions(
            np.array([r for r, _ in refused], int), np.reshape([c for _, c in refused], (-1, 4))
        ),
        detections=None if predictions is None else _detections(predictions, classes),
    )
    return evidence, table, classes


def _sampled(
    rows: np.ndarray, table: pd.DataFrame, scale: float, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The images to learn from, with those of rare classes more likely among them, and the rest."""
    rarity = (table["label"].map(table["label"].value_counts()) ** -0.5).groupby(table["row"]).max()
    weights, rng = rarity.reindex(rows, fill_value=rarity.min() / 4), np.random.default_rng(seed)
    order = rows[np.argsort(rng.exponential(size=len(rows)) / weights.to_numpy())]
    size = len(rows) if len(rows) <= _ALL * min(scale, 1) else round(_SAMPLE * min(scale, 1))
    # However few images have boxes, the sample has some.
    boxed = order[np.isin(order, rarity.index)][: size // 2]
    order = np.r_[boxed, order[~np.isin(order, boxed)]]
    return order[:size], rng.permutation(order[size:])


def _by_row(table: pd.DataFrame) -> dict[int, np.ndarray]:
    corners = table[CORNERS].to_numpy(float)
    return {row: corners[at] for row, at in table.groupby("row").indices.items()}


def _worth_a_look(predictions: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    most = _A_BOX * len(table) * predictions["row"].nunique() // table["row"].nunique()
    return predictions[predictions["score"] > _FAINTEST].nlargest(max(most, 100), "score")


def _detections(predictions: pd.DataFrame, classes: list[str]) -> Detections:
    rows, corners, scores = (predictions[each].to_numpy() for each in ("row", CORNERS, "score"))
    return Detections(rows, corners, scores, class_indices(predictions["label"], classes))


def _agreement(evidence: BoxEvidence) -> tuple[float, float] | None:
    """The share of the given boxes that a detection matches, and of those with the same class."""
    if not (found := evidence.detections):
        return None
    given, matched, same = evidence.examined.given, list[bool](), list[bool]()
    for ours, theirs in by_image(given.image, found.image):
        scores = (iou(given.boxes[ours, None], found.boxes[theirs]) > 0.5) * found.scores[theirs]
        matched += list(is_matched := scores.max(1) > 0)
        same += list((found.labels[theirs][scores.argmax(1)] == evidence.labels[ours])[is_matched])
    return sum(matched) / max(len(matched), 1), sum(same) / max(len(same), 1)
