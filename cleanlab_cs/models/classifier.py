"""The deployable classifier: trunk → content factor → head."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

_FEATURE_LENGTH = 4.0  # of a centred feature vector, whatever the backbone's own scale
_MASKS = 32


class Classifier(nn.Module):
    """With no `trunk`, its inputs are already a backbone's features.

    `centre` is the mean feature of a pretrained trunk. One that learns from scratch has none.
    """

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
        """The same, from the trunk's output."""
        features = features.float()
        if self.centre is not None:
            centred = features - self.centre
            length = centred.norm(dim=1, keepdim=True).clamp(min=1e-12)
            features = centred * (_FEATURE_LENGTH / length)
        if not (self.training and self.dropout):
            return features
        # Rows share a few fresh masks: one draw a value took a third of a step on a CPU.
        masks = F.dropout(features.new_ones(_MASKS, features.shape[1]), self.dropout)
        chosen = torch.randint(_MASKS, (len(features),), device=features.device)
        return features * masks.index_select(0, chosen)

    def forward(self, inputs: Tensor) -> Tensor:
        """N × classes logits, in 32 bits under any autocast, since losses are taken from them."""
        return self.head(self.content(self.features(inputs))).float()

    def train(self, mode: bool = True) -> "Classifier":
        super().train(mode)
        # Mixed and styled batches would drag a pretrained trunk's batch statistics off the data's.
        self.trunk.train(mode and self.centre is None)
        return self

    @classmethod
    def shaped_like(cls, state: dict[str, Tensor], trunk: nn.Module) -> "Classifier":
        classes, content_size = state["head.2.weight"].shape
        width = state["content.weight"].shape[1]
        return cls(width, classes, content_size, centre=state.get("centre"), trunk=trunk)
