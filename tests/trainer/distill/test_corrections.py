"""Training on a sheet: its labels are completed, other reviews are rehearsed, and the weights are blended."""

import shutil
from pathlib import Path

import pytest

from reviewmill.inference.checkpoints import HeadManifest, bundled_checkpoint, heads_in
from reviewmill.trainer.data.corpus import Part
from reviewmill.trainer.data.examples import Example
from reviewmill.trainer.data.readers import read_examples
from reviewmill.trainer.distill.completion import completed
from reviewmill.trainer.distill.rehearsal import REVIEWS, rehearsal, usual_blend
from reviewmill.trainer.model.backbone import load_backbone
from reviewmill.trainer.model.joint import JointModel
from reviewmill.trainer.recipe import DataSet, Recipe
from tests.trainer.toys import command, evaluated, sheet, terms

CORRECTED = Part(DataSet(path="sheet"), [Example("Good.", aspects=(), denied=())], [])
FULLY_LABELLED = Part(DataSet(path="spans"), [Example("Good.", aspects=())], [])


def part_of(*lines):
    return Part(DataSet(path="sheet"), read_examples(sheet(*lines)), [])


def test_a_row_denies_no_other_span_unless_it_says_none(joint):
    first, second = (
        f"Today the {thing} was awful. Here the staff was superb." for thing in ("food", "screen")
    )
    part = part_of("text,term,polarity", f"{first},food,neutral", f"{second},screen,none")

    corrected, denied = completed([part], joint, "cpu")[0].train
    assert terms(corrected) == [("food", "neutral"), ("staff", "positive")]
    assert terms(denied) == [("staff", "positive")]


def test_faint_terms_are_learnt_as_faint_and_are_not_held_out_as_terms():
    reviews = rehearsal([], bundled_checkpoint()).train[:100]
    [part] = completed([Part(REVIEWS, reviews, dev=reviews)], bundled_checkpoint(), "cpu")

    learnt, held_out = (
        {(each.text, aspect) for each in examples for aspect in each.aspects}
        for examples in (part.train, part.dev)
    )
    assert held_out < learnt
    assert all(aspect.probability < 0.35 for _, aspect in learnt - held_out)


def test_a_checkpoint_with_no_statements_head_rehearses_no_absence_of_statements(joint):
    part = part_of("text,quote,kind", "Today the food was awful.,food was awful,problem")
    assert {example.statements for example in rehearsal([part], joint).train} == {None}


def test_a_checkpoint_for_any_language_rehearses_them_all(joint):
    head = shutil.copytree(joint, Path("any")) / heads_in(joint)[0]
    HeadManifest.read(head).model_copy(update={"languages": ()}).seal(head)
    assert len(rehearsal([], Path("any")).train) > len(rehearsal([], joint).train) > 500


@pytest.mark.parametrize(
    ("parts", "changes", "share"),
    [
        ([CORRECTED], {}, 0.25),
        ([CORRECTED, FULLY_LABELLED], {}, 0),
        ([CORRECTED], {"layers": 1}, 0),
        ([CORRECTED], {"head": {"plain": True}}, 0),
    ],
)
def test_only_corrections_to_the_same_encoder_and_heads_are_blended_unasked(joint, parts, changes, share):
    recipe = Recipe(backbone=str(joint), **changes)
    assert usual_blend(JointModel(load_backbone(recipe), ["ate"], recipe), parts) == share


def test_a_sheet_is_rehearsed_and_blended_and_still_overturns_confident_answers(joint, monkeypatch):
    monkeypatch.setattr(
        "reviewmill.trainer.distill.rehearsal.REVIEWS", REVIEWS.model_copy(update={"epochs": 0.1})
    )
    rows = [f"Today the {thing} was superb.,{thing},negative" for thing in ("food", "staff", "screen")]
    corrections = sheet("text,term,polarity", *rows)
    assert evaluated(corrections, "--checkpoint", joint)["polarity"]["accuracy"] == 0

    options = ["train", "polarity", "--data", corrections, "--backbone", joint]
    command(*options, "--out", "out", rate=2e-3, dev_share=0)

    card = Path("out/README.md").read_text()
    assert "| blend | 0.25 |" in card
    assert "| rehearsal.txt |" in card
    assert evaluated(corrections, "--checkpoint", "out")["polarity"]["accuracy"] == 1
