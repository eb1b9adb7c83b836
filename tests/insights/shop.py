"""A store filled through the real loader, and scored by rules so that a test knows every right answer.

"The lid is bad." is a problem and "Please add a lid." a request, both of the theme "bad lid". "The lid is
good." is praise, of the theme "good lid".
"""

import json
import re
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import count
from pathlib import Path

import sqlalchemy as sa
from typer.testing import CliRunner

from reviewmill.cli import app
from reviewmill.contract import SENTIMENTS, Analyzer, Finding, Review, Skipped
from reviewmill.dumps import open_dumps
from reviewmill.errors import ReviewmillError
from reviewmill.pipeline import assemble
from reviewmill.plugins.aspect_names import aspect_name
from reviewmill.plugins.topics import Topics
from reviewmill.schema import themes as tables
from reviewmill.settings import load_settings
from reviewmill.worker.load.loader import load_dump
from reviewmill.worker.store import analyses, batches
from reviewmill.worker.store.database import open_database
from reviewmill.worker.store.results import pack
from tests.worker.results import write_results

LAST_DAY = date(2026, 3, 29)  # A Sunday.
SCORES = {"awful": -1, "bad": -1, "okay": 0, "good": 1, "great": 1}
CLAIM = re.compile(rf"(?P<term>[^\s.]+) (?:is|are) (?P<opinion>{'|'.join(SCORES)})\b")
REQUEST = re.compile(r"Please add a (?P<term>\w+)")

_ids = count(1)


def review(text, stars=None, days_ago=0, product="mug"):
    day = None if days_ago is None else str(LAST_DAY - timedelta(days=days_ago))
    return {"review_id": f"r{next(_ids)}", "text": text, "rating": stars, "date": day, "product_id": product}


def week(weeks_ago, texts, stars=None, product="mug"):
    """Reviews spread over a week, from a mapping of each text to how many reviews have it."""
    repeated = [text for text, times in texts.items() for _ in range(times)]
    return [review(text, stars, 7 * weeks_ago + place % 7, product) for place, text in enumerate(repeated)]


def thai_reviews():
    """A tenth are negative, and the few that can be read are all praise."""
    rows = [week(ago, {"ดีมาก": 90}, 5) + week(ago, {"แย่มาก": 10}, 1, "lamp") for ago in range(4)]
    return [row for each in rows for row in each] + week(1, {"The lid is good.": 4}, 5)


class Rule(Analyzer):
    def __init__(self, name, version, find):
        self.name, self.version, self.find = name, version, find

    def analyze(self, batch):
        return [
            Skipped("Thai")
            if is_thai(each) and self.name != "language"
            else self.find(each, list(CLAIM.finditer(each.text)))
            for each in batch.reviews
        ]


def is_thai(each: Review):
    return each.text.endswith("มาก")


def language(each: Review, claims):
    return [Finding("th" if is_thai(each) else "en")]


def statements(each: Review, claims):
    return [
        Finding(kind, confidence=0.9, span=found.span(), field=field)
        for field in ("title", "text")
        for found in (*CLAIM.finditer(each.field(field)), *REQUEST.finditer(each.field(field)))
        if (
            kind := "request"
            if found.re is REQUEST
            else ("problem", None, "praise")[SCORES[found["opinion"]] + 1]
        )
    ]


def terms(each: Review, claims):
    def sentence(claim):
        return [
            each.text.rfind(".", 0, claim.start()) + 1,
            each.text.find(".", claim.end()) + 1 or len(each.text),
        ]

    return [
        Finding(aspect_name(claim["term"]), span=claim.span("term"), data={"sentence": sentence(claim)})
        for claim in claims
    ]


def polarities(each: Review, claims):
    return [
        Finding(SENTIMENTS[SCORES[c["opinion"]] + 1], confidence=0.9, span=c.span("term")) for c in claims
    ]


def opinions(each: Review, claims):
    return [Finding(claim["opinion"], span=claim.span("term")) for claim in claims]


def stars(each: Review, claims):
    mood = max(-1, min(1, sum(SCORES[claim["opinion"]] for claim in claims)))
    return [Finding(SENTIMENTS[mood + 1], value=3 + 2 * mood, confidence=0.8)]


@dataclass
class Shop:
    folder: Path
    db: str

    def load(self, rows, *, score=True, version="1", plugins=None, **settings):
        settings = load_settings(db=self.db, **settings)
        rules = {"ate": terms, "polarity": polarities, "opinions": opinions, "stars": stars}
        rules |= {"language": language, "statements": statements, **(plugins or {})}
        pipeline = assemble([], settings, [*(Rule(name, version, rules[name]) for name in rules), Topics()])

        path = self.folder / "reviews.jsonl"
        path.write_text("\n".join(map(json.dumps, rows)))
        with open_database(self.db) as database:
            [dump] = open_dumps([str(path)], settings)
            load = load_dump(database, dump, settings, pipeline.versions)
            while score and (lease := database.write(batches.claim, [load.id], "test", 60, [])):
                database.write(_score, lease, pipeline)
            database.write(_give_themes)

    def execute(self, statement):
        with open_database(self.db) as database, database.transaction() as connection:
            connection.execute(statement)

    def run(self, *arguments, stdin=None):
        return CliRunner().invoke(app, [*arguments, "--db", self.db], input=stdin)

    def say(self, *arguments):
        outcome = self.run(*arguments)
        if outcome.exception:
            raise outcome.exception
        return outcome.stdout

    def json(self, *arguments):
        return json.loads(self.say(*arguments, "--json"))

    def rows(self, sql):
        return json.loads(self.say("query", sql, "--format", "json"))

    def refusal(self, *arguments):
        error = self.run(*arguments).exception
        assert isinstance(error, ReviewmillError), error
        return str(error)


def _score(connection, lease, pipeline):
    stored = analyses.read_reviews(connection, lease.review_keys)
    fresh = [
        {name: pack(analysis, pipeline.versions[name]) for name, analysis in results.items()}
        for results in pipeline.run([each.review for each in stored])
    ]
    batches.finish(connection, lease, write_results(connection, stored, fresh, pipeline.versions))


def _give_themes(connection):
    ids = dict(connection.execute(sa.select(*tables.themes.c["name", "theme_id"])).all())
    unplaced = (
        "SELECT review_key, field, start_char, kind, quote FROM review_statements WHERE theme_id IS NULL"
    )
    placed = []
    for key, field, start, kind, quote in connection.exec_driver_sql(unplaced).all():
        term = aspect_name((CLAIM.match(quote) or REQUEST.match(quote))["term"])
        name = f"{'good' if kind == 'praise' else 'bad'} {term}"
        if name not in ids:
            ids[name] = len(ids) + 1
            theme = {"theme_id": ids[name], "name": name, "kind": kind if kind == "praise" else "complaint"}
            plain = {"origin": "found", "ignored": False, "edited": False, "examples": "[]", "centres": "[]"}
            connection.execute(tables.themes.insert().values(**theme, **plain))
        placed.append({"key": key, "field": field, "start": start, "theme": ids[name]})

    update = """UPDATE mill_statements SET theme_id = :theme
                WHERE (review_key, field, start_char) = (:key, :field, :start)"""
    if placed:
        connection.execute(sa.text(update), placed)
