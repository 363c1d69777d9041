"""The deployable classifier: trunk → content factor → head."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

_FEATURE_LENGTH = 4.0  # of a centred feature vector, whatever the backbone's own scale
_MASKS = 32


class Classifier(nn.Module):
    """The trunk starts as the identity, for inputs that are already a backbone's features."""

    centre: Tensor

    def __init__(self, centre: Tensor, classes: int, content_size: int, dropout: float = 0) -> None:
        super().__init__()
        self.trunk: nn.Module = nn.Identity()
        self.register_buffer("centre", centre.clone())
        self.dropout = dropout
        self.content = nn.Linear(len(centre), content_size)
        self.head = nn.Sequential(
            nn.Linear(content_size, content_size), nn.ReLU(), nn.Linear(content_size, classes)
        )

    def features(self, inputs: Tensor) -> Tensor:
        """N × width: what the content layer reads."""
        centred = self.trunk(inputs).float() - self.centre
        features = centred * (_FEATURE_LENGTH / centred.norm(dim=1, keepdim=True).clamp(min=1e-12))
        if not self.training:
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
        self.trunk.eval()
        return self

    @classmethod
    def shaped_like(cls, state: dict[str, torch.Tensor]) -> "Classifier":
        classes, content_size = state["head.2.weight"].shape
        return cls(state["centre"], classes, content_size)
