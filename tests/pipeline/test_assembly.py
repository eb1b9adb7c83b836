import pytest
from pydantic import BaseModel, Field

from reviewmill import ReviewmillError
from reviewmill.pipeline import Plugin, assemble
from reviewmill.pipeline.discovery import Registration
from reviewmill.settings import Settings
from tests.pipeline.toys import Toy, pipeline_of


class Tuned(Toy):
    class Settings(BaseModel):
        threshold: float = Field(default=0.5, le=1)
        numbers: set[int] = set()
        batch_size: int = Field(default=8, exclude=True)


def plugin_of(name, *analyzers, replace=False):
    return Plugin(name, name, [Registration(analyzer, name, replace) for analyzer in analyzers])


def assembled(*plugins, **settings):
    return assemble(plugins, Settings.model_construct(**settings))


def chain(version="1", **values):
    analyzers = Toy("c", needs=("b",)), Toy("b", uses=("a",)), Tuned("a", version=version), Toy("apart")
    return pipeline_of(*analyzers, analyzers={"a": values}).versions


def test_analyzers_run_after_their_inputs():
    assert [name for name in chain() if name != "apart"] == ["a", "b", "c"]


@pytest.mark.parametrize("change", [{"version": "2"}, {"threshold": 0.9}])
def test_a_change_makes_an_analyzer_and_its_dependants_stale_and_nothing_else(change):
    before, after = chain(), chain(**change)
    assert {name for name in before if before[name] != after[name]} == {"a", "b", "c"}


def test_versions_ignore_stated_defaults_excluded_fields_and_the_order_of_a_set():
    assert chain(numbers=[0, 8]) == chain(numbers=[8, 0], threshold=0.5, batch_size=64)


def test_a_plain_analyzer_keeps_its_own_version():
    assert assembled(plugin_of("p", Toy(version="1.2"))).versions == {"toy": "1.2"}


@pytest.mark.parametrize(
    ("analyzers", "message"),
    [
        ({"toy": {"treshold": 1}}, "no setting called analyzers.toy.treshold. Did you mean threshold"),
        ({"toy": {"threshold": 2}}, "analyzers.toy.threshold is wrong"),
        ({"plain": {"threshold": 1}}, "plain takes no settings"),
        ({"toi": {}}, "Did you mean toy"),
    ],
)
def test_wrong_settings_are_named(analyzers, message):
    with pytest.raises(ReviewmillError, match=message):
        pipeline_of(Tuned(), Toy("plain"), analyzers=analyzers)


def test_a_missing_need_names_the_plugin():
    with pytest.raises(ReviewmillError, match=r"toy \(plugin mine\) needs ates.*Did you mean ate"):
        assembled(plugin_of("mine", Toy(needs=("ates",)), Toy("ate")))


def test_switching_off_a_need_lists_all_that_must_go_with_it():
    plugin = plugin_of("p", Toy("a"), Toy("b", needs=("a",)), Toy("c", needs=("b",)), Toy("d", uses=("a",)))
    with pytest.raises(ReviewmillError, match=r"add: --disable b --disable c$"):
        assembled(plugin, disable=["a"])
    assert list(assembled(plugin, disable=["a", "b", "c"]).analyzers) == ["d"]


def test_a_cycle_names_its_plugins():
    with pytest.raises(ReviewmillError, match=r"cycle: a \(plugin one\) needs b \(plugin two\) needs a"):
        assembled(plugin_of("one", Toy("a", needs=("b",))), plugin_of("two", Toy("b", uses=("a",))))


@pytest.mark.parametrize("replace", [False, True])
def test_a_duplicate_name_names_both_plugins(replace):
    with pytest.raises(ReviewmillError, match="one and two both have an analyzer called toy"):
        assembled(plugin_of("one", Toy(), replace=replace), plugin_of("two", Toy(), replace=replace))


def test_a_replacement_wins_in_any_order_and_makes_old_results_stale():
    mine = Toy()
    original, replacement = plugin_of("original", Toy()), plugin_of("mine", mine, replace=True)
    for plugins in ((original, replacement), (replacement, original)):
        assert assembled(*plugins).analyzers["toy"] is mine
        assert assembled(*plugins).versions != assembled(original).versions


def test_disable_means_an_analyzer_or_else_a_whole_plugin():
    plugins = plugin_of("a", Toy("a"), Toy("b")), plugin_of("pack", Toy("c"), Toy("d"))
    assert list(assembled(*plugins, disable=["a", "pack"]).analyzers) == ["b"]


def test_a_misspelt_name_in_disable_is_refused():
    with pytest.raises(ReviewmillError, match="Did you mean topics"):
        pipeline_of(Toy("topics"), disable=["topic"])
