"""What a recipe chooses and a checkpoint remembers about a word-level model."""

from typing import Literal, Self

from pydantic import BaseModel, Field, PositiveInt, model_validator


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
