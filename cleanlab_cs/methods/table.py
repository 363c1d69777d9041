"""Each `--method` is a way to select clean labels, and at most one generative term."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from torch import nn

from cleanlab_cs.methods.cross_entropy import cross_entropy
from cleanlab_cs.methods.cs_isolate import CSIsolate
from cleanlab_cs.methods.dividemix import dividemix
from cleanlab_cs.methods.instancegm import InstanceGM
from cleanlab_cs.training.loop import Training
from cleanlab_cs.training.recipe import Recipe


class Method(NamedTuple):
    select: Callable[[Training], None]
    term: Callable[[Recipe, int, int, int], nn.Module] | None  # recipe, width, classes, images


TABLE = {
    "cs-isolate-dm": Method(partial(dividemix, strong_view=True), CSIsolate),
    "instancegm": Method(dividemix, InstanceGM),
    "dividemix": Method(dividemix, None),
    "ce": Method(cross_entropy, None),
}
