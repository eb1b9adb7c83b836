"""`reviewmill run`, as real processes."""

import json
import resource
import signal
import subprocess
import sys

import psutil
import pytest

from tests.worker.sites import BUILT_INS, eventually, findings_of, numbered

HELD = numbered(25) | {"slow": "!wait"} | numbered(25, start=25)


def test_a_dump_is_scored_and_a_second_run_scores_nothing(site):
    reviews = numbered(35)

    output = site.run("run", site.dump(reviews), CALLS="first")
    again = site.run("run", "dump.csv", CALLS="second")

    site.settles_on(reviews)
    assert "35 new" in output
    assert "35 scored" in output
    assert sorted((site.folder / "first").read_text().split()) == sorted(reviews)
    assert "35 unchanged" in again
    assert not (site.folder / "second").exists()


def test_overlapping_dumps_in_one_run_are_scored_once(laptop):
    dumps = [laptop.dump(numbered(count), f"{count}.csv") for count in (30, 40, 50)]

    assert "50 scored" in laptop.run("run", *dumps, CALLS="calls")

    laptop.settles_on(numbered(50))
    assert len((laptop.folder / "calls").read_text().split()) == 50


def test_a_bad_row_is_set_aside_and_a_blank_text_is_empty(laptop):
    lines = [
        '{"review_id": "a", "text": "Fine"}',
        '{"review_id": "b", "te',
        '{"review_id": "c", "text": " "}',
    ]
    (laptop.folder / "dump.jsonl").write_text("\n".join([*lines, '{"review_id": "d", "text": "?"}']))

    laptop.run("run", "dump.jsonl", status=3)

    assert laptop.rows("SELECT file, line, raw FROM rejected_rows") == [("dump.jsonl", 2, lines[1])]
    assert laptop.statuses() == {"a": "scored", "c": "empty", "d": "scored"}


def test_a_folders_old_dumps_are_passed_over_until_there_is_a_reason_to_read_them(laptop):
    (laptop.folder / "in").mkdir()
    (laptop.folder / "in/1.csv").write_text('review_id,text\nr0,Review number 0\nbad,"cut off')
    laptop.run("run", "in", status=3)
    laptop.dump(numbered(3), "in/2.csv")

    assert "Passed over 1 dump" in laptop.run("run", "in")
    assert "Passed over 2 dumps" in laptop.run("run", "in")
    assert laptop.column("SELECT count(*) FROM load_progress") == [2]

    (laptop.folder / "in/1.csv").unlink()
    laptop.run("forget", "--load", "1")
    assert "Nothing to score" in laptop.run("run", "in")  # The second dump holds r0 too.
    assert "3 scored" in laptop.run("run", "in", COUNT_VERSION="2")
    laptop.settles_on(numbered(3))


def test_a_rescore_keeps_the_failures_of_an_absent_plugin_unless_that_is_switched_off(laptop):
    others = [name for name in BUILT_INS if name != "language"]
    laptop.environment["REVIEWMILL_DISABLE"] = json.dumps(others)
    laptop.run("run", laptop.dump({"x": "!raise one"}), status=3)

    assert "Nothing to score" in laptop.run("rescore", REVIEWMILL_PLUGIN="[]")
    assert laptop.statuses() == {"x": "failed"}

    output = laptop.run("rescore", REVIEWMILL_DISABLE=json.dumps([*others, "words", "count"]))
    assert "Not loaded" not in output
    assert laptop.statuses() == {"x": "scored"}


def test_a_refused_dump_does_not_hold_up_the_others(laptop):
    output = laptop.run("run", "missing.csv", laptop.dump(numbered(3)), status=1)

    assert "missing.csv" in output
    laptop.settles_on(numbered(3))


def test_a_dry_run_and_a_refusal_leave_no_database(laptop):
    assert "Review number 0" in laptop.run("run", laptop.dump(numbered(3)), "--dry-run")
    laptop.run("run", "missing.csv", status=1)

    assert not list(laptop.folder.glob("reviews.db*"))


def test_a_source_remembers_its_date_order(laptop):
    (laptop.folder / "march.csv").write_text("review_id,text,date\na,Fine,25/03/2026\n")
    (laptop.folder / "april.csv").write_text("review_id,text,date\nb,Good,03/04/2026\n")

    laptop.run("run", "march.csv", "april.csv")

    dates = laptop.column("SELECT reviewed_at FROM review_sentiment ORDER BY review_id")
    assert dates == ["2026-03-25 00:00:00", "2026-04-03 00:00:00"]
    assert "--date-order" in laptop.run("run", "april.csv", "--source", "other", status=1)


def test_each_kind_of_poison_fails_only_its_own_analysis_until_a_rescore(laptop):
    poison = {name: f"!{name}" for name in ("hang", "swell", "starve", "die", "exit")} | {
        "raise": "!raise secret"
    }
    reviews = numbered(7) | poison | numbered(7, start=7)
    limits = "--analyzer-timeout", "1.5", "--analyzer-memory-mb", "60", "--processes", "2"

    output = laptop.run("run", laptop.dump(reviews), *limits, status=3)

    assert laptop.statuses() == dict.fromkeys(reviews, "scored") | dict.fromkeys(poison, "failed")
    assert set(laptop.findings()) == {
        row for row in findings_of(reviews) if row[0] not in poison or row[1] == "length"
    }
    errors = dict(laptop.rows("SELECT review_id, error FROM failed_analyses WHERE analyzer = 'count'"))
    causes = {
        "hang": "timed out",
        "swell": "60 MB",
        "starve": "MemoryError",
        "die": "SIGKILL",
        "exit": "status 1",
    }
    for review_id, cause in (causes | {"raise": "ValueError"}).items():
        assert errors[review_id].startswith("words failed.")
        assert cause in errors[review_id]
    assert "secret" not in output

    laptop.run("rescore", CURED="1", CALLS="calls")
    laptop.settles_on(reviews)
    assert sorted((laptop.folder / "calls").read_text().split()) == sorted(poison)


def test_a_killed_run_is_finished_by_the_next_without_waiting_for_its_leases(site):
    site.close_gate()
    run = site.start("run", site.dump(HELD), "--lease-seconds", "3600")
    child = psutil.Process(site.held_at_gate())

    run.kill()
    eventually(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)
    site.open_gate()
    site.run("run", "dump.csv")

    site.settles_on(HELD)
    assert site.rows("SELECT rows_read, new FROM load_progress") == [(51, 51)]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_a_run_promptly_and_hands_back_its_batches(laptop, stop):
    laptop.close_gate()
    run = laptop.start("run", laptop.dump(HELD))
    child = laptop.held_at_gate()

    run.signal(stop)

    assert "run the same command again" in run.ends(1)
    assert not psutil.pid_exists(child)
    assert laptop.rows("SELECT DISTINCT holder, attempts FROM mill_batches WHERE finished_at IS NULL") == [
        (None, 0)
    ]


def test_two_runs_at_once_share_one_load(site):
    site.close_gate()
    runs = [site.start("run", site.dump(HELD)), site.start("run", "dump.csv")]
    for run in runs:
        run.says("rows read")
    site.open_gate()

    for run in runs:
        run.ends()
    site.settles_on(HELD)
    assert site.column("SELECT new FROM load_progress") == [51]


def test_a_run_gives_way_when_another_version_is_asked_for(laptop):
    laptop.close_gate()
    old = laptop.start("run", laptop.dump(HELD))
    laptop.held_at_gate()

    new = laptop.start("rescore", WORDS_VERSION="2")
    assert "words (version 2)" in old.ends(1)
    laptop.open_gate()
    new.ends()

    laptop.settles_on(HELD)
    assert laptop.column("SELECT DISTINCT version FROM review_findings WHERE analyzer = 'words'") == ["2"]


def test_an_analyzer_that_cannot_be_set_up_stops_the_run_and_fails_no_review(laptop):
    (laptop.folder / "broken.py").write_text(
        "from reviewmill import Analyzer, hookimpl\n"
        "class Broken(Analyzer):\n"
        "    name, version = 'broken', '1'\n"
        "    def setup(self): open('weights.bin')\n"
        "    def analyze(self, batch): return []\n"
        "@hookimpl\n"
        "def register_analyzers(register): register(Broken())\n"
    )

    assert "weights.bin" in laptop.run("run", laptop.dump(numbered(3)), "--plugin", "broken.py", status=1)
    assert set(laptop.statuses().values()) == {"pending"}

    laptop.run("run", "dump.csv")
    laptop.settles_on(numbered(3))


def test_a_full_disk_gives_a_clear_error_and_a_database_that_goes_on(laptop):
    reviews = numbered(6000)
    laptop.environment["REVIEWMILL_BATCH_SIZE"] = "500"

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (900_000, 900_000))

    command = [sys.executable, "-m", "reviewmill", "run", laptop.dump(reviews)]
    cramped = subprocess.run(
        command,
        cwd=laptop.folder,
        env=laptop.environment,
        preexec_fn=limit_file_size,
        capture_output=True,
        text=True,
    )

    assert cramped.returncode == 1
    assert "disk is probably full" in cramped.stderr
    assert laptop.column("PRAGMA integrity_check") == ["ok"]
    laptop.run("run", "dump.csv")
    laptop.settles_on(reviews)


def test_an_analysts_open_query_does_not_stop_a_load(laptop):
    laptop.run("run", laptop.dump(numbered(5)))

    with laptop.database.read_only() as connection:
        unfinished = connection.exec_driver_sql("SELECT * FROM review_findings")
        unfinished.fetchone()
        laptop.run("run", laptop.dump(numbered(30)))
        unfinished.close()

    laptop.settles_on(numbered(30))


def test_rescore_redoes_only_the_changed_analyzer_from_stored_findings(site):
    reviews = numbered(15)
    site.run("run", site.dump(reviews))

    plan = site.run("rescore", "--dry-run", COUNT_VERSION="2")
    assert [line.split()[0] for line in plan.splitlines()] == ["15", "count"]
    assert "15 scored" in site.run("rescore", COUNT_VERSION="2", CALLS="calls")

    site.settles_on(reviews)
    assert not (site.folder / "calls").exists()
    versions = site.column("SELECT DISTINCT version FROM review_findings WHERE analyzer = 'count'")
    assert [version[:2] for version in versions] == ["2+"]
    assert "Nothing to score" in site.run("rescore", COUNT_VERSION="2")


def test_a_killed_rescore_is_taken_up_and_nothing_is_queued_twice(laptop):
    laptop.run("run", laptop.dump(HELD), CURED="1")
    laptop.close_gate()
    first = laptop.start("rescore", WORDS_VERSION="2")
    laptop.held_at_gate()

    first.kill()
    laptop.open_gate()
    assert "51 scored" in laptop.run("rescore", WORDS_VERSION="2")

    laptop.settles_on(HELD)
    assert laptop.column("SELECT DISTINCT version FROM review_findings WHERE analyzer = 'words'") == ["2"]


def test_status_groups_failures_by_cause(site):
    reviews = numbered(4) | {"x": "!raise one", "y": "!raise two"}
    site.run("run", site.dump(reviews), status=3)

    report = json.loads(site.run("status", "--json"))

    assert report["reviews"] == {"pending": 0, "scored": 4, "empty": 0, "skipped": 0, "failed": 2}
    [load] = report["loads"]
    assert (load["state"], load["rows_read"], load["waiting"], load["seconds_left"]) == ("done", 6, 0, 0)
    assert load["reviews_per_second"] > 0
    [failure] = report["failures"]
    assert failure["count"] == 2
    assert failure["cause"].startswith("words failed. ValueError (toy.py, line")
    assert "review x: words failed. ValueError: raise one" in site.run("status")
