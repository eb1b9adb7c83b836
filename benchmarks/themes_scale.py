"""Time an update of the themes of a large database, and the user's edits, on both databases.

    python benchmarks/themes_scale.py SCORED.db [--reviews 1000000] [--nightly 10000]

SCORED.db holds really scored reviews. They are repeated, with noise in their vectors, to fill the tables.
The night's reviews hold a new kind of complaint, so that every stored statement has to be placed again.
Each figure is for a process of its own, with its start-up. Scoring is left out.
"""

import argparse
import os
import subprocess
import sys
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from itertools import cycle, islice
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import sqlalchemy as sa

sys.path.insert(0, str(Path(__file__).parents[1]))

from reviewmill.inference.theme_names import as_bytes
from reviewmill.pipeline import load_pipeline
from reviewmill.schema.ledger import reviews, texts
from reviewmill.schema.themes import statements, themes
from reviewmill.settings import load_settings
from reviewmill.worker.store import loads
from reviewmill.worker.store.bulk import insert_rows
from reviewmill.worker.store.database import Database, open_database, read_only
from reviewmill.worker.themes.updating import ThemeUpdater
from reviewmill.worker.themes.vectors import as_array, unit
from tests.servers import running_postgres

NOISE = 0.02
REVIEWS_PER_COMMIT = 10_000
NOVELTY, NOVEL_STATEMENTS = "the parrot repeats my passwords to the neighbours", 30


def fill(db: str, scored: Path, count: int, *, novel: bool) -> None:
    """Add a load of so many reviews, as its last batch would leave it."""
    database = Database(db)
    updater = ThemeUpdater(database, pipeline := load_pipeline(load_settings()))
    with read_only(str(scored)) as connection:
        real = {table: defaultdict(list) for table in (reviews, texts, statements)}
        for table, rows in real.items():
            for row in connection.execute(table.select()).mappings():
                rows[row["review_key"]].append(dict(row))

    load = database.write(loads.begin, pipeline.versions)
    random, originals = np.random.default_rng(load.id), cycle(real[reviews])
    for start in range(0, count, REVIEWS_PER_COMMIT):
        keys = list(
            enumerate(islice(originals, min(REVIEWS_PER_COMMIT, count - start)), (load.id << 32) + start)
        )
        new = {
            table: [{**row, "review_key": key} for key, original in keys for row in rows[original]]
            for table, rows in real.items()
        }
        for row in new[reviews]:
            row.update(review_id=str(row["review_key"]), load_id=load.id, duplicate_of=None)
        if novel and not start:
            [vector] = updater.model.embed([NOVELTY])
            for row in new[statements][:: len(new[statements]) // NOVEL_STATEMENTS]:
                row.update(kind="problem", vector=vector)

        vectors = unit(as_array([row["vector"] for row in new[statements]]))
        noisy = as_bytes(vectors + random.normal(0, NOISE, vectors.shape))
        for row, vector in zip(new[statements], noisy, strict=True):
            row.update(theme_id=None, waits_for=load.id, space=updater.model.space, vector=vector.tobytes())
        for table, rows in new.items():
            database.write(insert_rows, table, rows)
    database.write(loads.mark_loaded, load.id)
    database.refresh_statistics()
    database.close()


def timed(database: Database, title: str, *arguments: str) -> None:
    began = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {title}")

    seconds = time.perf_counter() - began
    count = database.read(
        lambda connection: connection.scalar(sa.select(sa.func.count()).select_from(themes))
    )
    figures = (
        f"{seconds:.1f} | {usage.ru_utime + usage.ru_stime:.1f} | {usage.ru_maxrss / 1024:.0f} | {count}"
    )
    print(f"| {title} | {figures} |", flush=True)


def measure(db: str, scored: Path, count: int, nightly: int) -> None:
    print("| step | seconds | its CPU seconds | peak MB | themes |\n| --- | --- | --- | --- | --- |")
    with open_database(db) as database:
        for size, novel in ((count, False), (nightly, True)):
            # In a process of its own, as a child's peak memory is never less than its parent's.
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                pool.submit(fill, db, scored, size, novel=novel).result()
            timed(database, f"update after {size:,} more reviews", __file__, "--update", db)

        for edit in (["merge", "2", "1"], ["add", "mine", "--like", "I was charged twice"], []):
            timed(database, " ".join(["themes", *edit[:1]]), "-m", "reviewmill", "themes", "--db", db, *edit)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("db", metavar="SCORED.db")
    parser.add_argument("--reviews", type=int, default=1_000_000)
    parser.add_argument("--nightly", type=int, default=10_000)
    parser.add_argument("--on", nargs="+", choices=["sqlite", "postgresql"], default=["sqlite", "postgresql"])
    parser.add_argument("--update", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()

    if arguments.update:
        with open_database(arguments.db) as database:
            return ThemeUpdater(database, load_pipeline(load_settings())).update()

    for kind in arguments.on:
        with ExitStack() as stack:
            if kind == "sqlite":
                db = f"{stack.enter_context(TemporaryDirectory())}/reviews.db"
            else:
                db = stack.enter_context(running_postgres()).new_database()
            print(f"\n{kind}\n")
            measure(db, Path(arguments.db), arguments.reviews, arguments.nightly)
    return None


if __name__ == "__main__":
    main()
