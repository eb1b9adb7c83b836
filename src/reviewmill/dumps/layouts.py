"""How a dump was read, so that its source's later dumps are read the same way."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from reviewmill.dumps.columns import Columns
from reviewmill.dumps.columns.names import Role
from reviewmill.errors import ReviewmillError
from reviewmill.settings.dumps import DateOrder

_DIGESTED: tuple[Role, ...] = ("text", "title", "product", "date", "author")


class Layout(BaseModel, frozen=True):
    signature: tuple[str, ...] = ()  # The names of all the columns, sorted.
    suffix: str = ""
    columns: Columns = Columns()
    digest: Columns = Columns()  # What derived ids come from. It stays as in the first such dump.
    date_order: DateOrder | None = None
    date_precision: str | None = None
    rating_scale: float | None = None
    options: dict[str, Any] = {}  # The dump settings that the user has given.

    def describe(self) -> str:
        """Which column is read as what."""
        roles = self.columns.mapping()
        roles.setdefault("id", "(made from each review)")
        if dates := ", ".join(filter(None, [self.date_order, self.options.get("time_zone")])):
            roles["date"] = f"{roles.get('date', 'none')} ({dates})"
        if "rating" in roles and self.rating_scale not in (None, 5):
            roles["rating"] += f" (out of {self.rating_scale:g})" if self.rating_scale else " (not stars)"
        return ", ".join(f"{role} = {column}" for role, column in roles.items())

    def digest_for(self, dump: str, later: "Layout", omits_blanks: bool) -> Columns:
        """This layout's digest under a later dump's names, unless its reviews would get other ids."""
        if self.columns.id and later.columns.id != self.columns.id and not self._is_renamed("id", later):
            raise _other_ids(dump, f"does not take its ids from {self.columns.id}")

        renamed: dict[str, Any] = {}
        for role in _DIGESTED:
            lost = [column for column in self.digest.of(role) if column not in later.signature]
            if lost and self._is_renamed(role, later):
                renamed[role] = getattr(later.columns, role)
            elif lost and not later.columns.id and not (omits_blanks and role in ("text", "title")):
                raise _other_ids(dump, f"has no ids, and lacks the column {lost[0]}")

        precisions = {self.date_precision, later.date_precision} - {None}
        if self.digest.date and not later.columns.id and len(precisions) > 1:
            change = f"to the {later.date_precision} and not to the {self.date_precision}"
            raise _other_ids(dump, f"has no ids, and gives its dates {change}")
        return replace(self.digest, **renamed)

    def _is_renamed(self, role: Role, later: "Layout") -> bool:
        old, new = set(self.columns.of(role)), set(later.columns.of(role))
        return bool(new) and new.isdisjoint(self.signature) and old.isdisjoint(later.signature)


def closest(remembered: Sequence[Layout], names: Collection[str]) -> Layout | None:
    """The latest layout with just these columns, or else the latest that has gained or lost some."""
    columns = set(names)

    def is_related(layout: Layout) -> bool:
        shared, either = columns & set(layout.signature), columns | set(layout.signature)
        if not layout.columns.text or not shared.issuperset(layout.columns.text):
            return 2 * len(shared) > len(either)
        return 2 * len(shared) >= len(either) or len(shared) == min(len(columns), len(layout.signature)) > 1

    same = (layout for layout in reversed(remembered) if columns and set(layout.signature) == columns)
    return next(same, None) or next(filter(is_related, reversed(remembered)), None)


def _other_ids(dump: str, difference: str) -> ReviewmillError:
    return ReviewmillError(
        f"Unlike the source's earlier dumps, {dump} {difference}, so reviews that are stored would be added "
        "again. Export it as before, give it its own --source or, if its reviews are new, pass --new-layout."
    )
