"""What both engines can do. Token vectors stay on the device, and only heads' outputs come back."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from reviewmill.inference.checkpoints import HeadCheckpoint
from reviewmill.inference.text.windows import Floats, Integers

Vectors = Any
"""Rows in an engine's own memory: a NumPy array or a torch tensor. Others only slice them."""


class Encoding(NamedTuple):
    vectors: Vectors
    """One row for each token, from an encoder that gives them."""
    pooled: Floats
    """One row for each window: the first that the encoder gave for it."""


class HeadNetwork(Protocol):
    """A head's probabilities for many texts at once. Each kind of head has one of the `classify` methods."""

    takes_pooled: bool
    tokens_per_call: int
    """About how many `classify_terms` is best given."""

    def classify_groups(self, groups: Sequence[Sequence[Vectors]]) -> Floats:
        """A row for each group of texts."""

    def classify_rows(self, texts: Sequence[Vectors]) -> Floats:
        """A row for each row of each text."""

    def classify_terms(self, texts: Sequence[Vectors], places: Integers) -> Floats:
        """A row for each term: its range of rows in the joined texts, then its window's."""

    def embed(self, spans: Sequence[Vectors]) -> Floats:
        """A theme vector for each span, from the mean of its rows."""


class Engine(Protocol):
    characters_per_pass: int
    """How much text keeps it busy."""

    def encode_texts(self, texts: Sequence[Sequence[Integers]], content: slice) -> list[Encoding]:
        """Each text is one or more windows. `content` is the part of a window between its special tokens."""

    def fetch(self, texts: Sequence[Vectors]) -> list[Floats]:
        """The same vectors, as NumPy arrays."""

    def load_head(self, checkpoint: HeadCheckpoint) -> HeadNetwork: ...
