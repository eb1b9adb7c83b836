"""Which complaints became commoner or rarer in the latest period."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

import sqlalchemy as sa

from reviewmill.insights.counts import Selection, reviews_by_name
from reviewmill.insights.evidence import Evidence, gather_evidence
from reviewmill.insights.scope import newest_day
from reviewmill.insights.significance import Counts, Shift, find_shifts
from reviewmill.schema.ledger import reviews

FEWEST_REVIEWS = 20
# Reviews are scored in their dump's order, which is often by product or rating, so a part is not a sample.
MOST_UNFINISHED = 0.05


@dataclass(frozen=True)
class Period:
    selection: Selection
    read: int
    unfinished: int
    versions: frozenset[str]
    sources: frozenset[str]

    def __str__(self) -> str:
        return f"{self.selection.scope.since} to {self.selection.scope.until}"


@dataclass(frozen=True)
class Change:
    shift: Shift
    evidence: Evidence
    """From the latest period, or for a fall from the one before."""

    @property
    def kind(self) -> str:
        if not self.shift.before.reviews:
            return "new"
        return "rising" if self.shift.difference > 0 else "falling"


@dataclass(frozen=True)
class Comparison:
    now: Period
    before: Period
    changes: Sequence[Change]
    notes: Sequence[str]


@dataclass(frozen=True)
class NoComparison:
    reason: str


def compare(
    connection: sa.Connection, selection: Selection, days: int = 7, baseline_days: int = 28, limit: int = 20
) -> Comparison | NoComparison:
    """The `days` up to the scope's last day, or else its newest review, against the days before them."""
    last_day = selection.scope.until or newest_day(connection, selection.scope)
    if last_day is None:
        return NoComparison(
            f"No {selection.scope} have a date, so there are no periods to compare. "
            "If the dump has dates, load it again with --date-column."
        )

    now = _period(connection, selection, last_day, days)
    before = _period(connection, selection, _earlier(last_day, days), baseline_days)
    if obstacle := _unfinished(now, before) or _too_few(now, before) or _mixed_versions(now, before):
        return NoComparison(obstacle)

    shifts = find_shifts(_counts(connection, now), _counts(connection, before))
    changes = [
        Change(
            shift,
            gather_evidence(connection, (now if shift.difference > 0 else before).selection, shift.name),
        )
        for shift in shifts[:limit]
    ]
    return Comparison(now, before, changes, _notes(connection, selection, now, before, len(shifts) - limit))


def _earlier(day: date, days: int) -> date:
    return date.fromordinal(max(day.toordinal() - days, 1))


def _period(connection: sa.Connection, selection: Selection, last_day: date, days: int) -> Period:
    scope = replace(selection.scope, since=_earlier(last_day, days - 1), until=last_day)
    kind = (selection.version.label("version"), reviews.c.source, reviews.c.status)
    query = sa.select(*kind, sa.func.count().label("reviews")).where(*scope.conditions()).group_by(*kind)
    groups = connection.execute(query).all()

    read = [group for group in groups if group.version is not None]
    unread = [group for group in groups if group.version is None]
    return Period(
        selection=replace(selection, scope=scope),
        read=sum(group.reviews for group in read),
        unfinished=sum(group.reviews for group in unread if group.status in ("pending", "failed")),
        versions=frozenset(group.version for group in read),
        sources=frozenset(group.source for group in read),
    )


def _counts(connection: sa.Connection, period: Period) -> Counts:
    return Counts(period.read, reviews_by_name(connection, period.selection))


def _unfinished(*periods: Period) -> str | None:
    for period in periods:
        if period.unfinished > MOST_UNFINISHED * (period.read + period.unfinished):
            return (
                f"{period.unfinished:,} reviews from {period} are still pending or failed, and a trend in "
                "the rest could be false. Wait for the load, or run `reviewmill rescore`."
            )
    return None


def _too_few(now: Period, before: Period) -> str | None:
    if min(now.read, before.read) >= FEWEST_REVIEWS:
        return None
    return (
        f"Too few reviews to compare: {now.read:,} scored for {now.selection.by}s from {now}, and "
        f"{before.read:,} from {before}. Each period needs {FEWEST_REVIEWS}. "
        "Choose others with --days, --baseline-days or --until."
    )


def _mixed_versions(now: Period, before: Period) -> str | None:
    if len(now.versions | before.versions) == 1:
        return None
    cause = "model versions" if now.selection.by == "aspect" else "model versions or topics"
    return (
        f"These periods were scored by different {cause}, which can look like a trend. "
        "Run `reviewmill rescore`, then ask again."
    )


def _notes(
    connection: sa.Connection, selection: Selection, now: Period, before: Period, more: int
) -> list[str]:
    notes = []
    if more > 0:
        notes.append(f"{more:,} weaker changes are not shown. See them with `reviewmill changes --limit`.")

    if lone := now.sources ^ before.sources:
        notes.append(
            f"Only one of the periods has reviews from {', '.join(sorted(lone))}, which may itself move the "
            "rates. Compare within one source with --source."
        )

    everything = replace(selection.scope, since=None, until=None)
    dateless = sa.select(sa.func.count()).where(reviews.c.reviewed_at.is_(None), *everything.conditions())
    if undated := connection.scalar(dateless):
        notes.append(f"Reviews with no date are left out: {undated:,}.")
    return notes
