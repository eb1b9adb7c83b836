"""Times whole commands, and watches the memory of their processes."""

import compileall
import json
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread

import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))

import reviewmill
from reviewmill.dumps import open_dumps
from tests.servers import running_postgres, running_redis

REVIEWMILL = [sys.executable, "-m", "reviewmill"]
PYTHON_API = """
import json, sys, reviewmill
results = reviewmill.analyze([json.loads(line)["text"] for line in open(sys.argv[1])])
print(sum(result.status == "scored" for result in results), "scored,")
"""
SAMPLE_SECONDS = 0.05


@dataclass(frozen=True)
class Timing:
    seconds: float
    output: str

    @property
    def scored(self) -> int:
        """The reviews that were neither skipped nor failed. Only these count towards a speed."""
        return int(re.findall(r"([\d,]+) scored,", self.output)[-1].replace(",", ""))

    @property
    def rate(self) -> float:
        return self.scored / self.seconds


def compile_package() -> None:
    """Write its bytecode, as pip does for anything but an editable install."""
    package = Path(reviewmill.__file__).parent
    for folder in {package, *(each.resolve() for each in package.iterdir() if each.is_symlink())}:
        compileall.compile_dir(folder, quiet=1)


def texts_of(dump: Path, most: int | None = None) -> list[str]:
    return [row.text for row in islice(next(open_dumps([dump])).rows(), most) if row.text]


def write_repeated(dump: Path, texts: Sequence[str], count: int, *, numbered: bool) -> Path:
    """So many reviews, with the usual columns. `numbered` makes each text differ from its repeats."""
    with dump.open("w") as file:
        for number, text in enumerate(islice(cycle(texts), count)):
            review = {
                "review_id": f"{number * 0x9E3779B97F4A7C15 % 2**64:x}",
                "product_id": f"p{number % 4999}",
                "author": f"a{number}",
                "stars": number % 5 + 1,
                "date": str(datetime(2020, 1, 1) + timedelta(seconds=97 * number)),
                "text": f"{text} ({number})" if numbered else text,
            }
            print(json.dumps(review), file=file)
    return dump


def timed(*command: object, helper: subprocess.Popen[bytes] | None = None) -> Timing:
    """It runs in an empty folder, and is given up if the process that it waits for has ended."""
    with TemporaryDirectory() as folder, (Path(folder) / "log").open("w+") as log:
        began = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), cwd=folder, stdout=log, stderr=log)
        if helper:
            Thread(target=lambda: (helper.wait(), process.terminate()), daemon=True).start()
        status, seconds = process.wait(), time.perf_counter() - began
        log.seek(0)
        return sys.exit(log.read()) if status else Timing(seconds, log.read())


def through_python(dump: Path) -> Timing:
    return timed(sys.executable, "-c", PYTHON_API, dump)


def through_run(dump: Path, *options: object) -> Timing:
    return timed(*REVIEWMILL, "run", dump, *options)


def through_run_to_postgres(dump: Path, *options: object) -> Timing:
    with running_postgres() as postgres:
        return through_run(dump, "--db", postgres.new_database(), *options)


def through_worker(dump: Path, *options: str) -> Timing:
    """The worker starts with the clock, as `enqueue` does."""
    with running_postgres() as postgres, running_redis() as redis, TemporaryDirectory() as folder:
        options = ("--db", postgres.new_database(), "--broker", redis.url, *options)
        log = Path(folder) / "worker.log"
        with (
            log.open("w") as output,
            subprocess.Popen(
                [*REVIEWMILL, "worker", *options], cwd=folder, stdout=output, stderr=output
            ) as worker,
        ):
            try:
                return timed(*REVIEWMILL, "enqueue", dump, "--wait", *options, helper=worker)
            finally:
                if worker.poll() is not None:
                    print(log.read_text(), file=sys.stderr)
                worker.terminate()


@dataclass
class Memory:
    """The greatest total, in MB, of all of reviewmill's processes at one moment. No server is counted."""

    resident: float = 0
    distinct: float = 0
    """With the libraries that the processes share counted once, and not once for each."""


@contextmanager
def watching_memory() -> Iterator[Memory]:
    peak, done = Memory(), Event()

    def watch() -> None:
        processes: set[psutil.Process] = set()
        for tick in cycle(range(5)):
            if done.wait(SAMPLE_SECONDS):
                return
            if not tick:  # To look for them takes a hundred times as long as to measure them.
                processes.update(filter(_is_ours, psutil.Process().children(recursive=True)))

            sizes = []
            for process in processes:
                with suppress(psutil.Error):
                    sizes.append(process.memory_info())
            resident, shared = sum(each.rss for each in sizes), [each.shared for each in sizes]
            peak.resident = max(peak.resident, resident / 1e6)
            peak.distinct = max(peak.distinct, (resident - sum(shared) + max(shared, default=0)) / 1e6)

    watcher = Thread(target=watch)
    watcher.start()
    try:
        yield peak
    finally:
        done.set()
        watcher.join()


def _is_ours(process: psutil.Process) -> bool:
    """Until a new process has started its own program, it shows its parent's memory as well as its name."""
    with suppress(psutil.Error):
        command = process.cmdline()
        return command[:1] == [sys.executable] and command != psutil.Process(process.ppid()).cmdline()
    return False


def show(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def show_header(*titles: str) -> None:
    print()
    show(*titles)
    show(*["---"] * len(titles))
