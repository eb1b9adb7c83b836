"""Measure each stage from a file to PostgreSQL, with an encoder and heads that cost nothing.

    python benchmarks/stages.py DUMP [--reviews 100000] [--distinct 1000] [--interfaces run worker]

The dump's first reviews are really scored, once. They are then repeated, and `free_encoder.py` replays the
model's outputs. The stages are first run one after another. Then whole commands are timed.
"""

import argparse
import os
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import psutil
import sqlalchemy as sa
import timing
from timing import show, show_header

from reviewmill.cli.session import session
from reviewmill.dumps import open_dumps
from reviewmill.pipeline import load_pipeline
from reviewmill.settings import load_settings
from reviewmill.worker.load.loader import load_dump
from reviewmill.worker.score.pool import ScoringPool
from reviewmill.worker.score.runner import BatchRunner
from reviewmill.worker.store import batches
from reviewmill.worker.store.database import open_database
from reviewmill.worker.themes import placing
from tests.servers import Postgres, running_postgres

PLUGIN = Path(__file__).with_name("free_encoder.py")
INTERFACES = {"run": timing.through_run_to_postgres, "worker": timing.through_worker}
RECORD = """
import sys, reviewmill, free_encoder, timing
free_encoder.register_analyzers()
reviewmill.analyze(timing.texts_of(sys.argv[1]), device="cpu", threads=1)
free_encoder.save()
"""


class Clocks:
    """The seconds of each stage, on the wall and on the CPUs. A stage within another counts only once."""

    def __init__(self, postgres: Postgres) -> None:
        self.stages: dict[str, Counter[str]] = {}
        self._server = psutil.Process(postgres.process.pid)
        self._running: list[str] = []
        self._last = self._read()

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        self._lap()
        self._running.append(name)
        yield
        self._lap()
        self._running.pop()

    def _lap(self) -> None:
        now = self._read()
        if self._running:
            self.stages.setdefault(self._running[-1], Counter()).update(now - self._last)
        self._last = now

    def _read(self) -> Counter[str]:
        scorers = [each for each in psutil.Process().children() if each != self._server]
        return Counter(
            wall=time.perf_counter(),
            own=time.process_time(),
            scorers=sum(map(_cpu_seconds, scorers)),
            database=sum(map(_cpu_seconds, [self._server, *self._server.children()])),
        )


def _cpu_seconds(process: psutil.Process) -> float:
    """With those of its children that have ended."""
    with suppress(psutil.Error):
        return sum(process.cpu_times()[:4])
    return 0


def measure_stages(dump: Path, count: int) -> None:
    with running_postgres() as postgres, session():
        settings = load_settings(db=postgres.new_database(), plugin=[str(PLUGIN)], device="cpu")
        pipeline = load_pipeline(settings)
        with open_database(settings.db) as database, ScoringPool(settings) as pool:
            runner = BatchRunner(database, pipeline, pool, lease_seconds=3600)
            runner.themes.warm()
            pool.warm(pool.size)
            pool.wait_until_warm()
            clocks, place = Clocks(postgres), placing.place

            def timed_place(*arguments: Any) -> None:
                with clocks.stage("giving statements their themes"):
                    place(*arguments)

            with clocks.stage("surveying the file"):
                opened = next(open_dumps([dump]))
            with clocks.stage("loading"):
                load = load_dump(database, opened, settings, pipeline.versions)
            with clocks.stage("claiming, scoring and storing"), ThreadPoolExecutor(64) as threads:
                list(threads.map(lambda _: runner.work(), range(pool.sizing.batches_at_once)))
            with clocks.stage("finding themes"), patch.object(placing, "place", timed_place):
                runner.themes.update()

            outcome = database.read(batches.count_reviews, [load.id])
            assert not outcome.failed, "The recording did not cover every review."
            rows = {name: database.read(_count, name) for name in ("mentions", "statements", "themes")}

    print(f"{outcome.scored:,} of {count:,} scored, with", *(f"{n:,} {name}," for name, n in rows.items()))
    print("Milliseconds a review. The command is one process; the others' work can be spread over cores.")
    show_header("stage", "CPU of the command", "CPU of scoring processes", "CPU of PostgreSQL", "wall")
    for name, seconds in clocks.stages.items():
        show(
            name, *(f"{1000 * seconds[each] / count:.3f}" for each in ("own", "scorers", "database", "wall"))
        )


def _count(connection: sa.Connection, table: str) -> int:
    return connection.exec_driver_sql(f"SELECT count(*) FROM mill_{table}").scalar_one()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("dump", type=Path)
    parser.add_argument("--reviews", type=int, default=100_000)
    parser.add_argument("--distinct", type=int, default=1000, help="keep it above the size of a batch")
    parser.add_argument("--interfaces", nargs="*", choices=INTERFACES, default=["run"])
    options = parser.parse_args()
    timing.compile_package()

    with TemporaryDirectory() as name:
        folder, texts = Path(name), timing.texts_of(options.dump, options.distinct)
        os.environ["FREE_ENCODER_TAPE"] = str(folder / "tape")
        once = timing.write_repeated(folder / "once.jsonl", texts, len(texts), numbered=False)
        subprocess.run([sys.executable, "-c", RECORD, once], cwd=PLUGIN.parent, check=True)

        dump = timing.write_repeated(folder / "dump.jsonl", texts, options.reviews, numbered=False)
        measure_stages(dump, options.reviews)

        show_header("through", "seconds", "reviews/s")
        for interface in options.interfaces:
            took = INTERFACES[interface](dump, "--plugin", str(PLUGIN.resolve()), "--device", "cpu")
            show(interface, f"{took.seconds:.1f}", f"{took.rate:,.0f}")


if __name__ == "__main__":
    main()
