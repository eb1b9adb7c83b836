"""Samples grouped into the batch of one training step, and that batch as the encoder gives it back."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from reviewmill.inference.text.sentences import Span
from reviewmill.inference.text.windows import Tokens, WindowTokenizer
from reviewmill.trainer.data.examples import Aspect, Example
from reviewmill.trainer.data.sampling import Sample
from reviewmill.trainer.recipe import Recipe
from reviewmill.trainer.task import Task

Batch = Sequence[tuple[Sample, Tokens]]


def batches(
    samples: Iterable[Sample], tokenizer: WindowTokenizer, recipe: Recipe
) -> Iterator[tuple[Batch, int]]:
    """Each batch, and how many samples it used up. One with no tokens is in no batch."""
    batch: list[tuple[Sample, Tokens]] = []
    size = used = 0
    for sample in samples:
        tokens = tokenizer.tokenize(sample.example.text)
        used += 1
        if tokens.windows:
            batch.append((sample, tokens))
            size += 1 if recipe.batch else len(tokens.ids)
        if size >= (recipe.batch or recipe.step_tokens):
            yield batch, used
            batch, size, used = [], 0, 0
    if batch:
        yield batch, used


@dataclass(frozen=True, slots=True)
class EncodedSample:
    sample: Sample
    tokens: Tokens
    first: int
    """The row of this text's first token among the batch's vectors."""
    pooled: Tensor
    """A row for each of its windows or, from a paired encoder, for each of its terms."""

    @property
    def rows(self) -> slice:
        return slice(self.first, self.first + len(self.tokens.ids))

    @property
    def terms(self) -> list[tuple[Aspect, Span]]:
        return terms_of(self.sample.example, self.tokens)

    def place(self, term: Span) -> list[int]:
        """A range of tokens and its window, as the rows that the heads for terms take."""
        return [self.first + edge for edge in (*term, *self.tokens.window_of(term[0]))]


@dataclass(frozen=True, slots=True)
class EncodedBatch:
    texts: Sequence[EncodedSample]
    vectors: Tensor
    """The token vectors of all the texts, end to end."""

    def labelled_for(self, task: Task) -> list[EncodedSample]:
        used = (text for text in self.texts if task.name in text.sample.source.tasks)
        return [text for text in used if task.is_labelled(text.sample.example)]

    def tensor(self, values: object) -> Tensor:
        return torch.as_tensor(values, device=self.vectors.device)


def terms_of(example: Example, tokens: Tokens) -> list[tuple[Aspect, Span]]:
    """Each labelled term that has any tokens, with their range."""
    ranges = [(aspect, tokens.covering(aspect.span)) for aspect in example.aspects or ()]
    return [(aspect, (start, end)) for aspect, (start, end) in ranges if start < end]
