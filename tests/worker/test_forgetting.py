from datetime import UTC, datetime, timedelta
from pathlib import Path

import sqlalchemy as sa

from reviewmill.schema import metadata
from reviewmill.worker.forgetting import Forgotten, forget_load, forget_older, forget_reviews, forget_source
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
        return {name: connection.execute(sa.select(table)).all() for name, table in metadata.tables.items()}


def test_a_forgotten_review_leaves_no_trace_and_stays_forgotten(ledger):
    load_lines(ledger)
    load_lines(ledger, '{"review_id": "r1", "text": "Zebra edit"}')

    assert forget_reviews(ledger.database, "default", ["r1"]) == Forgotten(reviews=1, rejects=1)
    assert ledger.column("SELECT line FROM rejected_rows") == [3]
    tomorrow = load_lines(ledger, LINES + '{"review_id": "r3", "text": "New"}')

    assert (tomorrow.new, tomorrow.unchanged, tomorrow.forgotten) == (1, 2, 1)
    assert "Zebra" not in str([[tuple(row) for row in rows] for rows in everything(ledger).values()])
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

    assert forget_older(ledger.database, datetime(2021, 1, 1, tzinfo=UTC), None) == Forgotten(reviews=1)
    assert set(ledger.texts()) == {"r2", "r3"}
    tomorrow = datetime.now(UTC) + timedelta(days=1)
    assert forget_older(ledger.database, tomorrow, None) == Forgotten(reviews=2, rejects=2)


def test_old_dumps_do_not_bring_back_what_was_forgotten_for_its_age(ledger):
    edit = '{"review_id": "r1", "text": "Zebra edit", "date": "2020-01-01"}'
    for lines in (LINES, edit):
        load_lines(ledger, lines)
    forget_older(ledger.database, datetime(2021, 1, 1, tzinfo=UTC), None)

    again = [load_lines(ledger, lines) for lines in (LINES, edit)]

    assert [(load.new, load.forgotten) for load in again] == [(0, 1), (0, 1)]
    assert set(ledger.texts()) == {"r2"}
    assert load_lines(ledger, edit, allow_edits=True).new == 1


def test_nor_do_they_bring_back_undated_reviews_and_rejected_rows(ledger):
    lines = LINES + '{"review_id": "r3", "text": "Zebra undated"}'
    load_lines(ledger, lines)
    forget_older(ledger.database, datetime.now(UTC) + timedelta(days=1), None)

    assert load_lines(ledger, lines).forgotten == 3
    assert "Zebra" not in str([[tuple(row) for row in rows] for rows in everything(ledger).values()])
    assert load_lines(ledger, '{"review_id": "r3", "text": "A later dump"}').new == 1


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
