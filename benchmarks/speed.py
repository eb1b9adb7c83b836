"""Time reviewmill through each interface, beside nlptown's star classifier, in one run.

    python benchmarks/speed.py DUMP... [--interfaces run worker python] [--most 50000] [--peer-sample 150]

A dump may be in any language. reviewmill's clock covers a whole command, start-up included, with every
default analyzer, and a review that it skips does not count. The peer gives stars alone, is loaded before its
clock starts, and is timed on an even sample of the same reviews.
"""

import argparse
import json
import os
import shlex
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import timing
from timing import REVIEWMILL, show, show_header

from reviewmill.inference.engines.devices import core_count
from reviewmill.inference.engines.onnx import OnnxEngine

PEER = "nlptown/bert-base-multilingual-uncased-sentiment"
INTERFACES = {"run": timing.through_run, "worker": timing.through_worker, "python": timing.through_python}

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
    os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
    timing.compile_package()

    dumps = {path.name: timing.texts_of(path, options.most) for path in options.dumps}
    show_header(
        *("dump", "reviews", "characters", "through", "scored", "reviews/s", "MB", "MB, libraries once"),
        *("usual peer", "ratio", "tuned peer", "ratio"),
    )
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
                with timing.watching_memory() as memory:
                    took = INTERFACES[interface](dump)
                show(
                    *(name, f"{len(texts):,}", f"{sum(map(len, texts)) / len(texts):,.0f}", interface),
                    *(f"{each:,.0f}" for each in (took.scored, took.rate, memory.resident, memory.distinct)),
                    *(f"{peer:.1f} | {took.rate / peer:.1f}x" for peer in peer_rates),
                )

        for command in (
            [*REVIEWMILL, "analyze", "The battery dies by noon."],
            [sys.executable, "-c", "import reviewmill"],
        ):
            seconds = median(timing.timed(*command).seconds for _ in range(5))
            print(f"\n`python {shlex.join(command[1:])}`: {seconds:.2f} s")


if __name__ == "__main__":
    main()
