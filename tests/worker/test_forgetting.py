import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import sqlalchemy as sa

from reviewmill.schema import metadata
from reviewmill.worker.forgetting import Forgotten, forget_load, forget_older, forget_reviews, forget_source
from reviewmill.worker.store import batches
from tests.worker.ledger import rows_numbered
from tests.worker.sites import numbered

LINES = """\
{"review_id": "r1", "text": "Zebra secret", "date": "2020-01-01"}
{"review_id": "r1", "text": "Zebra secret, cut o
{"review_id": "r12", "text": "Other, cut o
{"review_id": "r2", "text": "Fine", "date": "2026-01-01"}
"""


def load_lines(ledger, lines=LINES, **options):
    path = ledger.folder / "dump.jsonl"
    path.write_text(lines)
    load = ledger.load_file(path, **options)
    ledger.score()
    return load


def everything(ledger):
    with ledger.database.read_only() as connection:
        tables = {name: table for name, table in metadata.tables.items() if name != "mill_theme_state"}
        return {
            name: list(map(tuple, connection.execute(sa.select(table)))) for name, table in tables.items()
        }


def test_a_forgotten_review_leaves_no_trace_and_stays_forgotten(ledger):
    load_lines(ledger)
    load_lines(ledger, '{"review_id": "r1", "text": "Zebra edit"}')

    assert forget_reviews(ledger.database, "default", ["r1"]) == Forgotten(reviews=1, rejects=1)
    assert ledger.column("SELECT line FROM rejected_rows") == [3]
    tomorrow = load_lines(ledger, LINES + '{"review_id": "r3", "text": "New"}')

    assert (tomorrow.new, tomorrow.unchanged, tomorrow.forgotten) == (1, 2, 1)
    assert "Zebra" not in str(everything(ledger))
    assert len(everything(ledger)["mill_analyses"]) == len(everything(ledger)["mill_mentions"]) == 2
    assert load_lines(ledger, source="other").new == 2


def test_a_mistaken_load_is_undone_and_can_be_loaded_again(ledger):
    ledger.load(rows_numbered(3, "Hotel"))
    ledger.score()
    before = ledger.texts()
    mistake = ledger.load(rows_numbered(5, "Phone"))
    ledger.score()

    assert forget_load(ledger.database, mistake.id, 10) == Forgotten(reviews=2, restored=3)

    assert ledger.texts() == before
    assert ledger.score() == 3
    assert ledger.column("SELECT term FROM aspect_sentiment") == ["H"] * 3
    assert ledger.rows("SELECT load_id, scored FROM load_progress") == [(1, 3)]
    again = ledger.load(rows_numbered(5, "Phone"))
    assert (again.new, again.changed) == (2, 3)


def test_forgetting_a_source_spares_the_others(ledger):
    load_lines(ledger, source="kept")
    before = everything(ledger)
    load_lines(ledger, source="gone")
    load_lines(ledger, '{"review_id": "r1", "text": "An edit"}', source="gone")

    assert forget_source(ledger.database, "gone") == Forgotten(reviews=2, rejects=2)
    assert everything(ledger) == before


def test_age_is_the_reviews_date_or_else_its_loads(ledger):
    load_lines(ledger, LINES + '{"review_id": "r3", "text": "Undated"}')

    assert forget_older(ledger.database, datetime(2021, 1, 1, tzinfo=UTC), None) == Forgotten(1, rejects=1)
    assert set(ledger.texts()) == {"r2", "r3"}
    tomorrow = datetime.now(UTC) + timedelta(days=1)
    assert forget_older(ledger.database, tomorrow, None) == Forgotten(reviews=2, rejects=1)


def test_what_was_forgotten_for_its_age_stays_out_until_the_cutoff_is_lifted(ledger):
    load_lines(ledger)
    ledger.command("forget", "--before", "2021-01-01")
    never_seen = '{"review_id": "r7", "text": "Ancient", "date": "2019-01-01"}\n'
    undated = '{"review_id": "r1", "text": "Zebra secret"}\n'

    assert [load_lines(ledger, lines).forgotten for lines in (LINES, LINES + never_seen, undated)] == [
        1,
        2,
        1,
    ]
    assert set(ledger.texts()) == {"r2"}
    assert "Zebra" not in str(everything(ledger))
    assert "before 2021-01-01" in ledger.command("status")

    ledger.command("forget", "--lift-cutoff")
    assert load_lines(ledger, LINES + never_seen).new == 2


def test_forgetting_by_age_keeps_to_the_source_in_the_settings(ledger):
    for source in ("shop", "app"):
        load_lines(ledger, source=source)
    ledger.write("reviewmill.toml", 'source = "shop"')

    ledger.command("forget", "--older-than", "730")

    assert ledger.column("SELECT source FROM review_sentiment WHERE review_id = 'r1'") == ["app"]


def test_forgetting_a_load_brings_back_nothing_from_before_the_cutoff(ledger):
    load_lines(ledger)
    edit = load_lines(ledger, '{"review_id": "r1", "text": "An edit", "date": "2026-01-01"}')
    forget_older(ledger.database, datetime(2021, 1, 1, tzinfo=UTC), None)

    forget_load(ledger.database, edit.id, 10)

    assert set(ledger.texts()) == {"r2"}


def test_nor_do_they_bring_back_undated_reviews_and_rejected_rows(ledger):
    lines = LINES + '{"review_id": "r3", "text": "Zebra undated"}'
    load_lines(ledger, lines)
    forget_older(ledger.database, datetime.now(UTC) + timedelta(days=1), None)

    assert load_lines(ledger, lines).forgotten == 3
    assert "Zebra" not in str(everything(ledger))
    later = load_lines(ledger, lines + '\n{"review_id": "r4", "text": "New"}')
    assert (later.new, later.forgotten, later.rejected) == (1, 3, 2)
    assert "Zebra" not in str(everything(ledger))


def test_the_command_wants_one_clear_choice_and_wipes_the_text_from_the_file(laptop):
    laptop.run("run", laptop.dump(numbered(50) | {"x": "Zebra secret"}), "--source", "shop")
    laptop.run("run", laptop.dump({"x": "Another"}), "--source", "app")

    laptop.run("forget", status=2)
    assert "app, shop" in laptop.run("forget", "--review", "x", status=1)
    output = laptop.run("forget", "--review", "x", "--review", "nope", "--source", "shop")
    assert "Forgot 1 review" in output
    assert "no review with the id nope." in output

    assert not any(b"Zebra" in Path(file).read_bytes() for file in laptop.folder.glob("reviews.db*"))
    assert laptop.column("SELECT source FROM review_sentiment WHERE review_id = 'x'") == ["app"]


def test_the_command_says_when_an_open_query_keeps_the_text_on_disk(laptop):
    laptop.run("run", laptop.dump(numbered(5) | {"x": "Zebra secret"}))

    with closing(sqlite3.connect(laptop.folder / "reviews.db")) as analyst:
        query = analyst.execute("SELECT * FROM review_sentiment")
        assert "still on disk" in (output := laptop.run("forget", "--review", "x"))
        assert "forget --erase" in output
        query.close()
        laptop.run("forget", "--erase")

        assert not any(b"Zebra" in file.read_bytes() for file in laptop.folder.glob("reviews.db*"))


@pytest.mark.parametrize("header", ["review_id,rating,text", "rating,review_id,text"])
def test_rejected_rows_of_other_reviews_stay_though_their_rating_is_the_id(ledger, header):
    rows = [
        ("1", "4", "Fine"),
        ("5", "3", "Mine,too long"),
        ("6", "5", "Theirs,too long"),
        ("7", "5", "Good"),
    ]
    order = slice(None, None, 1 if header.startswith("review") else -1)
    lines = [",".join([*row[:2][order], row[2]]) for row in [*rows, ("8", "4", "Nice"), ("9", "4", "Solid")]]
    dump = "\n".join([header, *lines, ""])
    ledger.load(dump)
    ledger.score()

    assert forget_reviews(ledger.database, "default", ["5"]).rejects == 1

    assert ledger.column("SELECT raw FROM rejected_rows") == [lines[2]]
    ledger.load(dump)
    assert ledger.column("SELECT raw FROM rejected_rows ORDER BY line") == ["", lines[2]]


@pytest.mark.parametrize("with_ids", [True, False])
def test_no_line_stays_of_a_review_that_was_once_rejected(ledger, with_ids):
    def dump(*rows):
        lines = [
            ("review_id", "rating,text,date"),
            *rows,
            ("r8", "4,Good,2026-03-01"),
            ("r9", "4,Nice,2026-03-01"),
        ]
        return "".join(f"{key},{line}\n" if with_ids else f"{line}\n" for key, line in lines)

    text = "The parcel never came.\nSend it to 12 Elm Street"
    other = ("r2", "5,A fine mug, all in all,2026-03-01")
    broken = dump(("r1", f"1,{text},2026-03-01"), ("r3", "4,Fine,2026-03-01"), other)
    assert ledger.load(broken).rejected == 3
    ledger.load(dump(("r1", f'1,"{text}",2026-03-01')))
    [review_id] = [key for key, stored in ledger.texts().items() if stored == text]

    forget_reviews(ledger.database, "default", [review_id])
    ledger.load(broken + broken.splitlines(keepends=True)[-1].replace("9", "7"))

    assert "Elm" not in str(everything(ledger))
    assert "parcel" not in str(everything(ledger))
    assert "A fine mug" in str(ledger.column("SELECT raw FROM rejected_rows"))


def test_forgetting_a_load_takes_back_its_columns_and_what_it_taught(ledger):
    rows = [{"review_id": "a", "text": "Good", "colour": "red", "votes": 1}]
    ledger.load(rows)
    before = (
        ledger.rows("SELECT * FROM review_sentiment"),
        ledger.command("status", "--json").partition("sources")[2],
    )

    mistakes = [
        lambda: ledger.load(rows, product_column="colour"),
        lambda: ledger.load([rows[0] | {"votes": 2, "email": "a@example.com", "title": "Hi", "stars": 3}]),
    ]
    for mistake in mistakes:
        forget_load(ledger.database, mistake().id, 10)

        assert ledger.rows("SELECT * FROM review_sentiment") == before[0]
        assert ledger.command("status", "--json").partition("sources")[2] == before[1]
    assert "example.com" not in str(everything(ledger))


def test_what_a_later_dump_repeated_outlasts_the_load_that_brought_it(ledger):
    first = ledger.load(rows_numbered(3))
    ledger.load(rows_numbered(4)[1:])
    ledger.database.write(batches.drop_unfinished, [2])

    assert forget_load(ledger.database, first.id, 10) == Forgotten(reviews=1)

    assert ledger.rows("SELECT review_id, load_id FROM review_sentiment ORDER BY 1") == [
        ("2", 2),
        ("3", 2),
        ("4", 2),
    ]
    assert ledger.score() == 2


def test_a_forgotten_load_is_passed_over_in_its_folder_until_it_is_named(ledger):
    ledger.write("in/1.csv", rows_numbered(1))
    mistake = ledger.write("in/2.csv", rows_numbered(3))
    ledger.take("in")
    forget_load(ledger.database, 2, 10)

    assert ledger.take("in").forgotten == [str(mistake)]
    assert set(ledger.texts()) == {"1"}
    assert (again := ledger.load_file(mistake)).new == 2
    assert ledger.take("in").finished == [1, again.id]
