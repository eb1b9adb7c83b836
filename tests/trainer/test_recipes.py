"""A tiny version of each architecture learns a small task, as measured on its int8 checkpoint."""

import json
from pathlib import Path

import numpy as np
import pytest
from safetensors.torch import load_file

from reviewmill.errors import ReviewmillError
from reviewmill.inference.engines.onnx import OnnxEngine
from reviewmill.inference.engines.torch.engine import TorchEngine
from reviewmill.trainer.model.backbone import load_backbone
from reviewmill.trainer.recipe import RECIPES, Recipe, load_recipe, read_change
from tests.trainer.toys import build_model, command, evaluated

QUICK = {"batch": 16, "checks": 2, "dev_share": 0.1, "dropout": 0, "head_rate": "same", "token_dropout": 0}

WORD_LEVEL = {
    "cnn-lstm": {"words__embedding": 16, "words__filters": 16, "words__hidden": [16], "rate": 0.02},
    "bilstm": {"words__hidden": [16, 8], "rate": 0.02},
    "transformer": {"words__size": [16, 2, 1], "rate": 0.1},
    "tiny-transformer": {"words__size": [16, 4, 2], "rate": 0.01},
    "sst-lstm": {"words__embedding": 16, "words__hidden": [32] * 4, "head__dropout": 0, "epochs": 12},
}
PRETRAINED = {
    "bert": ("stars", "sentiment", {}),
    "bert-top4": ("stars", "sentiment", {"frozen_layers": 1}),
    "sst-roberta": ("stars", "stars", {"frozen_layers": 1}),
    "ate-bert": ("ate", "terms", {"epochs": 4}),
    "ate-adapter": ("ate", "terms", {"adapters": 16, "epochs": 12}),
    "polarity-bert": ("polarity", "polarity", {}),
    "polarity-adapter": (
        "polarity",
        "polarity",
        {"adapters": 32, "epochs": 30, "head__dropout": 0, "schedule": "linear"},
    ),
}


def learn(toy, task, *options, **changes):
    data, test = (toy.stars, toy.stars_test) if task == "stars" else (toy.spans, toy.spans_test)
    command(
        "train",
        task,
        "--data",
        data,
        "--out",
        "out",
        *options,
        **QUICK | {"epochs": 6, "rate": 5e-3} | changes,
    )

    others = {"stars": ["ate", "polarity"], "ate": ["stars", "polarity"], "polarity": ["stars"]}[task]
    return evaluated(
        test,
        "--checkpoint",
        "out",
        *(f"--disable={name}" for name in [*others, "opinions", "statements", "topics"]),
    )


def encoder_manifest():
    return json.loads(Path("out/encoder/manifest.json").read_text())


@pytest.mark.parametrize("recipe", WORD_LEVEL)
def test_a_word_level_recipe_learns(toy, recipe):
    scores = learn(toy, "stars", "--recipe", recipe, **WORD_LEVEL[recipe])
    assert scores["stars" if recipe == "sst-lstm" else "sentiment"]["F1"] > 0.9


@pytest.mark.parametrize("recipe", PRETRAINED)
def test_a_pretrained_recipe_learns(toy, recipe):
    task, measure, changes = PRETRAINED[recipe]
    assert learn(toy, task, "--recipe", recipe, "--backbone", toy.bert, **changes)[measure]["F1"] > 0.9

    if "adapter" in recipe:
        before, after = load_file(toy.bert / "model.safetensors"), load_file("out/encoder/model.safetensors")
        name = "encoder.layer.1.intermediate.dense.weight"
        assert before[name].equal(after[f"transformer.{name}"])
        assert sum(name.endswith(".up.weight") for name in after) == 2 * 2


@pytest.mark.parametrize("labels", ["25", "score"])
def test_finer_labels_are_served_as_stars(toy, labels):
    scores = learn(toy, "stars", "--backbone", toy.bert, "--labels", labels, epochs=10)["stars"]
    assert scores["accuracy"] > 0.9
    assert scores["mean error"] < 0.4


def test_lora_learns_and_is_merged_into_the_fast_graph(toy):
    assert learn(toy, "stars", "--backbone", toy.bert, lora=4, rate=0.01)["stars"]["F1"] > 0.9
    assert encoder_manifest()["network"] == "fused"


def test_another_family_learns_through_a_traced_graph(toy, tmp_path):
    backbone = build_model(tmp_path / "distilbert", "distilbert")
    assert learn(toy, "ate", "--backbone", backbone, frozen_layers=1)["terms"]["F1"] > 0.9
    assert encoder_manifest()["network"] == "traced"


def test_a_narrowed_encoder_learns(toy):
    assert learn(toy, "stars", "--backbone", toy.bert, feed_forward=24)["stars"]["F1"] > 0.9
    assert encoder_manifest()["architecture"]["intermediate_size"] == 24


def test_a_pruned_encoder_imitates_its_original_and_can_be_trained_further(toy, joint):
    pruning = {"feed_forward": 24, "attention_heads": 1, "imitate": True}
    options = ["--data", toy.stars, "--data", toy.spans, "--backbone", joint]
    command("train", "joint", *options, "--out", "small", rate=4e-3, epochs=4, batch=16, **pruning)
    assert evaluated(toy.spans_test, "--checkpoint", "small")["terms with polarity"]["F1"] > 0.9

    for backbone, out in (("small", "adapted"), ("adapted", "again")):
        command(
            "train",
            "stars",
            "--data",
            toy.stars,
            "--backbone",
            backbone,
            "--out",
            out,
            adapters=4,
            max_steps=2,
        )
    assert evaluated(toy.stars_test, "--checkpoint", "again")["stars"]["F1"] > 0.9


def test_an_encoder_changed_to_relu_keeps_its_heads_and_scores_alike_in_torch_and_onnx(toy, joint):
    options = ["--data", toy.spans, "--backbone", joint, "--out", "out"]
    command("train", "joint", *options, relu=True, imitate=True, rate=1e-3, epochs=1, dev_share=0)
    assert encoder_manifest()["architecture"]["hidden_act"] == "relu"
    assert Path("out/ate/model.safetensors").read_bytes() == (joint / "ate/model.safetensors").read_bytes()
    assert evaluated(toy.spans_test, "--checkpoint", "out")["terms with polarity"]["F1"] > 0.9

    backbone = load_backbone(Recipe(backbone="out"))
    windows = backbone.tokenizer.inputs(backbone.tokenizer.tokenize("Sadly the wine list was awful."))
    in_torch, in_onnx = (
        np.asarray(engine.encode_texts([windows], backbone.tokenizer.content)[0].vectors)
        for engine in (TorchEngine(backbone.network), OnnxEngine(Path("out/encoder"), 1))
    )
    assert np.linalg.norm(in_torch - in_onnx) <= 0.03 * np.linalg.norm(in_onnx)


def test_every_built_in_recipe_is_valid_at_each_of_its_choices():
    for file in RECIPES.rglob("*.toml"):
        recipe = load_recipe(file.stem)
        for name, choices in recipe.search.items():
            assert len({recipe.changed({name: choice}).words for choice in choices}) == len(choices)


def test_every_public_set_is_credited():
    for file in RECIPES.rglob("*.toml"):
        assert [each.path for each in load_recipe(file.stem).sets if not each.credit] == []


def test_a_catalogue_gives_the_settings_that_a_set_leaves_out():
    Path("known.toml").write_text("""
        test_sets.both = ["{de,fr}.test.csv"]
        files."{de,fr}.*" = { credit = "A shop", neutral_odds = 2 }
        files."new/*" = { model_labelled = true }
    """)
    Path("own.toml").write_text("""
        catalogue = "known.toml"
        test_sets = ["both", "it.csv"]
        sets = [{ path = "{de,fr}.csv", labels = "{old,new}/{}.jsonl" }, { path = "de.x", neutral_odds = 3 }]
    """)
    recipe = load_recipe("own.toml")

    assert list(map(str, recipe.test_sets)) == ["de.test.csv", "fr.test.csv", "it.csv"]
    assert [
        (str(each.labels or each.path), each.model_labelled, each.neutral_odds) for each in recipe.sets
    ] == [
        ("old/de.jsonl", False, 2),
        ("new/de.jsonl", True, 2),
        ("old/fr.jsonl", False, 2),
        ("new/fr.jsonl", True, 2),
        ("de.x", False, 3),
    ]
    assert recipe.changed({"seed": 1}).sets == recipe.sets


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("epoch=3", "Did you mean epochs"),
        ("epochs=-1", "greater than 0"),
        ("epochs", "NAME=VALUE"),
        ("lora=4", "word-level model takes no"),
        ("words.size=[30, 4, 2]", "multiple of the number of heads"),
        ("catalogue=private", "no catalogue private. Give a .toml file, or one of: public"),
        ("patience=2", "needs keep_best"),
    ],
)
def test_a_wrong_setting_is_explained(change, message):
    with pytest.raises(ReviewmillError, match=message):
        load_recipe("tiny-transformer").changed(dict([read_change(change)]))
