"""A plugin that stands in for a GPU of endless speed: it replays what the encoder and the heads once gave.

So the findings are the real ones, and tokenizing, decoding, checking and storing cost what they really do.
FREE_ENCODER_TAPE names the recording. With no such file the real engine runs, and `save` then writes it.
"""

import os
import pickle
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from reviewmill import hookimpl
from reviewmill.inference import encoder
from reviewmill.inference.checkpoints import HeadCheckpoint
from reviewmill.inference.engines.interface import Encoding
from reviewmill.inference.engines.onnx import OnnxEngine, OnnxHead
from reviewmill.inference.text.windows import Floats, Integers

TAPE = Path(os.environ["FREE_ENCODER_TAPE"])

# As on a GPU, token vectors stay here. The pipeline holds their numbers instead.
_vectors: list[Floats] = []
_tape: dict[Hashable, Any] = {}


def save() -> None:
    TAPE.write_bytes(pickle.dumps(_tape))


def _replayed(keys: Sequence[Hashable], compute: Callable[[], Sequence[Any]]) -> list[Any]:
    if not all(key in _tape for key in keys):
        assert not TAPE.exists(), "This text was not recorded."
        _tape.update({key: value for key, value in zip(keys, compute(), strict=True) if key not in _tape})
    return [_tape[key] for key in keys]


def _numbered(vectors: Floats) -> Integers:
    _vectors.extend(vectors)
    return np.arange(len(_vectors) - len(vectors), len(_vectors))[:, None]


def _real(texts: Sequence[Integers]) -> list[Floats]:
    return [np.array([_vectors[number] for number in text[:, 0]]) for text in texts]


class FreeEngine(OnnxEngine):
    characters_per_pass = 400_000  # That of a GPU.

    def __init__(self, folder: Path, threads: int) -> None:
        super().__init__(folder, threads)
        if TAPE.exists() and not _tape:
            _tape.update(pickle.loads(TAPE.read_bytes()))

    def encode_texts(self, texts: Sequence[Sequence[Integers]], content: slice) -> list[Encoding]:
        def compute() -> list[Encoding]:
            real = OnnxEngine.encode_texts(self, texts, content)
            return [Encoding(_numbered(each.vectors), _numbered(each.pooled)) for each in real]

        return _replayed([b"".join(window.tobytes() for window in text) for text in texts], compute)

    def load_head(self, checkpoint: HeadCheckpoint) -> OnnxHead:
        return FreeHead(checkpoint.folder)


class FreeHead(OnnxHead):
    tokens_per_call = 65_536  # That of a GPU.

    def __init__(self, folder: Path) -> None:
        self._name, self._real = str(folder), OnnxHead(folder)
        self.takes_pooled = self._real.takes_pooled

    def classify_groups(self, groups: Sequence[Sequence[Integers]]) -> Floats:
        keys = [(self._name, *(text.item(0) for text in group)) for group in groups]
        return np.array(_replayed(keys, lambda: self._real.classify_groups(list(map(_real, groups)))))

    def classify_rows(self, texts: Sequence[Integers]) -> Floats:
        keys = [(self._name, text.item(0)) for text in texts]
        return np.concatenate(
            _replayed(keys, lambda: [self._real.classify_rows([text]) for text in _real(texts)])
        )

    def classify_terms(self, texts: Sequence[Integers], places: Integers) -> Floats:
        firsts, lengths = np.concatenate(texts)[places[:, 0], 0], places[:, 1] - places[:, 0]
        keys = [(self._name, *term) for term in zip(firsts.tolist(), lengths.tolist(), strict=True)]
        return np.array(_replayed(keys, lambda: self._real.classify_terms(_real(texts), places)))

    def embed(self, spans: Sequence[Integers]) -> Floats:
        keys = [(self._name, "embed", span.item(0), len(span)) for span in spans]
        return np.array(_replayed(keys, lambda: self._real.embed(_real(spans))))


@hookimpl
def register_analyzers() -> None:
    encoder.OnnxEngine = FreeEngine
