import csv
import io
import json

import pytest
from rich.console import Console

from reviewmill.insights.query import PAGE_ROWS, run_query
from reviewmill.worker.store.database import read_only
from tests.insights.shop import review

NUMBERS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n {}) SELECT i FROM n"


def test_json_has_the_same_values_on_both_databases(shop):
    shop.load([review("50% off: the lid is bad 👍", stars=2)])

    rows = shop.rows(
        "SELECT text, reviewed_at, given_stars, title, 1.5 AS n, 2 AS n, ':x' AS colon "
        "FROM review_sentiment WHERE text LIKE '%lid%';"
    )

    assert rows == [
        {
            "text": "50% off: the lid is bad 👍",
            "reviewed_at": "2026-03-29 00:00:00",
            "given_stars": 2,
            "title": None,
            "n": 1.5,
            "n:2": 2,
            "colon": ":x",
        }
    ]
    assert shop.rows("SELECT 1 WHERE 1 = 0") == []
    assert json.loads(shop.run("query", "-", "--format", "json", stdin="\ufeffSELECT 7 AS n").stdout) == [
        {"n": 7}
    ]


def test_no_statement_changes_the_database_or_makes_a_file(shop, tmp_path):
    shop.load([review("The lid is bad.")])
    file = tmp_path / "made"
    statements = [
        "DELETE FROM mill_reviews",
        "DELETE FROM mill_reviews RETURNING review_id",
        "WITH gone AS (DELETE FROM mill_reviews RETURNING 1) SELECT * FROM gone",
        "SELECT 1; COMMIT; DELETE FROM mill_reviews",
        "SET TRANSACTION READ WRITE",
        "PRAGMA journal_mode = DELETE",
        "DROP VIEW review_sentiment",
        "SELECT 1 AS n INTO made",
        "CREATE TEMP TABLE made AS SELECT 1",
        f"VACUUM INTO '{file}'",
        f"ATTACH '{file}' AS made",
        f"COPY mill_reviews TO '{file}'",
    ]

    for statement in statements:
        assert "never changes the database" in shop.refusal("query", statement), statement

    assert shop.rows("SELECT count(*) AS n FROM review_sentiment") == [{"n": 1}]
    assert not file.exists()


def test_a_mistake_names_the_cause_and_the_views(shop):
    shop.load([review("The lid is bad.")])

    message = shop.refusal("query", "SELECT * FROM aspects")

    assert "aspects" in message.partition("The views are")[0]
    assert "aspect_sentiment" in message
    assert "predicted_stars" in shop.refusal("query", "SELECT stars FROM review_sentiment")
    assert "not UTF-8" in shop.refusal("query", "SELECT 'caf\udce9'")
    assert "empty" in shop.refusal("query", " ;")


def test_a_missing_database_is_not_created(sqlite_shop, tmp_path):
    assert "There are no reviews" in sqlite_shop.refusal("query", "SELECT 1")
    assert list(tmp_path.iterdir()) == []


def test_rows_stream_so_that_even_an_endless_query_begins_to_answer(shop):
    shop.load([review("The lid is bad.")])

    with read_only(shop.db) as connection, run_query(connection, NUMBERS.format("")) as answer:
        assert next(answer.pages) == [[number] for number in range(1, PAGE_ROWS + 1)]

    assert [row["i"] for row in shop.rows(NUMBERS.format("WHERE i < 1200"))] == list(range(1, 1201))


def test_a_table_in_a_pipe_keeps_each_row_on_one_line(sqlite_shop):
    text = "Long " * 40 + "end"
    sqlite_shop.load([review("Two\nlines"), review(text)])

    printed = sqlite_shop.say("query", "SELECT length(text) AS n, text FROM review_sentiment ORDER BY 1")

    assert printed.splitlines() == ["  n  text", "  9  Two lines", f"203  {text}"]


@pytest.mark.parametrize(("columns", "lines"), [("text, status", 3), ("*", 20)])
def test_a_terminal_gets_a_table_or_else_a_line_for_each_column(sqlite_shop, monkeypatch, columns, lines):
    sqlite_shop.load([review("[red]Loud\x1b[2J")])
    terminal = Console(markup=False, force_terminal=True, color_system=None, width=80)
    monkeypatch.setattr("reviewmill.cli.query.results", terminal)

    printed = sqlite_shop.say("query", f"SELECT {columns} FROM review_sentiment")

    assert "[red]Loud [2J" in printed
    assert len(printed.splitlines()) == lines


def test_csv_holds_no_formulas_and_keeps_numbers(sqlite_shop):
    formulas = ["=1+1", "+1 from me", "-2+3", "@SUM(A1)"]
    sqlite_shop.load([review(text) for text in [*formulas, 'Fine, "really"\nfine']])

    sql = """SELECT text AS "=a", ' =1', -0.123456789012 FROM review_sentiment ORDER BY review_key"""
    header, *rows = csv.reader(io.StringIO(sqlite_shop.say("query", sql, "--format", "csv")))

    assert header[0] == "'=a"
    assert [row[0] for row in rows] == [*(f"'{text}" for text in formulas), 'Fine, "really"\nfine']
    assert rows[0][1:] == ["' =1", "-0.123456789012"]


@pytest.mark.parametrize("output", ["table", "csv", "json"])
@pytest.mark.parametrize("columns", ["text", "*"])
def test_text_cannot_steer_the_terminal(sqlite_shop, output, columns):
    sqlite_shop.load([review("[red]Loud\x1b[2J\x9b\u202e")])

    printed = sqlite_shop.say("query", f"SELECT {columns} FROM review_sentiment", "--format", output)

    assert "[red]Loud" in printed
    assert not set(printed) & set("\x1b\x9b\u202e")
