"""Each `--method` is a way to select clean labels, and at most one generative term."""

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
from cleanlab_cs.training.loop import Training
from cleanlab_cs.training.recipe import Recipe


class Selection(NamedTuple):
    train: Callable[[Training], None]
    networks: int
    # The confident images, from networks × N losses, the first's agreement, the labels and τ.
    split: Callable[[np.ndarray, np.ndarray, np.ndarray, float], np.ndarray]


class Method(NamedTuple):
    selection: Selection
    term: Callable[[Recipe, int, int, int], nn.Module] | None  # recipe, width, classes, images


_DIVIDEMIX = Selection(dividemix, 2, mixture_split)
_COTEACHING = Selection(coteaching, 2, small_loss_split)
_ME_MOMENTUM = Selection(me_momentum, 1, agreeing_split)

TABLE = {
    "cs-isolate-dm": Method(
        _DIVIDEMIX._replace(train=partial(dividemix, strong_view=True)), CSIsolate
    ),
    "instancegm": Method(_DIVIDEMIX, InstanceGM),
    "cs-isolate-co": Method(_COTEACHING, CSIsolate),
    "cs-isolate-me": Method(_ME_MOMENTUM, CSIsolate),
    "dividemix": Method(_DIVIDEMIX, None),
    "coteaching": Method(_COTEACHING, None),
    "me-momentum": Method(_ME_MOMENTUM, None),
    "ce": Method(Selection(cross_entropy, 2, mixture_split), None),
}


def method_for(name: str, recipe: Recipe) -> Method:
    """A recipe may swap the selection, as in InstanceGM without DivideMix."""
    return TABLE[name]._replace(selection=TABLE[recipe.selection or name].selection)
