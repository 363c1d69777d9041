"""Which images a model learnt from, as text for its metadata: about five characters an image."""

import base64
import zlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

KEY = "learnt_from"  # in an ONNX file's metadata
# How much of each digest is kept. With a million images in the record, an image that is not among
# them matches by chance once in 280 million tries.
_BYTES = 6


@dataclass(frozen=True)
class TrainingRecord:
    prefixes: np.ndarray  # sorted and distinct

    @classmethod
    def of(cls, digests: Iterable[str]) -> "TrainingRecord":
        return cls(np.unique(_prefixes(digests)))

    @classmethod
    def from_text(cls, text: str) -> "TrainingRecord":
        planes = np.frombuffer(zlib.decompress(base64.b64decode(text)), np.uint8)
        gaps = np.pad(planes.reshape(_BYTES, -1).T, ((0, 0), (0, 8 - _BYTES)))
        return cls(np.ascontiguousarray(gaps).view("<i8").ravel().cumsum())

    def as_text(self) -> str:
        # The gaps' high bytes are mostly zero, and compress away when they lie together.
        gaps = np.diff(self.prefixes, prepend=0).astype("<i8")
        planes = gaps.view(np.uint8).reshape(-1, 8)[:, :_BYTES].T
        return base64.b64encode(zlib.compress(planes.tobytes())).decode()

    def count_among(self, digests: Iterable[str]) -> int:
        return int(np.isin(_prefixes(digests), self.prefixes).sum())


def _prefixes(digests: Iterable[str]) -> np.ndarray:
    return np.array([int(digest[: 2 * _BYTES], 16) for digest in digests if digest], np.int64)
