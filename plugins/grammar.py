"""The small words of each language, from `grammar.toml`."""

import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Literal

Words = frozenset[str]


@dataclass(frozen=True)
class Grammar:
    nouns: Literal["english", "s", "dictionary"] | None = None
    denials: str | None = None
    determiners: Words = frozenset()
    prepositions: Words = frozenset()
    conjunctions: Words = frozenset()
    endings: Words = frozenset()
    verbs: Words = frozenset()
    suffixes: Words = frozenset()
    kept: Words = frozenset()


def grammar_of(language: str | None) -> Grammar:
    """A review whose language is not clear is read as English."""
    return grammars().get(language or "en") or Grammar()


@cache
def grammars() -> dict[str, Grammar]:
    tables = tomllib.loads((files("reviewmill.plugins") / "grammar.toml").read_text("utf-8"))
    for table in tables.values():
        table |= {name: frozenset(table[name].split()) for name in table.keys() - {"nouns", "denials"}}
    return {language: Grammar(**table) for language, table in tables.items()}
