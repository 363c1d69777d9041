"""Runs the heads on some scenes, and gathers the evidence that the verdict on boxes needs."""

from collections.abc import Sequence

import numpy as np

from cleanlab_cs.dataset.boxes.geometry import best_iou, suppress
from cleanlab_cs.models.box_heads import LOOSE
from cleanlab_cs.training.boxes.heads import Heads
from cleanlab_cs.training.boxes.scenes import Scene, Scenes, bells
from cleanlab_cs.verdicts.boxes.evidence import Examined, Looks
from cleanlab_cs.verdicts.boxes.planting import loosened, on_background

_SPREAD = 0.25  # of the Gaussian under which a box's patches are averaged
_VIEWS, _QUICK = 4, 2
_SAME_OBJECT = 0.5  # IoU
_PERHAPS_LOOSE, _REFINEMENTS = 0.2, 2


def examine(
    heads: Heads, each: Sequence[Scene], rows: np.ndarray, plant: bool, seed: int
) -> Examined:
    """`rows` name the scenes. Errors are planted only with `plant`."""
    scenes, rng = Scenes(each, heads.projection), np.random.default_rng([seed, rows[0]])
    heats, located = heads.heat(scenes)
    features = [scene.patches.features() for scene in each]

    def joined(by_scene: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        return np.repeat(np.arange(len(each)), list(map(len, by_scene))), np.concatenate(by_scene)

    def looks(image: np.ndarray, boxes: np.ndarray, views: int) -> Looks:
        heat, pooled = np.zeros(len(boxes)), np.zeros((len(boxes), features[0].shape[2]), "f2")
        for at in np.unique(image):
            weights = bells(boxes[image == at] / scenes.patch_sides[at], scenes.grid, _SPREAD)
            weights = (weights / weights.sum((1, 2), keepdims=True)).reshape(len(weights), -1)
            heat[image == at] = weights @ heats[at].ravel()
            pooled[image == at] = weights @ features[at].reshape(weights.shape[1], -1)
        return Looks(rows[image], boxes, *heads.look(scenes, image, boxes, views), heat, pooled)

    given = looks(scenes.image, scenes.boxes, _VIEWS)
    doubted = given.kinds[:, LOOSE] > np.log(_PERHAPS_LOOSE)
    for _ in range(_REFINEMENTS):
        given.better[doubted] = heads.look(
            scenes, scenes.image[doubted], given.better[doubted], _VIEWS
        )[1]

    image, rough = joined([heads.proposals(*pair)[0] for pair in zip(heats, located, strict=True)])
    refined, found = heads.look(scenes, image, rough, 1)[1], []
    for at, scene in enumerate(each):
        # Proposals come best first. A detector's own boxes are better still.
        own = refined[image == at]
        own = own[best_iou(own, scene.detections) < _SAME_OBJECT]
        own = np.r_[scene.detections, own]
        found.append(own[suppress(own, -np.arange(len(own)), _SAME_OBJECT)])

    planted = slice(None if plant else 0)
    loose = loosened(scenes.boxes[planted], scenes.sizes[scenes.image[planted]], rng)
    empty = [on_background(s.boxes[planted][::2], s.boxes, s.ignored, s.size, rng) for s in each]
    return Examined(
        given=given,
        loosened=looks(scenes.image[planted][::2], loose[::2], _VIEWS),
        background=looks(*joined(empty), _VIEWS),
        found=looks(*joined(found), _QUICK),
    )
