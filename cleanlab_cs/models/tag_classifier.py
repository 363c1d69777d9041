"""The deployable classifier of tags, which gives each tag a probability of its own."""

from typing import ClassVar

import torch
from torch import Tensor

from cleanlab_cs.models.classifier import Classifier, under

SCALE = "scale_"  # in front of the names of `verdicts.tags.head.TagScale`'s arrays


class TagClassifier(Classifier):
    metadata: ClassVar[dict[str, str]] = {"task": "tags", "method": "none"}
    scale_softness: Tensor
    scale_gain: Tensor
    scale_bias: Tensor

    def add_final_head(self, state: dict[str, Tensor]) -> None:
        super().add_final_head(state)
        for name, tensor in under(SCALE, state).items():
            self.register_buffer(SCALE + name, tensor)

    def logits(self, output: Tensor) -> Tensor:
        share, softness = super().logits(output), self.scale_softness
        bent = torch.asinh(share / softness) - torch.asinh((1 - share) / softness)
        return self.scale_gain * bent + self.scale_bias

    def probabilities(self, logits: Tensor) -> Tensor:
        return logits.sigmoid()
