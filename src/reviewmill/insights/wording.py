"""The phrases that the terminal and the report share."""

from reviewmill.insights.changes import Comparison
from reviewmill.insights.evidence import Origin
from reviewmill.insights.significance import FALSE_DISCOVERY_RATE, Rate, Shift
from reviewmill.wording import counted

ASSOCIATION = "Their mean rating against that of the other reviews: an association, not a measured effect."
NO_CHANGE = "No complaint rate moved by more than chance would explain."
METHOD = f"Listed only if chance is an unlikely cause (false discovery rate {FALSE_DISCOVERY_RATE:.0%})."


def reviews(count: int) -> str:
    return counted(count, "review")


def percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.001 else f"{share:.1%}"


def stars_gap(gap: float) -> str:
    if abs(gap) < 0.05:
        return "same stars"
    return f"{abs(gap):.1f} stars {'lower' if gap < 0 else 'higher'}"


def rate(rate: Rate) -> str:
    return f"{percent(rate.share)} ({rate.reviews:,} of {rate.total:,})"


def difference(shift: Shift) -> str:
    digits = 1 if abs(shift.difference) >= 0.01 else 2
    middle, low, high = (f"{100 * share:+.{digits}f}" for share in (shift.difference, *shift.interval))
    return f"{middle} points (95% interval {low} to {high})"


def periods(comparison: Comparison) -> str:
    now, before = comparison.now, comparison.before
    return f"Complaints from {now} ({reviews(now.read)}) against {before} ({reviews(before.read)})"


def origin(origin: Origin) -> str:
    stars = origin.given_stars and f"{origin.given_stars:.2g}/5"
    return ", ".join(str(part) for part in (origin.product_id, origin.day, stars) if part)
