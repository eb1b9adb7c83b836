"""A first pass over a dump settles its layout, to which the source's later dumps are then held."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from pydantic import BaseModel

from reviewmill.dumps.cleaning import as_text, storable
from reviewmill.dumps.columns import Columns, names
from reviewmill.dumps.columns.dates import DateSurvey, parse_date, precision_of
from reviewmill.dumps.columns.finding import ColumnFinder, Found
from reviewmill.dumps.columns.names import Role
from reviewmill.dumps.columns.ratings import UNKNOWN_SCALE, scale_of
from reviewmill.dumps.identity import IdSurvey, clean_id, given_id
from reviewmill.dumps.limits import ROW_LIMIT, TEXT_LIMIT
from reviewmill.dumps.rows import Record, Reject
from reviewmill.errors import ReviewmillError
from reviewmill.settings.dumps import DateOrder, DumpSettings, given_options

DIGESTED: tuple[Role, ...] = ("text", "title", "product", "date", "author")
_SAMPLE_SIZE = 500
_ROWS_THAT_SHOW_A_FOOTER = 3
_WITH_FOOTERS = ("csv", "excel")  # In any other format, a row with only a text is a review.


class Layout(BaseModel, frozen=True):
    signature: tuple[str, ...] = ()  # The names of all the columns, sorted.
    suffix: str = ""
    columns: Columns = Columns()
    digest: Columns = Columns()  # What derived ids come from. It stays as in the first such dump.
    date_order: DateOrder | None = None
    date_precision: str | None = None
    rating_scale: float | None = None
    options: dict[str, Any] = {}  # The dump settings that the user has given.

    def describe(self) -> str:
        """Which column is read as what."""
        roles = self.columns.mapping()
        roles.setdefault("id", "(made from each review)")
        if dates := ", ".join(filter(None, [self.date_order, self.options.get("time_zone")])):
            roles["date"] = f"{roles.get('date', 'none')} ({dates})"
        if "rating" in roles and self.rating_scale not in (None, 5):
            roles["rating"] += f" (out of {self.rating_scale:g})" if self.rating_scale else " (not stars)"
        return ", ".join(f"{role} = {column}" for role, column in roles.items())

    def pass_on(self, dump: str, later: "Layout", omits_blanks: bool) -> "Layout":
        """A later dump's layout with this one's digest, unless its reviews would get other ids."""
        if self.columns.id and later.columns.id != self.columns.id and not self._is_renamed("id", later):
            raise _other_ids(dump, f"does not take its ids from {self.columns.id}")

        renamed: dict[str, Any] = {}
        for role in DIGESTED:
            lost = [column for column in self.digest.of(role) if column not in later.signature]
            if lost and self._is_renamed(role, later):
                renamed[role] = getattr(later.columns, role)
            elif lost and not later.columns.id and not (omits_blanks and role in ("text", "title")):
                raise _other_ids(dump, f"has no ids, and lacks the column {lost[0]}")

        precisions = {self.date_precision, later.date_precision} - {None}
        if self.digest.date and not later.columns.id and len(precisions) > 1:
            change = f"to the {later.date_precision} and not to the {self.date_precision}"
            raise _other_ids(dump, f"has no ids, and gives its dates {change}")
        return later.model_copy(update={"digest": replace(self.digest, **renamed)})

    def spelled_as(self, present: Collection[str]) -> "Layout":
        """The layout for a dump whose header may differ in case or spacing."""
        gained = {"".join(names.words_of(name)): name for name in present if name not in self.signature}
        new = {c: c if c in present else gained.get("".join(names.words_of(c)), c) for c in self.signature}
        parts = {"columns": self.columns.renamed(new), "digest": self.digest.renamed(new)}
        return self.model_copy(update={**parts, "signature": tuple(new.values())})

    def _is_renamed(self, role: Role, later: "Layout") -> bool:
        old, new = set(self.columns.of(role)), set(later.columns.of(role))
        return bool(new) and new.isdisjoint(self.signature) and old.isdisjoint(later.signature)


def closest(remembered: Sequence[Layout], names: Collection[str]) -> Layout | None:
    """The latest layout with just these columns, or else the latest that has gained or lost some."""
    columns = set(names)
    latest = [layout.spelled_as(columns) for layout in reversed(remembered)]

    def is_related(layout: Layout) -> bool:
        shared, either = columns & set(layout.signature), columns | set(layout.signature)
        if not layout.columns.text or not shared.issuperset(layout.columns.text):
            return 2 * len(shared) > len(either)
        return 2 * len(shared) >= len(either) or len(shared) == min(len(columns), len(layout.signature)) > 1

    for place, same in enumerate(latest):
        if columns and set(same.signature) == columns:  # Unless its reviews have been given ids since.
            heirs = (later for later in latest[:place] if later.columns.id and later.digest == same.digest)
            return same if same.columns.id else next(heirs, same)
    return next(filter(is_related, latest), None)


def _other_ids(dump: str, difference: str) -> ReviewmillError:
    cause = f"Unlike the source's earlier dumps, {dump} {difference}"
    remedy = "Export it as before, give it its own --source or, if its reviews are new, pass --new-layout"
    return ReviewmillError(f"{cause}, so reviews that are stored would be added again. {remedy}.")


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
        self.footer: int | None = None  # Where the rows start that end the table, and alone have only a text.
        self.ids, self._dates = IdSurvey(), DateSurvey()
        self._ratings: Counter[str] = Counter()

    def finish(self, settings: DumpSettings, suffix: str = "", dump_format: str = "") -> "Survey":
        earlier = self.earlier or Layout()
        given = given_options(settings)
        options = earlier.options | given
        columns, digest, self.notes = self._find(settings, earlier)

        self.ids.add(self._read_all(columns))
        if dump_format not in _WITH_FOOTERS:
            self.footer = None
        likely = next((each.date_order for each in reversed(self._remembered) if each.date_order), None)
        settled = settings.date_order or earlier.date_order
        self.date_order = self._dates.order(self._dump, settled, likely)  # None if no date depends on one.
        order = self.date_order or settled
        self.ids.settle(lambda cell: parse_date(cell, order))

        is_vague = names.key_of(columns.id or "") in names.BARE_IDS or not (digest.id or columns.id_in_link)
        is_new = columns.id not in (None, earlier.columns.id) and "id_column" not in given
        if is_vague and is_new and not self.ids.identifies_reviews():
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
            self.layout = earlier.pass_on(self._dump, self.layout, omits_blanks=dump_format == "json")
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
        others = [c for c in (columns.id, columns.rating, columns.date, columns.product, columns.title) if c]
        full_rows = last_full = 0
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

            if any(map(cell, others)) or not text:
                full_rows, last_full = full_rows + 1, self.total
            elif self.footer is None:
                self.footer = self.total - 1
            if columns.rating and len(self._ratings) < 100_000:
                self._ratings[as_text(cell(columns.rating))[:80]] += 1
            if date := cell(columns.date):
                self._dates.add(item.line, date)
            self._has_texts = self._has_texts or bool(text.strip())
            if len(text) <= TEXT_LIMIT and (key := columns.id and given_id(cell(columns.id), in_link)):
                yield self.total - 1, item.line, key, hash(text), clean_id(cell(columns.updated) or date)

        if len(others) < 2 or full_rows < _ROWS_THAT_SHOW_A_FOOTER or last_full > (self.footer or 0):
            self.footer = None

    def _remarks(self, layout: Layout) -> Iterator[str]:
        columns = layout.columns
        if columns.text and not self._has_texts:
            yield f"Every text in {columns.mapping()['text']} is blank. If that is wrong, pass --text-column."
        if columns.rating and layout.rating_scale == UNKNOWN_SCALE:
            remedy = "To convert them, give the best possible rating with --rating-scale"
            yield f"The ratings in {columns.rating} are not 1 to 5 stars, and are kept in extra. {remedy}."
        if columns.text and not (columns.id or layout.digest.date or layout.digest.author):
            kind, other = ("a new", "same") if layout.options.get("repeats") == "new" else ("the same", "new")
            choice = f"a row that equals one of an earlier dump is {kind} review"
            yield f"With no id, date or author, {choice}. To change that, pass --repeats {other}."
