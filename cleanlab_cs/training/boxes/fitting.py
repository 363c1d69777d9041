"""The two heads' losses, and the loop that trains either."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from threading import Event, Lock
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cleanlab_cs.dataset.boxes.geometry import (
    areas,
    by_corner,
    centres,
    mirrored,
    offsets,
    shifted,
)
from cleanlab_cs.dataset.threads import in_threads
from cleanlab_cs.models import devices
from cleanlab_cs.models.box_heads import BACKGROUND, LOOSE, RIGHT, BoxHead, CentreHead
from cleanlab_cs.progress import Advance, Observer
from cleanlab_cs.training.boxes.recipe import BoxRecipe
from cleanlab_cs.training.boxes.scenes import Scenes, bells
from cleanlab_cs.verdicts.boxes.planting import loosened, on_background

_NEAR = 0.1  # Where a centre's Gaussian is above this, a patch learns that object's box.
_VISIBLE = 0.15  # of a box, for it to count in a crop
_TREMOR = 0.02  # of a right box's sides, so that its exact pixels cannot be memorised
_DRAWS = 8  # of each planted box


class Job(NamedTuple):
    head: nn.Module
    loss: Callable[[], Tensor]  # of a new batch
    steps: int
    rate: float


def precision() -> AbstractContextManager[object]:
    cpu = torch.device("cpu")
    return devices.autocast(cpu, devices.backbone_dtype(cpu))


def fit_all(jobs: list[Job], weight_decay: float, observer: Observer) -> None:
    """Each on a core of its own, which is quicker than all cores sharing such small steps."""
    stop, counting, steps = Event(), Lock(), sum(job.steps for job in jobs)
    with observer.task("Learning from the boxes", steps) as advance, devices.one_thread():

        def in_turn(done: int) -> None:
            with counting:
                advance(done)

        list(in_threads(lambda job: _fit(job, weight_decay, in_turn, stop), jobs, stop=stop))


def _fit(job: Job, weight_decay: float, advance: Advance, stop: Event) -> None:
    head = job.head.train()
    optimiser = torch.optim.AdamW(
        head.parameters(), job.rate, weight_decay=weight_decay, fused=True
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, job.rate, job.steps, pct_start=0.15)
    for _ in range(job.steps):
        if stop.is_set():
            break
        optimiser.zero_grad()
        job.loss().backward()
        nn.utils.clip_grad_norm_(head.parameters(), 2, foreach=True)
        optimiser.step()
        schedule.step()
        advance(1)
    head.eval()


def centre_loss(
    logits: Tensor, boxes: Tensor, heat: Tensor, weights: Tensor, targets: Tensor, recipe: BoxRecipe
) -> Tensor:
    """By patch. `weights` are positive near a centre, 0 on the background, and -1 where ignored."""
    near = weights > 0
    usual = torch.where(weights < 0, 0, recipe.background_weight)
    counted = torch.where(near, (weights / heat.clamp(min=_NEAR)).clamp(min=0.3), usual)
    found = F.binary_cross_entropy_with_logits(logits, heat, counted, reduction="sum")
    boxes, targets = boxes[near], targets[near]
    low, high = boxes[:, :2].maximum(targets[:, :2]), boxes[:, 2:].minimum(targets[:, 2:])
    shared = (high - low).clamp(min=0).prod(1)
    own, wanted = (each[:, 2:] - each[:, :2] for each in (boxes, targets))
    overlap = shared / (own.prod(1) + wanted.prod(1) - shared + 1e-6)
    distance = ((boxes - targets).abs() / wanted.repeat(1, 2).clamp(min=1)).mean(1)
    return (found + 2 * (1 - overlap + distance) @ weights[near]) / (weights[near].sum() + 1)


def centre_job(head: CentreHead, scenes: Scenes, recipe: BoxRecipe, seed: int) -> Job:
    """It learns from crops of the patches, which also shows it objects that an edge cuts off."""
    rng, grid, size = np.random.default_rng(seed), scenes.grid, recipe.crops
    side, middles = (
        min(recipe.crop_side, grid),
        centres(scenes.boxes / scenes.patch_sides[scenes.image]),
    )

    def crop(image: int, corner: np.ndarray, flips: np.ndarray) -> tuple[Tensor, ...]:
        scene, (x, y) = scenes.each[image], corner
        own, ignored = (
            mirrored(each / scenes.patch_sides[image] - by_corner(corner), flips, side)
            for each in (scene.boxes, scene.ignored)
        )
        patches = scenes.maps[image, y : y + side, x : x + side]
        patches = patches.flip([1 - axis for axis in np.flatnonzero(flips).tolist()])
        return patches, *map(torch.from_numpy, _centre_targets(own, ignored, side, recipe.spread))

    def loss() -> Tensor:
        chosen, anywhere = rng.integers(len(middles), size=size), np.arange(size) < size // 3
        image = np.where(anywhere, rng.integers(len(scenes.each), size=size), scenes.image[chosen])
        near = middles[chosen] + rng.uniform(-0.6, 0.6, (size, 2)) * side
        middle = np.where(anywhere[:, None], rng.uniform(0, grid, (size, 2)), near)
        corners = (middle - side / 2).round().clip(0, grid - side).astype(int)
        crops = map(crop, image, corners, rng.random((size, 2)) < 0.5)
        patches, heat, weights, targets = map(torch.stack, zip(*crops, strict=True))
        with precision():
            logits, boxes = head(patches)
        return centre_loss(logits, boxes.clamp(-0.5, side + 0.5), heat, weights, targets, recipe)

    return Job(head, loss, recipe.steps(recipe.centre_steps, len(middles)), recipe.centre_rate)


def _centre_targets(
    boxes: np.ndarray, ignored: np.ndarray, side: int, spread: float
) -> tuple[np.ndarray, ...]:
    """The heat, the weight and the box of each patch in a crop."""
    heat, weights = np.zeros((2, side, side), np.float32)
    targets, clipped = np.zeros((side, side, 4), np.float32), boxes.clip(0, side)
    if len(boxes := clipped[areas(clipped) > _VISIBLE * areas(boxes)]):
        each = bells(boxes, side, spread)
        heat, owner = each.max(0), each.argmax(0)
        # A large object has more patches, but counts for little more than a small one.
        weights, targets[:] = heat * (heat > _NEAR) / each.sum((1, 2))[owner] ** 0.75, boxes[owner]
    for x0, y0, x1, y1 in (ignored + np.array([0, 0, 1, 1])).clip(0, side).astype(int):
        weights[y0:y1, x0:x1] -= weights[y0:y1, x0:x1] == 0
    return heat, weights, targets


def box_loss(
    logits: Tensor, moves: Tensor, kinds: Tensor, wanted: Tensor, recipe: BoxRecipe
) -> Tensor:
    """Some given boxes are wrong, and the generalised cross-entropy lets the head give them up."""
    q, placed = recipe.robustness, kinds != BACKGROUND
    kind = (1 - (-q * F.cross_entropy(logits, kinds, reduction="none")).exp()).mean() / q
    return kind + recipe.offset_weight * F.smooth_l1_loss(moves[placed], wanted[placed], beta=0.1)


def box_job(head: BoxHead, scenes: Scenes, recipe: BoxRecipe, seed: int) -> Job:
    """It learns to tell the given boxes from loosened copies and from boxes on the background."""
    rng, given = np.random.default_rng(seed), scenes.boxes
    limits = scenes.sizes[scenes.image]
    loose = np.stack([loosened(given, limits, rng) for _ in range(_DRAWS)])
    empty = [
        on_background(s.boxes.repeat(_DRAWS, 0), s.boxes, s.ignored, s.size, rng)
        for s in scenes.each
    ]
    empty_in = np.repeat(np.arange(len(empty)), list(map(len, empty)))
    background = np.concatenate(empty)
    sizes = [recipe.pairs, recipe.pairs, recipe.backgrounds * bool(len(background))]
    kinds = torch.tensor([RIGHT, LOOSE, BACKGROUND]).repeat_interleave(torch.tensor(sizes))

    def loss() -> Tensor:
        own = rng.integers(len(given), size=2 * recipe.pairs)
        blank = rng.integers(max(len(background), 1), size=sizes[2])
        image, targets = (
            np.r_[scenes.image[own], empty_in[blank]],
            np.r_[given[own], background[blank]],
        )
        right, moved = np.split(own, 2)
        trembling = shifted(given[right], rng.normal(0, _TREMOR, (len(right), 4)))
        boxes = np.r_[
            trembling, loose[rng.integers(_DRAWS, size=len(moved)), moved], background[blank]
        ]
        flips = rng.random((len(boxes), 2)) < 0.5
        wanted = mirrored(offsets(boxes, targets), flips)
        windows = scenes.windows(image, boxes, flips, recipe.context)
        with precision():
            logits, moves = head(*windows)
        return box_loss(logits, moves, kinds, torch.from_numpy(wanted).float(), recipe)

    return Job(head, loss, recipe.steps(recipe.box_steps, len(given)), recipe.box_rate)
