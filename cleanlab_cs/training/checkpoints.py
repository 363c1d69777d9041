"""Learners, their optimisers and the history so far, in one safetensors file."""

import json
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.numpy import save as serialise  # the same bytes as from torch, but sooner
from torch import Tensor

from cleanlab_cs import atomic
from cleanlab_cs.models import ranks
from cleanlab_cs.training.learner import Learner

History = list[dict[str, float]]  # one entry for each finished epoch
Memory = dict[str, dict[str, Tensor]]  # whatever else a method carries from epoch to epoch


def save(file: Path, learners: list[Learner], history: History, memory: Memory) -> None:
    tensors = {f"memory/{name}/{k}": v for name, part in memory.items() for k, v in part.items()}
    for number, learner in enumerate(learners):
        tensors |= {f"{number}/model/{k}": v for k, v in learner.state_dict().items()}
        for which, optimiser in enumerate(learner.optimisers):
            for index, state in optimiser.state_dict()["state"].items():
                tensors |= {f"{number}/{which}/{index}/{k}": v for k, v in state.items()}
    packed = {key: tensor.cpu().contiguous().numpy() for key, tensor in tensors.items()}
    with atomic.writing(file) as scratch:
        # Written by Python, so that a full disk is an OSError like any other.
        scratch.write_bytes(serialise(packed, {"history": json.dumps(history)}))


def restore(file: Path, learners: list[Learner]) -> tuple[History, Memory]:
    """Load the learners' state. If no checkpoint can be read, the results are empty."""
    history, tensors = ranks.on_rank_zero(lambda: _read(file))
    if not history:
        return [], {}

    def under(prefix: str) -> dict:
        return {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}

    for number, learner in enumerate(learners):
        learner.load_state_dict(under(f"{number}/model/"))
        for which, optimiser in enumerate(learner.optimisers):
            parameters = [p for group in optimiser.param_groups for p in group["params"]]
            state: dict[int, dict] = {}
            for key, tensor in under(f"{number}/{which}/").items():
                index, name = key.split("/")
                parameter = parameters[int(index)]
                # Fused optimisers need their state laid out in memory as the parameter is.
                if tensor.shape == parameter.shape:
                    tensor = parameter.detach().clone().copy_(tensor)
                state.setdefault(int(index), {})[name] = tensor
            optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    names = {key.split("/")[0] for key in under("memory/")}
    return history, {name: under(f"memory/{name}/") for name in names}


def _read(file: Path) -> tuple[History, dict[str, Tensor]]:
    try:
        with safe_open(file, "pt") as stored:
            tensors = {key: stored.get_tensor(key).clone() for key in stored.keys()}  # noqa: SIM118
            return json.loads(stored.metadata()["history"]), tensors
    except (FileNotFoundError, SafetensorError):
        return [], {}
