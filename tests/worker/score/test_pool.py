"""Which scoring process a review goes to, by its language."""

import json
from collections import Counter

import pytest

from tests.worker.sites import BUILT_INS, TOY, numbered

# Each process waits in its first batch for the other, so that both are sure to have work.
PLUGIN = """
import os, time
from pathlib import Path
from reviewmill import Analyzer, Finding, hookimpl

class Language(Analyzer):
    name, version = "language", "1"

    def analyze(self, batch):
        Path(f"began-{os.getpid()}").touch()
        while len(list(Path().glob("began-*"))) < 2:
            time.sleep(0.02)
        return [[Finding("en" if "Review" in review.text else "de")] for review in batch.reviews]

class Process(Analyzer):
    name, version, uses = "process", "1", ("language",)

    def analyze(self, batch):
        if "BOTH_SCORE" in os.environ:
            Path(f"scored-{os.getpid()}").touch()
            while len(list(Path().glob("scored-*"))) < 2:
                time.sleep(0.02)
        return [[Finding(str(os.getpid()))] for _ in batch.reviews]

@hookimpl
def register_analyzers(register):
    register(Language(), replace=True)
    register(Process())
"""


@pytest.fixture
def two_processes(laptop):
    (laptop.folder / "processes.py").write_text(PLUGIN)
    laptop.environment |= {
        "REVIEWMILL_PLUGIN": json.dumps([str(TOY), "processes.py"]),
        "REVIEWMILL_DISABLE": json.dumps([name for name in BUILT_INS if name != "language"]),
        "REVIEWMILL_BATCH_SIZE": "100",
        "REVIEWMILL_PROCESSES": "2",
    }
    return laptop


def with_german(count, *, every):
    texts = numbered(count).items()
    return {name: text if n % every else f"Sehr gut {n}" for n, (name, text) in enumerate(texts)}


def processes_by_language(site):
    labels = {(review_id, analyzer): label for review_id, analyzer, label, *_ in site.findings()}
    pairs = {(labels[review_id, "language"], labels[review_id, "process"]) for review_id in site.statuses()}
    return Counter(language for language, _ in pairs)


def test_a_few_foreign_reviews_all_go_to_one_process(two_processes):
    reviews = with_german(300, every=10)

    two_processes.run("run", two_processes.dump(reviews))

    assert two_processes.statuses() == dict.fromkeys(reviews, "scored")
    assert processes_by_language(two_processes) == {"en": 2, "de": 1}


def test_foreign_reviews_that_pile_up_are_shared_out(two_processes):
    reviews = with_german(300, every=1)

    two_processes.run("run", two_processes.dump(reviews), BOTH_SCORE="1")

    assert two_processes.statuses() == dict.fromkeys(reviews, "scored")
    assert processes_by_language(two_processes) == {"de": 2}


def test_a_foreign_review_that_kills_its_process_fails_alone(two_processes):
    reviews = with_german(200, every=10) | {"poison": "!die"}

    two_processes.run("run", two_processes.dump(reviews), status=3)

    assert two_processes.statuses() == dict.fromkeys(reviews, "scored") | {"poison": "failed"}
