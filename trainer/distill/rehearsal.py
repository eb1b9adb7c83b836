"""Keeping corrections from spilling over to reviews of other kinds."""

from collections.abc import Sequence
from pathlib import Path

from reviewmill.inference.checkpoints import heads_in
from reviewmill.trainer.data.corpus import Part
from reviewmill.trainer.data.examples import Example
from reviewmill.trainer.model.backbone import languages_scored
from reviewmill.trainer.model.joint import JointModel
from reviewmill.trainer.recipe import DataSet

REVIEWS = DataSet(
    path=Path("rehearsal.txt"), epochs=3, credit="Written for this project by a language model."
)
"""Its passes give about as many tokens as `least_steps` makes of a sheet."""

BLEND = 0.25
"""With more, less is forgotten, but the corrected reviews themselves often keep their old answers."""


def rehearsal(parts: Sequence[Part], start: Path) -> Part:
    """Reviews of many kinds, as a sheet with no rows: `completed` gives them the labels of `start`."""
    has_statements = "statements" in heads_in(start) and any(
        example.statements is not None for part in parts for example in part.train
    )
    languages = languages_scored(start)
    lines = (Path(__file__).parent / REVIEWS.path).read_text("utf-8").splitlines()
    examples = [
        Example(text, statements=() if has_statements else None, denied=())
        for language, text in (line.split("\t") for line in lines)
        if language in languages or not languages
    ]
    return Part(REVIEWS, examples, dev=[], labels="model-labelled by the backbone")


def usual_blend(model: JointModel, parts: Sequence[Part]) -> float:
    """A new head has nothing to go back to, and would be left reading an encoder that it did not learn on."""
    only_corrections = all(part.is_partial for part in parts if part.train)
    can_go_back = model.recipe.keeps_shape and all(head.is_inherited for head in model.heads.values())
    return BLEND if only_corrections and can_go_back else 0
