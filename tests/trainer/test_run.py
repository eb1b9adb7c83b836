import json
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from filelock import FileLock
from safetensors.torch import load_file

from reviewmill.errors import ReviewmillError
from reviewmill.inference.checkpoints import (
    EncoderManifest,
    HeadManifest,
    bundled_checkpoint,
    find_head,
    heads_in,
)
from reviewmill.trainer.loop import fit, optimizer
from reviewmill.trainer.model.joint import JointModel
from tests.trainer.toys import command, evaluated, marked_reviews, rated_reviews, write_lines

SMALL = {"words__size": [8, 2, 1], "epochs": 2, "checks": 2, "rate": 0.01}


def train_small(toy, *options, out="out", **changes):
    options = ["--recipe", "tiny-transformer", "--data", toy.stars, "--out", out, *options]
    return command("train", "stars", *options, **SMALL | changes)


def weights(folder):
    return [path.read_bytes() for path in sorted(Path(folder).glob("*/model.safetensors"))]


def kill_at(monkeypatch, step):
    learn, calls = optimizer.Updater.step, iter(range(1, 10_000))

    def dying(*arguments):
        if next(calls) == step:
            raise InterruptedError
        return learn(*arguments)

    monkeypatch.setattr(optimizer.Updater, "step", dying)
    monkeypatch.setattr(fit, "SECONDS_BETWEEN_SAVES", 0)


def test_slow_checks_do_not_use_up_a_limit_in_minutes(toy, monkeypatch, tmp_path):
    events = []
    learn, check = optimizer.Updater.step, fit._validate
    monkeypatch.setattr(optimizer.Updater, "step", lambda *given: events.append("step") or learn(*given))
    monkeypatch.setattr(fit, "_validate", lambda *given: events.append("check") or check(*given))
    clock = SimpleNamespace(monotonic=lambda: events.count("step") + 10 * events.count("check"))
    monkeypatch.setattr(fit, "time", clock)

    train_small(toy, "--max-minutes", "1", out=tmp_path / "out", checks=6, epochs=1000)

    assert (events.count("step"), events.count("check")) == (50, 2)


def test_joint_training_teaches_all_four_heads(toy, joint):
    scores = evaluated(toy.spans_test, "--checkpoint", joint) | evaluated(
        toy.stars_test, "--checkpoint", joint
    )
    for measure in ("stars", "terms", "tokens", "polarity", "terms with polarity", "terms with opinions"):
        assert scores[measure]["F1"] > 0.9, measure


def test_a_checkpoint_has_a_card_and_no_pickles(joint):
    suffixes = {path.suffix for path in joint.rglob("*") if path.is_file()}
    assert suffixes == {".onnx", ".safetensors", ".json", ".npy", ".md", ".html"}

    card = (joint / "README.md").read_text()
    for expected in ("stars.jsonl", "| rate | 0.004 |", "## What int8 costs", "| terms, F1 |"):
        assert expected in card


def test_run_scores_with_mixed_checkpoints_and_no_torch(toy, joint):
    train_small(toy, epochs=8)
    Path("no_torch.py").write_text(
        "import sys\nfrom reviewmill import hookimpl\n"
        "class NoTorch:\n    def find_spec(name, *_): assert name not in ('torch', 'transformers')\n"
        "sys.meta_path.insert(0, NoTorch)\n"
        "@hookimpl\ndef register_analyzers(register): pass\n"
    )
    dump = write_lines(Path("dump.jsonl"), [{"text": "Today the wine list was awful."}])
    options = ["--checkpoint", joint, "--checkpoint", "out", "--plugin", "no_torch.py", "--processes", "1"]
    subprocess.run([sys.executable, "-m", "reviewmill", "run", dump, "--device", "cpu", *options], check=True)

    database = sqlite3.connect("reviewmill.db")
    assert database.execute("SELECT sentiment FROM review_sentiment").fetchall() == [("negative",)]
    assert database.execute("SELECT term, polarity FROM aspect_sentiment").fetchall() == [
        ("wine list", "negative")
    ]
    database.close()


def test_further_training_goes_on_from_the_checkpoints_weights(toy, joint):
    command("train", "ate", "--data", toy.spans, "--backbone", joint, "--out", "out", "--max-steps", 1)
    assert heads_in(Path("out")) == ["ate"]
    assert evaluated(toy.spans_test, "--checkpoint", "out", "--disable=stars")["terms"]["F1"] > 0.9


def test_blending_ends_between_the_checkpoints_weights_and_the_learnt_ones(toy, joint):
    for out, blend in {"learnt": 0, "blended": 0.25}.items():
        options = ["--data", toy.spans, "--backbone", joint, "--out", out, "--max-steps", 3]
        command("train", "ate", *options, blend=blend)

    before, learnt, blended = (
        load_file(Path(folder) / "ate/model.safetensors")["direct.weight"]
        for folder in (joint, "learnt", "blended")
    )
    assert not torch.allclose(learnt, blended)
    assert torch.allclose(blended, 0.75 * learnt + 0.25 * before, atol=1e-6)


def test_a_word_level_checkpoint_trains_further_with_its_own_classes(toy):
    train_small(toy, out="first", epochs=8)
    command("train", "stars", "--data", toy.stars, "--backbone", "first", "--out", "out", "--max-steps", 1)
    assert HeadManifest.read(Path("out/stars")).design["labels"] == "3"
    assert evaluated(toy.stars_test, "--checkpoint", "out")["sentiment"]["F1"] > 0.9


@pytest.mark.parametrize(("recipe", "shares_the_pass"), [("head", True), ("further", False)])
def test_the_bundled_model_trains_further(recipe, shares_the_pass):
    data = write_lines(Path("few.jsonl"), marked_reviews()[:2])
    command("train", "polarity", "--recipe", recipe, "--data", data, "--out", "out", epochs=1, dev_share=0)

    bundled = EncoderManifest.read(bundled_checkpoint() / "encoder")
    assert (HeadManifest.read(Path("out/polarity")).encoder == bundled.digest) == shares_the_pass
    # A later release may bundle another encoder, so the checkpoint must hold its own.
    assert find_head("polarity", [Path("out")]).encoder_folder == Path("out/encoder")
    assert "polarity" in evaluated(data, "--checkpoint", "out")

    # With nothing held out to calibrate by, its confidence is scaled as before.
    before, after = (
        load_file(each / "polarity/model.safetensors")["temperature"]
        for each in (bundled_checkpoint(), Path("out"))
    )
    assert after == before != 1


def test_three_class_labels_train_a_five_star_head(toy):
    names = {1: "Negative", 2: "negative", 3: "neutral", 4: "POS", 5: "positive"}
    rows = [{"message": row["text"], "mood": names[row["stars"]]} for row in rated_reviews()[:200]]
    options = ["--data", write_lines(Path("chat.jsonl"), rows), "--label-column", "mood", "--out", "out"]
    command(
        "train", "stars", "--recipe", "tiny-transformer", "--labels", 5, *options, **SMALL | {"epochs": 8}
    )
    assert evaluated(toy.stars_test, "--checkpoint", "out")["sentiment"]["F1"] > 0.9


def test_the_databases_rated_reviews_train_as_their_dump_does(toy):
    others = [
        f"--disable={name}" for name in ("stars", "ate", "polarity", "opinions", "statements", "topics")
    ]
    subprocess.run(
        [sys.executable, "-m", "reviewmill", "run", toy.stars, "--processes=1", *others], check=True
    )

    command("train", "stars", "--recipe", "tiny-transformer", "--from-db", "--out", "stored", **SMALL)
    train_small(toy)
    assert weights("stored") == weights("out")


def test_a_killed_run_resumes_to_the_same_weights(toy, monkeypatch):
    changes = {"augmentation__copies": 0.5, "keep_best": "loss"}
    train_small(toy, out="whole", **changes)
    train_small(toy, "--seed", 1, out="other", **changes)

    kill_at(monkeypatch, 25)
    with pytest.raises(InterruptedError):
        train_small(toy, **changes)
    with pytest.raises(ReviewmillError, match="unfinished run with other data or settings"):
        train_small(toy, **changes, rate=0.5)

    assert "Resuming after step 24" in train_small(toy, **changes).stderr
    assert weights("out") == weights("whole") != weights("other")
    assert not Path("out/unfinished").exists()


def test_early_stopping_keeps_the_best_weights(toy):
    """The held-out labels are the wrong way round, so the first check is the best."""
    opposite = [row | {"stars": 6 - row["stars"]} for row in rated_reviews()[200:] if row["stars"] != 3]
    steady = {"schedule": "constant", "warmup": 0, "batch": 20, "epochs": 20, "checks": 10}
    options = ["--dev", write_lines(Path("opposite.jsonl"), opposite)]

    said = train_small(toy, *options, **steady, keep_best="loss", patience=2).stderr
    assert "Keeping the weights from step 20," in said
    assert "Step 60," in said
    assert "Step 80," not in said

    train_small(toy, *options, "--max-steps", 20, out="short", **steady)
    assert weights("out") == weights("short")


def test_a_search_keeps_its_best_trial_and_resumes(toy, monkeypatch):
    Path("grid.toml").write_text(
        'words = { kind = "lstm", hidden = [8] }\nbatch = 20\nchecks = 1\ndev_share = 0.2\n'
        'head_rate = "same"\n[search]\nrate = [1e-7, 0.03, 1e38]\n'
    )
    arguments = [
        "train",
        "stars",
        "--recipe",
        "grid.toml",
        "--data",
        toy.stars,
        "--out",
        "out",
        "--trials",
        9,
    ]
    kill_at(monkeypatch, 35)
    with pytest.raises(InterruptedError):
        command(*arguments)

    said = command(*arguments).stderr
    assert [f"Trial {number}" in said for number in (1, 2, 3, 4)] == [False, True, True, False]
    card = Path("out/README.md").read_text()
    assert "| 2, kept | 0.03 |" in card
    assert "| 3 | 1e+38 | diverged |" in card


def test_a_step_is_split_when_memory_runs_out(toy, monkeypatch):
    read, sizes = JointModel.encode, set()

    def cramped(model, step):
        if model.training and len(step) > 5:
            raise torch.OutOfMemoryError
        sizes.add(len(step) if model.training else 0)
        return read(model, step)

    monkeypatch.setattr(JointModel, "encode", cramped)
    train_small(toy, epochs=6)
    assert max(sizes) == 4
    assert evaluated(toy.stars_test, "--checkpoint", "out")["sentiment"]["F1"] > 0.9


def test_texts_shared_with_test_data_are_caught_in_training_and_in_measuring(toy):
    shouted = [row | {"text": row["text"].upper()} for row in rated_reviews()[190:]]
    test = write_lines(Path("shouted.jsonl"), shouted)
    assert "Left out 10 training texts" in train_small(toy, "--test", test, out="clean").stderr
    assert "learnt from" not in command("evaluate", "--data", test, "--checkpoint", "clean").stderr

    train_small(toy, dev_share=0)
    outcome = command("evaluate", "--data", test, "--checkpoint", "out", "--json")
    assert "learnt from 10 of the texts" in outcome.stderr
    assert len(json.loads(outcome.stdout)) == 2


def test_a_checkpoint_scores_the_languages_that_it_learnt_from():
    rows = [
        {"text": f"Das Essen war nicht gut und ich bin {n} Stunden geblieben.", "stars": 1} for n in range(20)
    ]
    data = write_lines(Path("german.jsonl"), rows)
    command("train", "stars", "--recipe", "tiny-transformer", "--data", data, "--out", "out", **SMALL)
    assert HeadManifest.read(Path("out/stars")).languages == ("de", "en")


def test_a_term_inside_a_token_is_reported(toy):
    rows = [{"text": "The seafood was good.", "aspects": [{"start": 7, "end": 11, "polarity": "positive"}]}]
    options = ["--data", write_lines(Path("inside.jsonl"), rows), "--backbone", toy.bert, "--out", "out"]
    assert "'food' in 'The seafood was good.'" in command("train", "ate", *options, dev_share=0).stderr


@pytest.mark.parametrize(
    ("task", "data", "options", "message"),
    [
        ("ate", "stars", [], "no labels for ate"),
        ("ate", "spans", ["--recipe", "bilstm"], "can learn stars alone"),
        ("ate", "spans", ["--set", "paired=true"], "can learn polarity alone"),
        ("stars", "stars", ["--recipe", "nope"], "one of: ate-adapter"),
        ("stars", "stars", ["--backbone", "."], "could not be loaded"),
        ("stars", "stars", ["--set", "frozen_layers=3"], "has 2 layers"),
        ("stars", "stars", ["--set", "window=600"], "window=512"),
        ("stars", "stars", ["--teacher", "."], "not a checkpoint"),
        ("stars", "stars", ["--trials", 2, "--set", "dev_share=0"], "needs held-out texts"),
        ("stars", "stars", ["--set", "rate=1e30"], "lower rate"),
        ("stars", "stars", ["--from-db"], "no reviews in"),
    ],
)
def test_a_run_that_cannot_work_is_refused(toy, task, data, options, message):
    backbone = [] if "--recipe" in options else ["--backbone", toy.bert]
    with pytest.raises(ReviewmillError, match=message):
        command("train", task, "--data", getattr(toy, data), "--out", "out", *backbone, *options)
    assert not Path("out").exists()


def test_a_folder_that_is_in_use_is_left_alone(toy, joint):
    shutil.copytree(joint, "out")
    with pytest.raises(ReviewmillError, match="not empty"):
        train_small(toy)

    with FileLock("out/unfinished/lock"), pytest.raises(ReviewmillError, match="Another run"):
        train_small(toy)
    assert weights("out") == weights(joint)
