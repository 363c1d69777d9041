"""Running an exported file, with nothing but ONNX Runtime."""

import json
from pathlib import Path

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
            self.size = int(metadata["image_size"])
            # Older files have no record.
            self.record = TrainingRecord.from_text(metadata[KEY]) if KEY in metadata else None
        except Exception as error:  # the runtime has an error type for each way to be invalid
            raise InputError(
                f"{file} is not a model from nlclean, or is damaged. Make one with nlclean export."
            ) from error

    def classify(self, square: np.ndarray) -> tuple[str, float]:
        """The likeliest class and its probability, for uint8 pixels of 3 × size × size."""
        pixels = square[None].astype(np.float32) / 255
        chances = self.session.run(["probabilities"], {"image": pixels})[0][0]
        return self.classes[chances.argmax()], float(chances.max())
