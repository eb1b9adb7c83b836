import pytest
from pydantic import BaseModel

from reviewmill import Finding, Review, ReviewmillError, Skipped
from reviewmill.testing import ContractError, check_contract, run_analyzer
from tests.pipeline.toys import Toy


class Echo(Toy):
    def analyze(self, batch):
        return batch.found(self.needs[0])


def test_findings_and_skips_come_back_in_order():
    toy = Toy(answer=lambda text: [Finding(text)] if text == "a" else Skipped("why"))
    assert run_analyzer(toy, ["a", Review("b")]) == [[Finding("a")], Skipped("why")]


def test_settings_are_the_tests_own_whatever_the_environment_says(monkeypatch):
    class Labeller(Toy):
        class Settings(BaseModel):
            label: str

        def analyze(self, batch):
            return [[Finding(self.settings.label)] for _ in batch.reviews]

    monkeypatch.setenv("REVIEWMILL_DISABLE", "toy")
    assert run_analyzer(Labeller(), ["a"], settings={"label": "mine"}) == [[Finding("mine")]]


def test_needs_can_be_written_down():
    terms = [[Finding("soup", span=(0, 4))], []]
    assert run_analyzer(Echo(needs=("ate",)), ["soup", "soup"], found={"ate": terms}) == terms


def test_needs_are_otherwise_run():
    [[finding]] = run_analyzer(Echo(needs=("language",)), ["The soup was very good."])
    assert finding.label == "en"


def test_bad_output_is_raised_with_its_text():
    with pytest.raises(ContractError, match=r"outside the text.*'abc'"):
        run_analyzer(Toy(answer=lambda text: [Finding(span=(0, 9))]), ["abc"])


def test_a_result_that_depends_on_the_batch_is_caught():
    toy = Toy(analyze=lambda batch: [[Finding(value=len(batch.reviews))] for _ in batch.reviews])
    with pytest.raises(ContractError, match="alone than among others"):
        run_analyzer(toy, ["a", "b"])


def test_an_analyzer_that_raises_only_on_several_reviews_is_caught():
    def analyze(batch):
        [_] = batch.reviews
        yield []

    with pytest.raises(ContractError, match="raises when it is given several reviews"):
        run_analyzer(Toy(analyze=analyze), ["a", "b"])


def test_rounding_noise_is_allowed():
    toy = Toy(
        analyze=lambda batch: [[Finding(data={"p": [len(batch.reviews) / 1e6]})] for _ in batch.reviews]
    )
    assert len(run_analyzer(toy, ["a", "b"])) == 2


def test_awkward_texts_catch_offsets_counted_in_bytes():
    with pytest.raises(ContractError, match="outside the text"):
        check_contract(Toy(answer=lambda text: [Finding(span=(0, len(text.encode())))]))


def test_a_blank_text_is_refused():
    with pytest.raises(ReviewmillError, match="never given blank texts"):
        run_analyzer(Toy(), [" "])
