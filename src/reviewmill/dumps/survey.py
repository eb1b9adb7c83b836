"""A first pass over a whole dump, to settle what no single row can show."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from reviewmill.dumps.cleaning import as_text, storable
from reviewmill.dumps.columns import Columns, names
from reviewmill.dumps.columns.dates import DateSurvey, parse_date, precision_of
from reviewmill.dumps.columns.finding import ColumnFinder, Found
from reviewmill.dumps.columns.ratings import UNKNOWN_SCALE, scale_of
from reviewmill.dumps.identity import IdSurvey, clean_id, given_id
from reviewmill.dumps.layouts import Layout, closest
from reviewmill.dumps.limits import ROW_LIMIT, TEXT_LIMIT
from reviewmill.dumps.rows import Record, Reject
from reviewmill.errors import ReviewmillError
from reviewmill.settings.dumps import DUMP_OPTIONS, DumpSettings

_SAMPLE_SIZE = 500


class Survey:
    """Starts with the first records, which show the columns. `finish` reads the rest."""

    def __init__(self, dump: str, records: Iterable[Record | Reject], remembered: Sequence[Layout] = ()):
        self._dump, self._remembered = dump, remembered
        self._rest, size = iter(records), 0
        self._first: list[Record | Reject] = []
        while len(self._first) < _SAMPLE_SIZE and size < ROW_LIMIT and (item := next(self._rest, None)):
            self._first.append(item._replace(raw="") if isinstance(item, Reject) else item)
            size += sum(len(str(cell)) for cell in item.fields.values()) if isinstance(item, Record) else 0

        self._sample = [item.fields for item in self._first if isinstance(item, Record)]
        if not self._sample and self._first and isinstance(rejected := self._first[0], Reject):
            raise ReviewmillError(
                f"{dump} starts with no row that can be read. On line {rejected.line}, {rejected.reason}. "
                "Correct the file, or name its format with --dump-format."
            )

        self.names = list(dict.fromkeys(name for fields in self._sample for name in fields))
        self.earlier = closest(remembered, self.names)
        self.total, self._has_texts = 0, False
        self.ids, self._dates = IdSurvey(), DateSurvey()
        self._ratings: Counter[str] = Counter()

    def finish(self, settings: DumpSettings, suffix: str = "", omits_blanks: bool = False) -> "Survey":
        earlier = self.earlier or Layout()
        given = settings.model_dump(include=set(DUMP_OPTIONS) - {"new_layout"}, exclude_none=True)
        options = earlier.options | given
        columns, digest, self.notes = self._find(settings, earlier)

        self.ids.add(self._read_all(columns))
        likely = next((each.date_order for each in reversed(self._remembered) if each.date_order), None)
        settled = settings.date_order or earlier.date_order
        self.date_order = self._dates.order(self._dump, settled, likely)  # None if no date depends on one.
        order = self.date_order or settled
        self.ids.settle(lambda cell: parse_date(cell, order))

        is_bare = names.key_of(columns.id or "") in names.BARE_IDS and "id_column" not in given
        if is_bare and columns.id != earlier.columns.id and not self.ids.identifies_reviews():
            self.notes.append(f"The column {columns.id} repeats, so it does not identify reviews.")
            columns, digest = replace(columns, id=None), replace(digest, id=None)

        scale = options.get("rating_scale")
        scale = scale or scale_of(self._dump, columns.rating or "", self._ratings, earlier.rating_scale)
        dates = [fields.get(earlier.digest.date or columns.date or "") for fields in self._sample]
        self.layout = Layout.model_construct(
            signature=tuple(sorted(map(storable, self.names))),
            suffix=suffix,
            columns=columns,
            digest=digest,
            date_order=order,
            date_precision=precision_of(dates, order) or earlier.date_precision,
            rating_scale=scale,
            options=options,
        )
        if self.earlier:
            digest = earlier.digest_for(self._dump, self.layout, omits_blanks)
            self.layout = self.layout.model_copy(update={"digest": digest})

        self.notes += self._remarks(self.layout)
        self._first, self._sample = [], []
        return self

    def _find(self, settings: DumpSettings, earlier: Layout) -> Found:
        if not self._sample:
            return Columns(), Columns(), []

        off = [r for r in names.ROLES if earlier.options.get(f"{r}_column", "-").lower() in ("none", "")]
        kept = {role: cs for role in names.ROLES if (cs := earlier.columns.of(role)) or role in off}
        finder, choices = ColumnFinder(self._dump, self._sample), names.chosen_columns(settings)
        found = finder.find(choices, kept)

        # A column that did not identify the source's reviews before does not now, however few its rows.
        if "id" not in choices and not earlier.columns.id and found[0].id in earlier.signature:
            return finder.find(choices, kept | {"id": []})
        return found

    def _read_all(self, columns: Columns) -> Iterator[tuple[int, int, str, int, str]]:
        """Keeps nothing of a row but its id, rating and date, however large it is."""
        in_link = columns.id_in_link
        for item in chain(self._first, self._rest):
            self.total += 1
            if isinstance(item, Reject):
                continue
            cell: Any = item.fields.get
            text = cell(columns.text[0]) if len(columns.text) == 1 else None
            if not text or type(text) is not str:
                if columns.holds_totals(item.fields):
                    continue
                text = "".join(map(as_text, map(cell, columns.text)))

            if columns.rating and len(self._ratings) < 100_000:
                self._ratings[as_text(cell(columns.rating))[:80]] += 1
            if date := cell(columns.date):
                self._dates.add(item.line, date)
            self._has_texts = self._has_texts or bool(text.strip())
            if len(text) <= TEXT_LIMIT and (key := columns.id and given_id(cell(columns.id), in_link)):
                yield self.total - 1, item.line, key, hash(text), clean_id(cell(columns.updated) or date)

    def _remarks(self, layout: Layout) -> Iterator[str]:
        columns = layout.columns
        if columns.text and not self._has_texts:
            yield f"Every text in {columns.mapping()['text']} is blank. If that is wrong, pass --text-column."
        if columns.rating and layout.rating_scale == UNKNOWN_SCALE:
            yield (
                f"The ratings in {columns.rating} are not 1 to 5 stars, so they are only kept in extra. "
                "To convert them, give the best possible rating with --rating-scale."
            )
        if columns.text and not (columns.id or layout.digest.date or layout.digest.author):
            is_new = layout.options.get("repeats") == "new"
            meaning, other = ("a new", "same") if is_new else ("the same", "new")
            yield (
                f"With no id, date or author, a row that equals one of an earlier dump is {meaning} review. "
                f"To change that for the source, pass --repeats {other}."
            )
