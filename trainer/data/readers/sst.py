"""The Stanford Sentiment Treebank, as trees or as its original files."""

import logging
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from reviewmill.dumps import DumpFile
from reviewmill.errors import ReviewmillError
from reviewmill.trainer.data.examples import Example, respace

log = logging.getLogger(__name__)

SENTENCES, PHRASES, SCORES, SPLITS = (
    "datasetSentences.txt",
    "dictionary.txt",
    "sentiment_labels.txt",
    "datasetSplit.txt",
)
_SPLIT_NAMES = {"1": "train", "2": "test", "3": "dev"}
_CUTS = (0.2, 0.4, 0.6, 0.8)

_ESCAPES = {"-LRB-": "(", "-RRB-": ")", "\\/": "/", "\\*": "*", "`` ": '"', " ''": '"'}
_TREE_PIECE = re.compile(r"\([0-4] |\)|[^() \n]+|\(")
_ENCODED_TWICE = re.compile(r"[ÂÃ][\x80-\xbf]")


def has_trees(file: DumpFile) -> bool:
    return re.match(rb"(\xef\xbb\xbf)?\s*\([0-4] \([0-4] ", file.head) is not None


def read_trees(file: DumpFile) -> Iterator[Example]:
    for number, line in enumerate(file.lines(), start=1):
        if line.strip():
            try:
                *phrases, sentence = _subtrees(line)
            except (IndexError, ValueError):
                raise ReviewmillError(
                    f"{file.name}, line {number} is not one tree labelled 0 to 4. Correct or remove it."
                ) from None
            yield replace(_example(*sentence), phrases=tuple(Example(*phrase) for phrase in phrases))


def _subtrees(line: str) -> Iterator[tuple[str, int]]:
    """Each phrase with its stars, and last the whole sentence."""
    words: list[str] = []
    opened: list[tuple[int, int]] = []
    for piece in _TREE_PIECE.findall(line):
        if words and not opened:
            raise ValueError("something follows the tree")
        if piece == ")":
            first, stars = opened.pop()
            yield _unescaped(" ".join(words[first:])), stars
        elif piece.startswith("("):
            opened.append((len(words), int(piece[1]) + 1))
        else:
            words.append(piece)
    if opened:
        raise ValueError("the tree is not closed")


def read_original(files: Sequence[DumpFile]) -> dict[str, list[Example]]:
    """The sentences of each split. Each is joined to its phrase by text, and that to its score by id."""
    named = {Path(file.name).name: file for file in files}
    if missing := [name for name in (PHRASES, SCORES) if name not in named]:
        raise ReviewmillError(
            f"{named[SENTENCES].name} needs {' and '.join(missing)} beside it. "
            "Unpack the whole of stanfordSentimentTreebank.zip, or give SST's trees."
        )

    phrases = {_unescaped(text): phrase for text, phrase in _pairs(named[PHRASES], "|", header=False)}
    scores = dict(_pairs(named[SCORES], "|"))
    split_of = dict(_pairs(named[SPLITS], ",")) if SPLITS in named else {}

    splits: dict[str, list[Example]] = defaultdict(list)
    for number, sentence in _pairs(named[SENTENCES], "\t"):
        # This file alone was written as UTF-8 twice over.
        text = _unescaped(_ENCODED_TWICE.sub(lambda pair: pair[0].encode("latin-1").decode(), sentence))
        try:
            score = float(scores[phrases[text]])
        except (KeyError, ValueError):
            log.warning(f"Left out sentence {number} of {named[SENTENCES].name}: it has no score.")
            continue
        example = replace(_example(text, bisect_left(_CUTS, score) + 1), exact_stars=0.5 + 5 * score)
        splits[_SPLIT_NAMES.get(split_of.get(number, ""), "train")].append(example)
    return splits


def _pairs(file: DumpFile, separator: str, header: bool = True) -> Iterator[tuple[str, str]]:
    for line in islice(file.lines(), header, None):
        left, _, right = line.rstrip("\n").rpartition(separator)
        if left:
            yield left, right


def _example(text: str, stars: int) -> Example:
    return respace(Example(text, stars))


def _unescaped(text: str) -> str:
    for escape, plain in _ESCAPES.items():
        text = text.replace(escape, plain)
    return text
