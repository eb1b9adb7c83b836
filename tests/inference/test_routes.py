import shutil

import pytest

from reviewmill import analyze
from reviewmill.inference.checkpoints import HeadManifest, bundled_checkpoint, find_heads
from reviewmill.inference.routes import Routes
from reviewmill.inference.theme_names import ThemeNames
from reviewmill.pipeline import load_pipeline
from reviewmill.plugins.ate import AspectTerms
from reviewmill.settings import Settings
from reviewmill.versions import version_in

HINDI = "यह फ़ोन बहुत अच्छा है"


@pytest.fixture
def head_for(tmp_path):
    """A checkpoint of one bundled English head, said to know other languages."""

    def copy(*languages, analyzer="stars"):
        folder = tmp_path / "-".join(["in", *languages]) / analyzer
        shutil.copytree(bundled_checkpoint() / analyzer, folder)
        HeadManifest.read(folder).model_copy(update={"languages": languages}).seal(folder)
        return folder.parent

    return copy


def served(checkpoints, *languages):
    routes = Routes.over(find_heads("stars", checkpoints))
    return [(head := routes.head_for(language)) and head.folder.parent for language in languages]


def versions(language, **settings):
    pipeline = load_pipeline(Settings(**settings))
    return {name: version_in(version, language) for name, version in pipeline.versions.items()}


def test_a_checkpoint_serves_its_languages_and_the_unclear_and_leaves_the_rest(head_for):
    mine = head_for("de", "hi")
    assert served([mine], "de", "hi", None, "en", "th") == [mine, mine, mine, bundled_checkpoint(), None]


def test_the_last_checkpoint_given_wins_a_language(head_for):
    first, last = head_for("de", "hi"), head_for("de")
    assert served([first, last], "de", "hi") == [last, first]


def test_a_head_that_lists_no_language_takes_all_that_are_left(head_for):
    general, german = head_for(), head_for("de")
    assert served([general, german], "de", "en", "th", None) == [german, general, general, general]


def test_a_review_is_scored_by_its_route_and_has_that_version(head_for):
    mine = head_for("hi")
    english, hindi = analyze(["The room was lovely.", HINDI], checkpoint=[mine])

    [[by_bundled], [by_mine]] = (
        [row.version for row in each.findings if row.analyzer == "stars"] for each in (english, hindi)
    )
    assert by_bundled == versions("en")["stars"]
    assert by_mine.startswith(HeadManifest.read(mine / "stars").digest)
    assert analyze(HINDI).status == "skipped"


def test_a_new_head_changes_the_versions_that_rest_on_it_in_its_languages_alone(head_for):
    mine = [head_for("de", analyzer="ate")]
    assert versions("en", checkpoint=mine) == versions("en")

    changed = {name for name, _ in versions("de", checkpoint=mine).items() - versions("de").items()}
    assert changed == {"ate", "polarity", "opinions", "topics"}


def test_a_revision_of_the_code_changes_the_version(monkeypatch):
    before = versions("en")["ate"]
    monkeypatch.setattr(AspectTerms, "revision", AspectTerms.revision + 1)
    assert versions("en")["ate"] != before


def test_statements_of_another_space_are_not_mixed_with_the_bundled_ones(head_for):
    mine = head_for("de", analyzer="statements")
    assert load_pipeline(Settings(checkpoint=[mine])).analyzers["statements"].routes.head_for("en")

    names = ThemeNames.read(mine / "statements" / "themes.npz")
    names.basis[0] += 1
    names.write(mine / "statements" / "themes.npz")
    assert not load_pipeline(Settings(checkpoint=[mine])).analyzers["statements"].routes.head_for("en")
