"""Times the answers with many reviews stored, on SQLite and PostgreSQL.

    python -m benchmarks.answers hotels.db

Really scored reviews are copied in SQL, with their texts and mentions, until there are enough. The copies are
spread over a year and about a thousand products. Commands are timed whole, with their start-up.
"""

import argparse
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from benchmarks.scored import REVIEWS_HELP, scored_copy
from reviewmill.schema.ledger import loads, mentions, reviews, texts
from reviewmill.worker.store.bulk import insert_rows
from reviewmill.worker.store.database import Database, open_database, read_only
from tests.servers import running_postgres

DAYS = 364
PRODUCTS = 997
FIRST_DAY = datetime(2026, 1, 5, tzinfo=UTC)

COMMANDS = (
    "complaints",
    "complaints --praise",
    "complaints --by topic",
    "complaints --product p1",
    "complaints --source default",
    "changes",
    "changes --days 182 --baseline-days 182",
    "report",
)
ONE_PRODUCT = "SELECT * FROM product_aspects WHERE product_id = :product"

scratch = sa.MetaData()
plan = sa.Table(
    "benchmark_plan",
    scratch,
    sa.Column("copy_key", reviews.c.review_key.type, primary_key=True, autoincrement=False),
    sa.Column("original_key", sa.BigInteger),
    sa.Column("product_id", sa.Text),
    sa.Column("reviewed_at", reviews.c.reviewed_at.type),
)
originals = {
    table: sa.Table(
        f"benchmark_{table.name}",
        scratch,
        *(
            sa.Column(each.name, each.type, primary_key=each.primary_key, autoincrement=False)
            for each in table.c
        ),
    )
    for table in (reviews, texts, mentions)
}


def fill(database: Database, seed: sa.Connection, size: int) -> None:
    keys = seed.scalars(sa.select(reviews.c.review_key)).all()
    copies = [
        {
            "copy_key": number,
            "original_key": keys[number % len(keys)],
            "product_id": f"p{number % PRODUCTS}",
            "reviewed_at": FIRST_DAY + timedelta(days=number * DAYS // size),
        }
        for number in range(size)
    ]

    with database.transaction() as connection:
        scratch.create_all(connection)
        insert_rows(connection, plan, copies)
        insert_rows(connection, loads, seed.execute(loads.select()).mappings().all())
        for table, original in originals.items():
            insert_rows(connection, original, seed.execute(table.select()).mappings().all())

    for table in originals:
        with database.transaction() as connection:
            multiply(connection, table)
    database.refresh_statistics()


def multiply(connection: sa.Connection, table: sa.Table) -> None:
    original = originals[table]
    changed = {
        "review_key": plan.c.copy_key,
        "review_id": sa.cast(plan.c.copy_key, sa.Text),
        "source": sa.literal("default"),
        "product_id": plan.c.product_id,
        "reviewed_at": plan.c.reviewed_at,
    }
    rows = sa.select(*(changed.get(column.name, column) for column in original.c))
    rows = rows.join_from(plan, original, plan.c.original_key == original.c.review_key)

    for index in table.indexes:
        index.drop(connection)
    connection.execute(table.insert().from_select(table.c.keys(), rows.order_by(plan.c.copy_key)))
    for index in table.indexes:
        index.create(connection)


def vacuum(url: str) -> None:
    """What autovacuum does by itself within minutes of a load."""
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("VACUUM ANALYZE mill_reviews, mill_mentions")


def time_command(command: str, db: str, folder: Path) -> float:
    began = time.perf_counter()
    arguments = [sys.executable, "-m", "reviewmill", *command.split(), "--db", db]
    subprocess.run(arguments, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - began


def time_product(connection: sa.Connection, product: str) -> float:
    began = time.perf_counter()
    assert connection.execute(sa.text(ONE_PRODUCT), {"product": product}).all()
    return time.perf_counter() - began


def measure(db: str, seed: Path, size: int, folder: Path) -> dict[str, str]:
    with read_only(str(seed)) as seed_connection, open_database(db) as database:
        fill(database, seed_connection, size)
    if db.startswith("postgresql"):
        vacuum(db)

    figures = {f"`{command}`": f"{time_command(command, db, folder):.1f} s" for command in COMMANDS}
    with read_only(db) as connection:
        seconds = median(time_product(connection, f"p{number}") for number in range(9))
        stored = connection.scalar(sa.select(sa.func.count()).select_from(mentions))
    return {
        "reviews / mentions": f"{size:,} / {stored:,}",
        **figures,
        "one product's aspects by SQL (median of 9)": f"{1000 * seconds:.0f} ms",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("reviews", type=Path, help=REVIEWS_HELP)
    parser.add_argument("--size", type=int, default=1_000_000, help="how many reviews to store")
    arguments = parser.parse_args()

    with TemporaryDirectory() as name:
        folder = Path(name)
        seed = scored_copy(arguments.reviews, folder)
        sqlite = measure(str(folder / "many.db"), seed, arguments.size, folder)
        with running_postgres() as server:
            postgres = measure(server.new_database(), seed, arguments.size, folder)

    print("| | SQLite | PostgreSQL |\n| --- | --- | --- |")
    for row in sqlite:
        print(f"| {row} | {sqlite[row]} | {postgres[row]} |")


if __name__ == "__main__":
    main()
