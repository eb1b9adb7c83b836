"""Time reviewmill through each interface, beside nlptown's star classifier, in one run.

    python benchmarks/speed.py DUMP... [--interfaces run worker python] [--most 50000] [--peer-sample 150]

reviewmill's clock covers a whole command, start-up included, with every default analyzer. The peer gives
stars alone, is loaded before its clock starts, and is timed on an even sample of the same reviews.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from threading import Event, Thread

import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))

from reviewmill.dumps import open_dumps
from reviewmill.inference.engines.devices import core_count
from reviewmill.inference.engines.onnx import OnnxEngine
from tests.servers import running_postgres, running_redis

PEER = "nlptown/bert-base-multilingual-uncased-sentiment"
REVIEWMILL = [sys.executable, "-m", "reviewmill"]
PYTHON_API = (
    "import json, sys, reviewmill; reviewmill.analyze([json.loads(r)['text'] for r in open(sys.argv[1])])"
)

Scorer = Callable[[list[str]], object]


def peers(folder: Path, sample: Sequence[str]) -> tuple[Scorer, Scorer]:
    """The peer as it is usually run, and as our own int8 graph on all cores, which is the fastest we know."""
    import numpy as np
    import torch
    from transformers import pipeline

    from reviewmill.inference.engines.torch.int8 import write_graph

    usual = pipeline("text-classification", PEER, truncation=True)
    model = usual.model

    def tokenise(texts: Sequence[str]) -> list[np.ndarray]:
        return [np.array(ids) for ids in usual.tokenizer(list(texts), truncation=True)["input_ids"]]

    write_graph(model.bert, tokenise(sample), folder / "model.onnx")
    engine = OnnxEngine(folder, core_count())

    @torch.inference_mode()
    def tuned(texts: list[str]) -> object:
        first_tokens = np.stack([vectors[:1] for vectors in engine.encode(tokenise(texts))])
        return model.classifier(model.bert.pooler(torch.from_numpy(first_tokens))).argmax(-1)

    return usual, tuned


def rate_of(peer: Scorer, texts: list[str], count: int) -> float:
    """The sample runs evenly from the shortest review to the longest, so its mean length is the dump's."""
    by_length = sorted(texts, key=len)
    sample = [by_length[int((place + 0.5) * len(texts) / count)] for place in range(count)]
    peer(sample[:3])
    began = time.perf_counter()
    peer(sample)
    return count / (time.perf_counter() - began)


def seconds_of(command: Sequence[object], folder: str) -> float:
    began = time.perf_counter()
    subprocess.run(list(map(str, command)), cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - began


def through_run(dump: Path, folder: str) -> float:
    return seconds_of([*REVIEWMILL, "run", dump], folder)


def through_python(dump: Path, folder: str) -> float:
    return seconds_of([sys.executable, "-c", PYTHON_API, dump], folder)


def through_worker(dump: Path, folder: str) -> float:
    """The worker starts with the clock, as `enqueue` does."""
    with running_postgres() as postgres, running_redis() as redis:
        servers = ["--db", postgres.new_database(), "--broker", redis.url]
        with subprocess.Popen(
            [*REVIEWMILL, "worker", *servers],
            cwd=folder,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        ) as worker:
            try:
                return seconds_of([*REVIEWMILL, "enqueue", dump, "--wait", *servers], folder)
            finally:
                worker.terminate()


INTERFACES = {"run": through_run, "worker": through_worker, "python": through_python}


@contextmanager
def watching_memory() -> Iterator[list[int]]:
    """Samples of the resident memory of all the Python processes that are started meanwhile."""
    samples, done = [0], Event()

    def watch() -> None:
        while not done.wait(0.25):
            with suppress(psutil.Error):
                children = psutil.Process().children(recursive=True)
                samples.append(sum(c.memory_info().rss for c in children if "python" in c.name().lower()))

    watcher = Thread(target=watch)
    watcher.start()
    try:
        yield samples
    finally:
        done.set()
        watcher.join()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("dumps", type=Path, nargs="+")
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=list(INTERFACES))
    parser.add_argument("--most", type=int, default=50_000, help="reviews to take from each dump")
    parser.add_argument(
        "--peer-sample", type=int, default=150, help="the tuned peer gets three times as many"
    )
    options = parser.parse_args()
    os.environ["TRANSFORMERS_VERBOSITY"] = "error"

    dumps = {
        path.name: [row.text for row in islice(next(open_dumps([path])).rows(), options.most) if row.text]
        for path in options.dumps
    }
    print(
        "| dump | reviews | characters | through | reviews/s | MB | usual peer | ratio | tuned peer | ratio |"
    )
    print("| --- " * 10 + "|")
    with TemporaryDirectory() as scratch:
        usual, tuned = peers(Path(scratch), next(iter(dumps.values()))[:8])
        for name, texts in dumps.items():
            peer_rates = (
                rate_of(usual, texts, options.peer_sample),
                rate_of(tuned, texts, 3 * options.peer_sample),
            )
            dump = Path(scratch) / "dump.jsonl"
            dump.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))

            for interface in options.interfaces:
                with TemporaryDirectory() as folder, watching_memory() as memory:
                    rate = len(texts) / INTERFACES[interface](dump, folder)
                sizes = f"{len(texts):,} | {sum(map(len, texts)) / len(texts):,.0f}"
                ratios = " | ".join(f"{peer:.1f} | {rate / peer:.1f}x" for peer in peer_rates)
                print(
                    f"| {name} | {sizes} | {interface} | {rate:.0f} | {max(memory) / 1e6:.0f} | {ratios} |",
                    flush=True,
                )

        for command in (
            [*REVIEWMILL, "analyze", "The battery dies by noon."],
            [sys.executable, "-c", "import reviewmill"],
        ):
            seconds = median(seconds_of(command, scratch) for _ in range(5))
            print(f"\n`python {shlex.join(command[1:])}`: {seconds:.2f} s")


if __name__ == "__main__":
    main()
