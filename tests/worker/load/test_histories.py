"""Random histories of dumps and forgets, against a model that replays every row of every load that stands."""

import os
import shutil
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime

import sqlalchemy as sa
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from reviewmill.schema import ledger as tables
from reviewmill.worker import forgetting
from tests.worker.ledger import Ledger, as_csv

IDS = ["r1", "r2", "r3"]
DAYS = ["2026-03-01", "2026-03-02", "2026-03-03"]
CELLS = {
    "date": [*DAYS, ""],
    "stars": ["1", "5", ""],
    "title": ["Hello", "Again", ""],
    "country": ["fr", "de", ""],
    "text": ["Awful, it broke", "Bad lid", "Cosy", ""],
}

row_lists = st.lists(
    st.fixed_dictionaries(
        {"review_id": st.sampled_from(IDS), **{name: st.sampled_from(cells) for name, cells in CELLS.items()}}
    ),
    min_size=1,
    unique_by=lambda row: row["review_id"],
)
dropped_columns = st.sets(st.sampled_from(["date", "stars", "title", "country"]), max_size=2)


@dataclass
class Said:
    load_id: int
    rows: list[dict]
    overrides: bool


@dataclass
class Model:
    loads: list[Said] = field(default_factory=list)
    by_id: set[str] = field(default_factory=set)
    by_age: set[str] = field(default_factory=set)
    cutoff: str = ""

    def load(self, load_id, rows, overrides):
        rows = [{name: cell for name, cell in row.items() if cell} for row in rows]
        out = self.by_id | self.by_age
        rows = [row for row in rows if row["review_id"] not in out and row.get("date", "9") >= self.cutoff]
        self.loads.append(Said(load_id, rows, overrides))

    def reviews(self):
        reviews = {}
        for load in self.loads:
            for row in load.rows:
                stored = reviews.get(row["review_id"], {})
                is_earlier = row.get("date", "9") < stored.get("date", "") and not load.overrides
                reviews[row["review_id"]] = row | stored if is_earlier else stored | row
        return reviews

    def drop(self, review_ids):
        for load in self.loads:
            load.rows = [row for row in load.rows if row["review_id"] not in review_ids]

    def too_old(self):
        return {key for key, review in self.reviews().items() if review.get("date", "9") < self.cutoff}


class Nights(RuleBasedStateMachine):
    def __init__(self, ledger):
        super().__init__()
        self.ledger, self.model, self.files, self.last_rows = ledger, Model(), {}, []
        shutil.rmtree(ledger.folder / "in", ignore_errors=True)
        with ledger.database.transaction() as connection:
            for table in vars(tables).values():
                if isinstance(table, sa.Table) and table is not tables.installed_views:
                    connection.execute(table.delete())

    def arrive(self, rows, dropped=frozenset(), *, overrides=False):
        self.last_rows = rows
        rows = [{name: cell for name, cell in row.items() if name not in dropped} for row in rows]
        self.files[name := f"in/{len(self.files)}.csv"] = rows
        self.ledger.write(name, rows)
        intake = self.ledger.take("in", allow_edits=overrides)
        # With the bytes of a dump that was forgotten, it has to be named.
        load = intake.loaded[0] if intake.loaded else self.ledger.load_file(name, allow_edits=overrides)
        self.model.load(load.id, rows, overrides)

    @initialize(rows=row_lists)
    def first_dump(self, rows):
        self.arrive(rows)

    @rule(rows=row_lists, dropped=dropped_columns, overrides=st.sampled_from([False] * 4 + [True]))
    def whole_late_or_narrower_dump(self, rows, dropped, overrides):
        self.arrive(rows, dropped, overrides=overrides)

    @rule(edits=row_lists)
    def overlapping_dump_with_an_edit(self, edits):
        self.arrive([*(row for row in self.last_rows if row["review_id"] != edits[0]["review_id"]), edits[0]])

    @rule(rows=row_lists, missing=st.integers(2, 4))
    def dump_that_is_cut_and_then_whole(self, rows, missing):
        rows[-1]["text"] = rows[-1]["text"] or "Dented"
        path = self.ledger.write(f"in/{len(self.files)}.csv", as_csv(rows)[:-missing])
        cut_loads = self.ledger.take(path).loaded  # It is refused if its only row cannot be read.
        self.arrive(rows)
        self.the_view_agrees_with_the_model()
        for load in cut_loads:  # So that the model need know nothing of stubs.
            forgetting.forget_load(self.ledger.database, load.id, 10)

    @rule(data=st.data())
    def old_file_named_again(self, data):
        name = data.draw(st.sampled_from(sorted(self.files)))
        self.ledger.score()
        self.model.load(self.ledger.load_file(name).id, self.files[name], overrides=False)

    @precondition(lambda self: self.model.loads)
    @rule(data=st.data())
    def forget_a_load(self, data):
        load = data.draw(st.sampled_from(self.model.loads))
        forgetting.forget_load(self.ledger.database, load.load_id, 10)
        self.model.loads.remove(load)
        self.model.drop(self.model.too_old())

    @rule(review_id=st.sampled_from(IDS[1:]))
    def forget_a_review(self, review_id):
        forgetting.forget_reviews(self.ledger.database, "default", [review_id])
        self.model.by_id.add(review_id)
        self.model.drop({review_id})

    @rule(lift=st.booleans())
    def forget_by_age_or_lift_that(self, lift):
        if lift:
            forgetting.lift_cutoffs(self.ledger.database, "default")
            self.model.cutoff, self.model.by_age = "", set()
        else:
            time = datetime.fromisoformat(DAYS[1]).replace(tzinfo=UTC)
            forgetting.forget_older(self.ledger.database, time, "default")
            self.model.cutoff = DAYS[1]
            self.model.by_age |= self.model.too_old()
            self.model.drop(self.model.by_age)

    @rule()
    def score(self):
        self.ledger.score()
        terms = {key: review["text"][0] for key, review in self.model.reviews().items() if "text" in review}
        assert sorted(self.ledger.rows("SELECT review_id, term FROM aspect_sentiment")) == sorted(
            terms.items()
        )

    @invariant()
    def the_view_agrees_with_the_model(self):
        shown = {
            key: {
                "review_id": key,
                "date": review.get("reviewed_at", "")[:10],
                "stars": f"{review['given_stars']:g}" if "given_stars" in review else "",
                **{name: review.get(name, "") for name in ("title", "country", "text")},
            }
            for key, review in self.ledger.reviews().items()
        }
        assert shown == {
            key: dict.fromkeys(CELLS, "") | review for key, review in self.model.reviews().items()
        }

    def teardown(self):
        if self.files:
            assert self.ledger.take("in").loaded == []
            self.score()


def test_the_views_agree_with_the_rule_after_any_history(tmp_path, db):
    options = settings(
        max_examples=int(os.environ.get("HISTORIES", "25")),
        stateful_step_count=12,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
        phases=[Phase.generate],
    )
    with closing(Ledger(tmp_path, db)) as ledger:
        run_state_machine_as_test(seed(14)(lambda: Nights(ledger)), settings=options)
