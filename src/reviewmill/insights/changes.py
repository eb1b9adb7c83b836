"""Which complaints became commoner or rarer in the latest period."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from math import ceil

import numpy as np

from reviewmill.insights.corpus import FEWEST_REVIEWS, NEGATIVE_SQL, Corpus, Integers, Mask, is_sliver
from reviewmill.insights.evidence import Evidence, gather_evidence
from reviewmill.insights.groupings import Selection
from reviewmill.insights.significance import Rate, Shift, find_shifts
from reviewmill.schema.ledger import reviews
from reviewmill.wording import counted

ALL_REVIEWS = "(all reviews)"
WEEK = 7
BASELINE_PERIODS = 4

# Reviews are scored in their dump's order, which is often by product or rating, so a part is not a sample.
MOST_UNFINISHED = 0.05


@dataclass(frozen=True)
class Period:
    since: date
    until: date
    reviews: Mask
    mean_stars: float | None

    @property
    def days(self) -> int:
        return (self.until - self.since).days + 1

    def __str__(self) -> str:
        return f"{self.since} to {self.until}"


@dataclass(frozen=True)
class Change:
    shift: Shift
    places: Integers
    """Its reviews in the latest period, or for a fall in the one before."""
    evidence: Evidence
    query: str

    @property
    def is_overall(self) -> bool:
        return self.shift.name == ALL_REVIEWS

    @property
    def is_worse(self) -> bool:
        return self.shift.difference > 0

    @property
    def kind(self) -> str:
        if not self.is_worse:
            return "falling"
        return "rising" if self.shift.before.reviews or self.is_overall else "new"


@dataclass(frozen=True)
class Comparison:
    obstacle: str | None = None
    """Why complaints were not compared. The ratings may have been, even so."""
    periods: tuple[Period, Period] | None = None
    """The latest, and the one before."""
    changes: Sequence[Change] = ()
    """What got worse comes first."""
    cautions: Sequence[str] = ()
    unlisted: int = 0

    @property
    def worse(self) -> list[Change]:
        return [change for change in self.changes if change.is_worse]


def compare(
    selection: Selection, days: int | None = None, baseline_days: int | None = None, limit: int = 20
) -> Comparison:
    """The days up to the scope's last day, or else its newest review, against the days before them."""
    corpus = selection.corpus
    if not corpus.coverage.stored:
        return Comparison("There is nothing to compare.")
    if corpus.span is None:
        return Comparison(
            f"No {corpus.scope} have a date, so there are no periods to compare. "
            "If the dump has dates, load it again with --date-column."
        )

    usable = corpus.rated if corpus.coverage.is_sliver else corpus.read
    now, before = _periods(corpus, usable | corpus.unfinished, days, baseline_days)
    obstacle = find_obstacle(selection, now, before)
    overall = _overall_rates(selection, now, before, trust_models=not obstacle)
    if obstacle and not overall:
        return Comparison(obstacle)

    shifts = find_shifts(overall + ([] if obstacle else complaint_rates(selection, now, before)))
    return Comparison(
        obstacle=obstacle,
        periods=(now, before),
        changes=[_change(selection, each, now if each.difference > 0 else before) for each in shifts[:limit]],
        cautions=_cautions(selection, now, before, days, baseline_days),
        unlisted=len(shifts[limit:]),
    )


def period(corpus: Corpus, since: int, until: int) -> Period:
    first, last = date.fromordinal(max(since, 1)), date.fromordinal(max(until, 1))
    within = corpus.between(first, last)
    return Period(first, last, within, corpus.ratings(within).mean)


def complaint_rates(selection: Selection, now: Period, before: Period) -> list[tuple[str, Rate, Rate]]:
    labels, read = selection.labels, selection.corpus.read
    recent, earlier = (labels.counts(each.reviews & read) for each in (now, before))
    recent_total, earlier_total = (_count(each.reviews & read) for each in (now, before))
    return [
        (labels.names[i], Rate(int(recent[i]), recent_total), Rate(int(earlier[i]), earlier_total))
        for i in np.flatnonzero(recent + earlier).tolist()
    ]


def find_obstacle(selection: Selection, now: Period, before: Period) -> str | None:
    """Why a difference between the periods' complaints would say nothing about customers."""
    corpus, grouping = selection.corpus, selection.grouping
    for each in (now, before):
        read, unfinished = _count(each.reviews & corpus.read), _count(each.reviews & corpus.unfinished)
        if unfinished > MOST_UNFINISHED * (read + unfinished):
            return (
                f"{unfinished:,} of the reviews from {each} are still pending or failed, and a trend in "
                "the rest could be false. Wait for the load, or run `reviewmill rescore`."
            )
        if (written := _count(each.reviews & corpus.written)) and is_sliver(read, written):
            return (
                f"Complaints cannot be compared: {read:,} of the {counted(written, 'written review')} "
                f"from {each} {'was' if read == 1 else 'were'} read for {grouping.noun}s."
            )

    recent, earlier = (_count(each.reviews & corpus.read) for each in (now, before))
    if min(recent, earlier) < FEWEST_REVIEWS:
        return (
            f"Too few reviews to compare complaints: {recent:,} from {now}, and {earlier:,} before that. "
            f"Each period needs {FEWEST_REVIEWS}."
        )
    if corpus.mixes_versions(now.reviews | before.reviews):
        cause = "model versions or topics" if grouping.by == "topic" else "model versions"
        return (
            f"These periods were scored by different {cause}, which can look like a trend. "
            "Run `reviewmill rescore`, then ask again."
        )
    if grouping.is_regrouping():
        return (
            "Older reviews are still being sorted into the newest themes. Wait for the load, then ask again."
        )
    return None


def _periods(
    corpus: Corpus, usable: Mask, days: int | None, baseline_days: int | None
) -> tuple[Period, Period]:
    """A length that was not chosen grows by whole weeks until it holds enough reviews.

    Only the number of reviews decides that, never what they say, so it cannot make a false alarm likelier.
    """
    assert corpus.span
    last = (corpus.scope.until or corpus.span[1]).toordinal()
    dated = np.sort(corpus.days[usable & (corpus.days > 0)])

    def enough(until: int, least: int) -> int:
        earlier = dated[: np.searchsorted(dated, until, side="right")]
        if len(earlier) < FEWEST_REVIEWS:
            return least
        return max(least, WEEK * ceil((until - earlier[-FEWEST_REVIEWS] + 1) / WEEK))

    length = days or enough(last, WEEK)
    baseline = baseline_days or enough(last - length, BASELINE_PERIODS * (WEEK if days else length))
    return period(corpus, last - length + 1, last), period(
        corpus, last - length - baseline + 1, last - length
    )


def _overall_rates(
    selection: Selection, now: Period, before: Period, *, trust_models: bool
) -> list[tuple[str, Rate, Rate]]:
    """The share of negative reviews. Ratings need no model, so they count whatever became of the texts."""
    corpus = selection.corpus
    scope = replace(corpus.scope, since=before.since, until=now.until)
    known = corpus.rated
    unrated = (now.reviews | before.reviews) & corpus.has_stars & ~corpus.rated
    if trust_models and unrated.any() and not selection.mixes_stars_models(scope):
        known = corpus.has_stars

    recent, earlier = (
        Rate(_count(each.reviews & known & corpus.negative), _count(each.reviews & known))
        for each in (now, before)
    )
    return [(ALL_REVIEWS, recent, earlier)] if min(recent.total, earlier.total) >= FEWEST_REVIEWS else []


def _change(selection: Selection, shift: Shift, quoted: Period) -> Change:
    corpus = selection.corpus
    scope = replace(corpus.scope, since=quoted.since, until=quoted.until)
    if shift.name == ALL_REVIEWS:
        places = np.flatnonzero(quoted.reviews & corpus.negative)
        return Change(shift, places, gather_evidence(selection, None, places), scope.query(NEGATIVE_SQL))

    places = selection.labels.within(shift.name, quoted.reviews & corpus.read)
    query = selection.query(shift.name, scope)
    return Change(shift, places, gather_evidence(selection, shift.name, places), query)


def _cautions(
    selection: Selection, now: Period, before: Period, days: int | None, baseline_days: int | None
) -> list[str]:
    corpus, cautions = selection.corpus, []
    if days is None and now.days > WEEK:
        cautions.append(
            f"The last week has too few reviews, so the period was widened to {now.days // WEEK} weeks."
        )
    elif baseline_days is None and before.days > BASELINE_PERIODS * WEEK:
        cautions.append(
            f"The earlier period had too few reviews, and was widened to {before.days // WEEK} weeks."
        )

    recent, earlier = (
        set(selection.values(reviews.c.source, replace(corpus.scope, since=each.since, until=each.until)))
        for each in (now, before)
    )
    if lone := recent ^ earlier:
        cautions.append(
            f"Only one of the periods has reviews from {', '.join(sorted(lone))}, which may itself move the "
            "rates. Compare within one source with --source."
        )
    if undated := _count(corpus.days == 0):
        cautions.append(f"The periods leave out {counted(undated, 'review')} with no usable date.")
    return cautions


def _count(mask: Mask) -> int:
    return int(np.count_nonzero(mask))
