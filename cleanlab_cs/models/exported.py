"""Running an exported file, with nothing but ONNX Runtime."""

import json
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from cleanlab_cs.errors import InputError
from cleanlab_cs.models.training_record import KEY, TrainingRecord


class ExportedModel:
    def __init__(self, file: Path) -> None:
        if not file.is_file():
            raise InputError(f"{file} is not a file. Make a model with: nlclean export {file.name}")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # callers run one image a core
        options.log_severity_level = 4
        try:
            self.session = onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])
            metadata = self.session.get_modelmeta().custom_metadata_map
            self.classes: list[str] = json.loads(metadata["classes"])
            self.bands: str = metadata.get("bands", "")
            self.gives_tags = metadata.get("task") == "tags"
            self.size = int(metadata["image_size"])
            # Older files have no record.
            self.record = TrainingRecord.from_text(metadata[KEY]) if KEY in metadata else None
        except Exception as error:  # the runtime has an error type for each way to be invalid
            raise InputError(
                f"{file} is not a model from nlclean, or is damaged. Make one with nlclean export."
            ) from error

    def probabilities(self, square: np.ndarray) -> np.ndarray:
        """One for each of `classes`, for uint8 pixels of 3 × size × size."""
        pixels = square[None].astype(np.float32) / 255
        return np.asarray(self.session.run(["probabilities"], {"image": pixels})[0][0])

    def answer(self, square: np.ndarray) -> dict[str, Any]:
        """The columns that `predict` writes."""
        chances = self.probabilities(square).astype(float)
        if self.gives_tags:
            likely = "; ".join(self.classes[at] for at in np.flatnonzero(chances > 0.5))
            return dict(zip(self.no_answer, [likely, *chances], strict=True))
        return {"label": self.classes[chances.argmax()], "probability": chances.max()}

    @cached_property
    def no_answer(self) -> dict[str, Any]:
        if self.gives_tags:
            return {"tags": ""} | {f"probability_{tag}": np.nan for tag in self.classes}
        return {"label": "", "probability": np.nan}
