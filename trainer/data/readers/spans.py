"""Aspects and statements marked by offsets: SemEval and MAMS XML, and span JSON lines."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from reviewmill.contract import SENTIMENTS, STATEMENT_KINDS
from reviewmill.dumps import DumpFile
from reviewmill.errors import ReviewmillError
from reviewmill.inference.ratings import SENTIMENT_OF
from reviewmill.inference.text.sentences import Span
from reviewmill.trainer.data.examples import Aspect, Example, Statement, certain

_SPAN_KEYS = re.compile(rb'"(aspects|statements)"\s*:\s*\[')


def write_spans(examples: Iterable[Example], path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        for example in examples:
            aspects = [
                {"start": aspect.span[0], "end": aspect.span[1], "polarity": aspect.polarity}
                | {"opinions": aspect.opinions, "chance": aspect.probability}
                for aspect in example.aspects or ()
            ]
            statements = [
                {"field": each.field, "start": each.span[0], "end": each.span[1], "kind": each.kind}
                | {"vector": each.vector and each.vector.hex()}
                for each in example.statements or ()
            ]
            labels = {"aspects": aspects} if example.statements is None else {"statements": statements}
            print(json.dumps(labels | {"text": example.text, "title": example.title}), file=file)


def read_xml(file: DumpFile) -> Iterator[Example]:
    try:
        with file.open() as stream:
            sentences = list(ElementTree.parse(stream).iter("sentence"))
    except ElementTree.ParseError as error:
        raise ReviewmillError(f"{file.name} is not well-formed XML: {error}. Correct it.") from error

    for number, sentence in enumerate(sentences, start=1):
        terms = [term.attrib for term in sentence.iter("aspectTerm")]
        aspects = [{**term, "start": term.get("from"), "end": term.get("to")} for term in terms]
        yield to_example(
            {"text": sentence.findtext("text"), "aspects": aspects}, f"{file.name}, sentence {number}"
        )


def has_spans(file: DumpFile) -> bool:
    first_line = file.head.strip().partition(b"\n")[0]
    return file.suffix in (".jsonl", ".json", ".ndjson") and _SPAN_KEYS.search(first_line) is not None


def read_spans(file: DumpFile) -> Iterator[Example]:
    for number, line in enumerate(file.lines(), start=1):
        if line.strip():
            place = f"{file.name}, line {number}"
            try:
                record = json.loads(line)
            except ValueError as error:
                raise ReviewmillError(f"{place} is not JSON: {error}. Correct or remove it.") from error
            yield to_example(record, place)


def to_example(record: Any, place: str) -> Example:
    try:
        text, stars = record["text"], record.get("stars")
        if not isinstance(text, str):
            raise ValueError("it has no text")
        if stars not in (None, *SENTIMENT_OF, *map(str, SENTIMENT_OF)):
            raise ValueError(f"{stars!r} is not 1 to 5 stars")

        aspects = statements = None
        if "statements" in record:
            statements = tuple(_statement(record, each) for each in record["statements"])
        if "aspects" in record or statements is None:
            aspects = tuple(_aspect(text, each) for each in record["aspects"])
        return Example(
            text,
            stars and int(stars),
            None if record.get("dropped") else aspects,  # A translation in which a term was lost.
            title=record.get("title"),
            statements=statements,
            pair=record.get("pair"),
            business=record.get("business"),
        )
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise ReviewmillError(f"{place} cannot be used: {cause}. Correct or remove it.") from error


def _aspect(text: str, record: Any) -> Aspect:
    span = _span(text, record["start"], record["end"])
    marked = text[slice(*span)]
    if record.get("term", marked).split() != marked.split():
        raise ValueError(f"the span {span} holds {marked!r}, and not the term {record['term']!r}")

    opinions = record.get("opinions")
    spans = None if opinions is None else tuple(_span(text, *opinion) for opinion in opinions)
    chance = 1 if record.get("chance") is None else float(record["chance"])
    if not 0 < chance <= 1:
        raise ValueError(f"the chance {chance} is not above 0 and at most 1")
    return Aspect(span, _polarity(record["polarity"]), spans, chance)


def _statement(review: Any, record: Any) -> Statement:
    field, kind = record.get("field", "text"), str(record["kind"]).strip().lower()
    if field not in ("text", "title"):
        raise ValueError(f"the field {field!r} is not text or title")
    if kind not in STATEMENT_KINDS:
        raise ValueError(f"the kind {kind!r} is not one of {', '.join(STATEMENT_KINDS)}")

    theme = " ".join((record.get("theme") or "").split())
    span = _span(review[field], record["start"], record["end"])
    vector = bytes.fromhex(record["vector"]) if record.get("vector") else None
    return Statement(field, span, kind, None if theme in ("", "other") else theme, vector)


def _span(text: str, start: str | int, end: str | int) -> Span:
    span = int(start), int(end)
    if not (0 <= span[0] < span[1] <= len(text) and text[slice(*span)].strip()):
        raise ValueError(f"the span {span} marks no words of the text")
    return span


def _polarity(label: Any) -> tuple[float, ...] | None:
    label = label.strip().lower() if isinstance(label, str) else label
    if label in (None, "conflict"):
        return None
    if label in SENTIMENTS:
        return certain(label)
    if isinstance(label, list) and len(label) == len(SENTIMENTS):
        return tuple(map(float, label))
    raise ValueError(f"the polarity {label!r} is not one of {', '.join(SENTIMENTS)} or conflict")
