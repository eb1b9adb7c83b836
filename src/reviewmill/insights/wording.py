"""The phrases that the terminal, Markdown and the report share. A command stands between backticks."""

from collections import Counter
from math import floor, log10

from reviewmill.inference.routes import split_by_bundled
from reviewmill.insights.changes import WEEK, Change, Comparison, Period
from reviewmill.insights.corpus import FEWEST_REVIEWS, Corpus, Coverage, today
from reviewmill.insights.costs import Cost
from reviewmill.insights.evidence import Quote
from reviewmill.insights.groupings import Selection
from reviewmill.insights.rankings import Entry, Ranking, Trend
from reviewmill.insights.significance import FALSE_DISCOVERY_RATE, Rate, Shift
from reviewmill.wording import LANGUAGES, by_language, counted

STALE_DAYS = 14
NOTABLE_SHARE = 0.02

COMMAND = r"(?P<command>`reviewmill [a-zA-Z ]+`)"
COST = (
    "A cost is how far a complaint pulls the mean rating down. A review with several divides its lost stars "
    "among them, by how much each hurts. One that is rising or falling is costed at its recent rate. "
    "Each is an estimate, given with its 95% range."
)
METHOD = f"Listed only if chance is an unlikely cause (false discovery rate {FALSE_DISCOVERY_RATE:.0%})."
NATURES = {"fault": "fault", "wish": "wish", "both": "fault and wish"}


def reviews(count: int) -> str:
    return counted(count, "review")


def percent(share: float) -> str:
    """Never 0% or 100% unless it is exactly so."""
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.995 <= share < 1:
        return ">99%"
    return f"{share:.1%}" if 0 < share < 0.0995 else f"{share:.0%}"


def share(rate: Rate) -> str:
    return percent(rate.share) if rate.total >= FEWEST_REVIEWS else f"{rate.reviews} of {rate.total}"


def rate(rate: Rate) -> str:
    counts = f"{rate.reviews:,} of {rate.total:,}"
    return f"{percent(rate.share)} ({counts})" if rate.total >= FEWEST_REVIEWS else counts


def size(entry: Entry, covered: Coverage) -> str:
    if entry.share is None or covered.read < FEWEST_REVIEWS:
        return reviews(entry.reviews)
    return f"{reviews(entry.reviews)} ({percent(entry.share)})"


def stars(cost: Cost, ranking: Ranking, amount: float | None = None) -> str:
    """A clear cost, or an end of its range. A ranking's costs have the same decimals, or more if small."""
    greatest = max(entry.cost.stars for entry in ranking.entries if entry.cost)
    decimals = max(2, 1 - floor(log10(greatest)), -floor(log10(cost.stars)))
    return f"{cost.stars if amount is None else amount:.{decimals}f}"


def cost_range(cost: Cost, ranking: Ranking) -> str:
    return " to ".join(stars(cost, ranking, end) for end in cost.interval)


def cost(entry: Entry, ranking: Ranking) -> str:
    if not (entry.cost and entry.cost.is_clear):
        return "no clear cost"
    verb = "now costs" if entry.trend and entry.trend.is_clear else "costs"
    return f"{verb} {stars(entry.cost, ranking)} stars ({cost_range(entry.cost, ranking)})"


def length(period: Period) -> str:
    if period.days == WEEK:
        return "week"
    return counted(period.days, "day") if period.days % WEEK else f"{period.days // WEEK} weeks"


def trend(trend: Trend) -> str:
    if not trend.is_clear:
        return "no clear trend"
    now, before = percent(trend.now.share), percent(trend.before.share)
    return f"{trend.direction}: {now} since {trend.since}, {before} before"


def difference(shift: Shift) -> str:
    digits = 1 if abs(shift.difference) >= 0.01 else 2
    middle, low, high = (f"{100 * share:+.{digits}f}" for share in (shift.difference, *shift.interval))
    return f"{middle} points (95% range {low} to {high})"


def overall(change: Change, comparison: Comparison) -> str:
    assert comparison.periods
    now, before = (period.mean_stars for period in comparison.periods)
    moved = f"The share of negative reviews {'rose' if change.is_worse else 'fell'}"
    return (
        f"{moved}, and the mean rating went from {before:.1f} to {now:.1f}."
        if now and before
        else f"{moved}."
    )


def periods(comparison: Comparison) -> str:
    assert comparison.periods
    return " against ".join(f"{each} ({reviews(int(each.reviews.sum()))})" for each in comparison.periods)


def no_change(comparison: Comparison) -> str:
    if comparison.obstacle:
        return "The ratings moved no more than chance would explain."
    return "No complaint rate moved by more than chance would explain."


def unlisted(count: int, noun: str) -> str:
    return f"Not shown: {counted(count, f'more {noun}')}. Raise --limit to see more."


def unexplained(ranking: Ranking) -> str:
    assert ranking.unexplained
    noun, negative = ranking.selection.grouping.noun, ranking.unexplained
    if not negative.reviews:
        return f"Every negative review fits some {noun}."
    return (
        f"Of the negative reviews, {rate(negative)} {'fits' if negative.reviews == 1 else 'fit'} no {noun}."
    )


def why_empty(selection: Selection) -> str:
    corpus, grouping = selection.corpus, selection.grouping
    if not corpus.coverage.read:
        return "There is nothing to rank."
    within = corpus.scope.counting(corpus.coverage.read)
    if grouping.by == "theme":
        return f"Found no theme of {grouping.wanted} in {within}. A theme needs several reviews that agree."
    if grouping.noun == "label":
        return f"{grouping.by} labelled nothing in {within}."
    return f"Found no {grouping.wanted} about any {grouping.noun} in {within}."


def origin(quote: Quote) -> list[str]:
    given = quote.given_stars and f"{quote.given_stars:.2g}/5"
    return [str(part) for part in (quote.product_id, quote.day, given) if part]


def coverage(selection: Selection) -> str:
    """How many reviews an answer rests on, and why it leaves out the others."""
    scope, covered = selection.corpus.scope, selection.corpus.coverage
    if not covered.stored:
        remedy = "Widen the dates." if scope.since or scope.until else "Load some with `reviewmill run FILE`."
        return f"There are no {scope}. {remedy}"
    if covered.read == covered.stored:
        return f"Covers {'all ' if covered.read > 1 else ''}{scope.counting(covered.read)}."

    unread, noun = covered.unread, selection.grouping.noun
    known, unknown = split_by_bundled(covered.languages)
    reasons = {
        f"in {_languages(unknown)}, which the model does not read": unknown.total(),
        f"in {_languages(known)} that an earlier model skipped (run `reviewmill rescore`)": known.total(),
        "that the model could not read": unread["skipped"] - covered.languages.total(),
        f"not read for {noun}s (run `reviewmill rescore`)": unread["scored"],
        "still pending": unread["pending"],
        "that failed (see `reviewmill status`)": unread["failed"],
        "with no text": unread["empty"],
        "copy of another" if covered.copies == 1 else "copies of others": covered.copies,
    }
    causes = sorted(filter(reasons.get, reasons), key=lambda cause: -reasons[cause])
    covers = f"{covered.read:,} of {scope.counting(covered.stored)}"
    if covered.is_sliver and covered.read:
        covers = f"only {covers}, too few for any share"
    return f"Covers {covers}. Left out: {'; '.join(f'{reasons[cause]:,} {cause}' for cause in causes)}."


def languages(selection: Selection) -> list[str]:
    """Nothing is said if nearly all the reviews that were read are in English."""
    covered = selection.corpus.coverage
    read = covered.languages_read
    if read.total() - read["en"] <= NOTABLE_SHARE * covered.read:
        return []

    unclear = covered.read - read.total()
    remarks = [
        f"Read {by_language(read)}" + (f"; the language of {unclear:,} is unclear." if unclear else ".")
    ]
    if selection.grouping.by == "aspect" and read.total() - max(read.values()) > NOTABLE_SHARE * covered.read:
        remarks.append("Each language names its own aspects. Themes and topics count all languages together.")
    return [" ".join(remarks)]


def misdated(covered: Coverage) -> list[str]:
    if not covered.misdated_example:
        return []
    review_id, day = covered.misdated_example
    subject = "1 review has" if covered.misdated == 1 else f"{covered.misdated:,} reviews have"
    more = ", among others" if covered.misdated > 1 else ""
    return [f"{subject} an impossible date, which is ignored: {day} for review {review_id}{more}."]


def staleness(corpus: Corpus) -> list[str]:
    span, until = corpus.span, corpus.scope.until
    if not span or (age := ((until or today()) - span[1]).days) <= STALE_DAYS:
        return []

    days, unit = next(each for each in ((365, "year"), (30, "month"), (WEEK, "week")) if age >= 2 * each[0])
    when = f"before {until}" if until else "ago"
    return [f"The newest review is from {span[1]}, {age // days} {unit}s {when}, so this is not recent."]


def _languages(counts: Counter[str]) -> str:
    codes = sorted(counts, key=lambda code: (-counts[code], code))
    names = [LANGUAGES.get(code, code) for code in codes]
    if len(names) > 3:
        names[2:] = [f"{len(names) - 2} other languages"]
    return " or ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
