"""The formats that dumps come in, and choosing one for a file."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from reviewmill.contract import hookimpl
from reviewmill.dumps.files import DumpFile, NoReviewsError
from reviewmill.dumps.formats import delimited, excel, frames, json_files
from reviewmill.dumps.rows import Record, Reject
from reviewmill.errors import ReviewmillError
from reviewmill.settings.dumps import DumpSettings


@dataclass(frozen=True)
class DumpFormat:
    """A way to split a file into records. Columns, values and ids are then read as in any other dump."""

    name: str
    read: Callable[[DumpFile, DumpSettings], Iterable[Record | Reject]]  # Gives the same items each time.
    suffixes: Sequence[str] = ()
    recognises: Callable[[DumpFile], bool] | None = None  # By content. Without it, the suffix decides.
    binary: bool = False


BUILT_IN = (
    DumpFormat("parquet", frames.read_parquet, (".parquet", ".pq"), frames.is_parquet, binary=True),
    DumpFormat("excel", excel.read, excel.SUFFIXES, excel.is_workbook, binary=True),
    DumpFormat("json", json_files.read, json_files.SUFFIXES, json_files.is_json),
    DumpFormat("labelled", delimited.read_labelled, (".txt",), delimited.is_labelled),
    DumpFormat("csv", delimited.read, delimited.SUFFIXES, lambda file: True),
    DumpFormat("text", delimited.read_lines, (".txt",)),
)

_OTHER_KINDS = {
    r"SQLite format 3\0": "a SQLite database, not a dump. To load its reviews, use --from-sql and --select. "
    "If reviewmill made it, give it as --db",
    r"\s*(<\?xml|<!doctype|<html|%PDF|\{\\rtf)": "XML, a web page or a document, not a dump. Export the "
    "reviews as CSV or JSON, or add a plugin that reads this format",
    r"(?s).*?(?:[\0-\x08\x0e-\x1a][^\0-\x08\x0e-\x1a]{0,40}+){12}": "not text, Parquet, a workbook or an "
    "archive. If it is text, such as UTF-16 with no byte-order mark, name its encoding with --encoding",
}


@hookimpl
def register_formats(register: Callable[[DumpFormat], None]) -> None:
    for dump_format in BUILT_IN:
        register(dump_format)


def choose_format(file: DumpFile, name: str | None, formats: Sequence[DumpFormat]) -> DumpFormat:
    known = [*(added for added in reversed(formats) if added not in BUILT_IN), *BUILT_IN]
    if not (file.named or name or file.suffix in ("", *(suffix for f in known for suffix in f.suffixes))):
        raise NoReviewsError(f"{file.name} is not named like a dump. To load it, name it alone.")
    if not file.head.strip(b"\xef\xbb\xbf\xff\xfe\x00 \t\r\n"):
        raise NoReviewsError(f"{file.name} is empty. Check the export that made it.")

    claims = (f for f in known if (f.recognises(file) if f.recognises else file.suffix in f.suffixes))
    chosen = next((f for f in known if f.name == name) if name else claims, None)
    if chosen is None:
        listed = ", ".join(dump_format.name for dump_format in known)
        raise ReviewmillError(f"There is no format called {name}. Give --dump-format one of: {listed}.")

    # Any text at all can be read as one column, so this is where a file of another kind would slip in.
    if chosen.name == "csv" and not name:
        for pattern, cause in _OTHER_KINDS.items():
            if re.match(pattern, file.text_head[:4096], re.IGNORECASE):
                raise NoReviewsError(f"{file.name} is {cause}.")
    return chosen
