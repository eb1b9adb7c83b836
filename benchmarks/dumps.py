"""Time reading each format of dump, and measure its peak memory.

    python benchmarks/dumps.py DATA [--rows 10000 1000000] [--formats csv parquet]

DATA holds stars/yelp-open.test.jsonl.gz, whose reviews are repeated, each with a number to make it distinct.
Each figure is for a new process that opens the dump and takes every row, once reviewmill is imported.
"""

import argparse
import csv
import gzip
import json
import multiprocessing
import resource
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from datetime import datetime, timedelta
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from reviewmill.dumps import open_dumps

COLUMNS = ["review_id", "product_id", "stars", "text", "date", "useful"]
WORKBOOK_ROWS = 100_000


def reviews(data: Path, count: int) -> Iterator[dict]:
    with gzip.open(data / "stars" / "yelp-open.test.jsonl.gz") as lines:
        real = [json.loads(line) for line in lines]

    for number, review in enumerate(islice(cycle(real), count)):
        moment = datetime(2020, 1, 1) + timedelta(seconds=97 * number)
        text = f"{review['text']} ({number})"
        values = [f"{hash(text):x}", f"p{number % 5000}", review["stars"], text, str(moment), number % 7]
        yield dict(zip(COLUMNS, values, strict=True))


def write_csv(path: Path, rows: Iterator[dict], columns=COLUMNS, delimiter=",") -> None:
    with path.open("w", encoding="utf-8", newline="") as out:
        writer = csv.DictWriter(out, columns, delimiter=delimiter, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)


def write_json_lines(path: Path, rows: Iterator[dict]) -> None:
    with gzip.open(path, "wt", compresslevel=1) if path.suffix == ".gz" else path.open("w") as out:
        out.writelines(json.dumps(row) + "\n" for row in rows)


def write_json_document(path: Path, rows: Iterator[dict]) -> None:
    with path.open("w") as out:
        out.write('{"page": 1, "reviews": [\n' + json.dumps(next(rows)))
        out.writelines(",\n" + json.dumps(row) for row in rows)
        out.write("]}")


def write_text(path: Path, rows: Iterator[dict]) -> None:
    with path.open("w", encoding="utf-8") as out:
        out.writelines(" ".join(row["text"].split()) + "\n" for row in rows)


def write_parquet(path: Path, rows: Iterator[dict]) -> None:
    import pyarrow
    import pyarrow.parquet

    tables = map(pyarrow.Table.from_pylist, iter(lambda: list(islice(rows, 100_000)), []))
    first = next(tables)
    with pyarrow.parquet.ParquetWriter(path, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


def write_workbook(path: Path, rows: Iterator[dict]) -> None:
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.append(COLUMNS)
    for row in rows:
        sheet.append(list(row.values()))
    book.save(path)


WRITERS = {
    "csv": write_csv,
    "no-ids.csv": partial(write_csv, columns=COLUMNS[1:]),
    "tsv": partial(write_csv, delimiter="\t"),
    "jsonl": write_json_lines,
    "jsonl.gz": write_json_lines,
    "json": write_json_document,
    "txt": write_text,
    "parquet": write_parquet,
    "xlsx": write_workbook,
}


def write(kind: str, path: Path, data: Path, count: int) -> None:
    WRITERS[kind](path, reviews(data, count))


def read(path: Path) -> dict:
    wall, cpu = time.perf_counter(), time.process_time()
    rows = sum(1 for dump in open_dumps([path]) for _ in dump.rows())
    return {
        "rows": rows,
        "wall": time.perf_counter() - wall,
        "cpu": time.process_time() - cpu,
        "megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    }


def in_a_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 1_000_000])
    parser.add_argument("--formats", nargs="+", choices=WRITERS, default=list(WRITERS))
    options = parser.parse_args()

    print("| format | rows | file, MB | seconds | rows/s | rows/CPU-second | peak memory, MB |")
    print("| --- | ---: | ---: | ---: | ---: | ---: | ---: |")
    for kind in options.formats:
        for count in sorted({min(rows, WORKBOOK_ROWS) if kind == "xlsx" else rows for rows in options.rows}):
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, f"reviews.{kind}")
                in_a_new_process(write, kind, path, options.data, count)
                size, taken = path.stat().st_size / 1e6, in_a_new_process(read, path)

            if taken["rows"] != count:
                raise SystemExit(f"{kind}: wrote {count} rows but read {taken['rows']}")
            print(
                f"| {kind} | {count:,} | {size:,.0f} | {taken['wall']:.2f} | {count / taken['wall']:,.0f} "
                f"| {count / taken['cpu']:,.0f} | {taken['megabytes']:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
