"""Time loading, the queue, the store and `status` on both databases, and Celery beside `run`.

    python benchmarks/scale.py DATA [--rows 100000 1000000] [--nightly 50000] [--real 5000]

DATA holds stars/yelp-open.test.jsonl.gz, whose reviews are repeated with a number in each. Every figure is
for a whole command, with its start-up; only the Celery worker is already running when its clock starts.
"""

import argparse
import csv
import gzip
import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime, timedelta
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import show, show_header

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.servers import Postgres, running_postgres, running_redis
from tests.worker.sites import Site

ROOT = Path(__file__).parents[1]
REFUNDS = ROOT / "examples" / "refunds.py"
IDLE = """
from reviewmill import Analyzer, hookimpl

class Idle(Analyzer):
    name, version = "idle", "1"

    def analyze(self, batch):
        return [[] for _ in batch.reviews]

@hookimpl
def register_analyzers(register):
    register(Idle())
"""

# It stores as much as the built-in analyzers do, at almost no cost.
LOOKALIKES = """
import re
from itertools import islice
from reviewmill import Analyzer, Finding, hookimpl

class Lookalike(Analyzer):
    version = "1"

    def __init__(self, name, count, label=None, data=None):
        self.name, self.count, self.label, self.data = name, count, label, data

    def analyze(self, batch):
        for review in batch.reviews:
            words = islice(re.finditer(r"[a-z]{5,}", review.text), self.count)
            yield [Finding(self.label or word[0], 0.5, 0.9, word.span(), self.data) for word in words]

@hookimpl
def register_analyzers(register):
    register(Lookalike("language", 1, "en"), replace=True)
    register(Lookalike("stars", 1, "positive", {"stars": 4}), replace=True)
    register(Lookalike("ate", 7, data={"sentence": [0, 5]}), replace=True)
    register(Lookalike("polarity", 7, "positive"), replace=True)
    register(Lookalike("opinions", 3), replace=True)
    register(Lookalike("topics", 3, "staff"), replace=True)
"""


def write_dump(path: Path, data: Path, count: int, start: int = 0) -> str:
    with gzip.open(data / "stars" / "yelp-open.test.jsonl.gz") as lines:
        real = [json.loads(line) for line in lines]

    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["review_id", "product_id", "stars", "date", "text", "useful"])
        for number, review in enumerate(islice(cycle(real), start, start + count), start):
            scattered_id = f"{number * 0x9E3779B97F4A7C15 % 2**64:x}"
            date = datetime(2020, 1, 1) + timedelta(seconds=97 * number)
            text = f"{review['text']} ({number})"
            writer.writerow([scattered_id, f"p{number % 5000}", review["stars"], date, text, number % 7])
    return str(path)


@contextmanager
def new_site(kind: str, postgres: Postgres) -> Iterator[Site]:
    """An empty database and an empty Redis, with the product's default settings."""
    with TemporaryDirectory() as folder, running_redis() as redis:
        db = postgres.new_database() if kind == "postgresql" else f"{folder}/reviews.db"
        with closing(Site(Path(folder), db)) as site:
            for setting in ("BATCH_SIZE", "PROCESSES", "LEASE_SECONDS"):
                del site.environment[f"REVIEWMILL_{setting}"]
            (site.folder / "idle.py").write_text(IDLE)
            site.environment |= {"REVIEWMILL_BROKER": redis.url, "REVIEWMILL_PLUGIN": '["idle.py"]'}
            yield site
        if kind == "postgresql":
            postgres.drop_database(db)


def timed(site: Site, *arguments: str) -> tuple[float, float]:
    """A command's seconds, and its peak memory in MB."""
    began = time.perf_counter()
    command = site.start(*arguments)
    _, status, usage = os.wait4(command.process.pid, 0)
    if status:
        sys.exit(command.output)
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def drain(site: Site) -> float:
    """The seconds from a worker's being ready until nothing waits."""
    worker = site.worker()
    began = time.perf_counter()
    while site.rows("SELECT 1 FROM mill_batches WHERE finished_at IS NULL LIMIT 1"):
        time.sleep(0.1)
    seconds = time.perf_counter() - began
    worker.kill()
    return seconds


def measure_queue(site: Site, dump: str, rows: int) -> list[str]:
    loading, memory = timed(site, "enqueue", dump)
    scoring = drain(site)
    status, _ = timed(site, "status")
    assert site.column("SELECT scored FROM load_progress") == [rows]
    return [f"{rows / loading:,.0f}", f"{memory:.0f}", f"{rows / scoring:,.0f}", f"{status:.2f}"]


def measure_nightly(site: Site, dump: str, next_night: str, rows: int) -> list[str]:
    (site.folder / "lookalikes.py").write_text(LOOKALIKES)
    site.environment |= {"REVIEWMILL_PLUGIN": '["lookalikes.py"]', "REVIEWMILL_DISABLE": '["statements"]'}
    commands = [
        ["run", dump],
        ["rescore", "--plugin", "lookalikes.py", "--plugin", str(REFUNDS)],
        ["enqueue", next_night],
    ]
    return [f"{rows / timed(site, *command)[0]:,.0f}" for command in commands]


def measure_models(site: Site, dump: str, *, through_celery: bool) -> float:
    del site.environment["REVIEWMILL_PLUGIN"], site.environment["REVIEWMILL_DISABLE"]
    if through_celery:
        site.worker()
    return timed(site, *(["enqueue", "--wait"] if through_celery else ["run"]), dump)[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, nargs="*", default=[100_000, 1_000_000])
    parser.add_argument("--nightly", type=int, default=50_000, help="reviews to rescore; 0 for none")
    parser.add_argument("--real", type=int, default=5000, help="reviews for the real models; 0 for none")
    parser.add_argument("--databases", nargs="+", default=["sqlite", "postgresql"])
    options = parser.parse_args()

    with TemporaryDirectory() as folder, running_postgres() as postgres:
        path = Path(folder) / "dump.csv"
        show_header(
            "database", "reviews", "load, rows/s", "load, MB", "idle analyzer, reviews/s", "status, s"
        )
        for rows in options.rows:
            dump = write_dump(path, options.data, rows)
            for kind in options.databases:
                with new_site(kind, postgres) as site:
                    show(kind, f"{rows:,}", *measure_queue(site, dump, rows))

        if rows := options.nightly:
            dump = write_dump(path, options.data, rows)
            next_night = write_dump(path.with_stem("next"), options.data, rows, start=rows // 10)
            show_header(
                "database",
                "reviews",
                "run with 22 cheap findings each, reviews/s",
                "rescore with a regex plugin, reviews/s",
                "load with 90% overlap, rows/s",
            )
            for kind in options.databases:
                with new_site(kind, postgres) as site:
                    show(kind, f"{rows:,}", *measure_nightly(site, dump, next_night, rows))

        if options.real:
            dump = write_dump(path, options.data, options.real)
            show_header("database", "reviews", "run, reviews/s", "Celery, reviews/s", "Celery / run")
            for kind in options.databases:
                speeds = []
                for through_celery in (False, True):
                    with new_site(kind, postgres) as site:
                        speeds.append(
                            options.real / measure_models(site, dump, through_celery=through_celery)
                        )
                show(
                    kind,
                    f"{options.real:,}",
                    *(f"{speed:.0f}" for speed in speeds),
                    f"{speeds[1] / speeds[0]:.0%}",
                )


if __name__ == "__main__":
    main()
