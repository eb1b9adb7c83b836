"""What `--by` chooses: the names that reviews are grouped under, and the words that put them there."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import sqlalchemy as sa

from reviewmill.errors import ReviewmillError
from reviewmill.insights.corpus import (
    Corpus,
    Integers,
    Labels,
    keys_by,
    mixes_versions,
    read_corpus,
    read_keys,
)
from reviewmill.insights.scope import Scope, literal
from reviewmill.schema.ledger import analyses, analyzers, mentions, reviews
from reviewmill.schema.themes import statements, theme_state, themes
from reviewmill.wording import suggest

Wanted = Literal["complaints", "requests", "praise"]

KINDS = {"complaints": ("problem", "request"), "requests": ("request",), "praise": ("praise",)}

# A view, which unpacks each analysis in its database's own way.
findings = sa.table(
    "review_findings",
    *map(sa.column, ("review_key", "analyzer", "label", "field", "start_char", "end_char", "confidence")),
)


@dataclass(frozen=True)
class Passage:
    """Where a review says something. One with no span stands for the whole review."""

    review_key: int
    field: str = "text"
    start_char: int | None = None
    end_char: int | None = None
    confidence: float | None = None
    kind: str | None = None
    vector: bytes | None = None
    aspect: str | None = None
    opinion: str | None = None


@dataclass(frozen=True)
class Grouping(ABC):
    connection: sa.Connection
    by: str
    wanted: Wanted

    @property
    def noun(self) -> str:
        return self.by

    @property
    @abstractmethod
    def version(self) -> sa.ColumnElement[Any]:
        """For a row of `reviews`, the version of the analyzer that read it, or null."""

    @abstractmethod
    def review_keys(self) -> list[tuple[str, Integers]]:
        """Each name, with the reviews that come under it."""

    @abstractmethod
    def passages(self, name: str, review_keys: Collection[int]) -> list[Passage]: ...

    @abstractmethod
    def rows_sql(self, name: str) -> str:
        """For a reader: a view and a condition that give the name's rows."""

    @property
    def ignored(self) -> Collection[str]:
        """Names that explain their reviews, but that the user wants in no answer."""
        return ()

    def waiting(self) -> Integers:
        """Reviews that were read, but that are not under their names yet."""
        return np.zeros(0, np.int64)

    def is_regrouping(self) -> bool:
        return False

    def _passages(self, query: sa.Select[*tuple[Any, ...]], review_keys: Collection[int]) -> list[Passage]:
        query = query.where(query.selected_columns.review_key.in_(review_keys))
        return [Passage(**row) for row in self.connection.execute(query).mappings()]


class Themes(Grouping):
    @cached_property
    def _themes(self) -> dict[str, sa.Row[str, int, bool]]:
        query = sa.select(*themes.c["name", "theme_id", "ignored"])
        kind = "praise" if self.wanted == "praise" else "complaint"
        return {row.name: row for row in self.connection.execute(query.where(themes.c.kind == kind))}

    @property
    def version(self) -> sa.ColumnElement[Any]:
        return reviews.c.statement_version

    def id_of(self, name: str) -> int:
        return int(self._themes[name].theme_id)

    def review_keys(self) -> list[tuple[str, Integers]]:
        names = {theme.theme_id: name for name, theme in self._themes.items()}
        query = sa.select(*statements.c["theme_id", "review_key"])
        query = query.where(statements.c.theme_id.in_(names))
        if self.wanted == "requests":  # Otherwise the theme's kind says it all.
            query = query.where(statements.c.kind == "request")
        return [(names[theme_id], keys) for theme_id, keys in keys_by(self.connection, query)]

    def passages(self, name: str, review_keys: Collection[int]) -> list[Passage]:
        query = sa.select(
            *statements.c["review_key", "field", "start_char", "end_char", "confidence", "kind", "vector"]
        )
        about = (statements.c.theme_id == self.id_of(name)) & statements.c.kind.in_(KINDS[self.wanted])
        return self._passages(query.where(about), review_keys)

    def rows_sql(self, name: str) -> str:
        kind = " AND kind = 'request'" if self.wanted == "requests" else ""
        return f"review_statements WHERE theme_id = {self.id_of(name)}{kind}"

    @property
    def ignored(self) -> Collection[str]:
        return {name for name, theme in self._themes.items() if theme.ignored}

    def waiting(self) -> Integers:
        query = sa.select(statements.c.review_key).where(statements.c.waits_for.is_not(None))
        return read_keys(self.connection, query)

    def is_regrouping(self) -> bool:
        return self.connection.scalar(sa.select(theme_state.c.swept_to)) is not None


class Terms(Grouping):
    """By aspect or by topic."""

    @property
    def _polarity(self) -> str:
        return "positive" if self.wanted == "praise" else "negative"

    @property
    def version(self) -> sa.ColumnElement[Any]:
        return reviews.c[f"{self.by}_version"]

    def review_keys(self) -> list[tuple[str, Integers]]:
        query = sa.select(*mentions.c[self.by, "review_key"])
        query = query.where(mentions.c.polarity == self._polarity, mentions.c[self.by].is_not(None))
        return keys_by(self.connection, query)

    def passages(self, name: str, review_keys: Collection[int]) -> list[Passage]:
        query = sa.select(
            *mentions.c["review_key", "start_char", "end_char", "confidence", "aspect", "opinion"]
        )
        about = (mentions.c.polarity == self._polarity) & (mentions.c[self.by] == name)
        return self._passages(query.where(about), review_keys)

    def rows_sql(self, name: str) -> str:
        return f"aspect_sentiment WHERE polarity = '{self._polarity}' AND {self.by} = {literal(name)}"


class AnalyzerLabels(Grouping):
    """By the labels of any analyzer's findings, each of which is taken for a complaint."""

    @property
    def noun(self) -> str:
        return "label"

    @property
    def version(self) -> sa.ColumnElement[Any]:
        own = (analyses.c.review_key == reviews.c.review_key) & (analyses.c.analyzer == self.by)
        return sa.select(analyses.c.version).where(own, analyses.c.status == "scored").scalar_subquery()

    def review_keys(self) -> list[tuple[str, Integers]]:
        query = sa.select(findings.c.label, findings.c.review_key)
        query = query.where(findings.c.analyzer == self.by, findings.c.label.is_not(None))
        return keys_by(self.connection, query)

    def passages(self, name: str, review_keys: Collection[int]) -> list[Passage]:
        query = sa.select(*findings.c["review_key", "field", "start_char", "end_char", "confidence"])
        return self._passages(
            query.where(findings.c.analyzer == self.by, findings.c.label == name), review_keys
        )

    def rows_sql(self, name: str) -> str:
        return f"review_findings WHERE analyzer = {literal(self.by)} AND label = {literal(name)}"


@dataclass(frozen=True)
class Selection:
    """What every answer starts from: some reviews, and the names that they come under."""

    grouping: Grouping
    corpus: Corpus
    masked: bool
    """Whether email addresses and phone numbers are hidden."""

    @property
    def connection(self) -> sa.Connection:
        return self.grouping.connection

    @cached_property
    def all_labels(self) -> Labels:
        return self.corpus.labels(self.grouping.review_keys())

    @cached_property
    def labels(self) -> Labels:
        """Less the names that are ignored, which keep their indexes but have no reviews."""
        labels, ignored = self.all_labels, self.grouping.ignored
        if not ignored:
            return labels
        kept = np.array([name not in ignored for name in labels.names], bool)[labels.indexes]
        return replace(labels, indexes=labels.indexes[kept], places=labels.places[kept])

    @cached_property
    def products(self) -> Labels:
        query = sa.select(*reviews.c["product_id", "review_key"]).where(reviews.c.product_id.is_not(None))
        if self.corpus.scope.product is not None:
            query = query.where(reviews.c.product_id == self.corpus.scope.product)
        return self.corpus.labels(keys_by(self.connection, query))

    def of(self, wanted: Wanted) -> "Selection":
        return replace(self, grouping=replace(self.grouping, wanted=wanted))

    def values(self, column: sa.ColumnElement[Any], scope: Scope) -> Sequence[Any]:
        """The distinct values that the reviews in a scope have, other than null."""
        query = sa.select(column).select_from(reviews).distinct().where(*scope.conditions())
        return sorted(value for value in self.connection.scalars(query) if value is not None)

    def mixes_stars_models(self, scope: Scope) -> bool:
        query = sa.select(*reviews.c["language", "model_version"]).distinct().where(*scope.conditions())
        rows = self.connection.execute(query)
        return mixes_versions((language, version) for language, version in rows if version)

    def query(self, name: str, scope: Scope | None = None) -> str:
        rows = f"review_key IN (SELECT review_key FROM {self.grouping.rows_sql(name)})"
        return (scope or self.corpus.scope).query(rows)


def select(
    connection: sa.Connection,
    scope: Scope,
    by: str = "theme",
    wanted: Wanted = "complaints",
    *,
    masked: bool = True,
) -> Selection:
    grouping = _grouping(connection, by, wanted)
    return Selection(grouping, read_corpus(connection, scope, grouping.version, grouping.waiting()), masked)


def _grouping(connection: sa.Connection, by: str, wanted: Wanted) -> Grouping:
    kinds: dict[str, type[Grouping]] = dict.fromkeys(
        connection.scalars(sa.select(analyzers.c.name)), AnalyzerLabels
    )
    kinds |= {"theme": Themes, "aspect": Terms, "topic": Terms}
    if by not in kinds:
        raise ReviewmillError(
            f"--by {by} is no grouping, and no analyzer that has run. {suggest(by, kinds)} "
            "If it is a new plugin's, first run `reviewmill rescore` with that plugin."
        )
    if wanted == "requests" and by != "theme":
        raise ReviewmillError("Only themes tell requests from problems. Leave out --by or --requests.")
    if wanted == "praise" and kinds[by] is AnalyzerLabels:
        raise ReviewmillError(
            f"The labels of {by} do not tell praise from blame. Leave out --by or --praise."
        )
    return kinds[by](connection, by, wanted)
