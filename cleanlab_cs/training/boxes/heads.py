"""The trained heads, and what they say of any box."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import torch

from cleanlab_cs.dataset.arrays import chunks
from cleanlab_cs.dataset.boxes.geometry import (
    around,
    by_corner,
    centres,
    iou,
    mirrored,
    shifted,
    sides,
    suppress,
)
from cleanlab_cs.models import devices
from cleanlab_cs.models.box_heads import BoxHead, CentreHead
from cleanlab_cs.models.randomness import own_generator
from cleanlab_cs.progress import Observer
from cleanlab_cs.training.boxes import fitting
from cleanlab_cs.training.boxes.recipe import BoxRecipe
from cleanlab_cs.training.boxes.scenes import Projection, Scene, Scenes

FLIPS = np.array(list(product([False, True], repeat=2)))[[0, 3, 1, 2]]
_WINDOWS = 128  # at a time
_SAME_OBJECT, _VOTES = 0.35, 0.5  # IoUs
_FAINTEST, _TRIED = 0.005, 64  # a heat; and the images on which the least heat is set


@dataclass(frozen=True, kw_only=True)
class Heads:
    recipe: BoxRecipe
    projection: Projection
    centre: CentreHead
    box: list[BoxHead]
    least_heat: float = _FAINTEST  # of a proposal

    @torch.no_grad()
    def heat(self, scenes: Scenes) -> tuple[np.ndarray, np.ndarray]:
        """For each scene and patch, the chance of a centre, and its box in pixels."""
        with fitting.precision():
            logits, boxes = self.centre(scenes.maps)
            turned, turned_boxes = (e.flip(1, 2) for e in self.centre(scenes.maps.flip(1, 2)))
        mean = (boxes.numpy() + mirrored(turned_boxes.numpy(), FLIPS[1], scenes.grid)) / 2
        in_pixels = mean.clip(0, scenes.grid) * scenes.patch_sides[:, None, None]
        return ((logits + turned) / 2).sigmoid().numpy(), in_pixels

    def proposals(self, heat: np.ndarray, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """One scene's objects and their heats. Each box is the mean of those that agree with it."""
        warm = (heat > self.least_heat) & (sides(boxes) > 0).all(2)
        heat, boxes = heat[warm], boxes[warm]
        peaks = suppress(boxes, heat, _SAME_OBJECT)
        votes = (iou(boxes[peaks, None], boxes) > _VOTES) * heat**2
        return votes @ boxes / votes.sum(1, keepdims=True), heat[peaks]

    @torch.no_grad()
    def look(
        self, scenes: Scenes, image: np.ndarray, boxes: np.ndarray, views: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each box's three log-probabilities, and the box as it should be, from so many mirrors."""
        logits, moves = np.zeros((len(boxes), 3)), np.zeros((len(boxes), 4))
        for view, part in product(range(views), chunks(len(boxes), _WINDOWS)):
            flips = np.broadcast_to(FLIPS[view], (len(image[part]), 2))
            # Torch compiles a kernel for each batch size, so a short one is filled up.
            at = np.resize(np.arange(len(flips)), -(-len(flips) // 32) * 32)
            windows = scenes.windows(
                image[part][at], boxes[part][at], flips[at], self.recipe.context
            )
            with fitting.precision():
                said, moved = (e[: len(flips)] for e in self.box[view % len(self.box)](*windows))
            logits[part] += said.numpy() / views
            moves[part] += mirrored(moved.numpy(), flips) / views
        better = shifted(boxes, moves.clip(-0.45, 0.45)).clip(0, by_corner(scenes.sizes[image]))
        better = around(centres(better), sides(better).clip(1e-3))
        return torch.from_numpy(logits).log_softmax(1).numpy(), better


def train_heads(sample: Sequence[Scene], recipe: BoxRecipe, seed: int, observer: Observer) -> Heads:
    projection = Projection.of(sample, recipe.channels, recipe.whitening)
    scenes, channels = Scenes(sample, projection), projection.axes.shape[1]
    with own_generator():
        torch.manual_seed(seed)
        centre = CentreHead(channels, recipe.centre_width, recipe.centre_blocks)
        box = [
            BoxHead(min(channels, recipe.box_channels), recipe.box_width)
            for _ in range(recipe.box_heads)
        ]
    jobs = [fitting.box_job(each, scenes, recipe, seed + at) for at, each in enumerate(box, 1)]
    jobs.append(fitting.centre_job(centre, scenes, recipe, seed))
    for job in jobs:
        devices.place(job.head, torch.device("cpu"), channels_last=True)
    fitting.fit_all(jobs, recipe.weight_decay, observer)
    heads = Heads(recipe=recipe, projection=projection, centre=centre, box=box)
    tried = Scenes(sample[:: -(-len(sample) // _TRIED)], projection)
    heats = np.concatenate(
        [heads.proposals(*each)[1] for each in zip(*heads.heat(tried), strict=True)]
    )
    wanted = round(recipe.proposals * len(scenes.boxes) * len(tried.each) / len(sample))
    return replace(heads, least_heat=np.sort(heats)[::-1][wanted:].max(initial=_FAINTEST))
