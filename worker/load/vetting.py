"""Refuses a dump that is another feed with the same ids, before it overwrites its source's reviews."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import cast

import sqlalchemy as sa

from reviewmill.dumps import Row
from reviewmill.errors import ReviewmillError
from reviewmill.wording import counted
from reviewmill.worker.load.chunks import Entry
from reviewmill.worker.store.reviews import current, forgotten
from reviewmill.worker.store.reviews.versions import Version, version_of

FEWEST_MATCHES_TO_REFUSE = 20


@dataclass
class Overlap:
    """How a dump's rows compare with the stored reviews whose ids they have."""

    matched: int = 0
    edited: int = 0
    strangers: int = 0
    """Those with another text and another product."""
    first_stranger: str = ""

    def sift(self, connection: sa.Connection, source: str, items: Sequence[Entry]) -> list[Entry]:
        """Count a chunk's rows, and give it back with the stored review in place of each repeat."""
        rows = {item.review_id: place for place, item in enumerate(items) if isinstance(item, Row)}
        cutoff = forgotten.all_cutoffs(connection).get(source)

        sifted, differing = list(items), {}
        for review_id, known in current.find(connection, source, rows).items():
            row = cast(Row, items[rows[review_id]])
            if (version := version_of(row)).digest != known.version_digest:
                differing[known.review_key] = version
                continue
            self.matched += 1
            if not row.former_id and not (cutoff and row.reviewed_at and row.reviewed_at < cutoff):
                sifted[rows[review_id]] = known

        stored = current.read(connection, differing, lock=False)
        self.count((review, differing[key]) for key, review in stored.items())
        return sifted

    def count(self, pairs: Iterable[tuple[Version, Version]]) -> None:
        for stored, row in pairs:
            self.matched += 1
            if _differ(stored.text, row.text):
                self.edited += 1
                if _differ(stored.product_id, row.product_id):
                    self.strangers += 1
                    self.first_stranger = self.first_stranger or row.review_id

    def refuse_another_feed(self, file: str, source: str) -> None:
        if self.strangers:
            what = f"both the product and the text of {self.strangers:,} (such as {self.first_stranger})"
        elif self.matched >= FEWEST_MATCHES_TO_REFUSE and 2 * self.edited > self.matched:
            what = f"the text of {self.edited:,}"
        else:
            return
        raise ReviewmillError(
            f"{file} would replace {what} of the {counted(self.matched, 'review')} that it shares by id with "
            f"the source {source}, so it looks like another feed with the same ids. "
            "Give it its own --source NAME or, if these really are edits, add --allow-edits."
        )


def _differ(stored: str | None, given: str | None) -> bool:
    return bool(stored and given and stored != given)
