import json
import shutil

import pytest

from reviewmill import ReviewmillError, analyze
from reviewmill.inference.checkpoints import MANIFEST, HeadManifest, bundled_checkpoint, find_head


@pytest.fixture
def stars_alone(tmp_path):
    shutil.copytree(bundled_checkpoint() / "stars", tmp_path / "stars")
    return tmp_path


def edit_manifest(folder, **changes):
    manifest = folder / MANIFEST
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | changes))


def test_a_checkpoint_replaces_only_the_heads_that_it_has(stars_alone):
    assert find_head("stars", [stars_alone]).folder == stars_alone / "stars"
    assert find_head("ate", [stars_alone]).folder == bundled_checkpoint() / "ate"


def test_a_head_refuses_any_encoder_but_its_own(stars_alone):
    edit_manifest(stars_alone / "stars", encoder="0123456789abcdef")
    with pytest.raises(ReviewmillError, match="trained on the encoder 0123456789abcdef"):
        find_head("stars", [stars_alone])


def test_a_checkpoint_from_a_newer_release_is_refused(stars_alone):
    edit_manifest(stars_alone / "stars", format=99)
    with pytest.raises(ReviewmillError, match="newer reviewmill"):
        find_head("stars", [stars_alone])


def test_a_cut_off_graph_is_refused(stars_alone):
    graph = stars_alone / "stars" / "model.onnx"
    graph.write_bytes(graph.read_bytes()[:1000])
    with pytest.raises(ReviewmillError, match="is damaged"):
        analyze("Good lid.", checkpoint=[stars_alone])


def test_a_folder_of_something_else_is_refused(tmp_path):
    with pytest.raises(ReviewmillError, match="is not a checkpoint"):
        find_head("stars", [tmp_path])


def test_a_head_of_format_1_keeps_its_digest_and_reads_no_titles(tmp_path):
    (tmp_path / "model.onnx").write_bytes(b"graph")
    (tmp_path / "manifest.json").write_text(
        '{"format": 1, "digest": "6757ae1b5dba19dd", "encoder": "abc", "languages": ["en"], "design": {}}'
    )
    manifest = HeadManifest.read(tmp_path)
    manifest.verify(tmp_path)
    assert not manifest.titles
