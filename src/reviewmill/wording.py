"""Phrases that messages share."""

from collections.abc import Collection, Mapping
from difflib import get_close_matches
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import BaseModel, ValidationError

LANGUAGES = {
    "ar": "Arabic",
    "bg": "Bulgarian",
    "bn": "Bengali",
    "ca": "Catalan",
    "cs": "Czech",
    "da": "Danish",
    "de": "German",
    "el": "Greek",
    "en": "English",
    "es": "Spanish",
    "fa": "Persian",
    "fi": "Finnish",
    "fr": "French",
    "he": "Hebrew",
    "hi": "Hindi",
    "hu": "Hungarian",
    "id": "Indonesian",
    "it": "Italian",
    "ja": "Japanese",
    "ko": "Korean",
    "ms": "Malay",
    "nl": "Dutch",
    "no": "Norwegian",
    "pl": "Polish",
    "pt": "Portuguese",
    "ro": "Romanian",
    "ru": "Russian",
    "sk": "Slovak",
    "sv": "Swedish",
    "th": "Thai",
    "tl": "Tagalog",
    "tr": "Turkish",
    "uk": "Ukrainian",
    "vi": "Vietnamese",
    "zh": "Chinese",
}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def by_language(counts: Mapping[str, int], most: int = 4) -> str:
    """As in "900 in Spanish, 40 in German and 3 in 2 other languages"."""
    codes = sorted(counts, key=lambda code: (-counts[code], code))
    named, rest = (codes, []) if len(codes) <= most else (codes[: most - 1], codes[most - 1 :])
    parts = [f"{counts[code]:,} in {LANGUAGES.get(code, code)}" for code in named]
    if rest:
        parts.append(f"{sum(counts[code] for code in rest):,} in {len(rest)} other languages")
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def suggest(name: str, choices: Collection[str], remedy: str | None = None) -> str:
    """The nearest choice to a wrong name. If none is near, the remedy, or else all the choices."""
    if nearest := get_close_matches(name, choices, n=1):
        return f"Did you mean {nearest[0]}?"
    return remedy or f"The choices are: {', '.join(sorted(choices))}."


def explain_invalid(
    error: "ValidationError", model: "type[BaseModel]", *, table: str = "", remedy: str | None = None
) -> str:
    """A sentence or two for each setting that the model refused.

    `table` is the TOML table that holds the settings. `remedy` is for an unknown name, as in `suggest`.
    """
    sentences = []
    for problem in error.errors():
        path = [*filter(None, [table]), *map(str, problem["loc"])]
        name, cause = ".".join(path), problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            sentences += [
                f"There is no setting called {name}.",
                suggest(path[-1], model.model_fields, remedy),
            ]
        elif name:
            sentences.append(f"The setting {name} is wrong: {cause}.")
        else:
            sentences.append(f"The settings disagree: {cause}.")
    return " ".join(sentences)
