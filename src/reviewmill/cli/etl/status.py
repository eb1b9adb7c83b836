"""The `status` command."""

import json
from dataclasses import asdict
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from reviewmill.cli.options import AsJson, with_settings
from reviewmill.cli.terminal import say
from reviewmill.settings import Settings
from reviewmill.wording import by_language, counted

if TYPE_CHECKING:
    from reviewmill.worker.status import LoadStatus, SourceStatus, Status

CAUSES_SHOWN = 10
LANGUAGES_SHOWN = 8


@with_settings("db")
def status(settings: Settings, as_json: AsJson = False) -> None:
    """Show each load's counts, speed, time left and problems, and what each source remembers."""
    from reviewmill.worker.status import read_status
    from reviewmill.worker.store.database import open_database

    with open_database(settings.db, writable=False) as database:
        database.stop_retrying()
        report = database.read(read_status)

    if as_json:
        print(json.dumps(asdict(report), indent=2, default=datetime.isoformat))
    else:
        say("\n".join(_lines(report)))


def _lines(report: "Status") -> list[str]:
    lines = [line for load in report.loads for line in _load_lines(load)]
    lines += [line for source in report.sources for line in _source_lines(source)]

    counts = ", ".join(f"{count:,} {status}" for status, count in report.reviews.items())
    lines += ["", f"Reviews: {counts}.", *_language_lines(report)]
    lines.append(f"Workers: {', '.join(report.workers) or 'none'}.")

    for title, groups in (("Failed reviews", report.failures), ("Rejected rows", report.rejects)):
        if groups:
            lines += ["", f"{title}, by cause:"]
        for group in groups[:CAUSES_SHOWN]:
            lines += [f"{group.count:>8,}  {group.cause}", f"          For example, {group.example}"]
        if groups[CAUSES_SHOWN:]:
            lines.append(f"          And {len(groups) - CAUSES_SHOWN:,} more causes, which --json lists.")
    return lines


def _language_lines(report: "Status") -> list[str]:
    from reviewmill.inference.routes import split_by_bundled

    scored = report.languages["scored"]
    known, unknown = split_by_bundled(report.languages["skipped"])
    groups = {
        "Scored: {}.": scored if scored.keys() - {"en"} else {},
        "Skipped, as no model reads them: {}.": unknown,
        "Skipped by an earlier model: {}. `reviewmill rescore` scores them.": known,
    }
    return [
        f"  {line.format(by_language(counts, LANGUAGES_SHOWN))}" for line, counts in groups.items() if counts
    ]


def _load_lines(load: "LoadStatus") -> list[str]:
    subject = f"{load.file} into {load.source}" if load.file else "rescore"
    lines = [f"Load {load.load_id}, {subject}, {load.started_at:%Y-%m-%d %H:%M} UTC: {load.state}"]
    if load.file:
        lines.append(
            f"  {counted(load.rows_read, 'row')}: {load.new:,} new, {load.changed:,} changed, "
            f"{load.unchanged:,} unchanged, {load.rejected:,} rejected"
        )
    if load.queued:
        rate = f", {load.reviews_per_second:,g} a second" if load.reviews_per_second else ""
        left = f", about {timedelta(seconds=load.seconds_left)} left" if load.seconds_left else ""
        lines.append(f"  {load.queued - load.waiting:,} of {load.queued:,} reviews done{rate}{left}")
    if load.problem:
        lines.append(f"  {load.problem}")
    return lines


def _source_lines(source: "SourceStatus") -> list[str]:
    lines = [f"  Reads {layout}" for layout in source.layouts]
    if source.cutoff:
        lines.append(f"  Keeps out reviews from before {source.cutoff:%Y-%m-%d}")
    lines += [f"  Refused: {refusal}" for refusal in list(source.refused.values())[-CAUSES_SHOWN:]]
    if len(source.refused) > CAUSES_SHOWN:
        lines.append(f"  And {len(source.refused) - CAUSES_SHOWN:,} more refused files, which --json lists.")
    return ["", f"Source {source.source}", *lines] if lines else []
