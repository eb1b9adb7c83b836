"""A folder, a database and real `reviewmill` processes, as an operator would have them."""

import csv
import json
import os
import re
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from reviewmill.worker.store.database import Database

TOY = Path(__file__).with_name("toy.py")
BUILT_INS = ["language", "stars", "ate", "polarity", "opinions", "statements", "topics"]
PATIENCE_SECONDS = 90


def numbered(count: int, start: int = 0) -> dict[str, str]:
    return {f"r{number}": f"Review number {number}" for number in range(start, start + count)}


def findings_of(reviews: Mapping[str, str]) -> Counter[tuple]:
    """What an undisturbed run of the toy analyzers stores."""
    found: Counter[tuple] = Counter()
    for review_id, text in reviews.items():
        words = list(re.finditer(r"\w+", text))
        found.update((review_id, "words", word[0], None, *word.span()) for word in words)
        found[review_id, "count", None, len(words), None, None] += 1
        found[review_id, "length", None, len(text), None, None] += 1
    return found


def eventually(condition: Callable[[], object]):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.05)
    return outcome


@dataclass
class Command:
    process: subprocess.Popen[bytes]
    log: Path

    @property
    def output(self) -> str:
        return self.log.read_text()

    def says(self, words: str) -> None:
        eventually(lambda: words in self.output or self.process.poll() is not None)
        assert words in self.output

    def ends(self, status: int = 0, seconds: float = PATIENCE_SECONDS) -> str:
        assert self.process.wait(seconds) == status, self.output
        assert "Traceback" not in self.output
        return self.output

    def signal(self, number: int) -> None:
        self.process.send_signal(number)

    def kill(self) -> None:
        self.signal(signal.SIGKILL)
        self.process.wait()


class Site:
    def __init__(self, folder: Path, db: str) -> None:
        self.folder = folder
        self.database = Database(db)
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith("REVIEWMILL_")},
            "REVIEWMILL_DB": db,
            "REVIEWMILL_PLUGIN": json.dumps([str(TOY)]),
            "REVIEWMILL_DISABLE": json.dumps(BUILT_INS),
            "REVIEWMILL_BATCH_SIZE": "10",
            "REVIEWMILL_PROCESSES": "1",
            "REVIEWMILL_LEASE_SECONDS": "3",
        }
        self._commands: list[Command] = []

    def close(self) -> None:
        for command in self._commands:
            command.kill()
        self.database.close()

    def dump(self, reviews: Mapping[str, str], name: str = "dump.csv") -> str:
        with (self.folder / name).open("w", newline="") as file:
            csv.writer(file).writerows([("review_id", "text"), *reviews.items()])
        return name

    def start(self, *arguments: str, program: str = "reviewmill", **environment: str) -> Command:
        log = self.folder / f"command-{len(self._commands)}.log"
        with log.open("wb") as output:
            process = subprocess.Popen(
                [sys.executable, "-m", program, *arguments],
                cwd=self.folder,
                env=self.environment | environment,
                stdout=output,
                stderr=output,
            )
        self._commands.append(Command(process, log))
        return self._commands[-1]

    def run(self, *arguments: str, status: int = 0, **environment: str) -> str:
        return self.start(*arguments, **environment).ends(status)

    def worker(self, *arguments: str, **environment: str) -> Command:
        worker = self.start("worker", *arguments, **environment)
        worker.says("ready")
        return worker

    def rows(self, query: str) -> list[tuple]:
        return self.database.read(
            lambda connection: [tuple(row) for row in connection.execute(sa.text(query))]
        )

    def column(self, query: str) -> list:
        return [value for (value,) in self.rows(query)]

    def findings(self) -> Counter[tuple]:
        return Counter(
            self.rows("SELECT review_id, analyzer, label, value, start_char, end_char FROM review_findings")
        )

    def statuses(self) -> dict[str, str]:
        return dict(self.rows("SELECT review_id, status FROM review_sentiment"))

    def close_gate(self) -> None:
        """Hold any analyzer that reaches the review "!wait"."""
        (self.folder / "gate").touch()

    def open_gate(self) -> None:
        (self.folder / "gate").unlink()

    def held_at_gate(self) -> int:
        """The id of a scoring process that has reached the gate."""

        def arrivals() -> set[int]:
            return {int(path.name.partition("-")[2]) for path in self.folder.glob("waiting-*")}

        return eventually(arrivals).pop()

    def settles_on(self, reviews: Mapping[str, str]) -> None:
        """Every load ends, with just the results of an undisturbed run."""
        eventually(lambda: set(self.column("SELECT state FROM load_progress")) == {"done"})
        assert self.statuses() == dict.fromkeys(reviews, "scored")
        assert self.findings() == findings_of(reviews)
