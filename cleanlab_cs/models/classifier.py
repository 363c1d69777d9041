"""The deployable classifier: trunk → content factor → head, and what may replace that head."""

from typing import ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cleanlab_cs.models.backbones import Backbone
from cleanlab_cs.models.plain_vit import with_middle

_FEATURE_LENGTH = 4.0  # of a centred feature vector, whatever the backbone's own scale
_MASKS = 32
FINAL, MIXER = "final_head.", "mixer."  # in front of the names of their tensors


class KernelHead(nn.Module):
    """`verdicts/labels/final_head.py` fits it, and gives its formula."""

    centre: Tensor
    axes: Tensor | None
    width: Tensor
    landmarks: Tensor
    kernel_weights: Tensor
    weights: Tensor
    offsets: Tensor

    def __init__(self, tensors: dict[str, Tensor]) -> None:
        super().__init__()
        self.register_buffer("axes", tensors.get("axes"))
        for name in ("centre", "width", "landmarks", "kernel_weights", "weights", "offsets"):
            self.register_buffer(name, tensors[name])

    def forward(self, features: Tensor) -> Tensor:
        x = _unit(features) - self.centre
        x = _unit(x if self.axes is None else x @ self.axes)
        kernel = torch.exp(self.width * (x @ self.landmarks.T - 1))
        return kernel @ self.kernel_weights + x @ self.weights + self.offsets


class MixerLayer(nn.Module):
    """Makes one vector of the backbone's output and its middle blocks, as `mixing.Mixer` does."""

    centre: Tensor
    axes: Tensor

    def __init__(self, tensors: dict[str, Tensor]) -> None:
        super().__init__()
        for name in ("centre", "axes"):
            self.register_buffer(name, tensors[name])

    def forward(self, output: Tensor) -> Tensor:
        return (output - self.centre) @ self.axes


def under(prefix: str, state: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): t for name, t in state.items() if name.startswith(prefix)}


def _unit(vectors: Tensor) -> Tensor:
    return vectors / vectors.norm(dim=1, keepdim=True).clamp(min=1e-12)


class Classifier(nn.Module):
    """With no `trunk`, its inputs are already a backbone's features.

    `centre` is the mean feature of a pretrained trunk. One that learns from scratch has none.
    """

    metadata: ClassVar[dict[str, str]] = {}  # for an exported file
    centre: Tensor | None

    def __init__(
        self,
        width: int,
        classes: int,
        content_size: int,
        dropout: float = 0,
        centre: Tensor | None = None,
        trunk: nn.Module | None = None,
    ) -> None:
        super().__init__()
        self.trunk = nn.Identity() if trunk is None else trunk
        self.register_buffer("centre", None if centre is None else centre.clone())
        self.dropout = dropout
        self.final_head: KernelHead | None = None
        self.mixer: MixerLayer | None = None  # if the final head reads the middle blocks too
        self.content = nn.Linear(width, content_size)
        self.head = nn.Sequential(
            nn.Linear(content_size, content_size), nn.ReLU(), nn.Linear(content_size, classes)
        )
        if centre is None:
            # At PyTorch's scale, each of these would shrink the gradient that a new trunk gets.
            nn.init.kaiming_normal_(self.content.weight, nonlinearity="linear")
            nn.init.kaiming_normal_(self.head.get_parameter("0.weight"))

    def features(self, inputs: Tensor) -> Tensor:
        """N × width: what the content layer reads."""
        return self.prepared(self.trunk(inputs))

    def prepared(self, features: Tensor) -> Tensor:
        """Centre and scale the trunk's output, and apply dropout while training."""
        features = features.float()
        if self.centre is not None:
            centred = features - self.centre
            length = centred.norm(dim=1, keepdim=True).clamp(min=1e-12)
            # Cached features need no gradient, and a step then makes far fewer arrays.
            scale = centred.mul if centred.requires_grad else centred.mul_
            features = scale(_FEATURE_LENGTH / length)
        if not (self.training and self.dropout):
            return features
        # Rows share a few dropout masks. A draw for every value takes a third of a step on a CPU.
        masks = F.dropout(features.new_ones(_MASKS, features.shape[1]), self.dropout)
        chosen = torch.randint(_MASKS, (len(features),), device=features.device)
        return masks.index_select(0, chosen).mul_(features)

    def forward(self, inputs: Tensor) -> Tensor:
        """N × classes logits, in 32 bits under any autocast, since losses are taken from them."""
        return self.logits(self.trunk_output(inputs)).float()

    def trunk_output(self, inputs: Tensor) -> Tensor:
        """The trunk's features, followed by its middle blocks' if there is a mixer to read them."""
        if self.mixer is None:
            return self.trunk(inputs)
        assert isinstance(self.trunk, Backbone)
        return with_middle(self.trunk, inputs)

    def logits(self, output: Tensor) -> Tensor:
        """From `trunk_output`."""
        features = self.mixer(output) if self.mixer else self.prepared(output)
        return self.final_head(features) if self.final_head else self.head(self.content(features))

    def probabilities(self, logits: Tensor) -> Tensor:
        return logits.softmax(1)

    def content_factor(self, output: Tensor) -> Tensor:
        """From `trunk_output`. The middle blocks have no part in it."""
        return self.content(self.prepared(output[:, : self.content.in_features]))

    def add_final_head(self, state: dict[str, Tensor]) -> None:
        """Take the final head and its mixer from `state`, as far as it has them."""
        head, mixer = under(FINAL, state), under(MIXER, state)
        self.final_head = KernelHead(head) if head else None
        self.mixer = MixerLayer(mixer) if mixer else None

    def train(self, mode: bool = True) -> "Classifier":
        super().train(mode)
        # Mixed and styled batches would drag a pretrained trunk's batch statistics off the data's.
        self.trunk.train(mode and self.centre is None)
        return self

    @classmethod
    def shaped_like(cls, state: dict[str, Tensor], trunk: nn.Module) -> "Classifier":
        classes, content_size = state["head.2.weight"].shape
        width = state["content.weight"].shape[1]
        classifier = cls(width, classes, content_size, centre=state.get("centre"), trunk=trunk)
        classifier.add_final_head(state)
        return classifier
