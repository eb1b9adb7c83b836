"""Which checkpoint's head reads a review, by its language.

The user's checkpoints come first, the last given foremost, and then the bundled ones. A language goes to the
first head that lists it, and a head that lists none takes all that are left.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from reviewmill.inference.checkpoints import HeadCheckpoint, find_heads


@dataclass(frozen=True)
class Routes:
    by_language: Mapping[str, HeadCheckpoint]
    usual: HeadCheckpoint
    """It reads the reviews whose language is not clear."""

    @classmethod
    def over(cls, heads: Sequence[HeadCheckpoint]) -> Self:
        by_language: dict[str, HeadCheckpoint] = {}
        for head in heads:
            if not head.manifest.languages:
                return cls(by_language, head)
            by_language = dict.fromkeys(head.manifest.languages, head) | by_language
        return cls(by_language, heads[0])

    def head_for(self, language: str | None) -> HeadCheckpoint | None:
        """None if no head knows the language."""
        takes_any = not (language and self.usual.manifest.languages)
        return self.by_language.get(language or "", self.usual if takes_any else None)


def split_by_bundled(counts: Mapping[str, int]) -> tuple[Counter[str], Counter[str]]:
    """Counts by language: of the languages that the bundled models read, and of the others."""
    known = Routes.over(find_heads("stars", [])).by_language
    read = Counter({language: count for language, count in counts.items() if language in known})
    return read, Counter(counts) - read
