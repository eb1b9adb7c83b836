"""Shows a review with its mentions marked in place."""

from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING

from reviewmill.marking import pieces

if TYPE_CHECKING:
    from reviewmill.api.results import Mention, Result

# A sign goes with each colour, for readers and terminals without colour.
SIGNS: dict[str | None, str] = {"positive": "+", "negative": "-", "neutral": "="}

# Translucent, to suit light and dark notebooks alike.
_COLOURS: dict[str | None, str] = {"positive": "#22a85a55", "negative": "#e5484d55"}
_GREY = "#88888844"


def verdict(result: "Result") -> str:
    """The review's stars and sentiment in a line, or why it has none."""
    parts = []
    if result.predicted_stars:
        parts.append(f"{'★' * result.predicted_stars:☆<5} {result.predicted_stars} of 5")
    if result.sentiment:
        parts.append(result.sentiment)
    if result.expected_stars is not None:
        parts.append(f"expected {result.expected_stars:.1f}")
    if result.confidence is not None:
        parts.append(f"confidence {result.confidence:.2f}")
    if result.status != "scored":
        parts.append(f"{result.status}: {result.error or 'there is no text to score'}")
    return ", ".join(parts)


def to_html(results: Sequence["Result"], hidden: int) -> str:
    reviews = "".join(
        '<div style="margin:0.8em 0">'
        f'<div style="opacity:0.7">{escape(verdict(result))}</div>'
        f'<div dir="auto" style="white-space:pre-wrap;line-height:1.7">{_marked(result)}</div></div>'
        for result in results
    )
    more = f'<div style="opacity:0.7">and {hidden:,} more</div>' if hidden else ""
    # The classes stop notebooks from typesetting the text between two prices as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{reviews}{more}</div>'


def _marked(result: "Result") -> str:
    stretches = pieces(result.text, result.aspects)
    return "".join(_mark(mention) if mention else escape(text) for text, mention in stretches)


def _mark(mention: "Mention") -> str:
    colour = _COLOURS.get(mention.polarity, _GREY)
    style = f"background:{colour};color:inherit;padding:0 0.2em;border-radius:0.2em"
    tooltip = ", ".join(filter(None, (mention.aspect, mention.polarity, mention.opinion)))
    sign = SIGNS.get(mention.polarity, "")
    return f'<mark style="{style}" title="{escape(tooltip)}">{escape(mention.term)}<sup>{sign}</sup></mark>'
