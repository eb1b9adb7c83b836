"""A query's rows are read like a file's, each night's from where the last left off."""

import json
from contextlib import suppress
from functools import partial

import pytest
import sqlalchemy as sa

from reviewmill.errors import ReviewmillError
from reviewmill.settings.dumps import QuerySettings
from reviewmill.worker.forgetting import forget_load
from reviewmill.worker.load import chunks
from reviewmill.worker.load.queries import Query
from tests.servers import free_port
from tests.worker.ledger import counts

SELECT = "SELECT * FROM reviews WHERE body NOT LIKE '%:spam%' -- All of them.\n;"


class Shop:
    """The user's own database."""

    def __init__(self, url):
        self.url, self.engine = url, sa.create_engine(url, poolclass=sa.NullPool)
        self.run("CREATE TABLE reviews (id integer, body text, updated_at timestamp)")

    def run(self, statement, rows=None):
        with self.engine.begin() as connection:
            result = connection.execute(sa.text(statement), rows)
            return result.all() if result.returns_rows else None

    def add(self, day, *ids):
        time = day and f"2026-03-{day:02} 10:00:00"
        rows = [{"id": number, "body": f"Review {number}"} for number in ids]
        self.run(f"INSERT INTO reviews VALUES (:id, :body, {repr(time) if time else 'NULL'})", rows)


@pytest.fixture(params=["sqlite", "postgresql"])
def shop(request, tmp_path):
    is_local = request.param == "sqlite"
    return Shop(f"sqlite:///{tmp_path}/shop.db" if is_local else request.getfixturevalue("postgres_url"))


@pytest.fixture
def ledger(laptop_ledger):
    return laptop_ledger


@pytest.fixture
def night(ledger, shop):
    def load(**given):
        query = {"from_sql": shop.url, "select": SELECT, "cursor_column": "updated_at"}
        intake = ledger.take(None, **query | given)
        for refusal in intake.refusals.values():
            raise ReviewmillError(refusal)
        return counts(intake.loaded[0]) if intake.loaded else None

    return load


def test_each_night_reads_what_is_newer_and_loses_no_tie_or_undated_row(ledger, shop, night):
    assert night() is None
    shop.add(1, 1, 2)
    shop.add(2, 3)
    shop.add(None, 4)
    assert night() == (4, 0, 0)
    assert night() is None

    shop.add(3, 5)
    assert night() == (1, 0, 0)
    shop.add(3, 6)
    assert night() == (1, 0, 1)
    shop.add(None, 7)
    assert night() == (1, 0, 1)
    assert night() is None
    assert night(select="SELECT * FROM reviews") == night(cursor_column=None) == (0, 0, 7)


def test_a_night_of_nothing_but_edits_is_not_another_feed(ledger, shop, night):
    shop.add(1, *range(30))
    night()
    shop.run("UPDATE reviews SET body = 'Edited', updated_at = '2026-03-02 10:00:00'")

    assert night() == (0, 30, 0)
    assert set(ledger.texts().values()) == {"Edited"}


def test_a_date_in_the_future_does_not_hide_the_rows_before_it(shop, night):
    shop.add(1, 1)
    shop.run("INSERT INTO reviews VALUES (2, 'Mistyped', '2926-03-01 10:00:00')")
    night()
    shop.add(2, 3)

    assert night() == (1, 0, 0)


def test_a_load_that_is_cut_short_or_forgotten_is_read_again(ledger, shop, night, monkeypatch):
    def stop(load, _):
        if load.rows_read:
            raise KeyboardInterrupt

    monkeypatch.setattr(chunks, "FIRST_CHUNK_ROWS", 2)
    night = partial(night, cursor_column="id")
    shop.add(1, 1)
    night()
    shop.add(1, 2, 3, 4, 5)
    with suppress(KeyboardInterrupt):
        night(on_progress=stop)
    shop.run("DELETE FROM reviews WHERE id = 2")
    assert night() == (2, 0, 1)
    assert "took its place" in ledger.command("status")

    shop.add(1, 6)
    assert night() == (1, 0, 0)
    forget_load(ledger.database, 3, 10)
    assert night() == (2, 0, 2)
    assert night() is None


@pytest.mark.parametrize(
    "select",
    [
        "DELETE FROM reviews RETURNING *",
        "SELECT * FROM reviews; COMMIT; DROP TABLE reviews",
        "WITH gone AS (DELETE FROM reviews RETURNING *) SELECT * FROM gone",
        "SELECT body, tidy_up() FROM reviews",
    ],
)
def test_the_database_is_never_written_to(shop, night, select):
    shop.add(1, 1)
    if shop.engine.name == "postgresql":
        shop.run("CREATE FUNCTION tidy_up() RETURNS int AS 'DELETE FROM reviews RETURNING 1' LANGUAGE sql")

    with pytest.raises(ReviewmillError, match="one SELECT that changes nothing"):
        night(select=select, cursor_column=None)
    assert shop.run("SELECT count(*) FROM reviews") == [(1,)]


def test_a_cursor_must_have_an_order_that_follows_time(shop, night):
    shop.add(1, 1)

    with pytest.raises(ReviewmillError, match="cannot tell which rows are newer"):
        night(select="SELECT *, '03/04/2026' AS day FROM reviews", cursor_column="day")
    with pytest.raises(ReviewmillError, match="absent"):
        night(cursor_column="absent")
    if shop.engine.name == "postgresql":
        with pytest.raises(ReviewmillError, match="cannot tell which rows are newer"):
            night(select="SELECT *, true AS is_new FROM reviews", cursor_column="is_new")


def test_rows_that_a_cursor_reads_again_are_never_new_reviews(shop, night):
    shop.add(1, 1)

    with pytest.raises(ReviewmillError, match="Select an id, or pass --repeats same"):
        night(select="SELECT body, updated_at FROM reviews", repeats="new")
    assert night(repeats="new") == (1, 0, 0)


def test_a_querys_name_does_not_depend_on_how_reviewmill_connects():
    def name(scheme):
        return Query.of(QuerySettings(from_sql=f"{scheme}://127.0.0.1/shop", select="SELECT 1")).name

    expected = name("mysql").replace("mysql", "postgresql")
    assert name("postgres") == name("postgresql+psycopg2") == expected


def test_typed_values_are_read_as_a_files_would_be(ledger, postgres_url):
    select = """
        SELECT 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid AS review_id, 9.00::numeric(4, 2) AS score,
               '2026-03-01 23:30:00-05'::timestamptz AS created_at, 12345678901234567890::numeric AS sku,
               '{"text": "Tea &amp; cake", "tags": [1]}'::jsonb AS review, 'NaN'::float AS votes,
               '10:00+02'::timetz AS opens, NULL AS reply, ARRAY['a'] AS labels"""
    query = {"from_sql": postgres_url, "select": select, "cursor_column": "score"}

    ledger.take(None, **query, rating_scale=10, dump_format="csv")

    assert ledger.reviews() == {
        "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11": {
            "text": "Tea & cake",
            "product_id": "12345678901234567890",
            "given_stars": 4.5,
            "reviewed_at": "2026-03-02 04:30:00",
            "score": "9.00",
            "review.tags": [1],
            "opens": "10:00:00+02:00",
            "labels": ["a"],
        }
    }
    assert ledger.take(None, **query).has_no_new_rows
    [load] = ledger.take(None, **query | {"select": select.replace("9.00", "4")}).loaded
    assert json.loads(load.layout)["rating_scale"] == 10


def test_reviews_that_a_kill_left_unscored_are_scored_though_no_row_is_new(ledger, tmp_path):
    shop = Shop(f"sqlite:///{tmp_path}/shop.db")
    shop.add(1, 1, 2)
    ledger.take(None, from_sql=shop.url, select=SELECT, cursor_column="id")

    output = ledger.run("run", "--select", SELECT, "--cursor-column", "id", REVIEWMILL_FROM_SQL="shop.db")

    assert "no new rows" in output
    assert ledger.statuses() == {"1": "scored", "2": "scored"}


def test_a_password_is_not_stored_and_may_change(ledger, postgres_url):
    for number in (1, 2):
        url = postgres_url.replace("@", f":s3cr{number}@") + f"?sslpassword=s3cr{number}"
        intake = ledger.take(
            None, from_sql=url, select="SELECT 1 id, 'Fine' body -- s3cr", cursor_column="id"
        )

    assert intake.has_no_new_rows
    assert all(b"s3cr" not in file.read_bytes() for file in ledger.folder.glob("reviews.db*"))


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("postgresql://shop:s3cr@127.0.0.1:PORT/shop?password=s3cr", "Connection refused"),
        ("nosuch://shop:s3cr@127.0.0.1:PORT/shop", "a SQLAlchemy dialect for nosuch"),
        ("sqlite:///absent.db", "There is no SQLite file"),
    ],
)
def test_a_wrong_url_is_explained_with_no_password_and_makes_no_file(ledger, url, message):
    with pytest.raises(ReviewmillError, match=message) as raised:
        ledger.command(
            "run", "--dry-run", "--from-sql", url.replace("PORT", str(free_port())), "--select", "x"
        )

    assert "s3cr" not in str(raised.value)
    assert not (ledger.folder / "absent.db").exists()


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://shop:a@s3cr@127.0.0.1/shop",
        "postgresql://shop:a@s3cr/b?c@127.0.0.1/shop",
        "postgresql://127.0.0.1:5432/shop?password=a@s3cr",
        "postgresql:/shop:s3cr@127.0.0.1/shop",
        "host=127.0.0.1 password=s3cr",
    ],
)
def test_a_url_in_which_a_password_could_pass_for_a_host_is_refused_unseen(url):
    with pytest.raises(ReviewmillError, match="not a valid URL") as raised:
        Query.of(QuerySettings(from_sql=url))

    assert "s3cr" not in str(raised.value)
