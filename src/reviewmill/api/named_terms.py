"""Stands in for `ate` when the user names the aspects to judge."""

import re
from collections.abc import Iterator, Sequence

from reviewmill.contract import Analyzer, Batch, Finding, languages_in
from reviewmill.errors import ReviewmillError
from reviewmill.inference.text.scripts import SPACED_LETTER, is_unspaced
from reviewmill.inference.text.sentences import sentence_spans
from reviewmill.plugins.aspect_names import aspect_name
from reviewmill.plugins.ate import term_finding


class NamedTerms(Analyzer):
    """Marks each place where a term occurs as whole words, in any case, singular or plural."""

    name = "ate"
    version = "named"
    uses = ("language", "stars")  # A review that `stars` skips for its language is skipped here too.

    def __init__(self, terms: Sequence[str]) -> None:
        if not all(isinstance(term, str) and term.strip() for term in terms):
            raise ReviewmillError('An aspect must be a word or a phrase, such as "battery life".')

        self._terms = sorted(terms, key=len, reverse=True)
        self._patterns: dict[str | None, re.Pattern[str]] = {}

    def analyze(self, batch: Batch) -> Iterator[list[Finding]]:
        for review, language in zip(batch.reviews, languages_in(batch), strict=True):
            yield self._mark(review.text, language)

    def _mark(self, text: str, language: str | None) -> list[Finding]:
        if language not in self._patterns:
            forms = "|".join(_forms(term, language) for term in self._terms)
            self._patterns[language] = re.compile(forms, re.IGNORECASE)

        # The pattern takes "wines" for a plural of "win"; the names tell them apart.
        names = {aspect_name(term, language) for term in self._terms}
        matches = [
            match
            for match in self._patterns[language].finditer(text)
            if aspect_name(match[0], language) in names
        ]
        sentences = sentence_spans(text) if matches else []
        return [term_finding(text, match.span(), sentences, language) for match in matches]


def _forms(term: str, language: str | None) -> str:
    singular = aspect_name(term, language)
    forms = [term, singular, f"{singular}s", f"{singular}es", f"{singular.removesuffix('y')}ies"]
    patterns = [r"\s+".join(map(re.escape, form.split())) for form in forms]
    if language not in (None, "en"):  # Any ending will do, on all but the last letters of each word.
        patterns.append(
            r"\s+".join(rf"{re.escape(word[: max(3, len(word) - 2)])}\w*" for word in singular.split())
        )
    if is_unspaced(term):
        return "|".join(patterns[:2])
    if "가" <= term[-1] <= "힣":  # Korean joins its particles to the noun.
        return rf"\b{patterns[0]}"
    return rf"(?<!{SPACED_LETTER})(?:{'|'.join(patterns)})(?!{SPACED_LETTER})"
