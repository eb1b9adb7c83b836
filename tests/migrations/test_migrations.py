import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from reviewmill.errors import ReviewmillError
from reviewmill.migrations import HEAD, VERSION_TABLE
from reviewmill.schema import metadata
from reviewmill.worker.store import loads, upgrade
from reviewmill.worker.store.database import Database, open_database, read_only
from tests.worker.ledger import Ledger

VIEWS = {"review_sentiment", "aspect_sentiment", "review_findings", "load_progress", "rejected_rows"}


def differences_from_the_schema(db):
    with read_only(db) as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        return compare_metadata(context, metadata)


def described(connection):
    """All that the database itself says of each table, but for the order of its columns; and its rows."""
    inspector = sa.inspect(connection)
    is_sqlite = connection.dialect.name == "sqlite"
    definitions = {}
    if is_sqlite:
        definitions = dict(connection.exec_driver_sql("SELECT name, sql FROM sqlite_master").all())

    def listed(parts):
        return sorted(re.sub(r" at 0x\w+", "", repr(part)) for part in parts)

    return {
        table: [
            listed(inspector.get_columns(table)),
            inspector.get_pk_constraint(table)["constrained_columns"],
            listed(inspector.get_unique_constraints(table)),
            [
                (index["name"], index["column_names"], index["unique"])
                for index in inspector.get_indexes(table)
            ],
            [
                list(map(str, index.get("dialect_options", {}).values()))
                for index in inspector.get_indexes(table)
            ],
            re.findall("AUTOINCREMENT|WITHOUT ROWID", definitions.get(table, "")),
            connection.exec_driver_sql(f"SELECT * FROM {table}").mappings().all(),
        ]
        for table in inspector.get_table_names()
    }


def test_a_new_database_is_what_the_migrations_would_give(db):
    tables = []
    with Database(db) as database:
        for make in (upgrade._migrate, upgrade._create):
            with database.transaction() as connection, connection.begin_nested() as attempt:
                make(connection)
                tables.append(described(connection))
                attempt.rollback()

    assert tables[0] == tables[1] != {}


def test_a_database_of_the_first_release_still_answers_and_takes_new_loads(tmp_path):
    db = str(shutil.copy(Path(__file__).with_name("release-0.1.db"), tmp_path))

    assert differences_from_the_schema(db) == []
    with closing(Ledger(tmp_path, db)) as ledger:
        assert ledger.statuses() == {
            "a": "scored",
            "b": "scored",
            "c": "empty",
            "d": "skipped",
            "f": "pending",
        }
        assert ledger.rows("SELECT review_id, term FROM aspect_sentiment WHERE aspect = 'battery'") == [
            ("a", "battery")
        ]
        assert ledger.rows("SELECT file, line FROM rejected_rows") == [("monday.jsonl", 6)]

        rows = [{"review_id": key, "text": "The battery dies by noon."} for key in ("a", "e", "g")]
        load = ledger.load(rows)
        assert (load.new, load.changed, load.forgotten) == (1, 0, 1)


def test_head_names_the_last_migration():
    config = Config()
    config.set_main_option("script_location", "reviewmill.migrations:.")

    assert ScriptDirectory.from_config(config).get_heads() == [HEAD]


def test_every_view_can_be_queried_in_a_new_database(db):
    open_database(db).close()

    with read_only(db) as connection:
        views = set(sa.inspect(connection).get_view_names())
        assert views >= VIEWS
        for view in views:
            assert connection.exec_driver_sql(f"SELECT * FROM {view}").all() == []


def test_several_first_uses_at_once_all_succeed(db):
    with ThreadPoolExecutor(4) as pool:
        for database in pool.map(open_database, [db] * 4):
            database.close()

    assert differences_from_the_schema(db) == []


def test_an_upgrade_that_is_cut_short_leaves_nothing_behind(db, monkeypatch):
    monkeypatch.setattr(upgrade, "summary_views", lambda dialect: {"broken": "not SQL"})
    with pytest.raises(ReviewmillError):
        open_database(db)

    with Database(db) as database, database.read_only() as connection:
        assert sa.inspect(connection).get_table_names() == []


def test_a_changed_view_is_made_again(db, monkeypatch):
    open_database(db).close()
    monkeypatch.setattr(upgrade, "summary_views", lambda dialect: {"answer": "SELECT 42 AS answer"})
    open_database(db).close()

    with read_only(db) as connection:
        assert connection.exec_driver_sql("SELECT answer FROM answer").scalar() == 42


def test_a_database_from_a_newer_release_is_refused(db):
    with open_database(db) as database, database.transaction() as connection:
        connection.exec_driver_sql(f"UPDATE {VERSION_TABLE} SET version_num = '9999'")

    with pytest.raises(ReviewmillError, match="newer release"):
        open_database(db)


def test_a_users_own_view_is_never_replaced(db):
    with Database(db) as database, database.transaction() as connection:
        connection.exec_driver_sql("CREATE VIEW review_sentiment AS SELECT 1 AS mine")

    with pytest.raises(ReviewmillError, match="its own review_sentiment"):
        open_database(db)


def test_loads_of_the_first_revision_are_kept(db):
    with Database(db) as database, database.transaction() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "reviewmill.migrations:.")
        command.upgrade(config, "0001")
        connection.exec_driver_sql(
            "INSERT INTO mill_loads (file, analyzers, started_at, new, changed, unchanged, rejected, "
            "outdated, forgotten) VALUES ('a.csv', '{}', '2026-01-01 00:00:00', 3, 0, 0, 0, 0, 0)"
        )

    with open_database(db) as database:
        [load] = database.read(loads.find)
    assert (load.file, load.new, load.layout) == ("a.csv", 3, None)
