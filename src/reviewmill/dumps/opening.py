"""From paths, or a DataFrame, to surveyed dumps."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from reviewmill.dumps.dump import Dump
from reviewmill.dumps.files import DumpFile, NoReviewsError
from reviewmill.dumps.formats import DumpFormat, choose_format, known_suffixes
from reviewmill.dumps.formats.frames import frame_digest, read_frame
from reviewmill.dumps.survey import survey
from reviewmill.dumps.unpacking import files_at, name_of
from reviewmill.errors import ReviewmillError
from reviewmill.settings.dumps import DateOrder, DumpSettings

if TYPE_CHECKING:
    from pandas import DataFrame

log = logging.getLogger(__name__)


def open_dumps(
    paths: Iterable[str | Path],
    settings: DumpSettings | None = None,
    formats: Sequence[DumpFormat] = (),
    *,
    remembered_order: DateOrder | None = None,
) -> Iterator[Dump]:
    """A dump for each file at the paths, which may be folders, archives or `-` for standard input.

    Each is surveyed whole before it is given, so a refusal comes before any of its rows. `formats` are
    tried ahead of the built-in ones. `remembered_order` is for dates that do not show their own.
    """
    settings = settings or DumpSettings()
    for path in paths:
        refusal: ReviewmillError | None = ReviewmillError(f"{path} holds no dumps. Check the path.")
        for file in files_at(path, settings.encoding):
            named = file.name == name_of(path)
            try:
                if not named and not settings.dump_format and file.suffix not in known_suffixes(formats):
                    raise NoReviewsError(f"{file.name} is not named like a dump. To load it, name it alone.")
                dump = _open_file(file, settings, formats, remembered_order)
            except NoReviewsError as error:
                if named:
                    raise
                log.warning("Passed over: %s", error)
                refusal = refusal and error
                continue

            refusal = None
            remembered_order = dump.date_order or remembered_order
            yield dump

        if refusal:
            raise refusal


def _open_file(
    file: DumpFile, settings: DumpSettings, formats: Sequence[DumpFormat], remembered_order: DateOrder | None
) -> Dump:
    dump_format = choose_format(file, settings.dump_format, formats)
    digest = file.digest
    read = partial(dump_format.read, file, settings)
    surveyed = survey(file.name, read(), settings, remembered_order)

    details = [dump_format.name, None if dump_format.binary else file.encoding.lower(), settings.records]
    return Dump(file.name, ", ".join(filter(None, details)), digest, read, surveyed)


def open_frame(frame: "DataFrame", settings: DumpSettings | None = None) -> Dump:
    """A pandas DataFrame as a dump. A row's `line` is its position, counted from 1."""
    name, read = "the DataFrame", partial(read_frame, frame)
    surveyed = survey(name, read(), settings or DumpSettings(), remembered_order=None)
    return Dump(name, "DataFrame", frame_digest(frame), read, surveyed)
