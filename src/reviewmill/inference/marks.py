"""Taking off the punctuation that a tagger leaves at the ends of a phrase."""

from reviewmill.inference.sentences import Span

_CLOSER_OF = {"(": ")", "[": "]", "“": "”", "‘": "’", "«": "»", '"': '"', "'": "'"}
_OPENER_OF = {closer: opener for opener, closer in _CLOSER_OF.items()}
_MARKS = "".join([*_CLOSER_OF, *_OPENER_OF, ",;:!?*/&~…–—-"])


def without_stray_marks(text: str, span: Span) -> Span | None:
    """None if nothing else is left. Marks that belong stay, as in `C++`, `15"` and `fries (large)`."""
    start, end = span
    while start < end and _starts_astray(text[start:end]):
        start += 1
    while start < end and _ends_astray(text[start:end]):
        end -= 1
    return (start, end) if start < end else None


def _starts_astray(phrase: str) -> bool:
    first = phrase[0]
    closes_within = first in _CLOSER_OF and _CLOSER_OF[first] in phrase[1:].rstrip(_MARKS)
    return (first.isspace() or first in _MARKS) and not closes_within


def _ends_astray(phrase: str) -> bool:
    body, last = phrase[:-1], phrase[-1]
    opens_within = last in _OPENER_OF and _OPENER_OF[last] in body
    is_inches = last in '"”' and body[-1:].isdigit()
    return (last.isspace() or last in _MARKS or last == ".") and not (opens_within or is_inches)
