"""Light analyzers for tests and benchmarks. A review's text tells `words` how to misbehave."""

import os
import re
import signal
import time
from pathlib import Path

from reviewmill import Analyzer, Finding, Skipped, hookimpl
from reviewmill.inference.engines.devices import DeviceError


def misbehave(order: str) -> None:
    match order.split():
        case ["raise", *_]:
            raise ValueError(order)
        case ["hang"]:
            re.match(r"(a+)+$", "a" * 99 + "b")  # It holds the interpreter's lock, too.
        case ["swell"]:
            hoard = []
            while len(hoard) < 100:
                hoard.append(b"x" * 10_000_000)
                time.sleep(0.02)
        case ["starve"]:
            raise MemoryError
        case ["device"]:
            raise DeviceError("The device cuda:0 failed: CUDA error.")
        case ["die"]:
            os.kill(os.getpid(), signal.SIGKILL)
        case ["exit"]:
            raise SystemExit(order)
        case ["wait"]:
            Path(f"waiting-{os.getpid()}").touch()
            while Path("gate").exists():
                time.sleep(0.02)


class Words(Analyzer):
    name = "words"
    version = os.environ.get("WORDS_VERSION", "1")

    def analyze(self, batch):
        if "CALLS" in os.environ:
            with Path(os.environ["CALLS"]).open("a") as calls:
                calls.writelines(f"{review.review_id}\n" for review in batch.reviews)

        for review in batch.reviews:
            if review.text.startswith("!") and "CURED" not in os.environ:
                misbehave(review.text[1:])
            if review.text.startswith("?"):
                yield Skipped("It is a question.")
            else:
                yield [Finding(word[0], span=word.span()) for word in re.finditer(r"\w+", review.text)]


class Count(Analyzer):
    name = "count"
    version = os.environ.get("COUNT_VERSION", "1")
    needs = ("words",)

    def analyze(self, batch):
        return [[Finding(value=len(words))] for words in batch.found("words")]


class Length(Analyzer):
    name = "length"
    version = "1"

    def analyze(self, batch):
        return [[Finding(value=len(review.text))] for review in batch.reviews]


@hookimpl
def register_analyzers(register):
    for analyzer in (Words(), Count(), Length()):
        register(analyzer)
