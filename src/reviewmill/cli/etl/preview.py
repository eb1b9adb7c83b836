"""Showing how a dump is read: the mapping that is used, and the first rows for `--dry-run`."""

from collections import Counter
from collections.abc import Callable

from rich.table import Table
from rich.text import Text

from reviewmill.cli.terminal import printable, results, say, warn
from reviewmill.dumps import Dump, Reject, Repeat, Row
from reviewmill.wording import counted

_SHOWN = 5


def show_mapping(dump: Dump, tell: Callable[..., None] = warn) -> None:
    """Say which column is read as what."""
    tell(f"{dump.name} ({dump.kind}): {counted(dump.total, 'row')}", style="bold")
    if dump.mapping:
        tell(f"  {dump.layout.describe()}")
    for note in dump.notes:
        tell(f"  {note}", style="yellow")


def show_unreadable(dump: Dump, tell: Callable[..., None] = warn) -> None:
    """Say how many ratings and dates could not be read, once the dump has been."""
    counts = {"rating": dump.unreadable_ratings, "date": dump.unreadable_dates}
    unreadable = " and ".join(counted(n, f"unreadable {what}") for what, n in counts.items() if n)
    if unreadable:
        tell(f"{dump.name}: {unreadable}, kept in extra.", style="yellow")
    if dump.unknown_zones:
        named = counted(dump.unknown_zones, "date")
        tell(f"  The time zone of {named} is unknown or ambiguous. Name it with --time-zone.", style="yellow")


def show_preview(dump: Dump) -> None:
    """Show what loading the dump would give."""
    rows: list[Row] = []
    rejects: list[Reject] = []
    counts: Counter[type] = Counter()
    for item in dump:
        counts[type(item)] += 1
        if isinstance(item, Row) and len(rows) < _SHOWN:
            rows.append(item)
        elif isinstance(item, Reject) and len(rejects) < _SHOWN:
            rejects.append(item)

    show_mapping(dump, say)
    if rows:
        results.print(_table(rows))
    for rejected in rejects:
        say(f"Line {rejected.line}: {rejected.reason}.")
    show_unreadable(dump, say)
    results.print(
        f"{counted(counts[Row], 'review')}, {counts[Repeat]:,} repeated, {counts[Reject]:,} rejected. "
        "Nothing was written."
    )


def _table(rows: list[Row]) -> Table:
    cells = {
        "id": [_short(row.review_id, 12) for row in rows],
        "product": [_short(row.product_id, 16) for row in rows],
        "date": [f"{row.reviewed_at:%Y-%m-%d}" if row.reviewed_at else "" for row in rows],
        "stars": [f"{row.given_stars:g}" if row.given_stars else "" for row in rows],
        "title": [_short(row.title, 20) for row in rows],
        "text": [_short(row.text, 120) for row in rows],
    }
    filled = {heading: column for heading, column in cells.items() if any(column)}

    table = Table(box=None, padding=(0, 0, 0, 2))
    for heading in filled:
        table.add_column(heading, no_wrap=heading not in ("title", "text"))
    for line in zip(*filled.values(), strict=True):
        table.add_row(*map(Text, line))
    return table


def _short(text: str | None, width: int) -> str:
    text = " ".join(printable(text or "").split())
    return text if len(text) <= width else text[: width - 3] + "..."
