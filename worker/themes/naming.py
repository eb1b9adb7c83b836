"""Names a theme: from the model's catalogue if a name there is true of it, or else in a customer's words."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Self

import numpy as np

from reviewmill.inference.text.windows import Floats
from reviewmill.inference.theme_names import ThemeNames
from reviewmill.worker.themes.store import Kind
from reviewmill.worker.themes.vectors import unit
from reviewmill.worker.themes.wording import (
    as_foreign_phrase,
    as_phrase,
    foreign_subjects,
    foreign_things,
    gives_a_verdict,
    opposites,
    stem,
    subjects,
    things,
    with_glosses,
    words,
)

CANDIDATES = 12

# A name's score is about its cosine with the theme's centre, with these added or taken away.
PER_LOG_USE = 0.02
FOR_A_VAGUE_NAME, FOR_AN_EMPTY_NAME = -0.06, -0.3
IF_ALL_SAY_IT = 0.25
PER_UNSAID_WORD = 0.07
RARELY = 0.12
"""A word is unsaid if it is in a smaller share of the theme's statements than this."""
FOR_A_QUOTE = -0.2
FOR_A_FOREIGN_QUOTE = -0.3
PER_QUOTED_WORD = 0.008
WITH_NO_VERDICT = -0.25
FOR_A_THING = 0.47
FOR_A_FOREIGN_THING = -0.1
PER_SHARE_OF_THING = 0.4
SHARED = 0.4
DOUBTFUL = (0.68, 0.8)
"""Over this range of scores, the doubt about a name for statements in other languages fades."""
LEAST_SCORE = 0.57
"""Below this, only a quote that has a word which is in that share of the statements will do."""
SURE = 0.78
"""A catalogue name with this score comes before any quote."""

LEAST_WRITERS = 3
"""A word is taken for a proper name unless so many write it in lower case; one, for a catalogue's word."""
ABOUT_A_THING = {"complaint": "problems with the {}", "praise": "happy with the {}"}
TOO_GENERAL = subjects("app product item company")


@dataclass(frozen=True)
class Catalogue:
    """The model's names for one kind of theme."""

    names: list[str]
    vectors: Floats
    uses: Floats

    @classmethod
    def of(cls, offered: ThemeNames | None, kind: Kind) -> Self | None:
        if offered is None or not (own := offered.is_praise == (kind == "praise")).any():
            return None
        vectors, uses = offered.vectors[own].astype(np.float32), offered.uses[own].astype(np.float32)
        return cls(offered.names[own].tolist(), unit(vectors), uses.clip(min=1))

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(words(" ".join(self.names)))

    @cached_property
    def by_name(self) -> dict[str, Floats]:
        return dict(zip(self.names, self.vectors, strict=True))

    @cached_property
    def _bonuses(self) -> Floats:
        penalties = np.array([_for_vagueness(name) for name in self.names], dtype=np.float32)
        return np.asarray(PER_LOG_USE * np.log(self.uses) + penalties)

    def divide(self, centre: Floats) -> Floats | None:
        """The direction from the nearest name's opposite to that name, if it has an opposite."""
        [(name, _)] = self.nearest(centre, 1)
        opposite = next((each for each in opposites(name.text) if each in self.by_name), None)
        return self.by_name[name.text] - self.by_name[opposite] if opposite else None

    def is_borne_out(self, name: "Name", quotes: Sequence["Quote"]) -> bool:
        """Whether it is listed here, says what is wrong, and has no word that the quotes leave unsaid."""
        if name.text not in self.by_name or _for_vagueness(name.text):
            return False
        shares = _shares_of_subjects(quotes)
        return all(shares[each] >= RARELY for each in subjects(name.text))

    def nearest(self, centre: Floats, count: int) -> list[tuple["Name", float]]:
        """Those much used come first, as they are the more general."""
        scores = self.vectors @ centre + self._bonuses
        count = min(count, len(scores))
        best = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
        rows = best[np.argsort(-scores[best], kind="stable")][:count].tolist()
        return [(Name(self.names[row]), float(scores[row])) for row in rows]


@dataclass(frozen=True)
class Name:
    text: str
    quoted_review: int | None = None


@dataclass(frozen=True)
class Quote:
    text: str
    review_key: int
    nearness: float
    """Its cosine with the theme's centre."""
    language: str = "en"

    @property
    def is_english(self) -> bool:
        return self.language == "en"

    @property
    def subjects(self) -> frozenset[str]:
        return subjects(self.text if self.is_english else with_glosses(self.text, self.language))

    @property
    def things(self) -> set[str]:
        return things(self.text) if self.is_english else foreign_things(self.text, self.language)


def names_for(
    kind: Kind, centre: Floats, quotes: Sequence[Quote], catalogue: Catalogue | None
) -> Iterator[Name]:
    """Those that are good enough, the best first. The quotes are a fair sample of the theme's statements."""
    shares = _shares_of_subjects(quotes)

    def ranked(names: Iterable[tuple[Name, float]]) -> list[tuple[Name, float]]:
        return sorted(names, key=lambda each: -each[1])

    # Only in English can a phrase be told from a fragment by its words. So in other languages few quotes
    # stand against a catalogue name that is untrue, and one that is not very near is held to more.
    english = [quote for quote in quotes if quote.is_english]
    foreign = 1 - len(english) / max(len(quotes), 1)

    def strictness(score: float) -> float:
        return 1 + foreign * float(np.interp(score, DOUBTFUL, [1, 0]))

    nearest = catalogue.nearest(centre, round(CANDIDATES * (1 + foreign))) if catalogue else []
    listed = ranked((name, score + _borne_out(name, shares, strictness(score))) for name, score in nearest)
    yield from (name for name, score in listed if score >= SURE)

    common = _common_words(quotes, catalogue)
    about_things = _about_things(kind, quotes, common, shares)
    others = [
        *((name, score) for name, score in listed if score < SURE),
        *((name, score + _borne_out(name, shares)) for name, score in _quoted(english, common)),
        *((name, score + FOR_A_FOREIGN_THING * foreign) for name, score in about_things),
        *_repeated([quote for quote in quotes if not quote.is_english]),
    ]
    yield from (name for name, score in ranked(others) if score >= LEAST_SCORE)

    if (word := shared_word(quotes)) and word in common:
        yield from (
            name for name, _ in ranked(others) if name.quoted_review and stem(word) in subjects(name.text)
        )
        yield Name(f'mentions of "{word}"')


def _shares_of_subjects(quotes: Sequence[Quote]) -> Mapping[str, float]:
    said = Counter(each for quote in quotes for each in quote.subjects)
    return defaultdict(float, {each: count / len(quotes) for each, count in said.items()})


def shared_word(quotes: Sequence[Quote]) -> str | None:
    """A subject that many of the quotes have in common."""
    counts = {
        word: len(reviews)
        for word, reviews in _writers(quotes, _as_compared).items()
        if subjects(word) - TOO_GENERAL
    }
    word = max(counts, key=counts.__getitem__, default=None)
    return word if word and counts[word] >= max(LEAST_WRITERS, SHARED * len(quotes)) else None


def _as_compared(quote: Quote) -> str:
    return quote.text.lower() if quote.is_english else " ".join(foreign_subjects(quote.text, quote.language))


def _for_vagueness(name: str) -> float:
    """A name like "account problems" does not say what is wrong, and "app problems" not even where."""
    if not name.endswith((" problems", " issues")):
        return 0
    return FOR_A_VAGUE_NAME if subjects(name) - TOO_GENERAL else FOR_AN_EMPTY_NAME


def _borne_out(name: Name, shares: Mapping[str, float], strictness: float = 1) -> float:
    """What a name gains or loses by the share of statements in which each of its subjects occurs."""
    own = [shares[each] for each in sorted(subjects(name.text))]
    unsaid = sum(max(1 - share / RARELY, 0) for share in own)
    return IF_ALL_SAY_IT * fmean(own or [0]) - strictness * PER_UNSAID_WORD * unsaid


def _quoted(quotes: Sequence[Quote], common: frozenset[str]) -> Iterator[tuple[Name, float]]:
    phrases = [(quote, phrase) for quote in quotes if (phrase := as_phrase(quote.text))]
    repeats = Counter(phrase for _, phrase in phrases)
    for quote, phrase in phrases:
        if all(word in common for word in words(phrase) if subjects(word)):
            length = len(phrase.split())
            is_whole = gives_a_verdict(phrase) or (repeats[phrase] > 1 and length > 3)
            score = quote.nearness + FOR_A_QUOTE - PER_QUOTED_WORD * length + WITH_NO_VERDICT * (not is_whole)
            if is_whole or length > 3:
                yield Name(phrase, quote.review_key), score


def _repeated(quotes: Sequence[Quote]) -> Iterator[tuple[Name, float]]:
    """What several people state in the very same words is neither a fragment nor private."""
    alike = defaultdict(list)
    for quote in quotes:
        alike[as_foreign_phrase(quote.text, quote.language)].append(quote)

    for phrase, own in alike.items():
        if phrase and len({quote.review_key for quote in own}) >= LEAST_WRITERS:
            yield (
                Name(phrase, own[0].review_key),
                fmean(quote.nearness for quote in own) + FOR_A_FOREIGN_QUOTE,
            )


def _about_things(
    kind: Kind, quotes: Sequence[Quote], common: frozenset[str], shares: Mapping[str, float]
) -> Iterator[tuple[Name, float]]:
    """For statements that agree only in what they speak of."""
    for thing, count in Counter(each for quote in quotes for each in sorted(quote.things)).items():
        if count > 1 and thing in common and stem(thing) not in TOO_GENERAL:
            yield (
                Name(ABOUT_A_THING[kind].format(thing)),
                FOR_A_THING + PER_SHARE_OF_THING * shares[stem(thing)],
            )


def _common_words(quotes: Sequence[Quote], catalogue: Catalogue | None) -> frozenset[str]:
    """Those of the quotes' words that are safe to show in a name."""
    listed = catalogue.words if catalogue else frozenset()
    return frozenset(
        word
        for word, reviews in _writers(quotes, _as_written).items()
        if word.islower() and (word in listed or len(reviews) >= LEAST_WRITERS)
    )


def _as_written(quote: Quote) -> str:
    return quote.text if quote.is_english else " ".join([quote.text, *sorted(quote.things)])


def _writers(quotes: Sequence[Quote], form: Callable[[Quote], str]) -> dict[str, set[int]]:
    """The reviews that use each word."""
    writers = defaultdict(set)
    for quote in quotes:
        for word in words(form(quote)):
            writers[word].add(quote.review_key)
    return writers
