"""What to know about a run's data before it is learnt from."""

import logging
from collections import Counter
from collections.abc import Sequence

from reviewmill.errors import ReviewmillError
from reviewmill.inference.text.sentences import trimmed
from reviewmill.inference.text.windows import WindowTokenizer
from reviewmill.plugins.language import identify
from reviewmill.trainer.data.corpus import Part
from reviewmill.trainer.model.backbone import Backbone, languages_scored

log = logging.getLogger(__name__)

LANGUAGE_SHARE = 0.05


def labelled_tasks(tasks: Sequence[str], parts: Sequence[Part]) -> list[str]:
    if not any(part.train for part in parts):
        raise ReviewmillError("No text is left to train on: all are held out or in the test data. Give more.")

    labelled = [task for task in tasks if any(part.labelled_for([task]) for part in parts)]
    if not labelled:
        raise ReviewmillError(
            f"The data has no labels for {' or '.join(tasks)}. Stars are learnt from a column of ratings "
            "(--rating-column) or of sentiments (--label-column), and the rest from SemEval XML, a CSV of "
            "tokens, span JSON lines, or any dump with --teacher."
        )
    return labelled


def report_misaligned(part: Part, tokenizer: WindowTokenizer) -> None:
    """A term is learnt as the tokens that it touches, which may be more than was marked, or none."""
    misaligned = []
    for example in part.labelled_for(["ate", "polarity"]):
        tokens = tokenizer.tokenize(example.text)
        for aspect in example.aspects or ():
            start, end = tokens.covering(aspect.span)
            learnt = trimmed(example.text, tokens.in_text((start, end))) if start < end else None
            if learnt != trimmed(example.text, aspect.span):
                misaligned.append(f"{example.text[slice(*aspect.span)]!r} in {example.text[:60]!r}")

    if misaligned:
        log.warning(
            f"{len(misaligned):,} terms of {part.name} do not begin and end with a token, and are learnt as "
            f"the tokens that they touch. The first: {'; '.join(misaligned[:3])}"
        )


def languages_of(sample: Sequence[str], backbone: Backbone) -> list[str]:
    """Those that the backbone knew, or else English, and those that a good part of the sample is in."""
    known = set(languages_scored(backbone.checkpoint)) if backbone.checkpoint else {"en"}
    counts = Counter(found.label for text in sample if (found := identify(text)))
    common = {code for code, count in counts.items() if code and count > LANGUAGE_SHARE * len(sample)}
    return sorted(known | common) if known else []
