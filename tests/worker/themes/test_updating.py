from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import cycle

import numpy as np
import pytest

from reviewmill.inference.theme_names import as_bytes
from reviewmill.worker import forgetting
from reviewmill.worker.store import statements
from reviewmill.worker.themes import editing, finding, placing, store, updating
from tests.worker.themes.keywords import WIDTH, Keywords

EVERYTHING = "SELECT review_id, start_char, theme_id, theme FROM review_statements ORDER BY 1, 2"


def test_statements_are_quoted_from_their_field_and_grouped_by_kind(shop):
    rows = [
        {"review_id": "a", "title": "Ünë crash", "text": "😀 So lovely. Order 1."},
        {"review_id": "b", "title": "", "text": "Fix the crash please. A lovely one."},
    ]
    shop.load(rows, versions=shop.pipeline.versions)
    shop.finish()

    columns = "review_id, field, quote, kind, theme"
    assert set(shop.rows(f"SELECT {columns} FROM review_statements")) == {
        ("a", "title", "Ünë crash", "problem", "app crashes"),
        ("a", "text", "So lovely", "praise", "looks good"),
        ("a", "text", "Order 1", "problem", None),
        ("b", "text", "Fix the crash please", "request", "app crashes"),
        ("b", "text", "A lovely one", "praise", "looks good"),
    }
    assert set(shop.rows("SELECT name, kind, reviews, origin FROM themes")) == {
        ("app crashes", "complaint", 2, "found"),
        ("looks good", "praise", 2, "found"),
    }
    assert sorted(shop.column("SELECT field FROM review_findings")) == ["text"] * 4 + ["title"]


def test_a_review_that_repeats_itself_forms_no_theme(shop):
    shop.store({"a": "A crash. Another crash. One more crash."})
    shop.finish()

    assert shop.sizes() == {}


def test_opposite_complaints_are_two_themes_though_their_vectors_are_close(twin):
    class Sizes(Keywords):
        def _axes(self, sentences):
            sides = [0.2 * (("small" in each) - ("large" in each)) for each in sentences]
            return np.array([[1, side, *[0] * (WIDTH - 2)] for side in sides])

        def theme_names(self):
            names = ["runs small", "runs large"]
            return replace(
                super().theme_names(),
                names=np.array(names),
                is_praise=np.zeros(2, dtype=bool),
                uses=np.ones(2),
                vectors=as_bytes(self._axes(names)),
            )

    twin.use(Sizes())
    twin.store(
        {f"{size}-{number}": f"Too {size} by {number}" for size in ("small", "large") for number in range(20)}
    )
    twin.finish()

    assert twin.keywords() == {"runs small": {"small"}, "runs large": {"large"}}


def test_a_theme_keeps_its_id_and_name_as_others_outgrow_it(shop):
    shop.night(crash=3, leak=3)
    first = shop.ids()
    shop.night(login=40, leak=30, crash=1)

    assert shop.sizes() == {"app crashes": 4, "it has a leak": 33, "cannot log in": 40}
    assert first.items() < shop.ids().items()


def test_a_new_complaint_is_a_theme_that_night_and_older_statements_join_it(shop):
    shop.night(crash=150, login=150, refund=1)
    assert "no refund" not in shop.sizes()

    shop.night(crash=5, refund=5)
    assert shop.sizes() == {"app crashes": 155, "cannot log in": 150, "no refund": 6}


def test_a_complaint_that_trickles_in_becomes_a_theme(shop):
    shop.night(crash=300)
    for _ in range(8):
        shop.night(refund=1)

    assert shop.sizes()["no refund"] == 8


def test_themes_are_drawn_from_a_sample_and_given_to_all(shop, monkeypatch):
    monkeypatch.setattr(finding, "SAMPLE", 100)
    monkeypatch.setattr(placing, "STATEMENTS_PER_PART", 7)
    shop.night(crash=200, login=100)

    assert shop.sizes() == {"app crashes": 200, "cannot log in": 100}


def test_copies_neither_form_nor_inflate_a_theme(shop):
    def under(products, author, keyword):
        return [
            {
                "review_id": f"{keyword}-{author}-{n}",
                "product_id": n,
                "author": author,
                "text": f"It has a {keyword}.",
                "date": "2026-01-05",
            }
            for n in range(products)
        ]

    rows = [*under(8, "ann", "refund"), *under(8, "bob", "crash"), *under(1, "cat", "crash")]
    shop.load(rows, versions=shop.pipeline.versions)
    shop.finish()

    assert shop.sizes() == {"app crashes": 2}
    assert shop.column("SELECT count(theme) FROM review_statements") == [9]


def test_statements_wait_for_their_load_to_end(shop):
    shop.store(shop.saying(crash=501))
    held = shop.claim()
    shop.finish()

    assert shop.sizes() == {}
    assert shop.database.read(store.are_due, [held.load_id])


def test_a_worker_takes_the_loads_of_a_source_together(shop):
    first = shop.store(shop.saying(crash=3))
    shop.score()
    shop.store(shop.saying(login=5))
    shop.updater.update_in_turn()
    assert shop.sizes() == {}

    shop.score()
    shop.updater.update_in_turn()
    assert shop.ids() == {"cannot log in": 1, "app crashes": 2}
    assert not shop.database.read(store.are_due, [first.id])


def test_an_update_that_is_killed_at_every_step_gives_the_same_themes(shop, twin, monkeypatch):
    monkeypatch.setattr(placing, "STATEMENTS_PER_PART", 2)
    monkeypatch.setattr(placing, "PARTS_PER_STEP", 2)
    nights = [{"crash": 9, "refund": 1, "lovely": 4}, {"refund": 6, "leak": 5}]
    for night in nights:
        twin.night(**night)

    kills = []

    def dying_every_other_time(write):
        dies = cycle([True, False])

        def call(*arguments):
            outcome = write(*arguments)
            kills.append(next(dies))
            if kills[-1]:
                raise KeyboardInterrupt
            return outcome

        return call

    monkeypatch.setattr(placing, "core_count", lambda: 1)
    monkeypatch.setattr(placing, "_move", dying_every_other_time(placing._move))
    monkeypatch.setattr(store, "write_state", dying_every_other_time(store.write_state))
    for night in nights:
        shop.store(shop.saying(**night))
        shop.score()
        while True:
            try:
                updating.ThemeUpdater(shop.database, shop.pipeline).update()
                break
            except KeyboardInterrupt:
                pass

    assert sum(kills) > 10
    assert shop.rows(EVERYTHING) == twin.rows(EVERYTHING)


def test_several_processes_updating_at_once_give_the_same_themes(shop, twin, monkeypatch):
    monkeypatch.setattr(placing, "STATEMENTS_PER_PART", 4)
    monkeypatch.setattr(placing, "PARTS_PER_STEP", 3)
    monkeypatch.setattr(placing, "core_count", lambda: 3)
    twin.night(crash=20, leak=10, lovely=5)
    shop.store(shop.saying(crash=20, leak=10, lovely=5))
    shop.score()

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: shop.updater.update(), range(3)))

    assert shop.rows(EVERYTHING) == twin.rows(EVERYTHING)


def test_statements_are_not_given_a_theme_that_was_merged_away_meanwhile(shop, monkeypatch):
    shop.night(crash=6, login=5)
    shop.store(shop.saying(login=1))
    shop.score()
    moves, merges = placing._moves, [["cannot log in", "app crashes"]]

    def merge_meanwhile(*arguments):
        found = moves(*arguments)
        if len(found) and merges:
            shop.database.write(editing.merge, merges.pop())
        return found

    monkeypatch.setattr(placing, "_moves", merge_meanwhile)
    shop.updater.update()

    assert shop.sizes() == {"app crashes": 12}


def test_an_edited_review_moves_to_its_new_theme(shop):
    shop.night(crash=3, login=3)
    shop.store({"crash-0": "Now it is the login."})
    shop.finish()

    assert shop.sizes() == {"app crashes": 2, "cannot log in": 4}


def test_a_theme_outlasts_the_loss_of_its_statements_to_edits(shop):
    shop.night(crash=2)
    shop.store({"crash-0": "Now the login.", "crash-1": "And my login."})
    shop.finish()

    assert shop.rows("SELECT * FROM themes ORDER BY 1")[0][:4] == (1, "app crashes", "complaint", 0)


def test_nothing_of_a_forgotten_review_is_left(shop):
    texts = ["the leak will not end", "a leak will not end", "no end to the leak", "please end the leak"]
    shop.store(dict(zip("abcd", texts, strict=True)) | shop.saying(crash=2))
    shop.finish()
    [(theme_id, name, quoted)] = shop.rows(
        "SELECT theme_id, theme, review_id FROM review_statements WHERE theme = quote"
    )

    forgetting.forget_reviews(shop.database, "default", [quoted, "crash-0", "crash-1"])
    assert name not in shop.sizes()
    assert shop.column("SELECT count(*) FROM mill_statements") == [3]

    shop.updater.update()
    [(renamed_id, renamed)] = shop.rows("SELECT theme_id, name FROM themes")
    assert renamed_id == theme_id
    assert "leak" in renamed
    assert renamed != name

    shop.night(login=2)
    assert shop.ids()["cannot log in"] == 3


def test_a_name_chosen_while_its_review_is_forgotten_is_not_written(shop, monkeypatch):
    shop.store(shop.saying(leak=3))
    shop.score()
    keys, find_themes = shop.column("SELECT review_key FROM review_sentiment"), finding.find_themes

    def forget_meanwhile(*arguments):
        state = find_themes(*arguments)
        assert state.themes
        shop.database.write(statements.forget, keys)
        return state

    monkeypatch.setattr(finding, "find_themes", forget_meanwhile)
    shop.updater.update()

    assert shop.column("SELECT last_theme_id FROM mill_theme_state") == [0]


@pytest.mark.parametrize("rescored", [True, False])
def test_themes_and_edits_carry_over_to_another_model(shop, rescored):
    shop.night(crash=6, login=5, refund=4, leak=3)
    model = shop.updater.model
    shop.database.write(editing.merge, ["cannot log in", "app crashes"])
    shop.database.write(editing.rename, "app crashes", "Broken")
    shop.database.write(editing.ignore, ["no refund"], ignored=True)
    shop.database.write(editing.add, "Odour", "complaint", {"smell": model.embed(["smell"])[0]}, model.space)
    before = shop.ids()

    shop.use(Keywords(model=1))
    if rescored:
        shop.rescore()
    shop.night(crash=1, login=1, refund=1, leak=1, smell=1)

    assert shop.ids() == before
    assert shop.sizes() == {"Broken": 13, "no refund": 5, "it has a leak": 4, "Odour": 1}
    assert shop.column("SELECT name FROM themes WHERE ignored") == ["no refund"]


def test_a_plugin_with_no_catalogue_has_its_themes_named_by_quotes(shop):
    class Nameless(Keywords):
        theme_names = None

    shop.use(Nameless())
    shop.night(crash=3)

    assert shop.sizes() == {"it has a crash": 3}


def test_a_plugin_with_no_vectors_has_statements_and_no_themes(shop):
    class Bare(Keywords):
        def analyze(self, batch):
            return [[replace(each, vector=None) for each in found] for found in super().analyze(batch)]

    shop.use(Bare())
    shop.night(crash=3)

    assert shop.rows("SELECT count(*), count(theme_id) FROM review_statements") == [(6, 0)]
    assert shop.column("SELECT state FROM load_progress") == ["done"]
