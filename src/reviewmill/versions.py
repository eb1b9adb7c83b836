"""An analyzer's version, which may differ by a review's language.

The pipeline and the ledger hold it as one string. A stored result has the part for its review.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Self


@dataclass(frozen=True)
class Version:
    usual: str
    by_language: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    @lru_cache(maxsize=256)
    def parse(cls, text: str) -> Self:
        usual, *lines = text.split("\n")
        rows = (line.split("\t") for line in lines)
        return cls(usual, {language: version for version, *languages in rows for language in languages})

    def __str__(self) -> str:
        """A version has only printable characters, so tabs and line breaks can part them."""
        lines = ("\t".join([version, *languages]) for version, languages in self.exceptions.items())
        return "\n".join([self.usual, *lines])

    def of(self, language: str | None) -> str:
        return self.by_language.get(language or "", self.usual)

    @property
    def exceptions(self) -> dict[str, list[str]]:
        """Each version but the usual one, with its languages."""
        grouped: dict[str, list[str]] = {}
        for language, version in sorted(self.by_language.items()):
            if version != self.usual:
                grouped.setdefault(version, []).append(language)
        return grouped


def version_in(version: str, language: str | None) -> str:
    """The version of a result for a review in that language."""
    return Version.parse(version).of(language)


def describe_version(version: str) -> str:
    parsed = Version.parse(version)
    return " / ".join([parsed.usual, *parsed.exceptions])
