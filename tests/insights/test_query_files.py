import csv
import json
from datetime import date, datetime

import openpyxl
import pyarrow.parquet as pq
import pytest

from tests.insights.shop import review

SQL = """
    SELECT review_id, product_id, text, title, given_stars, predicted_stars, reviewed_at,
           date(reviewed_at) AS day, duplicate_of, 1234567890123456789 AS long
    FROM review_sentiment ORDER BY review_key
"""
TEXTS = ["=1+1", "<r><t>x</t></r>", "http://example.com 👍"]


def written(shop, name, sql=SQL):
    shop.say("query", sql, "--out", str(shop.folder / name))
    return shop.folder / name


def load(shop):
    shop.load(
        [review(text, 2, product="2026-01-01") | {"review_id": f"00{n}"} for n, text in enumerate(TEXTS)]
    )


def test_parquet_and_workbooks_have_the_same_types_from_both_databases(shop):
    load(shop)
    first = ["000", "2026-01-01", "=1+1", None, 2, 3, datetime(2026, 3, 29)]

    table = pq.read_table(written(shop, "rows.parquet"))
    header, *rows = openpyxl.load_workbook(written(shop, "rows.xlsx")).active.rows

    types = ["string"] * 4 + ["double", "int64", "timestamp[us]", "date32[day]", "int64", "int64"]
    assert list(map(str, table.schema.types)) == types
    assert list(table.to_pylist()[0].values()) == [*first, date(2026, 3, 29), None, 1234567890123456789]
    assert [cell.value for cell in header] == table.column_names
    assert [cell.value for cell in rows[0]] == [*first, datetime(2026, 3, 29), None, "1234567890123456789"]
    assert [(row[2].value, row[2].data_type) for row in rows] == [(text, "s") for text in TEXTS]


def test_text_files_hold_what_would_be_printed(shop):
    load(shop)

    lines = written(shop, "rows.jsonl").read_text().splitlines()
    with written(shop, "rows.CSV").open(encoding="utf-8") as file:
        texts = [row["text"] for row in csv.DictReader(file)]

    assert list(map(json.loads, lines)) == shop.rows(SQL)
    assert texts == ["'=1+1", *TEXTS[1:]]


def test_a_type_is_settled_by_every_row_and_an_empty_result_keeps_its_columns(sqlite_shop):
    load(sqlite_shop)
    late = """
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1200)
        SELECT iif(i > 1100, i, NULL) AS a, iif(i > 1100, 0.5, i) AS b,
               iif(i > 1100, 'x', '2026-01-01') AS c
        FROM n
    """

    table = pq.read_table(written(sqlite_shop, "late.parquet", late))
    empty = pq.read_table(written(sqlite_shop, "none.parquet", f"{SQL} LIMIT 0"))

    assert (table.num_rows, list(map(str, table.schema.types))) == (1200, ["int64", "double", "string"])
    assert (empty.num_rows, str(empty.schema.field("reviewed_at").type)) == (0, "timestamp[us]")


@pytest.mark.parametrize(
    ("name", "sql", "cause"),
    [
        ("old.xlsx", "SELECT printf('%40000s', '') AS wide", "wide in row 1 is longer than a cell"),
        ("old.xlsx", SQL, "A sheet holds 2 rows"),
        ("old.csv", "SELECT nothing", "The query failed"),
        ("old.txt", SQL, "End it in .parquet, .csv, .jsonl, .xlsx"),
    ],
)
def test_a_refusal_leaves_the_earlier_file_as_it_was(sqlite_shop, monkeypatch, name, sql, cause):
    monkeypatch.setattr("reviewmill.insights.typed_files.SHEET_ROWS", 2)
    load(sqlite_shop)
    folder = sqlite_shop.folder / "out"
    folder.mkdir()
    (folder / name).write_text("earlier")

    assert cause in sqlite_shop.refusal("query", sql, "--out", str(folder / name))
    assert [path.read_text() for path in folder.iterdir()] == ["earlier"]
    assert "Cannot write" in sqlite_shop.refusal("query", SQL, "--out", str(folder / "missing" / "rows.csv"))
