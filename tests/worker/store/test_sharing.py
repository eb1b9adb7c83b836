"""A database that others use too: older releases, analysts, and other installations."""

import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from reviewmill.errors import ReviewmillError
from reviewmill.worker.store import upgrade
from reviewmill.worker.store.database import Database, open_database, read_only
from tests.worker.ledger import Ledger
from tests.worker.sites import numbered


def rows(db, query):
    with read_only(db, as_it_stands=True) as connection:
        return connection.exec_driver_sql(query).all()


def make_older(db):
    with Database(db) as database, database.transaction() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "reviewmill.migrations:.")
        command.upgrade(config, "0002")


def test_an_older_sqlite_file_is_read_through_a_copy(tmp_path, caplog):
    make_older(db := str(path := tmp_path / "reviews.db"))
    before = path.read_bytes()

    with read_only(db) as connection:
        assert connection.exec_driver_sql("SELECT * FROM review_statements").all() == []

    assert path.read_bytes() == before
    assert rows(db, "SELECT * FROM mill_schema") == [("0002",)]
    assert "reviewmill upgrade" in caplog.text


def test_a_reader_leaves_an_older_postgresql_database_to_be_upgraded(postgres_url):
    make_older(postgres_url)

    with pytest.raises(ReviewmillError, match="reviewmill upgrade"):
        open_database(postgres_url, writable=False)

    assert rows(postgres_url, "SELECT * FROM mill_schema") == [("0002",)]


def test_only_the_first_schema_on_the_search_path_is_used(postgres_url, tmp_path):
    staging = f"{postgres_url}?options=-csearch_path%3Dstaging,public"
    with open_database(postgres_url) as database, database.transaction() as connection:
        connection.exec_driver_sql("CREATE SCHEMA staging")

    with pytest.raises(ReviewmillError, match="no reviews in the schema staging"):
        rows(staging, "SELECT * FROM review_sentiment")
    with closing(Ledger(tmp_path, staging)) as ledger:
        ledger.load([{"review_id": "a", "text": "Only a trial."}])

    assert rows(staging, "SELECT review_id FROM review_sentiment") == [("a",)]
    assert rows(postgres_url, "SELECT review_id FROM review_sentiment") == []
    assert rows(postgres_url, "SELECT * FROM load_progress") == []


def test_the_views_are_enough_for_a_query_and_the_answers_name_their_grant(postgres_url, role):
    open_database(postgres_url).close()
    role.grant("SELECT ON review_sentiment")

    assert rows(role.url, "SELECT count(*) FROM review_sentiment") == [(0,)]
    with pytest.raises(ReviewmillError, match="GRANT") as raised:
        open_database(role.url, writable=False)

    role.run_as_owner(str(raised.value).partition("run: ")[2].replace("the_role", role.name))
    open_database(role.url, writable=False).close()


def test_an_upgrade_keeps_what_the_user_set_on_a_view(postgres_url, role):
    open_database(postgres_url).close()
    role.grant("SELECT ON load_progress")
    role.run_as_owner("ALTER VIEW review_sentiment SET (security_invoker = on, security_barrier)")

    with Database(postgres_url) as database, database.transaction() as connection:
        upgrade.upgrade(connection)

    assert rows(postgres_url, "SELECT reloptions FROM pg_class WHERE relname = 'review_sentiment'") == [
        (["security_invoker=on", "security_barrier=true"],)
    ]
    assert rows(role.url, "SELECT * FROM load_progress") == []


def test_an_open_query_is_reported_to_keep_deleted_rows_on_the_disk(tmp_path):
    with closing(Ledger(tmp_path, db := str(tmp_path / "reviews.db"))) as ledger:
        ledger.load([{"review_id": "a", "text": "Private words."}])
        ledger.rows("PRAGMA busy_timeout = 10")

        with read_only(db) as query:
            query.exec_driver_sql("BEGIN")
            query.exec_driver_sql("SELECT * FROM mill_texts").all()
            ledger.database.write(lambda connection: connection.execute(sa.text("DELETE FROM mill_texts")))
            assert not ledger.database.erase_deleted()

        assert ledger.database.erase_deleted()
        assert not any(b"Private words" in path.read_bytes() for path in tmp_path.glob("reviews.db*"))


def test_a_sqlite_that_is_too_old_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")

    with pytest.raises(ReviewmillError, match=r"needs SQLite 3\.35 or later, and this Python has 3\.34\.1"):
        Database(str(tmp_path / "reviews.db"))


def test_commands_that_only_read_leave_an_older_database_as_it_is(site, db):
    make_older(db)
    refuses = db.startswith("postgresql")

    for arguments in (["run", site.dump(numbered(1)), "--dry-run"], ["rescore", "--dry-run"], ["status"]):
        assert "reviewmill upgrade" in site.run(*arguments, status=int(refuses))
    assert rows(db, "SELECT * FROM mill_schema") == [("0002",)]

    assert "Upgraded the database" in site.run("upgrade")
    assert "already up to date" in site.run("upgrade")
    assert "upgrade" not in site.run("status")
