"""Arbitrary text comes back from each format, and arbitrary damage never crashes the reader."""

import csv
import io
import json
from contextlib import suppress

import openpyxl
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from reviewmill.dumps.cleaning import clean_text
from reviewmill.errors import ReviewmillError

seeded = settings(
    max_examples=40, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
AWKWARD = st.sampled_from([*"\",;|\t\n\r\\' {}[]:5é😀\u2028\x85", "<br>", "&amp;", "null", "text", "word"])
CHARACTERS = st.characters(exclude_categories=["Cs", "Cc", "Cn"], exclude_characters="\ufeff")
TEXTS = st.lists(st.lists(AWKWARD | CHARACTERS, max_size=20).map("".join), min_size=1, max_size=6)


def delimited(separator, encoding="utf-8", quoting=csv.QUOTE_MINIMAL):
    def write(records):
        out = io.StringIO()
        writer = csv.DictWriter(out, list(records[0]), delimiter=separator, quoting=quoting)
        writer.writeheader()
        writer.writerows(records)
        return out.getvalue().encode(encoding)

    return write


def workbook(records):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in [records[0], *(record.values() for record in records)]:
        book.active.append(list(row))
    for cell in book.active["B"]:
        cell.data_type = "s"
    book.save(saved)
    return saved.getvalue()


WRITERS = {
    "commas.csv": delimited(","),
    "quoted.csv": delimited(",", "utf-8-sig", csv.QUOTE_ALL),
    "semicolons.csv": delimited(";"),
    "pipes.txt": delimited("|"),
    "tabs.tsv": delimited("\t", "utf-16"),
    "lines.jsonl": lambda records: "\n".join(json.dumps(r, ensure_ascii=False) for r in records).encode(),
    "list.json": lambda records: json.dumps(records).encode(),
    "nested.json": lambda records: json.dumps({"reviews": records}, indent=2).encode(),
    "table.parquet": lambda records: pd.DataFrame(records).to_parquet(),
    "book.xlsx": workbook,
}


def records_of(texts):
    return [{"review_id": f"r{n}", "text": text, "stars": 1 + n % 5} for n, text in enumerate(texts)]


@pytest.mark.parametrize("name", WRITERS)
@seeded
@given(texts=TEXTS)
def test_any_text_comes_back(read, name, texts):
    texts = [*texts, "Some words"]
    outcome = read(WRITERS[name](records_of(texts)), name)

    assert outcome.texts == [clean_text(text) for text in texts]
    assert outcome.column("given_stars") == [1 + n % 5 for n in range(len(texts))]


@seeded
@given(texts=TEXTS)
def test_any_line_of_plain_text_comes_back(read, texts):
    lines = [f"Well, {' '.join(text.split())}." for text in texts]

    assert read("\n".join(lines), "lines.txt").texts == [clean_text(line) for line in lines]


@pytest.mark.parametrize("name", WRITERS)
@seeded
@given(
    start=st.floats(0, 1), length=st.integers(0, 400), patch=st.binary(max_size=3) | AWKWARD.map(str.encode)
)
def test_damage_gives_rows_or_a_refusal_and_never_a_crash(read, name, start, length, patch):
    content = WRITERS[name](records_of(['Good, "cheap"', "Two\nlines", "Café", ""]))
    at = int(start * len(content))

    with suppress(ReviewmillError):
        outcome = read(content[:at] + patch + content[at + length :], name)
        assert "\0" not in "".join(outcome.texts)
