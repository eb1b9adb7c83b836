from types import SimpleNamespace

import pytest
import torch

from tests.trainer.toys import build_model, command, marked_reviews, rated_reviews, write_lines


@pytest.fixture(scope="session", autouse=True)
def _one_thread():
    """Models this small are only slowed by more."""
    torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toy")
    rated, marked = rated_reviews(), marked_reviews()
    return SimpleNamespace(
        bert=build_model(folder / "bert"),
        stars=write_lines(folder / "stars.jsonl", rated[:200]),
        stars_test=write_lines(folder / "stars-test.jsonl", rated[200:]),
        spans=write_lines(folder / "spans.jsonl", marked[:130]),
        spans_test=write_lines(folder / "spans-test.jsonl", marked[130:]),
    )


@pytest.fixture(scope="session")
def joint(toy, tmp_path_factory):
    """A checkpoint with all four heads."""
    out = tmp_path_factory.mktemp("joint")
    options = ["--data", toy.stars, "--data", toy.spans, "--backbone", toy.bert, "--out", out]
    command(
        "train",
        "joint",
        *options,
        rate=4e-3,
        head_rate=4e-3,
        epochs=8,
        step_tokens=200,
        dev_share=0.15,
        checks=4,
    )
    return out
