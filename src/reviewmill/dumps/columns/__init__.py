"""Which column holds which part of a review, and what its cells mean."""

import re
from dataclasses import dataclass
from typing import Any

from reviewmill.dumps.cleaning import as_text, storable
from reviewmill.dumps.columns.names import ROLES, Role

_TOTALS = re.compile(r"(grand )?totals?:?|sum|average", re.IGNORECASE)


@dataclass(frozen=True)
class Columns:
    """The column for each role. Several text columns are joined."""

    text: tuple[str, ...] = ()
    id: str | None = None
    rating: str | None = None
    date: str | None = None
    product: str | None = None
    title: str | None = None
    author: str | None = None
    updated: str | None = None  # When the review was last edited.
    id_in_link: bool = False

    def of(self, role: Role) -> list[str]:
        return list(self.text) if role == "text" else list(filter(None, [getattr(self, role)]))

    def mapping(self) -> dict[str, str]:
        return {role: storable(" + ".join(self.of(role))) for role in ROLES if self.of(role)}

    def holds_totals(self, fields: dict[str, Any]) -> bool:
        """Whether a row is the one that a spreadsheet puts under its table."""
        if any(map(fields.get, self.text)):
            return False
        return bool(_TOTALS.fullmatch(next(filter(None, map(as_text, fields.values())), "").strip()))
