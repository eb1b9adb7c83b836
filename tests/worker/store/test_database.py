import time

import pytest
import sqlalchemy as sa

from reviewmill.errors import ReviewmillError
from reviewmill.worker.store.database import Database, OutageError, open_database, read_only
from tests.servers import free_port
from tests.worker.sites import eventually


@pytest.mark.parametrize(
    ("location", "cause"),
    [
        ("mysql://me:hunter2@127.0.0.1/reviews", "not in mysql"),
        ("postgresql://me:hunter@2@127.0.0.1/reviews", "%40"),
        ("postgresql://me:a@hunter/c?d@127.0.0.1/reviews", "%40"),
        ("postgresql://me:hunter2@127.0.0.1:port/reviews", "not a valid URL"),
        ("postgresql:/me:hunter2@127.0.0.1/reviews", "not a valid URL"),
        ("postgres:reviews", "not a valid URL"),
        ("me:hunter2@127.0.0.1", "not a valid URL"),
        ("host=127.0.0.1 password=hunter2", "not a valid URL"),
        ("postgresql://me:hunter2@127.0.0.1:{port}/reviews?password=hunter2", "is not available"),
        ("postgresql://me:hunter?2@127.0.0.1:{port}/reviews", "is not available"),
        ("postgresql://127.0.0.1:{port}/reviews?password=a@hunter2", "%40"),
        ("postgresql://me@127.0.0.1:{port}/reviews?password=a@hunter2", "%40"),
        ("postgresql://127.0.0.1?password=hunter@2", "%40"),
        ("postgresql://me:a@hunter/c?d=e@127.0.0.1/reviews", "%40"),
        ("postgresql://127.0.0.1/reviews?port={port}&user=me@server", "is not available"),
        ("postgresql://me@127.0.0.1/reviews?port={port}&password=hunter@hunter", "is not available"),
        ("sqlite://", "in memory"),
        ("{folder}", "is a folder"),
        ("{folder}/absent/reviews.db", "no folder"),
        ("{folder}/notes.txt", "not a database"),
    ],
)
def test_a_wrong_location_is_explained_without_its_password(tmp_path, location, cause):
    (tmp_path / "notes.txt").write_text("Not a database. " * 100)

    with pytest.raises(ReviewmillError, match=cause) as raised:
        open_database(location.format(folder=tmp_path, port=free_port()))

    assert "hunter" not in str(raised.value)


def test_a_sqlite_url_and_an_awkward_path_name_the_same_file(tmp_path):
    path = tmp_path / "50% of #1 é.db"
    open_database(str(path)).close()

    open_database(f"sqlite:///{tmp_path}/50%25 of #1 é.db", create=False).close()
    assert path.exists()


def test_a_misspelt_database_is_no_outage_to_wait_for(postgres_server):
    with pytest.raises(ReviewmillError, match="does not exist") as raised:
        open_database(postgres_server.url("misspelt"))

    assert not isinstance(raised.value, OutageError)


def test_a_database_that_cannot_hold_unicode_is_refused(postgres_server):
    with pytest.raises(ReviewmillError, match="encoding LATIN1"):
        open_database(postgres_server.new_database("ENCODING 'LATIN1' TEMPLATE template0"))


def test_asking_of_a_database_that_is_not_there_does_not_make_one(db):
    with pytest.raises(ReviewmillError, match="reviewmill run"), read_only(db):
        pass

    with Database(db) as database:
        assert not database.exists()


def test_the_read_only_connection_cannot_write(db):
    open_database(db).close()

    with read_only(db) as connection, pytest.raises(sa.exc.DBAPIError, match=r"read-?only"):
        connection.exec_driver_sql("DELETE FROM mill_loads")


def test_a_writer_frozen_in_a_copy_loses_its_locks(postgres_url):
    def locks_held(connection):
        return connection.exec_driver_sql(
            "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'"
        ).scalar()

    with open_database(postgres_url) as database, database.transaction() as frozen:
        database.dialect.lock(frozen, "anything")
        frozen.connection.driver_connection.pgconn.exec_(b"COPY mill_views FROM STDIN")
        time.sleep(0.2)

        database.read(database.dialect.evict_frozen, 60)
        assert database.read(locks_held) == 1
        database.read(database.dialect.evict_frozen, 0.1)
        assert eventually(lambda: database.read(locks_held) == 0)

        frozen.invalidate()
        frozen.rollback()


def test_a_database_that_was_never_made_names_the_command_that_makes_it(postgres_url):
    with pytest.raises(ReviewmillError, match="createdb"):
        open_database(f"{postgres_url}_absent")


def test_an_address_with_no_scheme_is_not_taken_for_a_path():
    with pytest.raises(ReviewmillError, match="not a valid URL"):
        open_database("127.0.0.1:5432/reviews")
