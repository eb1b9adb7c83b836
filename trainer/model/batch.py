"""Samples grouped into the batch of one training step, and that batch as the encoder gives it back."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from reviewmill.contract import Field
from reviewmill.inference.text.sentences import Span
from reviewmill.inference.text.titles import readable_title
from reviewmill.inference.text.windows import Tokens, WindowTokenizer
from reviewmill.trainer.data.examples import Aspect, Example
from reviewmill.trainer.data.sampling import Sample
from reviewmill.trainer.recipe import Recipe
from reviewmill.trainer.task import Task


@dataclass(frozen=True, slots=True)
class TokenizedSample:
    sample: Sample
    fields: Mapping[Field, Tokens]
    """Its text and then, if it has one that is read, its title."""

    @property
    def tokens(self) -> Tokens:
        return self.fields["text"]

    @property
    def size(self) -> int:
        return sum(len(tokens.ids) for tokens in self.fields.values())


Batch = Sequence[TokenizedSample]


def batches(
    samples: Iterable[Sample], tokenizer: WindowTokenizer, recipe: Recipe, *, titles: bool
) -> Iterator[tuple[Batch, int]]:
    """Each batch, and how many samples it used up. One with no tokens is in no batch."""
    batch: list[TokenizedSample] = []
    size = used = 0
    for sample in samples:
        fields: dict[Field, Tokens] = {"text": tokenizer.tokenize(sample.example.text)}
        if titles and (title := readable_title(sample.example.title)):
            fields["title"] = tokenizer.tokenize(title)

        used += 1
        if fields["text"].windows:
            batch.append(TokenizedSample(sample, fields))
            size += 1 if recipe.batch else batch[-1].size
        if size >= (recipe.batch or recipe.step_tokens):
            yield batch, used
            batch, size, used = [], 0, 0
    if batch:
        yield batch, used


@dataclass(frozen=True, slots=True)
class EncodedSample(TokenizedSample):
    first: int
    """The row of its first token among the batch's vectors."""
    pooled: Tensor
    """A row for each of its windows or, from a paired encoder, for each of its terms."""

    @property
    def rows(self) -> slice:
        """Those of its text. Its title's follow them."""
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
