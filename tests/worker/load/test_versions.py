"""Which version of a review stands, and what becomes of its results."""

import pytest

from reviewmill.worker.forgetting import forget_load
from reviewmill.worker.store import analyses, batches
from tests.worker.ledger import VERSIONS, as_csv, counts
from tests.worker.results import write_results

REVIEW = {
    "review_id": "a",
    "date": "2026-03-02 15:00:42",
    "stars": 5,
    "sku": "mug",
    "title": "Hi",
    "text": "Good",
}


def version(**changes):
    return [REVIEW | changes]


def stars(ledger):
    return ledger.reviews()["a"]["given_stars"]


@pytest.mark.parametrize("earlier", ["2026-03-01 16:00:00", "2026-03-02 09:00:00"])
def test_the_later_version_stays_when_the_earlier_comes_late(ledger, earlier):
    later = ledger.load(version())

    late = ledger.load(version(date=earlier, stars=1, country="fr"))

    assert (late.outdated, stars(ledger), ledger.reviews()["a"]["country"]) == (1, 5, "fr")
    forget_load(ledger.database, later.id, 10)
    assert stars(ledger) == 1


@pytest.mark.parametrize("rounded", ["2026-03-02", "2026-03-02 15:00"])
def test_a_date_that_only_lacks_its_time_is_not_earlier(ledger, rounded):
    ledger.load(version())

    ledger.load(version(date=rounded, stars=1))

    assert (stars(ledger), ledger.reviews()["a"]["reviewed_at"]) == (1, REVIEW["date"])


def test_a_date_that_is_still_to_come_outranks_nothing(ledger):
    ledger.load(version(date="2099-03-02"))

    ledger.load(version())

    assert ledger.reviews()["a"]["reviewed_at"] == REVIEW["date"]


def test_with_equal_dates_naming_the_right_file_again_puts_it_right(ledger):
    ledger.load(version(), "2.csv")
    ledger.load(version(stars=1), "1.csv")

    assert counts(ledger.load_file("2.csv")) == (0, 1, 0)
    assert stars(ledger) == 5


@pytest.mark.parametrize("name", ["in/{}.csv", "in/{}/reviews.csv", "in/reviews.csv"])
def test_a_new_file_counts_though_an_old_one_had_its_bytes(ledger, name):
    for night, rating in enumerate([5, 1, 5, 5, 2]):
        ledger.write(name.format(night), version(stars=rating))
        ledger.take("in")
        assert stars(ledger) == rating

    assert ledger.take("in").loaded == []


@pytest.mark.parametrize("with_ids", [True, False])
@pytest.mark.parametrize("last", ["text", "date"])
@pytest.mark.parametrize("quoted", [True, False])
def test_a_cut_upload_leaves_no_trace_once_the_whole_file_has_come(ledger, with_ids, last, quoted):
    rows = [
        {"review_id": "a", "date": "2026-03-02", "text": "Fine"},
        {"review_id": "b", "date": "2026-03-15", "text": f"The lid{',' * quoted} it leaks"},
    ]
    names = [*["review_id"] * with_ids, *sorted({"text", "date"} - {last}), last]
    whole = as_csv([{name: row[name] for name in names} for row in rows])
    ledger.load(whole, source="control")
    expected = ledger.reviews()
    forget_load(ledger.database, 1, 10)

    for content in (whole[:-6], whole):
        ledger.write("in/reviews.csv", content)
        ledger.take("in")
        ledger.score()

    assert ledger.reviews() == expected
    assert set(ledger.statuses().values()) == {"scored"}
    assert ledger.rows("SELECT * FROM rejected_rows") == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_whole_file_with_no_last_line_break_is_not_taken_for_a_cut_one(ledger, encoding):
    path = ledger.folder / "dump.csv"
    for content in ("text,stars\nGood,4", "text,stars\nGood,4\nBad,1"):
        path.write_text(content, encoding)
        load = ledger.load_file(path)

    forget_load(ledger.database, load.id, 10)
    assert list(ledger.texts().values()) == ["Good"]


def test_what_a_row_lacks_is_kept(ledger):
    ledger.load(version(author="Ann", country="fr"))
    ledger.score()
    before = ledger.reviews()

    for rows in (version(), version(text="", title="", stars=""), version(text="N/A")):
        assert counts(ledger.load(rows)) == (0, 0, 1)

    assert ledger.reviews() == before
    assert ledger.score() == 0


@pytest.mark.parametrize("change", [{"title": "Hello"}, {"sku": "cup"}, {"date": "2026-04-01"}])
def test_results_are_stale_when_anything_that_analyzers_are_given_changes(ledger, change):
    ledger.load(version())
    ledger.score()

    ledger.load(version(**change))

    assert ledger.rows("SELECT * FROM review_findings") == []
    assert ledger.score() == 1


def test_even_while_they_are_being_made(ledger):
    ledger.load(version())
    lease = ledger.claim()
    read = ledger.database.read(analyses.read_reviews, lease.review_keys)

    ledger.load(version(title="Hello"))

    assert not ledger.database.write(write_results, read, [{}], VERSIONS)
    assert ledger.database.read(batches.waiting, [2])


def test_pros_and_cons_reach_the_analyzers_and_count_as_what_they_are_given(ledger):
    ledger.load([{"review_id": "a", "pros": "Warm", "cons": ""}])
    ledger.score()

    ledger.load([{"review_id": "a", "pros": "", "cons": "Warm"}])

    [stored] = ledger.database.read(analyses.read_reviews, ledger.claim().review_keys)
    assert (stored.review.pros, stored.review.cons) == (None, (0, 4))


def test_a_placeholder_does_not_erase_a_title(ledger):
    ledger.load("review_id,title,text\nr1,Lovely,A good mug\n")
    ledger.load("review_id,title,text\nr1,N/A,null\n", "later.csv")

    assert ledger.reviews() == {"r1": {"title": "Lovely", "text": "A good mug"}}


@pytest.mark.parametrize("null", ["NULL", "\\N"])
def test_a_databases_word_for_a_blank_replaces_nothing(laptop_ledger, null):
    laptop_ledger.load(version(reply="Thanks", author="Ann"))
    before = laptop_ledger.reviews()

    laptop_ledger.load(version(reply=null, author=null, sku=null, title=null))

    assert laptop_ledger.reviews() == before
