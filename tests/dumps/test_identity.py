import gzip

import pytest

from reviewmill.dumps.limits import ID_LIMIT


def test_a_derived_id_never_changes_between_releases(read):
    assert read("text\nGreat!\n").ids == ["6d6e5dde5ea31d51a2eb81b4"]


def test_a_derived_id_ignores_votes_replies_ratings_and_place(read):
    monday = read(",text,user,stars,votes,reply,date\n0,Good,ann,4,0,,1 day ago\n")
    tuesday = read(
        ",text,user,stars,votes,reply,date\n0,New,bob,1,0,,now\n1,Good,ann,5,9,Thanks,2 days ago\n"
    )

    assert monday.ids[0] == tuesday.ids[1]


def test_title_product_date_and_author_each_tell_reviews_apart(read):
    rows = ["a,p1,2026-01-01,ann", "b,p1,2026-01-01,ann", "a,p2,2026-01-01,ann", "a,p1,2026-01-02,ann"]
    rows.append("a,p1,2026-01-01,bob")

    assert len({read(f"text,title,sku,date,author\nGood,{row}\n").ids[0] for row in rows}) == len(rows)


def test_equal_rows_are_ranked_through_the_whole_file(read):
    ids = read("text\n" + "Great!\nBad\nGreat!\n" * 150).ids

    assert [id_ for id_ in ids if id_.startswith(ids[0])] == [
        ids[0],
        *(f"{ids[0]}-{n}" for n in range(2, 301)),
    ]


def test_a_bare_id_that_repeats_anywhere_is_not_used(read):
    rows = "id,text\n" + "".join(f"{n},Review {n}\n" for n in range(700))

    assert read(rows).ids[:2] == ["0", "1"]
    assert "id" not in read(rows + "3,Another\n").dump.mapping
    assert len(read("id,text\n1,Great!\n1,Great!\n").rows) == 2


def test_a_row_fetched_twice_does_not_discredit_a_bare_id(read):
    outcome = read("id,text\n" + "".join(f"{n},Review {n}\n" for n in [*range(30), 3]))

    assert (outcome.dump.mapping["id"], len(outcome.rows), len(outcome.repeats)) == ("id", 30, 1)


def test_a_repeated_review_id_is_one_review_and_the_replaced_text_is_kept(read):
    outcome = read("review_id,text\nr1,Good\nr2,Old\nr1,Good\nr2,New\n")

    assert (outcome.ids, outcome.texts) == (["r1", "r2"], ["Good", "New"])
    assert [repeat.line for repeat in outcome.repeats] == [2]
    assert [("line 5" in reject.reason, "Old" in reject.raw) for reject in outcome.rejects] == [(True, True)]


def test_the_later_date_wins_in_a_file_that_lists_the_newest_first(read):
    assert read("review_id,text,date\nr1,New,2026-03-05\nr1,Old,2026-03-04\n").texts == ["New"]


def test_rows_whose_ids_are_missing_or_rounded_are_all_kept(read):
    ids = ["", "", "null", "null", "1.23457E+18", "1.23457E+18", "NA"]

    outcome = read("review_id,text\n" + "".join(f"{id_},Review {n}\n" for n, id_ in enumerate(ids)))

    assert len(outcome.rows) == len(ids)
    assert [id_ for id_ in outcome.ids if id_ in ids] == ["NA"]


def test_long_ids_are_shortened_and_stay_distinct(read):
    outcome = read(f"review_id,text,sku\n{'x' * 5000}1,Good,{'p' * 5000}\n{'x' * 5000}2,Bad,p\n")

    assert [*map(len, outcome.ids), len(outcome.rows[0].product_id)] == [ID_LIMIT] * 3


def test_the_fingerprint_follows_the_content_and_how_it_is_read(read):
    content = b"text,note\nGood,Bad\n"
    fingerprint = read(content).dump.fingerprint

    assert read(gzip.compress(content), "other.csv.gz").dump.fingerprint == fingerprint
    assert read(content, text_column="text", date_order="day-first").dump.fingerprint == fingerprint
    assert read(content, text_column="note").dump.fingerprint != fingerprint
    assert read(content + b"More,\n").dump.fingerprint != fingerprint


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'stars,review_id,text\n4,r1,Good\n5,r2,"Never closed\n'),
        ("a.jsonl", '{"stars": 4, "review_id": "r1", "text": "Good"}\n{"stars": 5, "review_id": "r2", "te'),
    ],
)
def test_a_rejected_row_tells_its_id(read, name, content):
    assert [reject.review_id for reject in read(content, name).rejects] == ["r2"]


def test_derived_ids_ignore_zones_translations_and_columns_found_by_their_words(read):
    plain = read("text,date\n(Translated by Google) Good (Original) Bueno,2026-03-05 02:00\n")
    rich = read("text,date,Branch\n(Translated by Google) Good (Original) Bueno,2026-03-05 02:00 KST,Seoul\n")

    assert plain.ids == rich.ids == ["3ce9c1f559026f9df5381c80"]
