"""Texts to token vectors. A process loads each encoder once, and a batch passes through it once."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Protocol

import numpy as np
from tokenizers import Tokenizer

from reviewmill.contract import Batch
from reviewmill.errors import needing_extra
from reviewmill.inference.checkpoints import GRAPH, TOKENIZER, EncoderManifest
from reviewmill.inference.cpu_engine import CpuEngine
from reviewmill.inference.devices import core_count, gpu_count
from reviewmill.inference.windows import Floats, Integers, Tokens, WindowCutter
from reviewmill.settings.models import ModelSettings


class Engine(Protocol):
    def read(self, windows: Sequence[Integers]) -> list[Floats]: ...


@dataclass(frozen=True, slots=True)
class EncodedText:
    text: str
    tokens: Tokens
    vectors: Floats
    """One row for each token."""

    @property
    def offsets(self) -> Integers:
        """Each token's half-open span in the text."""
        return self.tokens.offsets


@dataclass(frozen=True, eq=False)
class Encoder:
    cutter: WindowCutter
    engine: Engine
    width: int

    def encode(self, texts: Sequence[str]) -> list[EncodedText]:
        """Identical texts are read once."""
        cut = {text: self.cutter.cut(text) for text in dict.fromkeys(texts)}
        read = iter(
            self.engine.read([window for tokens in cut.values() for window in self.cutter.inputs(tokens)])
        )

        nothing = np.empty((0, self.width), dtype=np.float32)
        encoded = {}
        for text, tokens in cut.items():
            windows = [vectors[self.cutter.unmarked] for vectors in islice(read, len(tokens.windows))]
            encoded[text] = EncodedText(text, tokens, np.concatenate([nothing, *windows]))
        return [encoded[text] for text in texts]

    def shared_pass(self, batch: Batch, wanted: Sequence[int]) -> list[EncodedText]:
        """The reviews at those places in the batch, each encoded once however many analyzers ask."""
        slots: Sequence[list[EncodedText]] = batch.shared(self, lambda reviews: [[] for _ in reviews])

        missing = [index for index in wanted if not slots[index]]
        for index, text in zip(missing, self.encode([batch.reviews[i].text for i in missing]), strict=True):
            slots[index].append(text)
        return [slots[index][0] for index in wanted]


_loaded: dict[str, Encoder] = {}


def load_encoder(folder: Path, settings: ModelSettings) -> Encoder:
    """The process's one copy of an encoder, on the device that was asked for first."""
    manifest = EncoderManifest.read(folder)
    if manifest.digest not in _loaded:
        _loaded[manifest.digest] = _open_encoder(folder, manifest, settings)
    return _loaded[manifest.digest]


def _open_encoder(folder: Path, manifest: EncoderManifest, settings: ModelSettings) -> Encoder:
    manifest.verify(folder)

    engine: Engine
    if gpu_count(settings.device):
        with needing_extra("gpu", "Scoring on a GPU"):
            from reviewmill.inference.int8 import read_graph
            from reviewmill.inference.torch_engine import TorchEngine
        engine = TorchEngine(read_graph(folder / GRAPH, manifest.architecture).cuda())
    else:
        engine = CpuEngine(folder, settings.threads or core_count())

    return Encoder(load_cutter(folder, manifest.window), engine, manifest.architecture["hidden_size"])


def load_cutter(folder: Path, window: int) -> WindowCutter:
    return WindowCutter(Tokenizer.from_file(str(folder / TOKENIZER)), window)
