"""Time reviewmill on a GPU, from a file to PostgreSQL, beside nlptown's star classifier in batches of bf16.

    python benchmarks/gpu.py DUMP [--reviews 1000000] [--peer-sample 50000] [--interfaces run worker]

It needs the `dev` extra and the programs of PostgreSQL and Redis, and starts servers of its own. The dump's
reviews are repeated with a number in each, so that no text comes twice. reviewmill's clock covers a whole
command with its start-up, every default analyzer and themes. The peer gives stars alone and stores nothing,
and is loaded and warm before its clock starts. REVIEWMILL_* variables apply, as REVIEWMILL_PROCESSES does.
"""

import argparse
import os
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import timing
from speed import PEER
from timing import show, show_header

from reviewmill.errors import ReviewmillError
from reviewmill.inference.engines.devices import core_count
from reviewmill.settings import load_settings
from reviewmill.worker.score.sizing import size_for

INTERFACES = {"run": timing.through_run_to_postgres, "worker": timing.through_worker}


def peer_rate(texts: list[str], device: str, batch_size: int) -> tuple[float, str]:
    """Reviews a second, and the device's name. Batches are by length, and tokenized while others are read."""
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(PEER)
    model = AutoModelForSequenceClassification.from_pretrained(PEER, dtype=torch.bfloat16).to(device).eval()

    def tokenize(batch: list[str]) -> object:
        return tokenizer(batch, padding=True, truncation=True, return_tensors="np")

    @torch.inference_mode()
    def score(some: list[str]) -> list[int]:
        by_length = sorted(some, key=len)
        batches = [by_length[start : start + batch_size] for start in range(0, len(some), batch_size)]
        with ThreadPoolExecutor(1) as ahead:
            stars = [
                model(
                    **{name: torch.from_numpy(ids).to(device) for name, ids in inputs.items()}
                ).logits.argmax(-1)
                for inputs in ahead.map(tokenize, batches)
            ]
        return torch.cat(stars).tolist()

    score(texts[::10])
    began = time.perf_counter()
    score(texts)
    rate = len(texts) / (time.perf_counter() - began)
    return rate, torch.cuda.get_device_name() if device == "cuda" else "no GPU"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("dump", type=Path)
    parser.add_argument("--reviews", type=int, default=1_000_000)
    parser.add_argument("--peer-sample", type=int, default=50_000)
    parser.add_argument("--peer-batch", type=int, default=256)
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=list(INTERFACES))
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="cpu only tries the script")
    options = parser.parse_args()
    os.environ["TRANSFORMERS_VERBOSITY"] = "error"
    os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
    timing.compile_package()

    try:
        sizing = size_for(load_settings(device=options.device))
    except ReviewmillError as error:
        parser.error(str(error))

    with TemporaryDirectory() as folder:
        texts = timing.texts_of(options.dump, options.reviews)
        dump = timing.write_repeated(Path(folder) / "dump.jsonl", texts, options.reviews, numbered=True)

        # In a process of its own, which gives the card's memory back.
        with ProcessPoolExecutor(1, get_context("spawn")) as apart:
            sample = timing.texts_of(dump, options.peer_sample)
            peer, card = apart.submit(peer_rate, sample, options.device, options.peer_batch).result()

        print(f"{card}; cores: {core_count()}; scoring processes: {len(sizing.gpus)}")
        show_header(
            "through", "scored", "seconds", "reviews/s", "host memory, MB", "peer, reviews/s", "ratio"
        )
        for interface in options.interfaces:
            with timing.watching_memory() as memory:
                took = INTERFACES[interface](dump, "--device", options.device)
            speeds = f"{took.seconds:.1f}", f"{took.rate:,.0f}"
            beside = f"{peer:,.1f}", f"{took.rate / peer:.1f}x"
            show(interface, f"{took.scored:,}", *speeds, f"{memory.distinct:,.0f}", *beside)


if __name__ == "__main__":
    main()
