"""Measures how well terms join topics by meaning, against the categories of OATS (Chebolu et al. 2024).

Each category becomes a topic whose examples are its five commonest terms in the training split. The terms
are the annotated ones, so this measures the grouping alone. Choose a threshold on train or dev, never test.
"""

import argparse
import gzip
import json
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from reviewmill.plugins.aspect_names import aspect_name
from reviewmill.plugins.topics import TopicSettings
from reviewmill.plugins.topics.matching import TopicMatcher

DOMAINS = ("hotels", "food", "courses")
EXAMPLES = 5
LISTED_ONLY = 2.0  # A threshold that no similarity reaches.


@dataclass(frozen=True)
class Term:
    aspect: str
    topics: frozenset[str]


def read_terms(folder: Path, domain: str, split: str) -> list[Term]:
    """The annotated terms, each with the entity half of its categories: "rooms" for ROOMS#COMFORT."""
    terms = []
    with gzip.open(folder / "aspects" / f"oats-{domain}.{split}.jsonl.gz", "rt", encoding="utf-8") as lines:
        for sentence in map(json.loads, lines):
            for marked in sentence["aspects"]:
                entities = {category.partition("#")[0].lower() for category in marked.get("categories", [])}
                if topics := frozenset(entities - {"polarity"}):
                    terms.append(Term(aspect_name(sentence["text"][marked["start"] : marked["end"]]), topics))
    return terms


def commonest_terms(terms: list[Term]) -> dict[str, list[str]]:
    """Each topic's examples. A term can be an example only of the topic that it most often has."""
    uses: dict[str, Counter[str]] = defaultdict(Counter)
    for term in terms:
        uses[term.aspect].update(sorted(term.topics))

    examples: dict[str, list[str]] = defaultdict(list)
    for aspect, topics in sorted(uses.items(), key=lambda item: -max(item[1].values())):
        examples[topics.most_common(1)[0][0]].append(aspect)
    return {topic: aspects[:EXAMPLES] for topic, aspects in examples.items()}


def precision_and_recall(matcher: TopicMatcher, terms: list[Term]) -> str:
    matches = [(match.topic, term) for term in terms if (match := matcher.match(term.aspect))]
    right = sum(topic in term.topics for topic, term in matches)
    return f"{right / max(len(matches), 1):.1%} / {right / len(terms):.1%}"


def strays(topics: dict[str, list[str]], threshold: float, terms: list[Term]) -> float:
    """The share of terms that join some other topic when their own is not among those named."""
    joined = []
    for absent in topics:
        matcher = TopicMatcher({name: topics[name] for name in topics if name != absent}, threshold)
        joined += [matcher.match(term.aspect) is not None for term in terms if term.topics == {absent}]
    return sum(joined) / len(joined)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds aspects/oats-*.jsonl.gz")
    parser.add_argument("--split", choices=("train", "dev", "test"), default="test")
    parser.add_argument("--threshold", type=float, nargs="+", default=[TopicSettings().threshold])
    arguments = parser.parse_args()

    print("Precision / recall. Strays are unlisted terms that join a topic when their own is left out.\n")
    print("| domain | threshold | terms | listed terms only | with meaning | unlisted terms | strays |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    for domain in DOMAINS:
        topics = commonest_terms(read_terms(arguments.data, domain, "train"))
        terms = read_terms(arguments.data, domain, arguments.split)
        literal = TopicMatcher(topics, LISTED_ONLY)
        unlisted = [term for term in terms if literal.match(term.aspect) is None]

        for threshold in arguments.threshold:
            matcher = TopicMatcher(topics, threshold)
            print(
                f"| {domain} | {threshold} | {len(terms):,} | {precision_and_recall(literal, terms)} "
                f"| {precision_and_recall(matcher, terms)} | {precision_and_recall(matcher, unlisted)} "
                f"| {strays(topics, threshold, unlisted):.1%} |"
            )


if __name__ == "__main__":
    main()
