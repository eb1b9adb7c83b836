"""Really scored reviews, in a SQLite file that a benchmark may change."""

import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from reviewmill.errors import ExitStatus

REVIEWS_HELP = "a SQLite database of scored reviews (.db), which is left as it is, or a dump to score first"


def score(dump: Path, db: Path, source: str) -> None:
    """With the analyzers in force, which REVIEWMILL_* variables and reviewmill.toml can change."""
    command = [sys.executable, "-m", "reviewmill", "run", str(dump), "--db", str(db), "--source", source]
    if subprocess.run(command, stdout=sys.stderr).returncode == ExitStatus.REFUSED:
        sys.exit(f"Could not score {dump}.")


def scored_copy(reviews: Path, folder: Path) -> Path:
    db = folder / "scored.db"
    if reviews.suffix != ".db":
        score(reviews, db, "default")
        return db

    original = sqlite3.connect(f"{reviews.resolve().as_uri()}?mode=ro", uri=True)
    with closing(original), closing(sqlite3.connect(db)) as copy:
        original.backup(copy)
    return db
