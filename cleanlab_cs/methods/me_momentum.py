"""Me-Momentum (Bai and Liu, 2021): one network and its confident set improve each other in turn.

Labels held out, noisy as they are, choose the best weights. Every turn in the loops follows from
those scores, so a resumed run finds its place by replaying the scores that it has logged.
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
from cleanlab_cs.training.loop import Training
from cleanlab_cs.training.sampling import hold_out

_MARGIN_STEP, _PATIENCE = 0.001, 20  # a tenth of a point for each epoch without a save


def me_momentum(training: Training) -> None:
    recipe = training.recipe
    first_epochs = max(1, recipe.warmup_epochs)
    most = recipe.rounds * (first_epochs + recipe.passes * recipe.epochs)
    with training.observer.task(training.title, most - len(training.history)) as advance:
        student, overall = _Student(training, advance), -math.inf
        for _ in range(recipe.rounds):
            best, waited = -math.inf, 0
            for epoch in range(first_epochs):
                bar = best + _MARGIN_STEP * waited
                score = student.epoch(None if epoch else student.renew, 0, round=bar)
                best, waited = (score, 0) if score > bar else (best, waited + 1)
                if waited > _PATIENCE:
                    break
            for turn in range(recipe.passes):
                before = best
                for epoch in range(recipe.epochs):
                    opening = None if epoch else student.reselect
                    score = student.epoch(opening, epoch / recipe.epochs, round=best, run=overall)
                    best, overall = max(best, score), max(overall, score)
                if turn and best == before:
                    break
    training.learners[0].load_state_dict(training.memory["run"])


class _Student:
    """All that changes weights. `training.memory` holds the confident set and the best weights."""

    def __init__(self, training: Training, advance: Advance) -> None:
        self.training, self.advance, self.numbers = training, advance, itertools.count()
        self.rows, held = hold_out(training.pool, training.labels, training.seed)
        self.held = held if len(held) else self.rows
        training.memory.setdefault("set", {"confident": training.labels >= 0})

    def epoch(self, opening: Callable[[], None] | None, progress: float, **bars: float) -> float:
        """The validation score. The weights are saved under each name whose bar it passes."""
        training, number = self.training, next(self.numbers)
        if number == len(training.history):
            with training.epoch():
                if opening:
                    opening()
                training.drop_rates(progress)
                learner, confident = training.learners[0], training.memory["set"]["confident"]
                rows = self.rows[confident[self.rows]]
                lesson = replace(training.lesson(confident), pool=self.rows)
                plain_epoch(training, learner, rows, training.steps(rows), lesson=lesson)
                agrees = training.marks(learner, self.held)[1]
                score = class_accuracy(agrees, training.labels[self.held].numpy())
                training.note("validation_accuracy", score)
                for name in (name for name, bar in bars.items() if score > bar):
                    training.memory[name] = {k: v.clone() for k, v in learner.state_dict().items()}
            self.advance(1)
        return training.history[number]["validation_accuracy"]

    def renew(self) -> None:
        self.training.learners[0] = self.training.new_learner()

    def reselect(self) -> None:
        """Go back to the round's best weights, with a new optimiser, and let them choose."""
        training, learner = self.training, self.training.learners[0]
        learner.load_state_dict(training.memory["round"])
        for optimiser in learner.optimisers:
            optimiser.state.clear()
        losses, agrees = training.marks(learner, training.pool)
        chosen = agreeing_split(losses[None], agrees, training.labels[training.pool].numpy())
        confident = training.trusted.clone()
        confident[training.pool] |= torch.from_numpy(chosen)
        training.memory["set"] = {"confident": confident}


def class_accuracy(agrees: np.ndarray, labels: np.ndarray) -> float:
    """Each class's accuracy, averaged over the classes."""
    return float(pd.Series(agrees).groupby(labels).mean().mean())


def agreeing_split(
    losses: np.ndarray, agrees: np.ndarray, labels: np.ndarray, *_: object
) -> np.ndarray:
    return agrees | best_of_each_class(losses[0], labels)
