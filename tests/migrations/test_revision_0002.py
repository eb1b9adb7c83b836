"""A database that commit 860aa5c wrote, with the dumps that it came from. `make.sh` there says how."""

import shutil
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from reviewmill.worker.forgetting import forget_load, forget_reviews
from reviewmill.worker.store.database import Database
from tests.worker.ledger import Ledger

FIXTURE = Path(__file__).with_name("revision-0002")
SOURCES = ("shop", "plain", "play", "notes")
SHOWN = [
    "SELECT source, review_id, text, title, product_id, given_stars, status, load_id FROM review_sentiment",
    "SELECT review_id, term, start_char FROM aspect_sentiment",
    "SELECT review_id, analyzer, version, end_char FROM review_findings",
    "SELECT load_id, file, state, new, changed, unchanged, rejected, scored FROM load_progress",
    "SELECT load_id, line, reason, raw FROM rejected_rows",
]


@pytest.fixture
def released(tmp_path):
    shutil.copytree(FIXTURE, tmp_path, dirs_exist_ok=True)
    engine = sa.create_engine(f"sqlite:///{shutil.copy(FIXTURE / 'reviews.db', tmp_path / 'released.db')}")
    with engine.connect() as connection:
        yield connection
    engine.dispose()


@pytest.fixture
def upgraded(tmp_path, db, released):
    if db.startswith("postgresql"):
        copy_to_postgres(released, db)
    with closing(Ledger(tmp_path, db)) as ledger:
        yield ledger


def copy_to_postgres(released, url):
    (tables := sa.MetaData()).reflect(released, only=lambda name, _: name != "mill_schema")
    with Database(url) as database, database.transaction() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "reviewmill.migrations:.")
        command.upgrade(config, "0002")
        for table in tables.tables.values():
            if rows := released.execute(table.select()).mappings().all():
                wide = [sa.column(column.name) for column in table.c]  # SQLite calls a 64-bit key INTEGER.
                connection.execute(sa.table(table.name, *wide).insert(), list(map(dict, rows)))
        for name in ("mill_loads", "mill_batches"):
            connection.exec_driver_sql(f"SELECT setval('{name}_id_seq', (SELECT max(id) FROM {name}))")


def texts(ledger):
    return sorted(ledger.rows("SELECT source, text FROM review_sentiment"))


def test_it_upgrades_whole(upgraded, released):
    for query in SHOWN:
        before = set(map(tuple, released.exec_driver_sql(query)))
        assert before
        assert set(upgraded.rows(query)) == before

    [original] = upgraded.column("SELECT review_key FROM review_sentiment WHERE review_id = 's3'")
    assert upgraded.rows("SELECT review_id, duplicate_of FROM review_sentiment WHERE duplicate_of > 0") == [
        ("s4", original)
    ]


@pytest.mark.parametrize("named", [True, False])
def test_its_dumps_add_nothing_and_what_it_forgot_stays_forgotten(upgraded, named):
    expected = [
        each for each in texts(upgraded) if each != ("play", "It crashes")
    ]  # One review with its edit.

    for _ in range(2):
        for source in SOURCES:
            for path in sorted((upgraded.folder / source).iterdir()) if named else [source]:
                intake = upgraded.take(path, source=source)
                assert not intake.refusals
                assert not any(load.new for load in intake.loaded)
                assert named or source == "play" or not intake.loaded
        assert texts(upgraded) == expected
        upgraded.score()

    assert upgraded.reviews()["s2"]["reviewed_at"].startswith("2026-03-04")
    assert {"gp-1", "gp-2"} < set(upgraded.texts())
    assert "pending" not in upgraded.statuses().values()


def test_its_loads_and_reviews_can_still_be_forgotten(upgraded):
    forget_load(upgraded.database, 2, 10)

    assert upgraded.texts()["s2"] == "The lid leaks"
    assert len(upgraded.take("shop", source="shop").forgotten) == 1
    assert "s8" not in upgraded.texts()
    assert forget_reviews(upgraded.database, "shop", ["4"]).rejects == 0
    assert forget_reviews(upgraded.database, "shop", ["s7"]).rejects == 1


def test_a_cutoff_that_was_still_to_come_keeps_no_new_review_out(upgraded):
    assert upgraded.load([{"review_id": "n2", "text": "New", "date": "2099-01-01"}], source="notes").new == 1
