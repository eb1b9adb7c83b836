import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

from reviewmill import Finding, ReviewmillError, Skipped
from reviewmill.pipeline import Analysis
from reviewmill.pipeline.running import SLICE_CHARACTERS
from tests.pipeline.toys import Toy, pipeline_of, reviews_of


def fussy(text):
    if text == "bad":
        raise ValueError("cannot\x00 read it")
    return Skipped("not mine") if text == "foreign" else [Finding(text)]


def statuses(results, name):
    return [analyses[name].status for analyses in results]


class Reader(Toy):
    def analyze(self, batch):
        return batch.found("first")


class Sharer(Toy):
    def analyze(self, batch):
        for value in batch.shared("key", self.compute):
            yield self.answer(value)


@pytest.mark.parametrize("relation", ["needs", "uses"])
def test_a_failure_or_skip_reaches_only_that_review_and_its_dependants(relation):
    pipeline = pipeline_of(Reader("second", **{relation: ("first",)}), Toy("first", fussy), Toy("other"))
    results = pipeline.run(reviews_of("a", "bad", "foreign", "b"))

    assert (
        statuses(results, "first") == statuses(results, "second") == ["scored", "failed", "skipped", "scored"]
    )
    assert statuses(results, "other") == ["scored"] * 4
    assert results[3]["second"].findings == (Finding("b"),)
    assert results[2]["second"].error == "not mine"
    assert results[1]["second"].error.startswith("first failed. ValueError: cannot\ufffd read it (")


def test_a_failed_input_outranks_a_skipped_one():
    skips = Toy("skips", lambda text: Skipped("no"))
    [result] = pipeline_of(skips, Toy("fails", fussy), Toy(needs=("skips", "fails"))).run(reviews_of("bad"))
    assert result["toy"].status == "failed"


def test_an_absent_optional_input_gives_empty_lists():
    [result] = pipeline_of(Reader(uses=("first",))).run(reviews_of("a"))
    assert result["toy"] == Analysis("scored", ())


def test_reading_an_undeclared_analyzer_says_what_to_declare():
    [result] = pipeline_of(Toy("first"), Reader()).run(reviews_of("a"))
    assert 'needs = ("first",)' in result["toy"].error


def test_a_reader_cannot_change_what_another_analyzer_found():
    class Vandal(Toy):
        def analyze(self, batch):
            for findings in batch.found("first"):
                findings.clear()
                yield []

    [result] = pipeline_of(Toy("first"), Vandal(needs=("first",))).run(reviews_of("a"))
    assert result["first"].findings == (Finding("a"),)


def test_known_analyses_are_read_and_neither_redone_nor_set_up():
    first = Toy("first")
    known = [{"first": Analysis("scored", (Finding("stored"),))}]
    [result] = pipeline_of(first, Reader(needs=("first",))).run(reviews_of("a"), known)

    assert result["toy"].findings == (Finding("stored"),)
    assert (first.setups, first.calls) == (0, [])
    assert list(known[0]) == ["first"]


def test_each_review_runs_only_what_it_lacks():
    toy = Toy()
    pipeline_of(toy).run(reviews_of("a", "b", "c"), [{}, {"toy": Analysis("scored")}, {}])
    assert toy.calls == [["a", "c"]]


def test_an_analyzer_is_set_up_once_across_runs_and_pipelines():
    toy = Toy()
    pipeline_of(toy).setup()
    pipeline_of(toy).run(reviews_of("a"))
    assert toy.setups == 1


def test_a_failed_setup_stops_the_run_and_is_tried_again_next_time():
    pipeline = pipeline_of(Toy(setup=lambda: {}["weights"]))
    for _ in range(2):
        with pytest.raises(ReviewmillError, match=r"toy could not be set up. KeyError: 'weights'"):
            pipeline.run(reviews_of("a"))


def test_running_out_of_memory_is_left_to_the_caller():
    def greedy(text):
        raise MemoryError

    with pytest.raises(MemoryError):
        pipeline_of(Toy(answer=greedy)).run(reviews_of("a", "b"))


@pytest.mark.parametrize(
    ("outputs", "count"), [([[]], "1 result"), ([[]] * 3, "too many results"), (None, "0 results")]
)
def test_the_wrong_count_fails_every_review_of_the_call(outputs, count):
    results = pipeline_of(Toy(analyze=lambda batch: outputs)).run(reviews_of("a", "b"))
    assert statuses(results, "toy") == ["failed", "failed"]
    assert f"toy failed. It gave {count} for 2 reviews" in results[0]["toy"].error


def test_a_shared_value_is_computed_once_even_when_reviews_are_retried():
    computed = []

    def compute(reviews):
        computed.extend(review.text for review in reviews)
        return [review.text for review in reviews]

    pipeline = pipeline_of(Sharer("one", fussy, compute=compute), Sharer("two", compute=compute))
    results = pipeline.run(reviews_of("a", "bad", "b"))

    assert computed == ["a", "bad", "b"]
    assert [analyses["two"].findings[0].label for analyses in results] == computed


def test_shared_values_are_dropped_slice_by_slice():
    class Vectors:
        pass

    alive, counts = weakref.WeakSet(), []

    def compute(reviews):
        values = [Vectors() for _ in reviews]
        alive.update(values)
        counts.append(len(alive))
        return values

    pipeline_of(Sharer(answer=lambda _: [], compute=compute)).run(
        reviews_of("a" * (SLICE_CHARACTERS // 2)) * 8
    )
    assert counts == [2, 4, 4, 4]  # The next slice is begun before this one is finished.


def test_the_caller_is_told_which_analyzer_is_about_to_run():
    started = []
    pipeline_of(Toy(needs=("first",)), Toy("first")).run(reviews_of("a"), starting=started.append)
    assert started == ["first", "toy"]


def test_the_next_slice_is_read_ahead_while_this_one_is_analyzed():
    events = []

    def compute(reviews):
        events.append(f"read {reviews[0].text[0]}")
        return [review.text[0] for review in reviews]

    def read_ahead(batch):
        return [background.submit(batch.shared, "key", compute)]

    def answer(letter):
        background.submit(events.append, f"judged {letter}").result()
        return []

    with ThreadPoolExecutor(1) as background:
        analyzer = Sharer(answer=answer, compute=compute, read_ahead=read_ahead)
        pipeline_of(analyzer).run(reviews_of(*(letter * SLICE_CHARACTERS for letter in "abc")))
    assert events == ["read a", "read b", "judged a", "read c", "judged b", "judged c"]


def test_a_crash_in_reading_ahead_would_be_blamed_on_its_analyzer():
    started, blamed = [], []
    toy = Toy(needs=("first",), read_ahead=lambda batch: blamed.append(started[-1]) or [])
    pipeline_of(toy, Toy("first")).run(reviews_of("a"), starting=started.append)
    assert blamed == ["toy"]


def test_a_failure_in_reading_ahead_reaches_only_the_review_that_caused_it():
    def compute(reviews):
        return [fussy(review.text) and review.text for review in reviews]

    def read_ahead(batch):
        return [background.submit(batch.shared, "key", compute)]

    with ThreadPoolExecutor(1) as background:
        results = pipeline_of(Sharer(compute=compute, read_ahead=read_ahead)).run(reviews_of("a", "bad", "b"))
    assert statuses(results, "toy") == ["scored", "failed", "scored"]


def test_read_ahead_itself_may_raise_and_fails_only_that_review():
    def read_ahead(batch):
        for review in batch.reviews:
            fussy(review.text)
        return []

    results = pipeline_of(Toy(read_ahead=read_ahead), Toy("other")).run(reviews_of("a", "bad", "b"))

    assert statuses(results, "toy") == ["scored", "failed", "scored"]
    assert "ValueError" in results[1]["toy"].error
    assert statuses(results, "other") == ["scored"] * 3


def test_read_ahead_must_give_futures():
    [result] = pipeline_of(Toy(read_ahead=lambda batch: ["soon"])).run(reviews_of("a"))

    assert "must give a list of futures" in result["toy"].error
