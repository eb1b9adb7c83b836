from pathlib import Path

import numpy as np
import pytest

from reviewmill.errors import ReviewmillError
from reviewmill.inference.checkpoints import bundled_checkpoint
from reviewmill.trainer.data.corpus import Part
from reviewmill.trainer.data.examples import Aspect, Example, respace
from reviewmill.trainer.distill import alignment
from reviewmill.trainer.distill.teacher import Teacher
from reviewmill.trainer.recipe import DataSet, Recipe
from tests.trainer.toys import write_lines


@pytest.mark.parametrize(
    ("gains", "best"), [([-1, 2, -1, 2, -3, 1], (1, 4)), ([1, 1], (0, 2)), ([-1, -1], (0, 0))]
)
def test_the_best_range_bridges_a_small_loss(gains, best):
    assert alignment.best_range(np.array(gains)) == best


def test_a_statement_is_carried_over_to_wherever_its_words_went(monkeypatch):
    monkeypatch.setattr(alignment, "ENCODER", Recipe(backbone="bundled", layers=2))
    originals = [("a", "We bought it in May. The lid leaks."), ("b", "We bought it in June.")]
    rows = [{"pair": pair, "text": text, "aspects": []} for pair, text in originals]
    source = DataSet(path="reworded", translation_of=write_lines(Path("originals.jsonl"), rows))
    reworded = [Example("The lid leaks, and we bought it in May.", pair="a"), Example("From June.", pair="b")]

    taught, _ = Teacher(bundled_checkpoint(), Recipe(), Path()).add_labels([Part(source, reworded, [])])
    found = {
        each.pair: [(each.quote(s), s.kind, len(s.vector)) for s in each.statements] for each in taught.train
    }
    assert found == {"a": [("The lid leaks", "problem", 128)], "b": []}


def test_a_teacher_that_finds_no_statements_is_refused_for_translations(joint):
    part = Part(DataSet(path="reworded", translation_of="originals.jsonl"), [], [])
    with pytest.raises(ReviewmillError, match="a teacher that finds statements"):
        list(Teacher(joint, Recipe(), Path()).add_labels([part]))


def test_the_space_that_a_translator_left_round_a_chinese_term_is_removed():
    example = respace(Example("很棒 电池 ， love it", aspects=(Aspect((3, 5), None),)))
    assert (example.text, example.aspects[0].span) == ("很棒电池， love it", (2, 4))
