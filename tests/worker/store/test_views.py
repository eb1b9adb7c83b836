"""What is written is what the views show, alike on both databases."""

import json

import pytest

from reviewmill.contract import Finding
from reviewmill.pipeline import Analysis
from reviewmill.worker.forgetting import forget_reviews
from reviewmill.worker.store import analyses, bulk
from reviewmill.worker.store.results import pack, unpack
from tests.worker.results import write_results

TEXT = "😀 Café first. The Batteries died."
TERM = (18, 27)
ROW = {"review_id": "007", "text": TEXT, "stars": 2, "date": "2026-03-04T23:30:00-02:00", "town": "Bath"}
FOUND = {
    "language": [Finding("en")],
    "stars": [Finding("negative", 1.75, 0.5, data={"stars": 2})],
    "ate": [Finding("battery", confidence=0.9, span=TERM, data={"sentence": [14, 33]})],
    "polarity": [Finding("negative", -0.75, 0.875, TERM)],
    "opinions": [Finding("died", span=TERM)],
    "topics": [Finding("power", span=TERM)],
}
VERSIONS = dict.fromkeys(FOUND, "1")


def read(ledger):
    keys = ledger.column("SELECT review_key FROM review_sentiment")
    return ledger.database.read(analyses.read_reviews, keys)


def write(ledger, stored, found, versions=VERSIONS):
    results = {name: pack(Analysis("scored", findings), versions[name]) for name, findings in found.items()}
    return ledger.database.write(write_results, stored, [results], versions)


def test_the_views_show_a_review_and_its_mentions(ledger):
    ledger.load([ROW], versions=VERSIONS)

    write(ledger, read(ledger), FOUND)

    assert ledger.rows(
        """SELECT review_id, CAST(reviewed_at AS text), text, given_stars, predicted_stars, expected_stars,
                  sentiment, confidence, language, status, model_version FROM review_sentiment"""
    ) == [("007", "2026-03-05 01:30:00", TEXT, 2, 2, 1.75, "negative", 0.5, "en", "scored", "1")]
    assert ledger.rows(
        """SELECT term, aspect, topic, start_char, end_char, polarity, score, confidence, opinion, sentence
           FROM aspect_sentiment"""
    ) == [("Batteries", "battery", "power", *TERM, "negative", -0.75, 0.875, "died", "The Batteries died.")]
    assert json.loads(*ledger.column("SELECT CAST(extra AS text) FROM review_sentiment")) == {"town": "Bath"}


def test_two_batches_that_hold_one_review_each_keep_what_the_other_found(ledger):
    ledger.load([ROW], versions=VERSIONS)
    stored = read(ledger)

    write(ledger, stored, {name: FOUND[name] for name in ("language", "ate", "polarity")})
    write(ledger, stored, {name: FOUND[name] for name in ("stars", "ate", "topics")})

    assert ledger.rows("SELECT language, predicted_stars FROM review_sentiment") == [("en", 2)]
    assert ledger.rows("SELECT topic, polarity FROM aspect_sentiment") == [("power", "negative")]


def test_awkward_words_and_bytes_are_stored_as_they_are(ledger, monkeypatch):
    monkeypatch.setattr(bulk, "JSON_BYTES_AT_ONCE", 1)
    versions, words, vector = (
        {"ate": "1", "statements": "1"},
        '\\x00 \\u0000 "%s"\t\x01\u2028',
        b'\x00\\"\xff\x00',
    )
    ledger.load([ROW, ROW | {"review_id": "008"}], versions=versions)
    found = {"ate": Finding(words, span=TERM), "statements": Finding("problem", span=TERM, vector=vector)}
    results = {name: pack(Analysis("scored", [finding]), "1") for name, finding in found.items()}

    ledger.database.write(write_results, read(ledger), [results] * 2, versions)

    assert ledger.column("SELECT aspect FROM aspect_sentiment") == [words] * 2
    assert ledger.column("SELECT label FROM review_findings WHERE analyzer = 'ate'") == [words] * 2
    assert ledger.column("SELECT vector FROM mill_statements") == [vector] * 2


def test_redoing_one_analyzer_keeps_what_the_others_found(ledger):
    ledger.load([ROW], versions=VERSIONS)
    write(ledger, read(ledger), FOUND)
    ledger.load([ROW], versions={"topics": "2"})

    write(ledger, read(ledger), {"topics": [Finding("hardware", span=TERM)]}, {"topics": "2"})

    assert ledger.rows("SELECT topic, polarity FROM aspect_sentiment") == [("hardware", "negative")]
    assert ledger.column("SELECT predicted_stars FROM review_sentiment") == [2]


@pytest.mark.parametrize("data", [None, "word", 0, False, [], {"a": ["\\u0000 '%s' é", 1.5, None]}])
def test_any_finding_comes_back_as_it_was_given(ledger, data):
    finding = Finding('12 "quoted" \\ 😀', 1e-7, 1.0, (0, 0), data)
    ledger.load([ROW], versions={"mine": "1"})

    write(ledger, read(ledger), {"mine": [finding]}, {"mine": "1"})

    [(*fields, stored)] = ledger.rows(
        "SELECT label, value, confidence, start_char, end_char, CAST(data AS text) FROM review_findings"
    )
    assert fields == [finding.label, 1e-7, 1.0, 0, 0]
    assert (stored and json.loads(stored)) == data
    assert unpack(read(ledger)[0].results["mine"]).findings == [finding]


def test_results_of_a_version_that_is_no_longer_asked_for_are_not_written(ledger):
    ledger.load([ROW], versions=VERSIONS)
    stored = read(ledger)

    ledger.load([ROW], versions=VERSIONS | {"stars": "0"})

    assert write(ledger, stored, FOUND) is None
    assert ledger.statuses() == {"007": "pending"}


def test_a_review_forgotten_while_it_was_scored_gets_no_findings(ledger):
    ledger.load([ROW], versions=VERSIONS)
    stored = read(ledger)

    forget_reviews(ledger.database, "default", ["007"])
    write(ledger, stored, FOUND)

    assert ledger.rows("SELECT * FROM mill_analyses") == ledger.rows("SELECT * FROM mill_mentions") == []
