"""Pictures of the training data: how its classes and lengths are spread, and each class's own words."""

import math
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Sequence

from reviewmill.contract import SENTIMENTS
from reviewmill.inference.text.words import STOP_WORDS
from reviewmill.trainer.data.examples import Example

LENGTHS = (5, 10, 20, 50, 100, 200)
CLOUD_WORDS = 40
CLOUD_TEXTS = 20_000

WORD = re.compile(r"[^\W\d_][\w']{1,24}")


def spreads(examples: Sequence[Example], tasks: Collection[str]) -> dict[str, dict[str, int]]:
    """The count of each bar in each chart."""
    rated = examples if "stars" in tasks else ()
    stars = Counter(example.stars for example in rated)
    labels = Counter(example.sentiment for example in rated)
    terms = Counter(aspect.sentiment for example in examples for aspect in example.aspects or ())

    lengths = Counter(bisect_left(LENGTHS, len(example.text.split())) for example in examples)
    ranges = [f"{low + 1}–{high}" for low, high in zip((0, *LENGTHS), LENGTHS, strict=False)]

    charts = {
        "Stars": {f"{count} ★": stars[count] for count in range(1, 6)},
        "Sentiments": {name: labels[name] for name in SENTIMENTS},
        "Terms": {name: terms[name] for name in SENTIMENTS},
        "Length in words": {name: lengths[n] for n, name in enumerate([*ranges, f"over {LENGTHS[-1]}"])},
    }
    return {title: bars for title, bars in charts.items() if any(bars.values())}


def clouds(examples: Sequence[Example], tasks: Collection[str]) -> dict[str, dict[str, float]]:
    """For each sentiment, the words that set it apart, each with a size from 0 to 1."""
    counts: dict[str, Counter[str]] = {name: Counter() for name in SENTIMENTS}
    for example in examples[:: len(examples) // CLOUD_TEXTS + 1]:
        if "stars" in tasks and example.sentiment:
            counts[example.sentiment].update(sorted(set(WORD.findall(example.text.lower())) - STOP_WORDS))
        else:
            for aspect in example.aspects or ():
                if aspect.sentiment:
                    counts[aspect.sentiment][example.text[slice(*aspect.span)].lower()] += 1

    overall = sum(counts.values(), Counter[str]())
    return {name: _cloud(own, overall) for name, own in counts.items() if own}


def _cloud(own: Counter[str], overall: Counter[str]) -> dict[str, float]:
    share = own.total() / overall.total()
    weights = {word: count * math.log(1.01 * count / overall[word] / share) for word, count in own.items()}
    chosen = sorted((word for word in weights if weights[word] > 0), key=lambda word: -weights[word])
    return {word: (weights[word] / weights[chosen[0]]) ** 0.6 for word in sorted(chosen[:CLOUD_WORDS])}
