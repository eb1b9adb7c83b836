"""Texts to token vectors. A process loads each encoder once, and a batch passes through it once."""

from collections.abc import Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from reviewmill.contract import Batch, Field
from reviewmill.inference.checkpoints import TOKENIZER, EncoderManifest
from reviewmill.inference.engines.devices import core_count, gpu_count, trying_gpu
from reviewmill.inference.engines.interface import Encoding, Engine, Vectors
from reviewmill.inference.engines.onnx import OnnxEngine
from reviewmill.inference.text.titles import readable_title
from reviewmill.inference.text.windows import Floats, Integers, Tokens, WindowTokenizer
from reviewmill.settings.models import ModelSettings


@dataclass(frozen=True, slots=True)
class EncodedText:
    text: str
    tokens: Tokens
    vectors: Vectors
    """One row for each token, from an encoder that gives them. They stay on the engine's device."""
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
    fields: set[Field] = field(default_factory=set)
    """Those that its loaded heads read."""

    def encode(self, texts: Sequence[str]) -> list[EncodedText]:
        """Identical texts are read once."""
        distinct = list(dict.fromkeys(texts))
        tokenized = dict(zip(distinct, self.tokenizer.tokenize_all(distinct), strict=True))

        encodings: dict[str, Encoding] = {}
        # A paired encoder has nothing to read until the terms are known.
        if readable := [text for text in distinct if tokenized[text].windows and not self.paired]:
            windows = [self.tokenizer.inputs(tokenized[text]) for text in readable]
            outputs = self.engine.encode_texts(windows, self.tokenizer.content)
            encodings = dict(zip(readable, outputs, strict=True))

        nothing = np.empty((0, self.width), dtype=np.float32)
        return [
            EncodedText(text, tokenized[text], *encodings.get(text, (nothing, nothing))) for text in texts
        ]

    def pool(self, windows: Sequence[Integers]) -> Floats:
        """The pooled output for each window."""
        return self.engine.encode_texts([windows], slice(0))[0].pooled

    def fetch(self, texts: Sequence[EncodedText]) -> list[EncodedText]:
        """The same, with their vectors as NumPy arrays."""
        held = [text.vectors for text in texts if len(text.vectors)]
        fetched = iter(self.engine.fetch(held) if held else ())
        return [replace(text, vectors=next(fetched)) if len(text.vectors) else text for text in texts]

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

            encoder = Encoder(
                tokenizer, TorchEngine(load_network(folder, manifest).cuda()), width, manifest.paired
            )
            # A card that this torch has no kernels for takes the weights, and fails only when it computes.
            encoder.pool(
                [tokenizer.inputs(tokens)[0] for tokens in tokenizer.tokenize_all(["It works.", "Yes."])]
            )
            return encoder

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
