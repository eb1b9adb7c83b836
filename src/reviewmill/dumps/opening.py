"""From files, or a DataFrame, to surveyed dumps."""

import hashlib
import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from reviewmill.dumps.dump import Dump
from reviewmill.dumps.files import DumpFile, NoReviewsError
from reviewmill.dumps.formats import DumpFormat, choose_format
from reviewmill.dumps.formats.frames import read_frame
from reviewmill.dumps.layouts import Layout, Survey
from reviewmill.dumps.unpacking import files_at
from reviewmill.errors import ReviewmillError
from reviewmill.settings.dumps import DumpSettings

log = logging.getLogger(__name__)

Formats = Sequence[DumpFormat]  # Those of plugins, which are tried ahead of the built-in ones.
_SPLITTING_OPTIONS = ("encoding", "dump_format", "records", "text_column")


def open_dumps(
    paths: Iterable[str | Path],
    settings: DumpSettings | None = None,
    formats: Formats = (),
    remembered: Sequence[Layout] = (),
) -> Iterator[Dump]:
    """A dump for each file at the paths, which may be folders, archives or `-`, up to the first refusal."""
    settings = settings or DumpSettings()
    for path in paths:
        refusal: ReviewmillError | None = ReviewmillError(f"{path} holds no dumps. Check the path.")
        for file in files_at(path, settings.encoding):
            try:
                dump = open_dump(file, settings, formats, remembered)
            except NoReviewsError as error:
                if file.named:
                    raise
                log.warning("Passed over: %s", error)
                refusal = refusal and error
            else:
                refusal, remembered = None, [*remembered, Layout(date_order=dump.date_order)]
                yield dump
        if refusal:
            raise refusal


def open_dump(
    file: DumpFile, settings: DumpSettings, formats: Formats = (), remembered: Sequence[Layout] = ()
) -> Dump:
    """Survey a file, so that a refusal comes before any row. `remembered` has the oldest layout first."""
    remembered = () if settings.new_layout else remembered

    def start(options: dict[str, Any]) -> tuple[DumpFile, DumpSettings, DumpFormat, Survey]:
        used = settings.model_copy(update=options)
        # A file that is plainly Unicode is not in the code page that an earlier one needed.
        encoding = options.get("encoding", "")
        is_stale = not encoding or (file.encoding.lower().startswith("utf") and "utf" not in encoding)
        decoded = file if is_stale else replace(file, given_encoding=encoding)
        chosen = file.given_format or choose_format(decoded, used.dump_format, formats)
        return decoded, used, chosen, Survey(file.name, chosen.read(decoded, used), remembered)

    def splitting(layout: Layout) -> dict[str, Any]:
        names = (name for name in _SPLITTING_OPTIONS if getattr(settings, name) is None)
        return {name: layout.options[name] for name in names if name in layout.options}

    # Which layout a file has shows only once it is split, so each remembered way of splitting is tried.
    alike = [layout for layout in reversed(remembered) if layout.suffix == file.suffix]
    for options in {repr(each): each for each in map(splitting, alike) if each}.values():
        with suppress(ReviewmillError):
            decoded, used, chosen, survey = start(options)
            if survey.earlier and splitting(survey.earlier) == options:
                break
    else:
        decoded, used, chosen, survey = start({})

    survey.finish(settings, file.suffix, chosen.name)
    details = [chosen.name, None if chosen.binary else decoded.encoding.lower(), used.records]
    read = partial(chosen.read, decoded, used)
    return Dump(file.name, ", ".join(filter(None, details)), file.digest, read, survey)


def open_frame(frame: Any, settings: DumpSettings | None = None) -> Dump:
    """A pandas DataFrame as a dump. A row's `line` is its position, counted from 1."""
    name, read = "the DataFrame", partial(read_frame, frame)
    digest = hashlib.sha256(ascii(list(read())).encode()).hexdigest()
    return Dump(name, "DataFrame", digest, read, Survey(name, read()).finish(settings or DumpSettings()))
