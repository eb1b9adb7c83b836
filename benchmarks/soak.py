"""Inject faults while Celery workers score a folder of nightly dumps, then check every stored finding.

    python benchmarks/soak.py [--faults 1000] [--reviews 10000] [--file-faults 8] [--workers 3] [--seed 1]

Each night brings dumps that overlap, edit earlier reviews, and hold a review that crashes an analyzer. Some
of the files are faulty, `enqueue` is killed, and each fault of a process or server comes once, while batches
are waiting. The seed fixes the dumps and the order of the faults, but not their timing.
"""

import argparse
import gzip
import json
import random
import signal
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import date, timedelta
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))

from reviewmill.worker.forgetting import forget_load
from reviewmill.worker.queue.broker import Broker
from tests.servers import Postgres, Redis, running_postgres, running_redis
from tests.worker.ledger import as_csv
from tests.worker.sites import TOY, Command, Site, eventually, findings_of, numbered

LEASE_SECONDS = 5
SCORING_SECONDS = 12
"""What a night's reviews would take one worker."""
POISONS = ("!raise", "!die", "!starve", "!exit")

# It gives batches a length of time in which faults can land, as a real model would.
PACE = """
import time
from reviewmill import Analyzer, hookimpl

class Pace(Analyzer):
    name, version = "pace", "1"

    def analyze(self, batch):
        time.sleep({seconds} * len(batch.reviews))
        return [[] for _ in batch.reviews]

@hookimpl
def register_analyzers(register):
    register(Pace())
"""


class Feed:
    """Writes dumps into a folder, and knows what they say when they are whole and taken in order."""

    def __init__(self, site: Site, chance: random.Random) -> None:
        self.site, self.chance = site, chance
        self.folder = site.folder / "in"
        self.folder.mkdir()
        self.reviews: dict[str, dict] = {}
        self.dumps: list[list[dict]] = []
        self.mendings: list[Callable[[], object]] = []
        self.mistakes: list[Path] = []
        self.faults = {
            "a dump cut in mid-line, and whole a night later": lambda rows: self.damage(rows, bytes),
            "a truncated gzip, whole a night later": lambda rows: self.damage(rows, gzip.compress),
            "an old dump sent again": lambda rows: self.send(self.chance.choice(self.dumps)),
            "a late dump, with an earlier version": self.late,
            "a narrower dump": self.narrower,
            "another feed with the same ids": self.another_feed,
            "a mistaken dump, then forgotten": self.mistaken,
        }
        self._names = (self.folder / f"{number}.csv" for number in count(1))

    def night(self, reviews: int, faults: list[str]) -> None:
        while self.mendings:
            self.mendings.pop()()

        share = max(2, reviews // (len(faults) + 1))
        rows = self.rows(share)
        rows[-1]["text"] = self.chance.choice(POISONS)
        self.send(rows)
        for name in faults:
            self.faults[name](self.rows(share))

    def rows(self, number: int) -> list[dict]:
        """Some recent reviews, a fifth of them edited on the same day or a later one, and some new ones."""
        recent = [row for row in list(self.reviews.values())[-5 * number :] if row["text"] not in POISONS]
        rows = self.chance.sample(recent, min(len(recent), number // 2))
        for place, row in enumerate(rows[: 1 + len(rows) // 5]):
            day = row["date"] + timedelta(days=self.chance.randrange(2))
            rows[place] = row | {"date": day, "text": f"{row['text']} edit{len(self.dumps)}"}

        new = numbered(number, start=len(self.reviews)).items()
        return rows + [
            {"review_id": key, "sku": "mug", "date": date(2020, 1, 9), "text": text} for key, text in new
        ]

    def send(self, rows: list[dict]) -> Path:
        for row in rows:
            stored = self.reviews.get(row["review_id"], row)
            if row.get("date", stored["date"]) >= stored["date"]:
                self.reviews[row["review_id"]] = stored | {name: cell for name, cell in row.items() if cell}
        self.dumps.append(rows)
        return self.write(rows)

    def write(self, rows: list[dict]) -> Path:
        (path := next(self._names)).write_text(as_csv(rows))
        return path

    def damage(self, rows: list[dict], pack: Callable[[bytes], bytes]) -> None:
        path = self.send(rows)
        whole = pack(path.read_bytes())
        path.write_bytes(whole[: -self.chance.randint(2, 9)])
        self.mendings.append(lambda: path.write_bytes(whole))

    def late(self, rows: list[dict]) -> None:
        self.send([rows[0] | {"date": date(2020, 1, 1), "text": "An earlier version"}, *rows[1:]])

    def narrower(self, rows: list[dict]) -> None:
        texts = {row["review_id"]: row["text"] for row in rows if row["review_id"] in self.reviews} | {
            "r0": ""
        }
        self.send([{"review_id": key, "text": text} for key, text in texts.items()])

    def another_feed(self, rows: list[dict]) -> None:
        self.mendings.append(self.write([self.reviews["r0"] | {"sku": "tent", "text": "A tent"}]).unlink)

    def mistaken(self, rows: list[dict]) -> None:
        stray = rows[-1] | {"review_id": f"stray{len(self.dumps)}-{len(self.mistakes)}"}
        self.mistakes.append(self.write([rows[0] | {"text": "A mistake"}, stray]))

    def forget_mistakes(self) -> None:
        while self.mistakes:
            name = f"in/{self.mistakes.pop().name}"
            for load_id in self.site.column(f"SELECT id FROM mill_loads WHERE file = '{name}'"):
                forget_load(self.site.database, load_id, 500)


class Soak:
    def __init__(self, site: Site, postgres: Postgres, redis: Redis, options: argparse.Namespace) -> None:
        self.site, self.postgres, self.redis, self.options = site, postgres, redis, options
        self.chance = random.Random(options.seed)
        self.whim = random.Random(options.seed)  # Its draws depend on timing, so the dumps do not use it.
        self.feed = Feed(site, self.chance)
        self.workers = [site.start("worker") for _ in range(options.workers)]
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

    def night(self) -> None:
        file_faults = self.chance.choices(list(self.feed.faults), k=self.options.file_faults)
        self.feed.night(self.options.reviews, file_faults)
        self.injected.update(file_faults)
        self.kill_enqueue()

        enqueue = self.site.start("enqueue", "in")
        for name in self.chance.sample(list(self.faults), len(self.faults)):
            while not (waiting := self.waiting()) and enqueue.process.poll() is None:
                time.sleep(0.5)
            if waiting:
                self.faults[name]()
                self.injected[name] += 1
                time.sleep(self.whim.uniform(0.1, 0.8))

        assert enqueue.process.wait() in (0, 1, 3), enqueue.output  # For refused dumps, and for the poison.
        self.feed.forget_mistakes()
        # The next night's edits find some reviews still unscored.
        eventually(lambda: self.waiting() <= self.options.reviews)

    def kill_enqueue(self) -> None:
        """Once it has begun some of the night's loads."""
        begun = "SELECT count(*) FROM mill_loads"
        enough = self.site.column(begun)[0] + self.whim.randint(1, 1 + self.options.file_faults // 2)
        command = self.site.start("enqueue", "in")
        while command.process.poll() is None and self.site.column(begun)[0] < enough:
            time.sleep(0.2)
        self.injected["kill -9 of enqueue"] += command.process.poll() is None
        command.kill()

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
        Broker(self.redis.url).publish(
            self.site.column("SELECT id FROM mill_batches ORDER BY id DESC LIMIT 100")
        )

    def check(self) -> dict[str, int]:
        self.feed.night(2, [])
        enqueue = self.site.start("enqueue", "in")
        assert enqueue.process.wait() in (0, 3), enqueue.output
        while left := self.waiting():
            eventually(lambda left=left: self.waiting() < left)

        reviews = {key: row["text"] for key, row in self.feed.reviews.items()}
        said = {(key, row["text"], row["sku"], row["date"]) for key, row in self.feed.reviews.items()}
        stored = self.site.rows("SELECT review_id, text, product_id, date(reviewed_at) FROM review_sentiment")
        poisoned = {key for key, text in reviews.items() if text in POISONS}
        expected = findings_of(reviews)
        expected -= Counter(row for row in expected if row[0] in poisoned and row[1] != "length")
        found, statuses = self.site.findings(), self.site.statuses()
        return {
            "reviews lost": len(reviews.keys() - statuses.keys()),
            "reviews doubled or stray": len(stored) - len(statuses.keys() & reviews.keys()),
            "reviews in the wrong version": len(set(stored) - said),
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
    parser.add_argument("--faults", type=int, default=1000)
    parser.add_argument("--reviews", type=int, default=10_000, help="the most new ones a night")
    parser.add_argument("--file-faults", type=int, default=8, help="a night")
    parser.add_argument("--workers", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()

    began = time.perf_counter()
    with (
        TemporaryDirectory() as folder,
        running_postgres() as postgres,
        running_redis() as redis,
        closing(Site(Path(folder), postgres.new_database())) as site,
    ):
        (site.folder / "pace.py").write_text(PACE.format(seconds=SCORING_SECONDS / options.reviews))
        site.database.prepare()
        site.environment |= {
            "REVIEWMILL_BROKER": redis.url,
            "REVIEWMILL_PLUGIN": json.dumps([str(TOY), "pace.py"]),
            "REVIEWMILL_BATCH_SIZE": "500",
            "REVIEWMILL_LEASE_SECONDS": str(LEASE_SECONDS),
        }

        soak = Soak(site, postgres, redis, options)
        while soak.injected.total() < options.faults:
            soak.night()
            print(f"{soak.injected.total()} faults", file=sys.stderr)
        problems = soak.check()

    seconds = time.perf_counter() - began
    print(f"{len(soak.feed.reviews):,} reviews on {options.workers} workers, in {seconds:.0f} s.\n")
    print("| what | count |\n| --- | --- |")
    for name, times in {**soak.injected, "faults in all": soak.injected.total(), **problems}.items():
        print(f"| {name} | {times:,} |")
    sys.exit(any(problems.values()))


if __name__ == "__main__":
    main()
