"""Me-Momentum (Bai and Liu, 2021): one network and its confident set improve each other in turn.

Accuracy on a held-out tenth of the noisy labels chooses the best weights. Those scores decide
every branch of the loops, so a resumed run finds its place by replaying the scores in its log.
"""

import itertools
import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
import torch

from cleanlab_cs.methods.codivide import best_of_each_class
from cleanlab_cs.methods.cross_entropy import plain_epoch
from cleanlab_cs.progress import Advance
from cleanlab_cs.training.sampling import hold_out
from cleanlab_cs.training.trainer import Trainer

_MARGIN_STEP, _PATIENCE = 0.001, 20  # a tenth of a point for each epoch without a save


def me_momentum(trainer: Trainer) -> None:
    schedule = trainer.recipe.schedule
    first_epochs = max(1, schedule.warmup_epochs)
    most = schedule.rounds * (first_epochs + schedule.passes * schedule.epochs)
    with trainer.observer.task(trainer.title, most - len(trainer.history)) as advance:
        alternation, overall = _Alternation(trainer, advance), -math.inf
        for _ in range(schedule.rounds):
            best, waited = -math.inf, 0
            for epoch in range(first_epochs):
                bar = best + _MARGIN_STEP * waited
                score = alternation.epoch(None if epoch else alternation.renew, 0, round=bar)
                best, waited = (score, 0) if score > bar else (best, waited + 1)
                if waited > _PATIENCE:
                    break
            for turn in range(schedule.passes):
                before = best
                for epoch in range(schedule.epochs):
                    opening = None if epoch else alternation.reselect
                    score = alternation.epoch(
                        opening, epoch / schedule.epochs, round=best, run=overall
                    )
                    best, overall = max(best, score), max(overall, score)
                if turn and best == before:
                    break
    trainer.learners[0].load_state_dict(trainer.memory["run"])


class _Alternation:
    """Runs the epochs. `trainer.memory` holds the confident set and the best weights so far."""

    def __init__(self, trainer: Trainer, advance: Advance) -> None:
        self.trainer, self.advance, self.numbers = trainer, advance, itertools.count()
        self.rows, held = hold_out(trainer.pool, trainer.labels, trainer.seed)
        self.held = held if len(held) else self.rows
        trainer.memory.setdefault("set", {"confident": trainer.labels >= 0})

    def epoch(self, opening: Callable[[], None] | None, progress: float, **bars: float) -> float:
        """Train one epoch, unless the log already has it, and return its validation score.

        `opening` runs first. Each of `bars` names a score to beat: if this epoch beats it, the
        weights are saved in `trainer.memory` under that name.
        """
        trainer, number = self.trainer, next(self.numbers)
        if number == len(trainer.history):
            with trainer.epoch():
                if opening:
                    opening()
                trainer.step_lr(progress)
                learner, confident = trainer.learners[0], trainer.memory["set"]["confident"]
                rows = self.rows[confident[self.rows]]
                context = replace(trainer.epoch_context(confident), pool=self.rows)
                plain_epoch(trainer, learner, rows, trainer.steps(rows), context=context)
                agrees = trainer.per_sample_loss(learner, self.held)[1]
                score = class_accuracy(agrees, trainer.labels[self.held].numpy())
                trainer.log("validation_accuracy", score)
                for name in (name for name, bar in bars.items() if score > bar):
                    trainer.memory[name] = {k: v.clone() for k, v in learner.state_dict().items()}
            self.advance(1)
        return trainer.history[number]["validation_accuracy"]

    def renew(self) -> None:
        self.trainer.learners[0] = self.trainer.new_learner()

    def reselect(self) -> None:
        """Go back to the round's best weights, and choose the confident images with them."""
        trainer, learner = self.trainer, self.trainer.learners[0]
        learner.load_state_dict(trainer.memory["round"])
        for optimiser in learner.optimisers:
            optimiser.state.clear()
        losses, agrees = trainer.per_sample_loss(learner, trainer.pool)
        chosen = agreeing_split(losses[None], agrees, trainer.labels[trainer.pool].numpy())
        confident = trainer.trusted.clone()
        confident[trainer.pool] |= torch.from_numpy(chosen)
        trainer.memory["set"] = {"confident": confident}


def class_accuracy(agrees: np.ndarray, labels: np.ndarray) -> float:
    """Each class's accuracy, averaged over the classes."""
    return float(pd.Series(agrees).groupby(labels).mean().mean())


def agreeing_split(
    losses: np.ndarray, agrees: np.ndarray, labels: np.ndarray, *_: object
) -> np.ndarray:
    return agrees | best_of_each_class(losses[0], labels)
