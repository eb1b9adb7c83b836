"""Makes the table of word vectors that the `topics` analyzer reads.

    python scripts/topic_vectors.py REVIEWS.jsonl.gz... --out plugins/topics/vectors.npz

The reviews only say which words are common enough to need a vector.
"""

import argparse
import gzip
import json
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModel, AutoTokenizer

from reviewmill.plugins.aspect_names import aspect_name, content_words
from reviewmill.plugins.topics.vectors import packed

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
DIMENSIONS = 160
REVIEWS_PER_FILE = 25_000
FEWEST_USES = 5
WORD = re.compile(r"[a-z]+(?:[-/][a-z]+)*")


def vocabulary(files: Sequence[Path]) -> list[str]:
    """The model's own whole words and those that reviewers often use, spelt as they are in aspect names."""
    uses: Counter[str] = Counter()
    for file in files:
        with gzip.open(file, "rt", encoding="utf-8") as lines:
            for line in islice(lines, REVIEWS_PER_FILE):
                uses.update(set(WORD.findall(json.loads(line)["text"].lower())))

    spellings = {word for word, count in uses.items() if count >= FEWEST_USES}
    spellings.update(filter(WORD.fullmatch, AutoTokenizer.from_pretrained(MODEL).get_vocab()))
    return sorted({word for spelling in spellings for word in content_words(aspect_name(spelling))})


@torch.inference_mode()
def embed(phrases: Sequence[str], name: str = MODEL) -> NDArray[np.float32]:
    """The model's sentence vector of each phrase."""
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModel.from_pretrained(name).eval()

    # Phrases of one length are read together, so that little is spent on padding.
    order = np.argsort([len(ids) for ids in tokenizer(list(phrases))["input_ids"]], kind="stable")
    vectors = []
    for start in range(0, len(phrases), 256):
        batch = [phrases[row] for row in order[start : start + 256]]
        inputs = tokenizer(batch, padding=True, return_tensors="pt")
        mask = inputs["attention_mask"].unsqueeze(-1)
        vectors.append((model(**inputs).last_hidden_state * mask).sum(1) / mask.sum(1))
    return torch.cat(vectors).numpy()[np.argsort(order)]


def compress(vectors: NDArray[np.float32]) -> NDArray[np.int8]:
    """The principal components, with each row scaled to fill a byte. Only a row's direction is kept."""
    centred = vectors - vectors.mean(axis=0)
    components = np.linalg.svd(centred, full_matrices=False).Vh[:DIMENSIONS]
    reduced = centred @ components.T
    return np.asarray(np.rint(reduced * 127 / np.abs(reduced).max(axis=1, keepdims=True)), dtype=np.int8)


def main() -> None:
    parser = argparse.ArgumentParser(description="Make the word vectors of the topics analyzer.")
    parser.add_argument("reviews", type=Path, nargs="+", help="gzipped JSON lines with a text field")
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()

    words = vocabulary(arguments.reviews)
    vectors = embed([f"the {word}" for word in words])  # The article makes the model read a noun.
    # To deflate them would save a tenth, and delay the start of every scoring process.
    np.savez(arguments.out, words=packed(words), vectors=compress(vectors))
    print(f"Wrote {len(words):,} words to {arguments.out}")


if __name__ == "__main__":
    main()
