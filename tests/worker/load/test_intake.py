"""Each dump of a folder succeeds or fails alone, and is loaded once."""

import gzip
import json
from contextlib import suppress

import pytest

from reviewmill.worker.load import intake
from reviewmill.worker.load.loader import take_up
from tests.worker.ledger import as_csv, rows_numbered
from tests.worker.sites import numbered


def day(number):
    return [{"review_id": f"r{number}", "text": f"Day {number}"}]


def test_bad_dumps_hold_up_no_others_and_are_named_until_they_are_dealt_with(site):
    (folder := site.folder / "in").mkdir()
    (folder / "day-1.csv.gz").write_bytes(gzip.compress(as_csv(rows_numbered(500)).encode())[:-40])
    (folder / "day-2.csv").write_text("review_id,text,date\nr2,Day 2,03/04/2026\n")
    for number in (3, 4):
        (folder / f"day-{number}.csv").write_text(as_csv(day(number)))

    output = site.run("run", "in", status=1)

    assert site.statuses() == {"r3": "scored", "r4": "scored"}
    for text in (output, site.run("status")):
        assert "day-1.csv.gz is truncated" in text
        assert "day-2.csv" in text

    (folder / "day-1.csv.gz").unlink()
    site.run("run", "in", "--date-order", "day-first")
    assert site.statuses()["r2"] == "scored"
    assert json.loads(site.run("status", "--json"))["sources"][0]["refused"] == {}


def test_finished_dumps_are_recognised_without_being_parsed_even_once_moved(ledger, monkeypatch):
    for number in (1, 2):
        ledger.write(f"in/day-{number}.csv", day(number))
    ledger.load_file("in/day-1.csv")
    ledger.take("in")
    monkeypatch.setattr(intake, "open_dump", lambda *_: pytest.fail("It was parsed."))

    assert ledger.take("in").finished == [1, 2]
    (ledger.folder / "in").rename(ledger.folder / "archive")
    assert ledger.take("archive").finished == [1, 2]


def test_they_are_scored_again_for_another_version_of_an_analyzer(ledger):
    ledger.write("in/1.csv", rows_numbered(3))
    ledger.write("in/2.csv", rows_numbered(4))
    ledger.load(day(9), "elsewhere.csv")
    finished = [load.id for load in ledger.take("in").loaded]
    ledger.score()

    assert ledger.database.write(take_up, finished, {"ate": "1"}, 10) == []
    assert len(ledger.database.write(take_up, finished, {"ate": "2"}, 10)) == 1
    assert len(ledger.claim().review_keys) == 4


def test_a_command_that_is_overtaken_by_another_does_not_load_an_old_dump_again(ledger, monkeypatch):
    ledger.write("in/1.csv", day(1))
    ledger.write("in/2.csv", [day(1)[0] | {"text": "Edited"}])

    def overtaken(*arguments):
        monkeypatch.undo()
        ledger.take("in")
        return intake.open_dump(*arguments)

    monkeypatch.setattr(intake, "open_dump", overtaken)
    ledger.take("in")

    assert ledger.texts() == {"r1": "Edited"}


def test_a_dry_run_reads_as_the_source_does_and_writes_nothing(ledger):
    ledger.load([{"review_id": "a", "text": "Good", "rating": 9}], "in/1.csv", rating_scale=10)
    ledger.write("in/2.csv", [{"review_id": "b", "text": "Meh", "rating": 5}])
    before = ledger.rows("SELECT * FROM mill_files")

    output = ledger.command("run", "in", "--dry-run")

    assert "2.5" in output
    assert "Passed over 1 dump" in output
    assert ledger.rows("SELECT * FROM mill_files") == before


@pytest.mark.parametrize("fault", ["refused", "cut"])
@pytest.mark.parametrize("is_killed", [False, True])
def test_a_dump_that_is_mended_keeps_its_turn(ledger, fault, is_killed):
    def edit(*texts):
        return as_csv([{"review_id": f"r{number}", "text": text} for number, text in enumerate(texts)])

    def kill_at_day_3(load, batch_ids):
        if load.file.endswith("3.csv"):
            raise KeyboardInterrupt

    ledger.load(edit("Older, but last by name"), "in/9.csv")
    ledger.write(
        "in/2.csv", "text,date\nHm,03/04/2026\n" if fault == "refused" else edit("Two", "Second")[:-3]
    )
    ledger.write("in/3.csv", edit("Three"))
    ledger.write("in/4.csv", edit("Four"))
    for _ in range(2):
        ledger.take("in")

    ledger.write("in/2.csv", edit("Two", "Second"))
    with suppress(KeyboardInterrupt):
        ledger.take("in", on_progress=kill_at_day_3 if is_killed else lambda *_: None)
    ledger.take("in")

    assert ledger.texts() == {"r0": "Four", "r1": "Second"}
    assert ledger.take("in").loaded == []


@pytest.mark.parametrize("path", ["in", "in/2.csv"])
def test_the_option_that_settles_it_does_not_reach_those_that_overtook_it(ledger, path):
    ledger.write("in/2.csv", "review_id,text,date\na,Stale,04/03/2026\n")
    ledger.write("in/3.csv", "review_id,text,date,stars\na,Fresh,2026-04-03,4\nb,Fresh,25/03/2026,4\n")
    assert ledger.take("in").refusals

    assert not ledger.take(path, date_order="month-first").refusals
    assert not ledger.take("in").refusals

    assert ledger.texts() == {"a": "Fresh", "b": "Fresh"}


@pytest.mark.parametrize("path", ["in", "in/2.csv"])
def test_those_that_overtook_a_change_of_date_order_and_scale_follow_it_if_they_fit(ledger, path):
    header = "text,date,rating\n"
    ledger.write("in/1.csv", header + "First,25/03/2026,4\n")
    ledger.write("in/2.csv", header + "Second,03/26/2026,9\n")
    ledger.write("in/3.csv", header + "Third,04/01/2026,4\n")
    assert ledger.take("in").refusals

    assert not ledger.take(path, date_order="month-first", rating_scale=10).refusals
    assert not ledger.take("in").refusals

    read = [(each["reviewed_at"][:10], each["given_stars"]) for each in ledger.reviews().values()]
    assert sorted(read) == [("2026-03-25", 4), ("2026-03-26", 4.5), ("2026-04-01", 2)]


def test_the_timeout_covers_a_load_that_the_database_holds_up(cluster):
    cluster.database.prepare()

    with cluster.database.transaction() as connection:
        connection.exec_driver_sql("LOCK mill_texts")
        assert "Timed out after 1 seconds" in cluster.run(
            "enqueue", cluster.dump(numbered(5)), "--timeout", "1", status=1
        )

    cluster.run("run", "dump.csv")
    cluster.settles_on(numbered(5))
