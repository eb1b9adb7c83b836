"""The report's totals: of all the reviews, of each product, and of the latest loads."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any

import numpy as np
import sqlalchemy as sa

from reviewmill.insights.corpus import NEGATIVE_SQL, Corpus, Integers, is_sliver
from reviewmill.insights.evidence import Quote, gather_evidence
from reviewmill.insights.groupings import Selection
from reviewmill.insights.scope import Scope
from reviewmill.insights.significance import (
    FALSE_DISCOVERY_RATE,
    Rate,
    fisher_p_value,
    is_sizeable,
    wilson_interval,
)

WORST_PRODUCTS = 15
MOST_PRODUCTS = 25
FEWEST_NEGATIVE = 3
COMPLAINTS = 3
LOADS = 7

# A view, and so not among the schema's tables.
load_progress = sa.table(
    "load_progress",
    *map(sa.column, ("load_id", "source", "file", "state", "rows_read", "new", "changed")),
    *map(sa.column, ("rejected", "pending", "failed")),
    sa.column("started_at", sa.DateTime),
)


@dataclass(frozen=True)
class Summary:
    negative: Rate
    mean_stars: float | None
    spread: Sequence[Rate]
    """From one star to five."""
    unrated: int
    """How many of these stars were read from the text."""


@dataclass(frozen=True)
class Product:
    name: str
    reviews: int
    mean_stars: float | None
    negative: Rate
    stands_out: bool
    """Whether it is worse than the others by more than chance would explain."""
    complaints: Sequence[tuple[str, int]]
    quotes: Sequence[Quote]
    places: Integers
    """Of its negative reviews or, if it has none, of them all."""
    query: str


def summarise(corpus: Corpus) -> Summary | None:
    """None if only a sliver of the reviews have stars."""
    stars, rated = corpus.stars[corpus.has_stars], int(corpus.rated.sum())
    if is_sliver(len(stars), len(corpus.keys)):
        return None

    spread = np.bincount((stars + 0.5).astype(int).clip(1, 5), minlength=6)[1:]
    return Summary(
        negative=Rate(int(corpus.negative.sum()), len(stars)),
        mean_stars=None if is_sliver(rated, len(corpus.keys)) else corpus.ratings(corpus.rated).mean,
        spread=[Rate(int(count), len(stars)) for count in spread],
        unrated=len(stars) - rated,
    )


def compare_products(selection: Selection) -> list[Product]:
    """The worst and the most reviewed, by the share of negative reviews that each surely has."""
    corpus, products = selection.corpus, selection.products
    known, negative = products.counts(corpus.has_stars), products.counts(corpus.negative)
    if np.count_nonzero(known) < 2 or is_sliver(int(corpus.has_stars.sum()), len(corpus.keys)):
        return []

    surely = wilson_interval(negative, known.clip(min=1))[0].round(9)
    is_judged = negative >= FEWEST_NEGATIVE
    worst_first = np.lexsort((-known, -surely, ~is_judged))[: np.count_nonzero(known)]
    worst = worst_first[is_judged[worst_first]][:WORST_PRODUCTS]
    largest = np.argsort(-known, kind="stable")[: MOST_PRODUCTS - len(worst)]
    chosen = {*worst, *largest}

    def describe(index: int) -> Product:
        rate = Rate(int(negative[index]), int(known[index]))
        others = Rate(int(negative.sum()) - rate.reviews, int(known.sum()) - rate.total)

        # Some product is always the worst, so the test allows for how many there are. It is one-sided.
        chance = fisher_p_value(rate, others) / 2 * len(worst_first)
        stands_out = (
            rate.share > others.share and chance <= FALSE_DISCOVERY_RATE and is_sizeable(rate, others)
        )
        return _product(selection, index, rate, stands_out=stands_out)

    return [describe(index) for index in worst_first if index in chosen]


def _product(selection: Selection, index: int, negative: Rate, *, stands_out: bool) -> Product:
    corpus, labels = selection.corpus, selection.labels
    name, places = selection.products.names[index], selection.products.places_of(index)
    own = corpus.only(places)
    complaints = labels.commonest(own & corpus.read, COMPLAINTS)
    unhappy = np.flatnonzero(own & corpus.negative)

    quotes: Sequence[Quote] = ()
    if stands_out:
        chief = complaints[0][0] if complaints else None
        quotes = gather_evidence(selection, chief, labels.within(chief, own) if chief else unhappy).quotes

    condition = NEGATIVE_SQL if len(unhappy) else ""
    return Product(
        name=name,
        reviews=len(places),
        mean_stars=corpus.ratings(places).mean,
        negative=negative,
        stands_out=stands_out,
        complaints=complaints,
        quotes=quotes,
        places=unhappy if len(unhappy) else places,
        query=replace(corpus.scope, product=name).query(condition),
    )


def recent_loads(connection: sa.Connection, scope: Scope) -> list[dict[str, Any]]:
    """Files go by their names alone, as their folders are no business of the report's readers."""
    query = sa.select(load_progress).order_by(load_progress.c.load_id.desc()).limit(LOADS)
    if scope.source is not None:
        query = query.where(load_progress.c.source == scope.source)
    return [{**load, "file": PurePath(load.file).name} for load in connection.execute(query).mappings()]
