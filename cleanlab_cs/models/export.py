"""The classifier as one ONNX file, checked against torch."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from torch import Tensor, nn

from cleanlab_cs import atomic
from cleanlab_cs.errors import InputError
from cleanlab_cs.models import onnx_graph
from cleanlab_cs.models.classifier import Classifier

OUTPUTS = ["logits", "probabilities", "content"]
_TOLERANCE = 2e-3
_MOST_BYTES = 2**31 - (16 << 20)  # protobuf's limit, less room for the graph


class _Deployed(nn.Module):
    def __init__(self, classifier: Classifier) -> None:
        super().__init__()
        self.classifier = classifier

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        output = self.classifier.trunk_output(image)
        logits = self.classifier.logits(output)
        probabilities = self.classifier.probabilities(logits)
        return logits, probabilities, self.classifier.content_factor(output)


def export_onnx(classifier: Classifier, size: int, metadata: dict[str, str], file: Path) -> float:
    """Write `file`, and return its largest difference from torch. A wrong export is not kept."""
    if (weight := sum(t.nbytes for t in classifier.state_dict().values())) > _MOST_BYTES:
        raise InputError(
            f"The classifier's weights take {weight / 1e9:.1f} GB, and one ONNX file holds at most "
            "2.1. Audit with a smaller --backbone, such as a ViT-L."
        )
    module = _Deployed(classifier).eval()
    graph = onnx_graph.trace(module, size, OUTPUTS, any_batch=True)
    onnx.helper.set_model_props(graph, metadata | classifier.metadata)
    # These go in as batches of 1 and 3, to check sizes other than the one that was traced.
    images = torch.rand(4, 3, size, size, generator=torch.Generator().manual_seed(0))
    with atomic.writing(file) as scratch, torch.no_grad():
        scratch.write_bytes(graph.SerializeToString())
        session = onnxruntime.InferenceSession(scratch, providers=["CPUExecutionProvider"])
        differences = [
            np.abs(theirs - ours.numpy()).max() / max(1, float(ours.abs().max()))
            for batch in images.split([1, 3])
            for ours, theirs in zip(
                module(batch), session.run(OUTPUTS, {"image": batch.numpy()}), strict=True
            )
        ]
        del session
        if not (worst := float(np.max(differences))) <= _TOLERANCE:
            raise RuntimeError(f"The exported model differs from torch by {worst:.2g}.")
    return worst
