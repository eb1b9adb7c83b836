"""Texts to token vectors. A process loads each encoder once, and a batch passes through it once."""

from collections.abc import Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Protocol

import numpy as np
from tokenizers import Tokenizer

from reviewmill.contract import Batch
from reviewmill.errors import needing_extra
from reviewmill.inference.checkpoints import TOKENIZER, EncoderManifest
from reviewmill.inference.cpu_engine import CpuEngine
from reviewmill.inference.devices import core_count, gpu_count
from reviewmill.inference.pairs import paired_window
from reviewmill.inference.sentences import Span
from reviewmill.inference.windows import Floats, Integers, Tokens, WindowCutter
from reviewmill.settings.models import ModelSettings


class Engine(Protocol):
    def read(self, windows: Sequence[Integers]) -> list[Floats]: ...


@dataclass(frozen=True, slots=True)
class EncodedText:
    text: str
    tokens: Tokens
    vectors: Floats
    """One row for each token, from an encoder that gives them."""
    summaries: Floats
    """One row for each window: the first that the encoder gave for it."""

    @property
    def offsets(self) -> Integers:
        """Each token's half-open span in the text."""
        return self.tokens.offsets


@dataclass(frozen=True, eq=False)
class Encoder:
    cutter: WindowCutter
    engine: Engine
    width: int
    paired: bool = False
    background: Executor | None = None
    """Where passes can run ahead of the analyzers, if there are cores to spare."""

    def encode(self, texts: Sequence[str]) -> list[EncodedText]:
        """Identical texts are read once."""
        cut = {text: self.cutter.cut(text) for text in dict.fromkeys(texts)}
        nothing = np.empty((0, self.width), dtype=np.float32)
        if self.paired:  # There is nothing to read until the terms are known.
            return [EncodedText(text, cut[text], nothing, nothing) for text in texts]

        read = iter(
            self.engine.read([window for tokens in cut.values() for window in self.cutter.inputs(tokens)])
        )
        encoded = {}
        for text, tokens in cut.items():
            windows = list(islice(read, len(tokens.windows)))
            vectors = np.concatenate([nothing, *(window[self.cutter.unmarked] for window in windows)])
            encoded[text] = EncodedText(text, tokens, vectors, np.array([window[0] for window in windows]))
        return [encoded[text] for text in texts]

    def summarise_pairs(self, tokens: Tokens, terms: Sequence[Span]) -> Floats:
        """One row for each range of tokens, read as a pair with its sentence."""
        pairs = self.engine.read([paired_window(self.cutter, tokens, term) for term in terms])
        return np.array([pair[0] for pair in pairs])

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
    background = None
    if gpu_count(settings.device):
        with needing_extra("gpu", "Scoring on a GPU"):
            from reviewmill.inference.networks.storage import load_network
            from reviewmill.inference.torch_engine import TorchEngine
        engine = TorchEngine(load_network(folder, manifest).cuda())
    else:
        threads = settings.threads or core_count()
        engine = CpuEngine(folder, threads)
        if threads > 1:  # One pass is cut into windows while the one before it is read.
            background = ThreadPoolExecutor(2, "ahead")

    width = manifest.architecture["hidden_size"]
    return Encoder(load_cutter(folder, manifest), engine, width, manifest.paired, background)


def load_cutter(folder: Path, manifest: EncoderManifest) -> WindowCutter:
    tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
    if manifest.words is None:
        return WindowCutter(tokenizer, manifest.window)

    from reviewmill.inference.words import WordCutter  # nltk is slow to import.

    return WordCutter(tokenizer, manifest.window, manifest.words)
