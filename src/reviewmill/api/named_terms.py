"""Stands in for `ate` when the user names the aspects to judge."""

import re
from collections.abc import Iterator, Sequence

from reviewmill.contract import Analyzer, Batch, Finding
from reviewmill.errors import ReviewmillError
from reviewmill.inference.text.sentences import sentence_spans
from reviewmill.plugins.aspect_names import aspect_name
from reviewmill.plugins.ate import term_finding


class NamedTerms(Analyzer):
    """Marks each place where a term occurs as whole words, in any case, singular or plural."""

    name = "ate"
    version = "named"
    uses = ("stars",)  # So that a review in a language that the model does not know is skipped here too.

    def __init__(self, terms: Sequence[str]) -> None:
        if not all(isinstance(term, str) and term.strip() for term in terms):
            raise ReviewmillError('An aspect must be a word or a phrase, such as "battery life".')

        longest_first = sorted(terms, key=len, reverse=True)
        self._names = {aspect_name(term) for term in terms}
        self._pattern = re.compile(rf"(?<!\w)(?:{'|'.join(map(_forms, longest_first))})(?!\w)", re.IGNORECASE)

    def analyze(self, batch: Batch) -> Iterator[list[Finding]]:
        for review in batch.reviews:
            yield self._mark(review.text)

    def _mark(self, text: str) -> list[Finding]:
        # The pattern takes "wines" for a plural of "win"; the names tell them apart.
        matches = [match for match in self._pattern.finditer(text) if aspect_name(match[0]) in self._names]
        sentences = sentence_spans(text) if matches else []
        return [term_finding(text, match.span(), sentences) for match in matches]


def _forms(term: str) -> str:
    singular = aspect_name(term)
    forms = [term, singular, f"{singular}s", f"{singular}es", f"{singular.removesuffix('y')}ies"]
    return "|".join(r"\s+".join(map(re.escape, form.split())) for form in forms)
