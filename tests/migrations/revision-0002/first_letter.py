"""Stands in for the model: a review's first character is its one term."""

from reviewmill import Analyzer, Finding, hookimpl


class FirstLetter(Analyzer):
    name, version = "ate", "1"

    def analyze(self, batch):
        return [[Finding(span=(0, 1))] for _ in batch.reviews]


@hookimpl
def register_analyzers(register):
    register(FirstLetter(), replace=True)
