"""Names a theme: from the model's catalogue if a name there fits, and otherwise in a customer's words."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from reviewmill.inference.theme_names import ThemeNames
from reviewmill.worker.themes import store
from reviewmill.worker.themes.store import Kind, Statement
from reviewmill.worker.themes.vectors import as_array, cosines, unit

TRUSTED = 0.85
PLAUSIBLE = 0.6
QUOTES_READ = 40


@dataclass(frozen=True)
class Name:
    text: str
    quoted_review: int | None = None


def name_key(name: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", name.casefold()))


class Namer:
    def __init__(self, connection: sa.Connection, catalogue: ThemeNames | None) -> None:
        self._connection = connection
        self._catalogue = catalogue

    def names(self, kind: Kind, members: Sequence[Statement]) -> Iterator[Name]:
        """Names for a group of statements, the best first."""
        vectors = unit(as_array([each.vector for each in members]))
        centre = unit(vectors.sum(0))
        if catalogue := self._catalogue:
            near = cosines(centre[None], catalogue.vectors.astype(np.float32))[0]
            near[catalogue.is_praise != (kind == "praise")] = -1
            yield from (
                Name(str(catalogue.names[row])) for row in np.argsort(-near)[:5] if near[row] > PLAUSIBLE
            )
        central = [members[row] for row in np.argsort(-vectors @ centre)[:QUOTES_READ]]
        quotes = store.quotes(self._connection, central)
        yield from (Name(quotes[each].lower(), each.review_key) for each in central if each in quotes)
