"""One training step's lessons, as the encoder read them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from reviewmill.inference.sentences import Span
from reviewmill.inference.windows import Tokens
from reviewmill.trainer.examples import Aspect, Example
from reviewmill.trainer.lessons import Lesson
from reviewmill.trainer.recipe import Task


@dataclass(frozen=True, slots=True)
class ReadText:
    lesson: Lesson
    tokens: Tokens
    first: int
    """The row of this text's first token among the step's vectors."""
    summaries: Tensor
    """A row for each of its windows or, from a paired encoder, for each of its terms."""

    @property
    def rows(self) -> slice:
        return slice(self.first, self.first + len(self.tokens.ids))

    def place(self, term: Span) -> list[int]:
        """A range of tokens and its window, as the rows that the heads for terms take."""
        return [self.first + edge for edge in (*term, *self.tokens.window_of(term[0]))]


@dataclass(frozen=True, slots=True)
class Reading:
    texts: Sequence[ReadText]
    vectors: Tensor
    """The token vectors of all the texts, end to end."""

    def teaching(self, task: Task) -> list[ReadText]:
        return [text for text in self.texts if task in text.lesson.source.tasks]

    def terms(self, task: Task) -> Iterator[tuple[ReadText, Aspect, Span]]:
        """Each labelled term, with its range of tokens."""
        for text in self.teaching(task):
            for aspect, term in terms_of(text.lesson.example, text.tokens):
                yield text, aspect, term

    def tensor(self, values: object) -> Tensor:
        return torch.as_tensor(values, device=self.vectors.device)


def terms_of(example: Example, tokens: Tokens) -> Iterator[tuple[Aspect, Span]]:
    for aspect in example.aspects or ():
        start, end = tokens.covering(aspect.span)
        if start < end:
            yield aspect, (start, end)
