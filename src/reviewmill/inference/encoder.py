"""Texts to token vectors. A process loads each encoder once, and a batch passes through it once."""

from collections.abc import Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Protocol

import numpy as np
from tokenizers import Tokenizer

from reviewmill.contract import Batch, Field
from reviewmill.inference.checkpoints import TOKENIZER, EncoderManifest
from reviewmill.inference.engines.devices import core_count, gpu_count, trying_gpu
from reviewmill.inference.engines.onnx import OnnxEngine
from reviewmill.inference.text.sentences import Span
from reviewmill.inference.text.titles import readable_title
from reviewmill.inference.text.windows import Floats, Integers, Tokens, WindowTokenizer, paired_window
from reviewmill.settings.models import ModelSettings


class Engine(Protocol):
    def encode(self, windows: Sequence[Integers]) -> list[Floats]: ...


@dataclass(frozen=True, slots=True)
class EncodedText:
    text: str
    tokens: Tokens
    vectors: Floats
    """One row for each token, from an encoder that gives them."""
    pooled: Floats
    """One row for each window: the first that the encoder gave for it."""

    @property
    def offsets(self) -> Integers:
        """Each token's half-open span in the text."""
        return self.tokens.offsets


@dataclass(frozen=True, eq=False)
class Encoder:
    tokenizer: WindowTokenizer
    engine: Engine
    width: int
    paired: bool = False
    background: Executor | None = None
    """Where passes can run ahead of the analyzers, if there are cores to spare."""

    def encode(self, texts: Sequence[str]) -> list[EncodedText]:
        """Identical texts are read once."""
        tokenized = {text: self.tokenizer.tokenize(text) for text in dict.fromkeys(texts)}
        nothing = np.empty((0, self.width), dtype=np.float32)
        if self.paired:  # There is nothing to read until the terms are known.
            return [EncodedText(text, tokenized[text], nothing, nothing) for text in texts]

        outputs = iter(
            self.engine.encode(
                [window for tokens in tokenized.values() for window in self.tokenizer.inputs(tokens)]
            )
        )
        encoded = {}
        for text, tokens in tokenized.items():
            windows = list(islice(outputs, len(tokens.windows)))
            vectors = np.concatenate([nothing, *(window[self.tokenizer.content] for window in windows)])
            encoded[text] = EncodedText(text, tokens, vectors, np.array([window[0] for window in windows]))
        return [encoded[text] for text in texts]

    def pool_pairs(self, tokens: Tokens, terms: Sequence[Span]) -> Floats:
        """One row for each range of tokens, read as a pair with its sentence."""
        pairs = self.engine.encode([paired_window(self.tokenizer, tokens, term) for term in terms])
        return np.array([pair[0] for pair in pairs])

    def shared_pass(self, batch: Batch, wanted: Sequence[int], field: Field = "text") -> list[EncodedText]:
        """That field of the reviews at those places in the batch, encoded once however many analyzers ask."""
        slots: Sequence[list[EncodedText]] = batch.shared(
            (self, field), lambda reviews: [[] for _ in reviews]
        )

        missing = {index: batch.reviews[index] for index in wanted if not slots[index]}
        texts = [each.text if field == "text" else readable_title(each.title) for each in missing.values()]
        for index, encoded in zip(missing, self.encode(texts), strict=True):
            slots[index].append(encoded)
        return [slots[index][0] for index in wanted]


_loaded: dict[tuple[object, ...], Encoder] = {}


def load_encoder(folder: Path, settings: ModelSettings) -> Encoder:
    """The process's one copy of an encoder for that device and number of threads."""
    manifest = EncoderManifest.read(folder)
    key = manifest.digest, settings.device, settings.threads
    if key not in _loaded:
        _loaded[key] = _open_encoder(folder, manifest, settings)
    return _loaded[key]


def _open_encoder(folder: Path, manifest: EncoderManifest, settings: ModelSettings) -> Encoder:
    manifest.verify(folder)
    tokenizer = load_window_tokenizer(folder, manifest)
    width = manifest.architecture["hidden_size"]

    if gpu_count(settings.device):
        with trying_gpu(settings.device):
            from reviewmill.inference.engines.torch.engine import TorchEngine
            from reviewmill.inference.engines.torch.storage import load_network

            engine = TorchEngine(load_network(folder, manifest).cuda())
            # A card that this torch has no kernels for takes the weights, and fails only when it computes.
            engine.encode(tokenizer.inputs(tokenizer.tokenize("It works.")))
            return Encoder(tokenizer, engine, width, manifest.paired)

    threads = settings.threads or core_count()
    # One pass is cut into windows while the one before it is read.
    background = ThreadPoolExecutor(2, "ahead") if threads > 1 else None
    return Encoder(tokenizer, OnnxEngine(folder, threads), width, manifest.paired, background)


def load_window_tokenizer(folder: Path, manifest: EncoderManifest) -> WindowTokenizer:
    backend = Tokenizer.from_file(str(folder / TOKENIZER))
    if manifest.words is None:
        return WindowTokenizer(backend, manifest.window)

    from reviewmill.inference.text.words import WordTokenizer  # nltk is slow to import.

    return WordTokenizer(backend, manifest.window, manifest.words)
