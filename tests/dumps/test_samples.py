"""The files in samples/, loaded into SQLite and checked against samples/expected.json."""

import json
from pathlib import Path

import pytest
import sqlalchemy as sa

from reviewmill.dumps import open_dumps
from reviewmill.dumps.cleaning import says_nothing
from reviewmill.errors import ExitStatus, ReviewmillError
from reviewmill.settings.worker import WorkerSettings
from reviewmill.worker.load.loader import load_dump
from reviewmill.worker.store.database import open_database

SAMPLES = Path(__file__).with_name("samples")
EXPECTED = json.loads((SAMPLES / "expected.json").read_text(encoding="utf-8"))
MORE = json.loads((SAMPLES / "more" / "expected.json").read_text(encoding="utf-8"))
REFUSED = [name for name, case in EXPECTED.items() if case["exit"] == ExitStatus.REFUSED]


@pytest.fixture
def database(tmp_path):
    with open_database(str(tmp_path / "reviews.db")) as database:
        yield database


def load(database, name, version="1"):
    (dump,) = open_dumps([SAMPLES / name])
    return load_dump(database, dump, WorkerSettings(), {"stars": version})


def select(database, query):
    return database.read(lambda connection: connection.execute(sa.text(query)).mappings().all())


@pytest.mark.parametrize("name", [name for name in EXPECTED if name not in REFUSED])
def test_a_sample_gives_its_expected_rows_and_loading_it_again_adds_none(database, name):
    case = EXPECTED[name]
    count, rejected = len(case["reviews"]), case.get("rejected", 0)

    # Nothing scores the first load, so asking for the same version would only resume it.
    first, second = load(database, name), load(database, name, version="2")

    stored = select(database, "SELECT *, date(reviewed_at) AS date FROM review_sentiment")
    assert len(stored) == count
    for expected in case["reviews"]:
        stored.remove(next(row for row in stored if expected.items() <= dict(row).items()))

    assert (first.rows_read, first.new, first.rejected) == (count + rejected, count, rejected)
    assert (second.new, second.changed, second.unchanged) == (0, 0, count)
    assert len(select(database, "SELECT * FROM rejected_rows")) == rejected


@pytest.mark.parametrize("name", REFUSED)
def test_an_unclear_sample_is_refused_with_its_remedy(database, name):
    with pytest.raises(ReviewmillError, match=EXPECTED[name]["message_has"]):
        load(database, name)

    assert not select(database, "SELECT * FROM review_sentiment")


def test_every_hard_text_is_stored(database):
    lines = (SAMPLES / "hard-texts.jsonl").read_text(encoding="utf-8").splitlines()

    assert load(database, "hard-texts.jsonl").new == len(lines)


@pytest.mark.parametrize("name", MORE)
def test_a_sample_that_is_easily_misread_gives_its_expected_rows(name):
    case = MORE[name]
    try:
        rows = [row for dump in open_dumps([SAMPLES / "more" / name]) for row in dump.rows()]
    except ReviewmillError:
        if case.get("may_refuse"):
            return
        raise

    shown = [
        row._asdict()
        | {"date": row.reviewed_at and f"{row.reviewed_at:%F}"}
        | {"status": "empty" if says_nothing(row.text) else "scored"}
        for row in rows
    ]
    assert len(rows) in (case["count"] if isinstance(case["count"], list) else [case["count"]])
    assert all(any(want.items() <= row.items() for row in shown) for want in case.get("among_them", []))
    assert case.get("scored") in (None, sum(row["status"] == "scored" for row in shown))
    for term, polarity in case.get("mentions", []):
        spans = ((row.text, row.cons if polarity == "negative" else row.pros) for row in rows)
        assert term in [text[slice(*span)] for text, span in spans]
