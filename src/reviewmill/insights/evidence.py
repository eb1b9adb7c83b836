"""What customers actually wrote: their usual words, quotes that fit, and the reviews behind a figure."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, Literal

import numpy as np
import sqlalchemy as sa

from reviewmill.columns import PHRASE_SEPARATOR
from reviewmill.inference.text.scripts import SPACED_LETTER, is_unspaced
from reviewmill.inference.text.sentences import sentence_of, sentence_spans
from reviewmill.insights.corpus import Integers
from reviewmill.insights.groupings import KINDS, Passage, Selection
from reviewmill.schema.base import day_of
from reviewmill.schema.ledger import reviews, texts

SAMPLE = 300
QUOTES = 3
WORDS = 4
SAY_NOTHING_ALONE = frozenset(
    "no not never so too very nicht nie sehr zu kein keine muy nunca demasiado poco pas très trop peu non "  # noqa: SIM905
    "molto troppo niet te erg heel geen não muito не очень слишком çok değil 不 很 太 ない とても".split()
)
SHORTEST_GOOD_QUOTE = 30
LONGEST_QUOTE = 200
LONGEST_EXCERPT = 320
"""These count letters. A character of Chinese or Japanese is as wide as two, and says as much."""

_GAP = re.compile(r"[ 　、。，！？]")
_EMAIL = rf"(?:{SPACED_LETTER}|[.%+'-]){{1,64}}[@＠](?:{SPACED_LETTER}|-)+(?:[.．](?:{SPACED_LETTER}|-)+)+"
_DATE = r"(?:19|20)\d\d[-./]\d\d?[-./]\d\d?|\d\d?[-./]\d\d?[-./](?:19|20)\d\d|(?:19|20)\d\d ?- ?(?:19|20)\d\d"
_PHONE = r"[+(]{0,2}\d(?:[\s().\-‐-―/－−ー（）]{0,3}\d){6,}"
_CONTACT = re.compile(rf"{_EMAIL}|(?P<date>(?<!{SPACED_LETTER})(?:{_DATE})(?![-./]?\d))|{_PHONE}")


@dataclass(frozen=True)
class Quote:
    source: str
    review_id: str
    product_id: str | None
    day: date | None
    given_stars: float | None
    language: str | None
    text: str
    """A passage of the review, exactly as written but for what is masked."""
    start: int
    end: int
    """`text[start:end]` is the statement or the term."""
    cut_before: bool
    cut_after: bool


@dataclass(frozen=True)
class Evidence:
    aspects: Sequence[str]
    opinions: Sequence[str]
    quotes: Sequence[Quote]
    nature: Literal["fault", "wish", "both"] | None
    """By how many of the reviews put it as a request. None if the grouping cannot tell."""


def mask_contacts(text: str) -> str:
    """Hide email addresses and numbers of seven digits or more. The length is kept, so offsets still hold."""
    return _CONTACT.sub(lambda found: found["date"] or "•" * len(found[0]), text)


def shown(selection: Selection, text: str) -> str:
    return mask_contacts(text) if selection.masked else text


def gather_evidence(selection: Selection, name: str | None, places: Integers) -> Evidence:
    """From the newest of these reviews, so that the cost does not grow with the store.

    With no name, the quotes are how the reviews begin.
    """
    places = _newest(selection, places, SAMPLE)
    sample = _passages(selection, name, places)
    phrases = ((each.review_key, phrase) for each in sample for phrase in _phrases(each.opinion))
    stars = dict(zip(selection.corpus.keys[places].tolist(), selection.corpus.stars[places], strict=True))
    return Evidence(
        aspects=_commonest(selection, ((each.review_key, each.aspect) for each in sample)),
        opinions=_commonest(selection, phrases),
        quotes=_choose_quotes(selection, _borne_out(selection, sample, stars)),
        nature=_nature(sample),
    )


def excerpts(selection: Selection, name: str | None, places: Integers, limit: int) -> list[Quote]:
    """The newest of these reviews, each with its title and as much text as fits."""
    firsts: dict[int, Passage] = {}
    for passage in _passages(selection, name, _newest(selection, places, limit)):
        firsts.setdefault(passage.review_key, passage)

    quotes = []
    for key, review in _read(selection, firsts).items():
        passage, heading = firsts[key], f"{review.title} – " if review.title else ""
        span = _span(passage, len(heading) if passage.field == "text" else 0)
        text = shown(selection, heading + review.text)
        quotes.append(_quote(review, text, span, (0, len(text)), LONGEST_EXCERPT))
    return quotes


def _newest(selection: Selection, places: Integers, limit: int) -> Integers:
    places = places[selection.corpus.written[places]]
    return places[np.argsort(selection.corpus.days[places], kind="stable")[: -limit - 1 : -1]]


def _passages(selection: Selection, name: str | None, places: Integers) -> list[Passage]:
    """In the order of the places."""
    order = {key: rank for rank, key in enumerate(selection.corpus.keys[places].tolist())}
    if name is None:
        return [Passage(key) for key in order]
    passages = selection.grouping.passages(name, list(order))
    return sorted(passages, key=lambda each: (order[each.review_key], each.field, each.start_char or 0))


def _read(selection: Selection, review_keys: Iterable[int]) -> dict[int, sa.Row[*tuple[Any, ...]]]:
    keys = list(review_keys)
    query = (
        sa.select(*reviews.c["review_key", "source", "review_id", "product_id", "given_stars", "language"])
        .add_columns(day_of(reviews.c.reviewed_at).label("day"), texts.c.title, texts.c.text)
        .join_from(reviews, texts, texts.c.review_key == reviews.c.review_key)
        .where(reviews.c.review_key.in_(keys))
    )
    rows = {row.review_key: row for row in selection.connection.execute(query)}
    return {key: rows[key] for key in keys}


def _phrases(opinion: str | None) -> list[str]:
    phrases = (opinion or "").split(PHRASE_SEPARATOR)
    return [phrase for phrase in phrases if phrase.lower() not in SAY_NOTHING_ALONE]


def _commonest(selection: Selection, uses: Iterable[tuple[int, str | None]]) -> list[str]:
    once_a_review = dict.fromkeys((review_key, word.lower()) for review_key, word in uses if word)
    return [
        shown(selection, word) for word, _ in Counter(word for _, word in once_a_review).most_common(WORDS)
    ]


def _nature(sample: Sequence[Passage]) -> Literal["fault", "wish", "both"] | None:
    if not (complaining := {each.review_key for each in sample if each.kind in KINDS["complaints"]}):
        return None
    thirds = 3 * len({each.review_key for each in sample if each.kind == "request"}) / len(complaining)
    return "fault" if thirds <= 1 else "wish" if thirds >= 2 else "both"


def _borne_out(selection: Selection, sample: list[Passage], stars: dict[int, float]) -> list[Passage]:
    """A complaint in a glowing review is the likeliest to be misread, and so is praise in a damning one."""
    if selection.grouping.wanted == "requests":
        return sample
    sign = -1 if selection.grouping.wanted == "praise" else 1
    for furthest in (0, 1):
        if fitting := [each for each in sample if not sign * (stars[each.review_key] - 3) > furthest]:
            return fitting
    return sample


def _choose_quotes(selection: Selection, sample: Sequence[Passage]) -> list[Quote]:
    """Typical sentences that the model is sure of, no two from one review or in the same words."""
    candidates = [sample[index] for index in np.argsort(-_merits(sample), kind="stable")[: 10 * QUOTES]]
    unquoted = _read(selection, (each.review_key for each in candidates))

    quotes: dict[str, Quote] = {}
    for passage in candidates:
        if review := unquoted.pop(passage.review_key, None):
            text = shown(selection, review.title if passage.field == "title" else review.text)
            span = _span(passage)
            bounds = (0, len(text)) if passage.start_char is None else sentence_of(span, sentence_spans(text))
            quote = _quote(review, text, span, bounds, LONGEST_QUOTE)
            quotes.setdefault(quote.text.lower(), quote)

    def is_awkward(quote: Quote) -> bool:
        return (
            quote.cut_before or quote.cut_after or len(quote.text) * _width(quote.text) < SHORTEST_GOOD_QUOTE
        )

    return sorted(quotes.values(), key=is_awkward)[:QUOTES]


def _merits(sample: Sequence[Passage]) -> np.ndarray:
    """Confidence and newness, and more than those, how near a statement lies to the middle of the others."""
    merits = np.array([0.1 * (each.confidence or 0) + (each.opinion is not None) for each in sample])
    merits -= 0.1 * np.arange(len(sample)) / SAMPLE
    if len({len(each.vector or b"") for each in sample}) == 1 and sample[0].vector:
        vectors = np.array([np.frombuffer(each.vector or b"", np.int8) for each in sample], float)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1)
        merits += vectors @ vectors.mean(axis=0)
    return merits.round(6)


def _span(passage: Passage, offset: int = 0) -> tuple[int, int]:
    if passage.start_char is None or passage.end_char is None:
        return 0, 0
    return passage.start_char + offset, passage.end_char + offset


def _width(text: str) -> int:
    return 2 if is_unspaced(text) else 1


def _quote(
    review: sa.Row[*tuple[Any, ...]], text: str, span: tuple[int, int], bounds: tuple[int, int], longest: int
) -> Quote:
    """The text within the bounds. If that is too long, the part around the span, cut between words."""
    longest //= _width(text[slice(*bounds)])
    first, last = span[0], min(span[1], span[0] + longest)
    start, end = bounds
    if end - start > longest:
        start = max(start, min((first + last - longest) // 2, end - longest))
        end = start + longest
        if start > bounds[0] and (gap := _GAP.search(text, start, first)):
            start = gap.end()
        gaps = [gap.start() for gap in _GAP.finditer(text, max(last, start + longest // 2), end)]
        if end < bounds[1] and gaps:
            end = gaps[-1]

    before, after = text[start:first].lstrip(), text[last:end].rstrip()
    return Quote(
        source=review.source,
        review_id=review.review_id,
        product_id=review.product_id,
        day=review.day,
        given_stars=review.given_stars,
        language=review.language,
        text=before + text[first:last] + after,
        start=len(before),
        end=len(before) + last - first,
        cut_before=bool(text[bounds[0] : start].strip()),
        cut_after=bool(text[end : bounds[1]].strip()),
    )
