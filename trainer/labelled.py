"""Reading labelled data: SemEval and MAMS XML, span JSON lines, and any dump with ratings."""

import gzip
import json
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any
from xml.etree import ElementTree

from reviewmill.contract import SENTIMENTS
from reviewmill.errors import ReviewmillError
from reviewmill.inference.sentences import Span
from reviewmill.trainer.examples import Aspect, Example


def read_examples(path: Path) -> list[Example]:
    if path.suffix == ".xml":
        return list(_read_xml(path))
    with gzip.open(path, "rt") as lines:
        return [_from_record(json.loads(line)) for line in lines]


def _read_xml(path: Path) -> Iterator[Example]:
    for sentence in ElementTree.parse(path).iter("sentence"):
        text = sentence.findtext("text", "")
        aspects = [
            Aspect((int(t.attrib["from"]), int(t.attrib["to"])), _polarity(t.attrib["polarity"]))
            for t in sentence.iter("aspectTerm")
        ]
        yield Example(text, aspects=tuple(aspects))


def _from_record(record):
    if "aspects" not in record:
        return Example(record["text"], stars=record["stars"])
    return Example(
        record["text"],
        aspects=tuple(
            Aspect(
                (a["start"], a["end"]),
                _polarity(a["polarity"]),
                tuple(map(tuple, a["opinions"])) if "opinions" in a else None,
            )
            for a in record["aspects"]
        ),
    )


def _polarity(label: str) -> tuple[float, ...] | None:
    return None if label == "conflict" else tuple(float(label == s) for s in SENTIMENTS)
