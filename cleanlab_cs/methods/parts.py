"""The selections and generative terms that `table.py` combines."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from torch import nn

from cleanlab_cs.methods.codivide import mixture_split
from cleanlab_cs.methods.coteaching import coteaching, small_loss_split
from cleanlab_cs.methods.cross_entropy import cross_entropy
from cleanlab_cs.methods.cs_isolate import CSIsolate
from cleanlab_cs.methods.dividemix import dividemix
from cleanlab_cs.methods.instancegm import InstanceGM
from cleanlab_cs.methods.me_momentum import agreeing_split, me_momentum
from cleanlab_cs.methods.table import Method
from cleanlab_cs.training.recipe import Recipe
from cleanlab_cs.training.trainer import Trainer


class Selection(NamedTuple):
    train: Callable[[Trainer], None]
    networks: int
    # Returns a mask of the confident images. It takes each network's losses (networks × N), whether
    # the first network predicts each given label, the labels, and the threshold τ.
    split: Callable[[np.ndarray, np.ndarray, np.ndarray, float], np.ndarray]


def selection_of(method: Method) -> Selection:
    return {
        "dividemix": Selection(
            partial(dividemix, strong_view=method.strong_view), 2, mixture_split
        ),
        "coteaching": Selection(coteaching, 2, small_loss_split),
        "me-momentum": Selection(me_momentum, 1, agreeing_split),
        "ce": Selection(cross_entropy, 2, mixture_split),
    }[method.selection]


def new_term(
    method: Method, recipe: Recipe, width: int, classes: int, images: int
) -> nn.Module | None:
    if method.term is None:
        return None
    term = {"cs-isolate": CSIsolate, "instancegm": InstanceGM}[method.term]
    return term(recipe, width, classes, images)
