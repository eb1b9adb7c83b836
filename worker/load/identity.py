"""Decides what a row means for the stored review that has its id."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from reviewmill.dumps import Row
from reviewmill.errors import ReviewmillError
from reviewmill.worker.store.reviews import KnownReview, Revision, digest

FEWEST_MATCHES_TO_REFUSE = 20


class RowAction(Enum):
    SAME = auto()
    REFRESH = auto()
    """Only its other columns differ, as when votes are counted anew."""
    CHANGE = auto()
    OUTDATED = auto()
    """It differs, but the stored review is the newer."""


@dataclass(frozen=True)
class Precedence:
    """Which loads of its source a dump may overwrite."""

    first_load_id: int
    """The first load to hold just these reviews. It yields to what that load or any later one stored."""
    is_same_file: bool
    overrides: bool
    """The user has said that this dump wins."""


def choose_action(row: Row, known: KnownReview, precedence: Precedence) -> RowAction:
    edited = digest(row.text) != known.text_digest
    if not (edited or _details_differ(row, known)):
        is_old = precedence.is_same_file or known.load_id > precedence.first_load_id
        refresh = digest(row.extra) != known.extra_digest and (precedence.overrides or not is_old)
        return RowAction.REFRESH if refresh else RowAction.SAME

    is_old = known.load_id >= precedence.first_load_id or (edited and _dated_earlier(row, known))
    return RowAction.OUTDATED if is_old and not precedence.overrides else RowAction.CHANGE


def revise(old: Revision, row: Row, load_id: int) -> Revision:
    """A value that the row lacks is kept: a dump with fewer columns erases nothing."""
    return Revision(
        load_id=load_id,
        product_id=row.product_id or old.product_id,
        reviewed_at=row.reviewed_at or old.reviewed_at,
        given_stars=row.given_stars or old.given_stars,
        title=row.title or (old.title if row.text == old.text else None),
        text=row.text,
        extra=row.extra,
    )


def add_to_content(content: int, rows: Iterable[Row]) -> int:
    """A running digest of a dump's reviews, which is the same in any order and any format."""
    for row in rows:
        date = row.reviewed_at and row.reviewed_at.timestamp()
        content += digest(
            f"{row.review_id}\0{row.text}\0{row.title}\0{row.product_id}\0{row.given_stars}\0{date}"
        )
    return content % 2**63


@dataclass
class Overlap:
    """How many of a dump's ids are already stored, and how many of those with another text."""

    matched: int = 0
    edited: int = 0

    def count(self, rows: Sequence[Row], known: Mapping[str, KnownReview]) -> None:
        for row in rows:
            if stored := known.get(row.review_id):
                self.matched += 1
                self.edited += digest(row.text) != stored.text_digest

    def refuse_another_feed(self, file: str, source: str) -> None:
        if self.matched >= FEWEST_MATCHES_TO_REFUSE and 2 * self.edited > self.matched:
            raise ReviewmillError(
                f"{file} would replace the text of {self.edited:,} of the {self.matched:,} reviews whose ids "
                f"it shares with the source {source}, so it looks like another feed with the same ids. "
                "Give it its own --source NAME or, if these really are edits, add --allow-edits."
            )


def _details_differ(row: Row, known: KnownReview) -> bool:
    return (
        row.given_stars not in (None, known.given_stars)
        or row.reviewed_at not in (None, known.reviewed_at)
        or row.product_id not in (None, known.product_id)
        or digest(row.title) not in (0, known.title_digest)
    )


def _dated_earlier(row: Row, known: KnownReview) -> bool:
    return bool(row.reviewed_at and known.reviewed_at and row.reviewed_at.date() < known.reviewed_at.date())
