"""The CSV of `Tokens`, `Tags` and `Polarities`, in which a sentence comes once for each of its aspects."""

import csv
import re
from ast import literal_eval
from collections.abc import Iterator
from itertools import accumulate

from reviewmill.contract import SENTIMENTS
from reviewmill.dumps import DumpFile
from reviewmill.errors import ReviewmillError
from reviewmill.inference.text.sentences import Span
from reviewmill.inference.text.tags import BEGINS, INSIDE, OUTSIDE
from reviewmill.trainer.data.examples import Aspect, Example, certain, respace

COLUMNS = ("Tokens", "Tags", "Polarities")
NO_POLARITY = -1


def has_tokens(file: DumpFile) -> bool:
    header = file.text_head.partition("\n")[0] if file.suffix in (".csv", ".tsv") else ""
    return set(COLUMNS) <= set(re.findall(r"\w+", header))


def read_tokens(file: DumpFile) -> Iterator[Example]:
    """A sentence's rows are joined. Apart, each would teach that the others' terms are no terms."""
    separator = file.text_head.partition("Tags")[0].rstrip('"')[-1:]
    rows = csv.DictReader(file.lines(), delimiter=separator if separator in (";", "\t") else ",")

    sentences: dict[str, dict[Span, Aspect]] = {}
    try:
        for row in rows:
            words, tags, polarities = (literal_eval(row[column]) for column in COLUMNS)
            aspects = sentences.setdefault(" ".join(words), {})
            aspects.update((aspect.span, aspect) for aspect in _aspects(words, tags, polarities))
    except (csv.Error, KeyError, SyntaxError, TypeError, ValueError) as error:
        raise ReviewmillError(
            f"{file.name}, line {rows.line_num} cannot be used: {error}. Correct or remove it."
        ) from error

    for text, aspects in sentences.items():
        yield respace(Example(text, aspects=tuple(aspects[span] for span in sorted(aspects))))


def _aspects(words: list[str], tags: list[int], polarities: list[int]) -> Iterator[Aspect]:
    if not len(words) == len(tags) == len(polarities):
        raise ValueError(f"it has {len(words)} tokens, {len(tags)} tags and {len(polarities)} polarities")
    if not ({*tags} <= {OUTSIDE, BEGINS, INSIDE} and {*polarities} <= {NO_POLARITY, 0, 1, 2}):
        raise ValueError("tags run from 0 to 2, and polarities from -1 to 2")

    starts = list(accumulate((len(word) + 1 for word in words), initial=0))
    for first, (tag, before) in enumerate(zip(tags, [OUTSIDE, *tags], strict=False)):
        if tag == BEGINS or (tag == INSIDE and before == OUTSIDE):
            end = next((n for n in range(first + 1, len(tags)) if tags[n] != INSIDE), len(tags))
            polarity = None if polarities[first] == NO_POLARITY else certain(SENTIMENTS[polarities[first]])
            yield Aspect((starts[first], starts[end] - 1), polarity)
