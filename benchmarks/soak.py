"""Inject faults while three Celery workers score nightly dumps, then check every stored finding.

    python benchmarks/soak.py [--reviews 200000] [--faults 120] [--seed 1]

The dumps overlap, edit some reviews of the night before, and hold reviews that crash an analyzer. Each fault
comes while batches are waiting. The seed fixes the dumps and the order of the faults, but not their timing.
"""

import argparse
import json
import random
import signal
import sys
import threading
import time
from collections import Counter
from contextlib import closing, suppress
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))

from reviewmill.worker.queue.broker import Broker
from tests.servers import Postgres, Redis, running_postgres, running_redis
from tests.worker.sites import TOY, Command, Site, eventually, findings_of, numbered

WORKERS = 3
LEASE_SECONDS = 3
REVIEWS_A_NIGHT = 10_000
POISONS = ("!raise", "!die", "!starve", "!exit")

# It gives batches a length of time in which faults can land, as a real model would.
PACE = """
import time
from reviewmill import Analyzer, hookimpl

class Pace(Analyzer):
    name, version = "pace", "1"

    def analyze(self, batch):
        time.sleep(0.001 * len(batch.reviews))
        return [[] for _ in batch.reviews]

@hookimpl
def register_analyzers(register):
    register(Pace())
"""


class Soak:
    def __init__(self, site: Site, postgres: Postgres, redis: Redis, chance: random.Random) -> None:
        self.site, self.postgres, self.redis, self.chance = site, postgres, redis, chance
        self.whim = random.Random(chance.random())  # Its draws depend on timing, so the dumps do not use it.
        self.workers = [site.start("worker") for _ in range(WORKERS)]
        self.reviews: dict[str, str] = {}
        self.due: list[str] = []
        self.injected: Counter[str] = Counter()
        self.faults = {
            "kill -9 of a scoring process": self.kill_child,
            "kill -9 of a worker": lambda: self.replace_worker(signal.SIGKILL),
            "SIGTERM to a worker": lambda: self.replace_worker(signal.SIGTERM),
            "a worker paused past its lease": self.pause_worker,
            "Redis restarted empty": redis.restart,
            "PostgreSQL crashed and restarted": postgres.restart,
            "messages delivered again": self.repeat_messages,
        }

    def night(self, count: int, faults: list[str]) -> None:
        recent = list(self.reviews.items())[-count // 5 :]
        edits = {
            key: f"{text} edited"
            for key, text in self.chance.sample(recent, len(recent) // 10)
            if text[0] != "!"
        }
        new = numbered(count, start=len(self.reviews))
        new[self.chance.choice(list(new))] = self.chance.choice(POISONS)
        tonight = dict(recent) | edits | new
        self.reviews |= tonight
        self.enqueue(self.site.dump(tonight, f"{len(self.reviews)}.csv"))

        self.due += faults  # Those that find nothing waiting are kept for the next night.
        while self.due and self.waiting():
            name = self.due.pop(0)
            self.faults[name]()
            self.injected[name] += 1
            time.sleep(self.whim.uniform(0.1, 0.8))
        eventually(
            lambda: self.waiting() <= count
        )  # The next night's edits find some reviews still unscored.

    def enqueue(self, dump: str) -> None:
        """Kill the command once it has stored something, and run it again."""
        progress = f"SELECT state FROM load_progress WHERE file = '{dump}' AND rows_read > 0"
        first = self.site.start("enqueue", dump)
        eventually(lambda: self.site.rows(progress))
        first.kill()
        self.injected["kill -9 of enqueue in mid-load"] += self.site.column(progress) == ["loading"]
        second = self.site.start("enqueue", dump)
        assert second.process.wait() in (0, 3), second.output  # 3 if the poison has already been found.

    def waiting(self) -> int:
        return self.site.column("SELECT coalesce(sum(size), 0) FROM mill_batches WHERE finished_at IS NULL")[
            0
        ]

    def running_worker(self) -> Command:
        def running() -> list[Command]:
            ready = [worker for worker in self.workers if "ready" in worker.output]
            return [
                each for each in ready if psutil.Process(each.process.pid).status() != psutil.STATUS_STOPPED
            ]

        return self.whim.choice(eventually(running))

    def kill_child(self) -> None:
        def children() -> list[psutil.Process]:
            return [child for each in self.workers for child in psutil.Process(each.process.pid).children()]

        with suppress(psutil.NoSuchProcess):
            self.whim.choice(eventually(children)).kill()

    def replace_worker(self, stop: signal.Signals) -> None:
        worker = self.running_worker()
        worker.signal(stop)
        self.workers[self.workers.index(worker)] = self.site.start("worker")

    def pause_worker(self) -> None:
        worker = self.running_worker()
        worker.signal(signal.SIGSTOP)
        threading.Timer(LEASE_SECONDS + 2, worker.signal, [signal.SIGCONT]).start()

    def repeat_messages(self) -> None:
        Broker(self.redis.url).publish(self.site.column("SELECT id FROM mill_batches"))

    def check(self) -> dict[str, int]:
        eventually(lambda: not self.waiting())
        poisoned = {key for key, text in self.reviews.items() if text in POISONS}
        expected = findings_of(self.reviews)
        expected -= Counter(row for row in expected if row[0] in poisoned and row[1] != "length")
        found, statuses = self.site.findings(), self.site.statuses()
        return {
            "reviews lost": len(self.reviews.keys() - statuses.keys()),
            "reviews doubled": self.site.column("SELECT count(*) FROM review_sentiment")[0] - len(statuses),
            "reviews with the wrong status": sum(
                status != ("failed" if key in poisoned else "scored") for key, status in statuses.items()
            ),
            "findings missing": (expected - found).total(),
            "findings doubled or stale": (found - expected).total(),
            "workers that died of themselves": sum(
                worker.process.poll() is not None for worker in self.workers
            ),
            "tracebacks in logs": sum(
                log.read_text().count("Traceback") for log in self.site.folder.glob("*.log")
            ),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--reviews", type=int, default=200_000)
    parser.add_argument("--faults", type=int, default=120)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()

    nights = max(1, options.reviews // REVIEWS_A_NIGHT)
    began = time.perf_counter()
    with (
        TemporaryDirectory() as folder,
        running_postgres() as postgres,
        running_redis() as redis,
        closing(Site(Path(folder), postgres.new_database())) as site,
    ):
        (site.folder / "pace.py").write_text(PACE)
        site.database.prepare()
        site.environment |= {
            "REVIEWMILL_BROKER": redis.url,
            "REVIEWMILL_PLUGIN": json.dumps([str(TOY), "pace.py"]),
            "REVIEWMILL_BATCH_SIZE": "500",
            "REVIEWMILL_LEASE_SECONDS": str(LEASE_SECONDS),
        }

        soak = Soak(site, postgres, redis, random.Random(options.seed))
        faults = list(islice(cycle(soak.faults), options.faults - nights))
        soak.chance.shuffle(faults)
        for night in range(nights):
            soak.night(options.reviews // nights, faults[night::nights])
        problems = soak.check()

    print(f"{len(soak.reviews):,} reviews on {WORKERS} workers, in {time.perf_counter() - began:.0f} s.\n")
    print("| what | count |\n| --- | --- |")
    for name, count in {**soak.injected, "faults in all": soak.injected.total(), **problems}.items():
        print(f"| {name} | {count:,} |")
    sys.exit(any(problems.values()))


if __name__ == "__main__":
    main()
