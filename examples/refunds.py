"""A one-file plugin. Try it: reviewmill analyze "I want a refund" --plugin examples/refunds.py"""

import re

from reviewmill import Analyzer, Finding, hookimpl

REFUND = re.compile(r"\b(refund\w*|money back)\b", re.IGNORECASE)


class Refunds(Analyzer):
    name = "refunds"
    version = "1"

    def analyze(self, batch):
        for review in batch.reviews:
            yield [Finding("refund", span=match.span()) for match in REFUND.finditer(review.text)]


@hookimpl
def register_analyzers(register):
    register(Refunds())
