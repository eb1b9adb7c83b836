"""Checkpoint folders: an `encoder` folder, and one beside it for each analyzer's head.

A head names its encoder by digest. Heads that name the same one share its pass, whichever folder they are in.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel, Field, PositiveInt, ValidationError, model_validator

from reviewmill.errors import ReviewmillError

FORMAT = 2
MANIFEST = "manifest.json"
GRAPH = "model.onnx"
EMBEDDER = "embedder.onnx"
THEME_NAMES = "themes.npz"
TOKENIZER = "tokenizer.json"
WEIGHTS = "model.safetensors"


def bundled_checkpoint() -> Path:
    return Path(str(files("reviewmill.plugins"))) / "checkpoints"


def bundled_checkpoints() -> dict[str, Path]:
    """By the name that `train --backbone` takes. The English one is first."""
    return {"bundled": bundled_checkpoint(), "multilingual": bundled_checkpoint() / "multilingual"}


class WordModel(BaseModel, extra="forbid", frozen=True):
    """An encoder that learns from scratch, over a vocabulary of whole words."""

    kind: Literal["cnn-lstm", "bilstm", "lstm", "transformer"]
    vocabulary: int = Field(default=20_000, gt=4)
    lemmas: bool = True
    keep_stop_words: bool = False

    embedding: PositiveInt = 128
    hidden: tuple[PositiveInt, ...] = Field(default=(128,), min_length=1)
    """The width of each LSTM layer."""
    filters: PositiveInt = 64

    size: tuple[PositiveInt, PositiveInt, PositiveInt] = (128, 4, 2)
    """A transformer's width, heads and layers."""
    normalise_heads: bool = False
    """Whether the attention heads' joined output is normalised before the residual sum."""

    @model_validator(mode="after")
    def _heads_share_the_width(self) -> Self:
        width, heads, _ = self.size
        if width % heads or width % 2:
            raise ValueError("the width in size must be even, and a multiple of the number of heads")
        return self


class Manifest(BaseModel, frozen=True):
    scored_with: ClassVar[tuple[str, ...]] = (GRAPH,)
    """The files that results depend on, where the folder has them."""

    format: int = 1
    digest: str = ""

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            content = (folder / MANIFEST).read_bytes()
            if Manifest.model_validate_json(content).format > FORMAT:
                raise ReviewmillError(f"{folder} was written by a newer reviewmill. Upgrade to use it.")
            return cls.model_validate_json(content)
        except (OSError, ValidationError) as error:
            raise damaged(folder, f"its {MANIFEST} cannot be read") from error

    def seal(self, folder: Path) -> Self:
        """Write the manifest, with the digest of what the folder now holds."""
        sealed = self.model_copy(update={"digest": self._digest_of(folder)})
        (folder / MANIFEST).write_text(sealed.model_dump_json(indent=2) + "\n", encoding="utf-8")
        return sealed

    def verify(self, folder: Path) -> None:
        if self._digest_of(folder) != self.digest:
            raise damaged(folder, "its files are not the ones that were trained")

    def _digest_of(self, folder: Path) -> str:
        digest = hashlib.sha256()
        for path in (folder / name for name in self.scored_with):
            if path.is_file():
                with path.open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
        digest.update(self.model_dump_json(exclude={"digest"}, exclude_defaults=True).encode())
        return digest.hexdigest()[:16]


class EncoderManifest(Manifest, frozen=True):
    scored_with = (GRAPH, TOKENIZER, WEIGHTS)

    window: int
    blank_token: int
    architecture: dict[str, Any]
    """The configuration from which transformers builds the same network."""
    network: Literal["fused", "traced", "classifier", "words"] = "fused"
    adapters: int = 0
    paired: bool = False
    """It reads a sentence paired with a term, once for each term, in place of the whole review."""
    words: WordModel | None = None


class HeadManifest(Manifest, frozen=True):
    scored_with = (GRAPH, EMBEDDER)

    encoder: str
    languages: tuple[str, ...]
    """Those that it reads. With none, it reads every language."""
    design: dict[str, Any] = {}
    """What the trainer needs to build the same head, where it is not the usual one."""
    titles: bool = False
    """Whether it reads a review's title as well as its text."""
    term_threshold: float = 0.35
    """For `ate`, the probability at which a word is tagged. It gave the best F1 on held-out data."""


@dataclass(frozen=True, eq=False)
class HeadCheckpoint:
    folder: Path
    manifest: HeadManifest
    encoder_folder: Path


def damaged(folder: Path, cause: str) -> ReviewmillError:
    return ReviewmillError(f"The checkpoint {folder} is damaged: {cause}. Copy or train it again.")


def heads_in(checkpoint: Path) -> list[str]:
    """The analyzers that a checkpoint was trained for."""
    names = sorted({manifest.parent.name for manifest in checkpoint.glob(f"*/{MANIFEST}")} - {"encoder"})
    if not names:
        raise ReviewmillError(
            f"{checkpoint} is not a checkpoint. Give the folder that `reviewmill train --out` wrote."
        )
    return names


def find_heads(analyzer: str, checkpoints: Sequence[Path]) -> list[HeadCheckpoint]:
    """The analyzer's heads in these checkpoints, from the last one back, and then in the bundled ones."""
    places = [*reversed(checkpoints), *bundled_checkpoints().values()]
    return [_read_head(place / analyzer, places) for place in places if analyzer in heads_in(place)]


def find_head(analyzer: str, checkpoints: Sequence[Path]) -> HeadCheckpoint:
    return find_heads(analyzer, checkpoints)[0]


def _read_head(folder: Path, places: Sequence[Path]) -> HeadCheckpoint:
    """The head in a folder, with its encoder from whichever of those checkpoints has it."""
    manifest = HeadManifest.read(folder)
    for encoder in (place / "encoder" for place in places):
        if encoder.is_dir() and EncoderManifest.read(encoder).digest == manifest.encoder:
            return HeadCheckpoint(folder, manifest, encoder)
    raise ReviewmillError(
        f"{folder} was trained on the encoder {manifest.encoder}, and works with no other. "
        "Add the checkpoint that holds that encoder with --checkpoint, or train the head again."
    )
