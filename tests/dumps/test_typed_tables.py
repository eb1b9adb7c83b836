"""Workbooks, Parquet files and DataFrames."""

import io
import json
import tracemalloc
from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from reviewmill.dumps import open_frame

MARCH = [["Review ID", "Text", "Stars"], [1, "Good", 5]]
APRIL = [["Stars", "Text", "Review ID"], [1, "Bad", 2]]
NOTES = [["Comment"], ["Exported for the weekly meeting."]]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)

    saved = io.BytesIO()
    book.save(saved)
    return saved.getvalue()


@pytest.fixture
def frame():
    return pd.DataFrame(
        {
            "review_id": pd.array([9007199254740993123, None], dtype="Int64"),
            "review": [{"text": "Good", "stars": 5}, {"text": None, "stars": 1}],
            "date": pd.to_datetime(["2026-03-04T23:30:00-05:00", None]),
            "price": [Decimal("9.90"), None],
            "weight": [1.5, np.nan],
            "tags": [np.array(["a"]), np.array(["b"])],
        }
    )


def check(rows):
    first, second = rows
    assert (first.review_id, first.text, first.given_stars) == ("9007199254740993123", "Good", 5)
    assert first.reviewed_at == datetime(2026, 3, 5, 4, 30, tzinfo=UTC)
    assert json.loads(first.extra) == {"price": "9.90", "weight": 1.5, "tags": ["a"]}
    assert (second.text, second.reviewed_at, json.loads(second.extra)) == ("", None, {"tags": ["b"]})


def test_a_dataframe_keeps_its_values(frame):
    check(open_frame(frame).rows())
    check(open_frame(frame.set_index("review_id")).rows())


def test_parquet_keeps_its_values(read, frame):
    check(read(frame.to_parquet(), "reviews.parquet").rows)


def test_a_truncated_parquet_file_is_refused(refusal, frame):
    assert "truncated" in refusal(frame.to_parquet()[:-20], "reviews.parquet")


def test_every_sheet_of_reviews_is_read_and_notes_are_not(read):
    outcome = read(workbook(Notes=NOTES, March=MARCH, Blank=[], April=APRIL), "reviews.xlsx")

    assert (outcome.ids, outcome.texts) == (["1", "2"], ["Good", "Bad"])
    assert json.loads(outcome.rows[1].extra) == {"sheet": "April"}


def test_sheets_of_reviews_that_differ_are_loaded_one_at_a_time(read, refusal):
    content = workbook(Shop=MARCH, App=[["content", "score"], ["Slow", 2]])

    assert "'Shop', 'App'" in refusal(content, "reviews.xlsx")
    assert read(content, "reviews.xlsx", records="app").texts == ["Slow"]
    assert "no sheet called" in refusal(content, "reviews.xlsx", records="web")


def test_a_line_is_the_row_number_that_the_spreadsheet_shows(read):
    rows = [[], [], *([None, *row] for row in MARCH)]

    assert read(workbook(Sheet=rows), "reviews.xlsx").column("line") == [4]


def test_a_truncated_workbook_is_refused(refusal):
    assert "truncated" in refusal(workbook(March=MARCH)[:-50], "reviews.xlsx")


def parquet_of(text, times):
    column = pa.DictionaryArray.from_arrays([0] * times, [text])
    saved = io.BytesIO()
    pq.write_table(pa.table({"text": column}), saved, compression="zstd", store_schema=False)
    return saved.getvalue()


def test_a_parquet_file_that_repeats_a_huge_value_is_read_in_bounded_memory(read):
    content = parquet_of("a" * 2_000_000, 60)

    tracemalloc.start()
    outcome = read(content, "reviews.parquet")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert (len(content) < 3000, len(outcome.rejects)) == (True, 60)
    assert peak < 60_000_000


def test_a_parquet_file_with_a_row_past_the_limit_is_refused_unread(refusal):
    assert "longer than the limit" in refusal(parquet_of("a" * 30_000_000, 1000), "reviews.parquet")


def test_a_sheet_that_lacks_a_part_is_read_with_the_others(read):
    outcome = read(workbook(March=MARCH, May=[["Text", "Stars", "Parking"], ["Slow", 2, "ok"]]), "a.xlsx")

    assert outcome.texts == ["Good", "Slow"]
