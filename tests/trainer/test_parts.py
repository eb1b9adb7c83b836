"""The shared parts, each on its own."""

from collections import Counter
from pathlib import Path
from random import Random

import numpy as np
import pytest
import torch
from transformers import AutoModel

from reviewmill.contract import Finding
from reviewmill.inference.design import Design
from reviewmill.inference.engines.torch.packing import encode_packed
from reviewmill.trainer.data.augmentation import vary
from reviewmill.trainer.data.corpus import Part
from reviewmill.trainer.data.examples import Aspect, Example, certain
from reviewmill.trainer.data.sampling import plan_samples, with_enough_steps
from reviewmill.trainer.evaluation.measuring import measure
from reviewmill.trainer.evaluation.predictions import Prediction
from reviewmill.trainer.loop.optimizer import learning_rate_factor
from reviewmill.trainer.loop.progress import RunningScores
from reviewmill.trainer.loop.search import best_of, search
from reviewmill.trainer.model.pruning import narrow
from reviewmill.trainer.recipe import Augmentation, DataSet, Recipe
from reviewmill.trainer.stars import Stars
from reviewmill.trainer.task import Output

SKEWED = [Example(f"text {n}", stars) for n, stars in enumerate([5] * 16 + [1] * 3 + [3])]


def test_varied_text_keeps_its_terms_opinions_and_negations():
    text = "The very big wine list was not good at all, and I didn't like the movie."
    example = Example(text, aspects=(Aspect((13, 22), certain("negative"), opinions=((31, 35),)),))

    copies = [vary(example, Augmentation(strength=0.3), Random(seed)) for seed in range(50)]
    for copy in copies:
        [aspect] = copy.aspects
        assert [copy.text[slice(*span)] for span in (aspect.span, *aspect.opinions)] == ["wine list", "good"]
        assert "not good" in copy.text
        assert "didn't" in copy.text
    assert len({copy.text for copy in copies}) > 40


@pytest.mark.parametrize(
    ("change", "expected"), [("swap", "one good"), ("substitute", "decent one"), ("delete", "one")]
)
def test_each_kind_of_change(change, expected):
    settings = Augmentation(changes=[change])
    assert expected in {vary(Example("good one"), settings, Random(seed)).text for seed in range(20)}


@pytest.mark.parametrize(
    ("classes", "copies"),
    [("all", {5: 32, 1: 6, 3: 2}), ("rare", {1: 6, 3: 2}), (["negative"], {1: 6}), ([2], {})],
)
def test_augmentation_is_aimed_and_leaves_held_out_texts_alone(classes, copies):
    part = Part(DataSet(path="a"), SKEWED, dev=[Example("held out", 2)])
    samples = plan_samples(
        [part], ["stars"], Recipe(epochs=1, augmentation={"copies": 2, "classes": classes})
    )
    assert Counter(sample.example.stars for sample in samples if sample.varied) == copies


def test_class_weights_make_each_class_count_equally():
    head = Stars().head(4, Design(labels="3"), "tokens")
    head.balance(sum((Stars().count_classes(example, head) for example in SKEWED), Counter()))
    assert (head.class_weights * torch.tensor([3, 1, 16])).tolist() == pytest.approx([20 / 3] * 3)


@pytest.mark.parametrize(("schedule", "midway"), [("constant", 1), ("linear", 0.5), ("polynomial", 0.25)])
def test_the_rate_warms_up_and_then_follows_its_schedule(schedule, midway):
    recipe = Recipe(schedule=schedule, warmup=0.2)
    assert [learning_rate_factor(recipe, share, 0.01) for share in (0, 0.1, 0.2, 0.6)] == pytest.approx(
        [0.05, 0.5, 1, midway]
    )


def test_a_step_with_a_loss_and_no_labels_is_not_scored():
    scores = RunningScores()
    scores.add({"statements": Output(torch.ones(()), torch.empty(0), torch.empty(0))})
    assert scores.scores() == {}


def test_a_bayesian_search_closes_in_on_the_best_rate():
    recipe = Recipe(search={"rate": {"low": 1e-6, "high": 1.0, "log": True}, "batch": [8, 16]})
    trials = search(recipe, 25, lambda tried, _: -abs(np.log10(tried.rate) + 3), Path("search"))
    assert 5e-4 < trials[best_of(trials)].settings["rate"] < 2e-3


def test_narrowing_drops_the_units_that_others_can_stand_in_for(toy):
    model = AutoModel.from_pretrained(toy.bert).requires_grad_(False)
    for layer in model.encoder.layer:
        layer.intermediate.dense.weight[32:] = layer.intermediate.dense.weight[:32]
    sample = list(np.random.default_rng(0).integers(5, 25, (40, 12)))
    before = torch.cat(encode_packed(model, sample))

    narrow(model, 32, sample)
    assert model.encoder.layer[0].intermediate.dense.weight.shape == (32, 32)
    assert (torch.cat(encode_packed(model, sample)) - before).abs().mean() < 0.05


def test_measures_of_terms_are_those_worked_out_by_hand():
    aspects = (
        Aspect((0, 9), certain("positive")),
        Aspect((14, 18), certain("negative")),
        Aspect((23, 27), None),
    )
    found = [
        Finding("positive", span=(0, 4)),
        Finding("negative", span=(14, 18)),
        Finding("neutral", span=(23, 27)),
    ]
    judged = {aspect.span: Finding("positive", confidence=0.9) for aspect in aspects}

    scores = measure(
        [
            Prediction(
                Example("wine list and food and beer", aspects=aspects),
                {"ate": found, "polarity": found},
                judged,
            )
        ]
    )
    assert scores["terms"]["F1"] == pytest.approx(2 / 3)
    assert scores["terms with polarity"]["F1"] == 0.5
    assert scores["tokens"]["F1"] == pytest.approx((0.8 + 1 + 0) / 3)
    assert (scores["polarity"]["accuracy"], scores["polarity"]["calibration error"]) == pytest.approx(
        (0.5, 0.4)
    )


def test_a_skipped_review_counts_as_wrong():
    four = [Finding("positive", 4.5, 1, data={"stars": 4})]
    predictions = [
        Prediction(Example("a", stars), {"stars": found}, None)
        for stars, found in [(4, four), (5, four), (1, [])]
    ]
    scores = measure(predictions)["stars"]
    assert (scores["accuracy"], scores["within one"]) == pytest.approx((1 / 3, 2 / 3))


@pytest.mark.parametrize(
    ("tokens", "step_tokens", "epochs"),
    [(500_000, 1000, None), (100_000, 500, 3), (10_000, 200, 12), (300, 50, 40)],
)
def test_little_data_is_learnt_in_smaller_steps_and_then_in_more_passes(tokens, step_tokens, epochs):
    recipe = with_enough_steps(Recipe(least_steps=200), [100] * (tokens // 100))
    assert (recipe.step_tokens, recipe.epochs) == (step_tokens, pytest.approx(epochs))
