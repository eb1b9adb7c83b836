"""Times the answers with many reviews stored, on SQLite and PostgreSQL.

    python -m benchmarks.answers shops.db [--keep FOLDER]

Really scored reviews are copied in SQL, with their texts, mentions and statements, until there are enough.
The copies are spread over a year and about a thousand products. Commands are timed with their start-up.
With --keep, the databases are made once and used again. PostgreSQL's user must be able to reach that folder.
"""

import argparse
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import psutil
import sqlalchemy as sa

from benchmarks.scored import REVIEWS_HELP, scored_copy
from reviewmill.schema.ledger import loads, mentions, reviews, texts
from reviewmill.schema.themes import statements, themes
from reviewmill.worker.store.bulk import insert_rows
from reviewmill.worker.store.database import Database, open_database, read_only
from tests.servers import Postgres

DAYS = 364
PRODUCTS = 997
FIRST_DAY = datetime(2026, 1, 5, tzinfo=UTC)

COMMANDS = (
    "complaints",
    "complaints --praise",
    "complaints --by aspect",
    "complaints --product p1",
    "changes",
    "changes --days 182 --baseline-days 182",
    "report",
)
ONE_PRODUCT = "SELECT * FROM product_themes WHERE product_id = :product"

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
    for table in (reviews, texts, mentions, statements)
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
        for table in (loads, themes):
            insert_rows(connection, table, seed.execute(table.select()).mappings().all())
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
        "duplicate_of": sa.null(),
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
        connection.execute("VACUUM ANALYZE")


def processor_seconds() -> float:
    """Of the commands and the server's sessions that have ended. Other work hardly moves it."""
    ours = psutil.Process()
    return sum(sum(each.cpu_times()[2:4]) for each in (ours, *ours.children()))


def time_command(command: str, db: str, folder: Path) -> str:
    began, used = time.perf_counter(), processor_seconds()
    arguments = [sys.executable, "-m", "reviewmill", *command.split(), "--db", db]
    subprocess.run(arguments, cwd=folder, check=True, capture_output=True)
    seconds = time.perf_counter() - began

    time.sleep(0.2)  # For the server to end the session.
    return f"{seconds:.1f} s ({processor_seconds() - used:.1f} s of CPU)"


def time_product(connection: sa.Connection, product: str) -> float:
    began = time.perf_counter()
    assert connection.execute(sa.text(ONE_PRODUCT), {"product": product}).all()
    return time.perf_counter() - began


def measure(db: str, seed: Path, size: int, folder: Path) -> dict[str, str]:
    with open_database(str(seed)) as source, open_database(db) as database:
        if not database.read(count_rows, statements):
            with source.read_only() as seed_connection:
                fill(database, seed_connection, size)
            if db.startswith("postgresql"):
                vacuum(db)
        stored = " / ".join(
            f"{database.read(count_rows, table):,}" for table in (reviews, statements, mentions)
        )

    time_command("report", db, folder)  # So that every figure is with warm caches.
    figures = {f"`{command}`": time_command(command, db, folder) for command in COMMANDS}
    with read_only(db) as connection:
        seconds = median(time_product(connection, f"p{number}") for number in range(9))
    return {
        "reviews / statements / mentions": stored,
        **figures,
        "the report's size": f"{(folder / 'report.html').stat().st_size / 1e6:.2f} MB",
        "one product's themes by SQL (median of 9)": f"{1000 * seconds:.0f} ms",
    }


def count_rows(connection: sa.Connection, table: sa.Table) -> int:
    return connection.scalar(sa.select(sa.func.count()).select_from(table))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("reviews", type=Path, help=REVIEWS_HELP)
    parser.add_argument("--size", type=int, default=1_000_000, help="how many reviews to store")
    parser.add_argument("--keep", type=Path, help="a folder for the databases")
    arguments = parser.parse_args()

    with TemporaryDirectory() as name:
        folder = (arguments.keep or Path(name)).resolve()
        (folder / "postgres").mkdir(parents=True, exist_ok=True)
        folder.chmod(0o755)
        seed = scored_copy(arguments.reviews, Path(name))
        sqlite = measure(str(folder / "many.db"), seed, arguments.size, folder)

        server = Postgres(folder / "postgres", durable=False)
        try:
            server.start()
            postgres = measure(server.url(), seed, arguments.size, folder)
        finally:
            server.stop()

    print("| | SQLite | PostgreSQL |\n| --- | --- | --- |")
    for row in sqlite:
        print(f"| {row} | {sqlite[row]} | {postgres[row]} |")


if __name__ == "__main__":
    main()
