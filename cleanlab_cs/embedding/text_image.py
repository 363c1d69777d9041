"""SigLIP (Zhai et al., 2023): images and class names in one space, for `--use-names`."""

import importlib.util
import itertools
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F

from cleanlab_cs.dataset.decoding import DECODER_VERSION
from cleanlab_cs.dataset.store import ImageStore, ItemKey
from cleanlab_cs.dataset.threads import in_threads
from cleanlab_cs.embedding.cache import Cache
from cleanlab_cs.errors import InputError
from cleanlab_cs.models import devices
from cleanlab_cs.progress import Observer

MODEL = "google/siglip-base-patch16-224"
_REVISION = "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"
_TOKENS, _BATCH = 64, 16


class TextImageModel:
    """Its vectors have length 1."""

    def __init__(self, device: torch.device, cache_folder: Path) -> None:
        if not all(map(importlib.util.find_spec, ("transformers", "sentencepiece"))):
            raise InputError(
                "--use-names needs the 'names' extra: pip install transformers sentencepiece"
            )
        from transformers import AutoModel, AutoTokenizer, logging

        logging.set_verbosity_error()
        logging.disable_progress_bar()
        try:
            self.tokenizer: Any = AutoTokenizer.from_pretrained(MODEL, revision=_REVISION)
            self.model: Any = AutoModel.from_pretrained(MODEL, revision=_REVISION).eval().to(device)
        except OSError as error:
            raise InputError(
                f"--use-names needs {MODEL}, which could not be downloaded. "
                "Check the network, or leave the flag out."
            ) from error
        self.device, self.size = device, self.model.config.vision_config.image_size
        self.cache = Cache(cache_folder, {"model": MODEL, "decoder": DECODER_VERSION})

    @torch.inference_mode()
    def texts(self, texts: list[str]) -> np.ndarray:
        options = {"padding": "max_length", "max_length": _TOKENS, "truncation": True}
        tokens = self.tokenizer(texts, return_tensors="pt", **options)["input_ids"]
        batches = (batch.to(self.device) for batch in tokens.split(4 * _BATCH))
        vectors = torch.cat([self.model.text_model(batch).pooler_output for batch in batches])
        return F.normalize(vectors.float()).cpu().numpy()

    @torch.inference_mode()
    def images(self, images: ImageStore, keys: list[ItemKey], observer: Observer) -> np.ndarray:
        found = dict(self.cache.get(keys))
        lacking = {key: image for image, key in enumerate(keys) if key not in found}
        squares = in_threads(lambda image: images.square(image, self.size), lacking.values())
        pending = zip(lacking, squares, strict=True)
        with observer.task("Comparing with the names", len(lacking)) as advance:
            while batch := dict(itertools.islice(pending, _BATCH)):
                pixels = devices.send(torch.from_numpy(np.stack(list(batch.values()))), self.device)
                with devices.autocast(self.device, devices.backbone_dtype(self.device)):
                    output = self.model.vision_model(
                        2 * devices.as_images(pixels) - 1
                    ).pooler_output
                vectors = F.normalize(output.float()).cpu().numpy()
                entries = {
                    key: vector.tobytes() for key, vector in zip(batch, vectors, strict=True)
                }
                self.cache.put(entries)
                found |= entries
                advance(len(batch))
        return np.stack([np.frombuffer(found[key], np.float32) for key in keys])
