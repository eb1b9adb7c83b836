"""A review's identity from one load to the next."""

import pytest

from reviewmill.errors import ReviewmillError
from reviewmill.worker.forgetting import forget_load
from reviewmill.worker.load import chunks
from tests.worker.ledger import counts, rows_numbered

MONDAY = [
    {"review_id": "a", "text": "Good", "stars": 4, "date": "2026-03-02", "votes": 0},
    {"review_id": "b", "text": "Bad", "stars": 2, "date": "2026-03-02", "votes": 0},
]


def monday_with(**changes):
    return [MONDAY[0] | changes, MONDAY[1]]


def test_overlapping_dumps_add_and_score_only_what_is_new(ledger):
    ledger.load(rows_numbered(25))
    assert ledger.score() == 25

    assert counts(ledger.load(rows_numbered(30)[10:])) == (5, 0, 15)
    assert ledger.score() == 5


def test_a_changed_rating_is_stored_with_nothing_to_score(ledger):
    ledger.load(MONDAY)
    ledger.score()

    assert counts(ledger.load(monday_with(stars=1))) == (0, 1, 1)
    assert ledger.score() == 0
    assert ledger.column("SELECT given_stars FROM aspect_sentiment ORDER BY review_id") == [1, 2]


def test_an_edit_takes_its_old_findings_with_it(ledger):
    ledger.load(MONDAY)
    ledger.score()

    ledger.load(monday_with(text="Poor"))

    assert ledger.statuses() == {"a": "pending", "b": "scored"}
    assert ledger.column("SELECT review_id FROM review_findings") == ["b"]
    assert ledger.column("SELECT review_id FROM aspect_sentiment") == ["b"]
    assert ledger.score() == 1


def test_an_old_dump_undoes_a_later_edit_only_if_told_to(ledger):
    ledger.load(MONDAY)
    ledger.load(monday_with(text="Poor", stars=1, votes=7, date="2026-03-03"))
    ledger.score()

    for old in (MONDAY, MONDAY[::-1]):
        assert counts(ledger.load(old)) == (0, 0, 2)
        assert ledger.rows("SELECT text, given_stars FROM review_sentiment WHERE review_id = 'a'") == [
            ("Poor", 1)
        ]

    ledger.load(MONDAY, allow_edits=True)
    assert ledger.texts()["a"] == "Good"


def test_the_same_file_is_the_same_load_until_that_is_scored(ledger):
    assert [ledger.load(MONDAY).id, ledger.load(MONDAY).id] == [1, 1]
    assert ledger.score() == 2

    assert ledger.load(MONDAY).id == 2


def test_a_customer_may_go_back_to_their_first_words(ledger):
    ledger.load(MONDAY)
    ledger.load(monday_with(text="Poor"))

    ledger.load([*MONDAY, MONDAY[0] | {"review_id": "c"}])

    assert ledger.texts()["a"] == "Good"


def test_an_archive_loaded_late_does_not_replace_a_newer_text(ledger):
    ledger.load(monday_with(text="Poor", date="2026-04-01"))

    assert ledger.load(MONDAY).outdated == 1
    assert ledger.texts()["a"] == "Poor"


def test_other_columns_are_kept_fresh(ledger):
    ledger.load(MONDAY)
    ledger.score()

    for votes in (5, 9):
        assert counts(ledger.load(monday_with(votes=votes))) == (0, 0, 2)

    assert ledger.reviews()["a"]["votes"] == "9"
    assert ledger.score() == 0


def test_a_dump_with_fewer_columns_erases_no_rating_or_date(ledger):
    ledger.load(MONDAY)

    assert counts(ledger.load([{"review_id": "a", "text": "Good"}, {"review_id": "b", "text": "Awful"}])) == (
        0,
        1,
        1,
    )
    assert ledger.column(
        "SELECT given_stars FROM review_sentiment WHERE reviewed_at IS NOT NULL ORDER BY 1"
    ) == [2, 4]


def test_two_customers_who_wrote_the_same_are_two_reviews_however_often_loaded(ledger):
    assert counts(ledger.load([{"text": "Great!", "votes": 0}] * 2)) == (2, 0, 0)
    assert counts(ledger.load([{"text": "Great!", "votes": 3}] * 3)) == (1, 0, 2)


def test_another_feed_with_the_same_ids_is_refused_before_anything_changes(ledger):
    ledger.load(rows_numbered(20, "Hotel"))
    before = ledger.texts()

    with pytest.raises(ReviewmillError, match=r"20 of the 20.*--source.*--allow-edits"):
        ledger.load(rows_numbered(30, "Phone"))

    assert ledger.texts() == before
    assert len(ledger.rows("SELECT * FROM load_progress")) == 1
    assert counts(ledger.load(rows_numbered(30, "Phone"), source="phones")) == (30, 0, 0)
    assert counts(ledger.load(rows_numbered(30, "Phone"), allow_edits=True)) == (10, 20, 0)


@pytest.mark.parametrize(("matched", "edited"), [(19, 19), (40, 20)])
def test_few_matches_or_a_minority_of_edits_are_believed(ledger, matched, edited):
    ledger.load(rows_numbered(matched))

    assert ledger.load(rows_numbered(edited, "Edit") + rows_numbered(matched)[edited:]).changed == edited


def test_a_feed_that_arrives_during_a_load_is_not_overwritten(ledger):
    def rival_slips_in(load, batch_ids):
        ledger.load([row | {"text": "Hotel"} for row in rows_numbered(20)], "rival.csv")

    with pytest.raises(ReviewmillError, match="another feed"):
        ledger.load(rows_numbered(20, "Phone"), on_progress=rival_slips_in)

    assert set(ledger.texts().values()) == {"Hotel"}
    assert ledger.column("SELECT state FROM load_progress ORDER BY load_id") == ["stopped", "scoring"]


@pytest.fixture
def killed(ledger, monkeypatch):
    """A ledger whose first load stopped after 4 of its 15 rows."""
    monkeypatch.setattr(chunks, "FIRST_CHUNK_ROWS", 4)

    def stop_after_a_chunk(load, batch_ids):
        if load.rows_read:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ledger.load(rows_numbered(15), "in/dump.csv", on_progress=stop_after_a_chunk)
    return ledger


@pytest.mark.parametrize("path", ["in", "in/dump.csv"])
def test_a_load_that_was_cut_short_goes_on(killed, path):
    load = killed.load_file(path)

    assert (load.id, counts(load)) == (1, (15, 0, 0))
    assert killed.score() == 15


def test_it_begins_anew_if_it_is_named_after_another_dump(killed):
    killed.load([{"review_id": "2", "text": "Edited"}])

    load = killed.load_file("in/dump.csv")

    assert (load.id, counts(load)) == (3, (11, 1, 3))
    killed.score()
    assert set(killed.statuses().values()) == {"scored"}
    assert killed.column("SELECT state FROM load_progress ORDER BY load_id") == ["stopped", "done", "done"]


def test_a_dump_loaded_again_with_a_new_version_is_queued_again(ledger):
    ledger.load(MONDAY)
    ledger.score()

    ledger.load(MONDAY, versions={"ate": "2"})

    assert len(ledger.claim().review_keys) == 2


def test_a_file_loaded_twice_lists_its_bad_rows_once(ledger):
    path = ledger.folder / "dump.jsonl"
    path.write_text('{"text": "Fine"}\n{"text": \n{"text": "Good"}\n')

    for _ in range(2):
        assert ledger.load_file(path).rejected == 1
        ledger.score()

    assert ledger.rows("SELECT line, load_id FROM rejected_rows") == [(2, 2)]
    forget_load(ledger.database, 2, 10)
    assert ledger.rows("SELECT line, load_id FROM rejected_rows") == [(2, 1)]


def test_a_row_that_was_a_repeat_when_vetted_still_wins_over_a_load_that_slips_in(ledger):
    ledger.load(MONDAY)
    rivals = [monday_with(text="Poor")]

    def rival_slips_in(load, batch_ids):
        if rivals:
            ledger.load(rivals.pop(), "rival.csv")

    load = ledger.load(MONDAY[::-1], on_progress=rival_slips_in)

    assert (counts(load), ledger.texts()["a"]) == ((0, 1, 1), "Good")
