"""Reading dates as UTC, with day-first or month-first decided once for a column."""

import re
from datetime import UTC, datetime, time, timedelta, timezone, tzinfo
from functools import cache, lru_cache
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from reviewmill.dumps.cleaning import as_text
from reviewmill.dumps.columns.names import words_of
from reviewmill.errors import ReviewmillError
from reviewmill.settings.dumps import DateOrder

_MONTH_NAMES = """january jan januar janner janvier janv enero ene gennaio gen janeiro januari,
    february feb februar fevrier fevr febrero febbraio fevereiro fev februari, march mar marz mrz mars marzo
    marco maart mrt, april apr avril avr abril abr aprile, may mai mayo maggio mag maio mei, june jun juni
    juin junio giugno giu junho, july jul juli juillet juil julio luglio lug julho, august aug aout agosto ago
    augustus, september sep sept septembre septiembre settembre set setembro, october oct oktober okt octobre
    octubre ottobre ott outubro out, november nov novembre noviembre novembro, december dec dezember dez
    decembre diciembre dic dicembre dezembro"""
_MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES.split(","), 1) for name in names.split()}
_ZONE_HOURS = {"pst": -8, "pdt": -7, "mst": -7, "mdt": -6, "cst": -6, "cdt": -5, "est": -5, "edt": -4, "z": 0}
_ZONE_HOURS |= {"utc": 0, "gmt": 0, "bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3}
_ZONE_HOURS |= {"jst": 9, "aest": 10, "aedt": 11}
_ZONE_PLACES = """et eastern America/New_York, ct central America/Chicago, mt mountain America/Denver,
    pt pacific America/Los_Angeles, mez mesz Europe/Berlin, msk мск Europe/Moscow, kst Asia/Seoul,
    hkt Asia/Hong_Kong, sgt Asia/Singapore, nzst nzdt Pacific/Auckland, wib Asia/Jakarta"""
_ABBREVIATION = r"(?!(?:at|sat|oct|okt|sept?|uhr|uur|hrs)\b)(?:[a-z]{1,4}t|[a-z]{3,4}$|msk|мск|mes?z)\b"
_OTHER_ZONE = re.compile(rf" ?[(\[]?([a-z]+/[\w/+-]+|[a-z][a-z ]* time\b|{_ABBREVIATION})")
_available = cache(available_timezones)
_UNAPPLIED = "?"  # Starts the name of a zone that `in_utc` has yet to apply.

_CLOCK = re.compile(
    r"(?<![\d:+])t?(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r"(?:\s?(?P<half>[ap])\.?m\b\.?)?"
    rf"(?:\s?(?P<zone>{'|'.join(_ZONE_HOURS)})\b)?"
    r"(?:\s?(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?\b)?"
)
_EITHER_ORDER = re.compile(r"(?<![\d/.:-])(\d\d?)([/.-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d/:])")
_YEAR = r"(?P<year>\d{4}|\d\d)(?!\d)"
_DAY = r"(?<!\d)(?P<day>\d\d?)(?!\d)(?:st|nd|rd|th|er)?"
_MONTH = r"(?P<month>[^\W\d]{3,})"
_ONE_ORDER = (
    re.compile(r"(?<!\d)(?P<year>\d{4})[/.年년-] ?(?P<month>\d\d?|[a-z]{3,})[/.月월-] ?(?P<day>\d\d?)(?!\d)"),
    re.compile(rf"{_DAY}[ ./-]*(?:de |of )?{_MONTH}[ .,/-]*(?:de )?{_YEAR}"),
    re.compile(rf"{_MONTH}[ ./-]*{_DAY}[ ,/-]+{_YEAR}"),
    re.compile(r"^(?P<month>\d\d) (?P<day>\d\d?), (?P<year>\d{4})$"),  # Amazon's research dumps.
)
_NUMBER = re.compile(r"\d{5,19}(?:[.,]\d+)?|\d\.\d+e\+?\d\d?")
_DOTNET = re.compile(r"/date\((\d+)(?:[+-]\d{4})?\)/")
_COMPACT = re.compile(r"(?:19|20)\d\d[01]\d[0-3]\d(?:\d{6})?")


def parse_date(cell: Any, order: DateOrder | None) -> datetime | None:
    """The moment as written, or None if the cell gives no whole date. Derived ids take it as it is."""
    try:
        moment = _moment(cell, order)
    except (ValueError, OverflowError):
        return None
    # Outside these lie placeholders, such as 0001-01-01 and the Unix epoch, rather than dates of reviews.
    return moment if moment and 1970 < moment.year < 2200 else None


def in_utc(moment: datetime, default: tzinfo | None = None) -> datetime | None:
    """None if its zone is unknown. `default` is for such times and those with none, but not a bare day."""
    if moment.tzinfo is UTC:
        return moment
    zone, name = moment.tzinfo, moment.tzname() or ""
    if zone is None:
        if not default or moment.time() == time():
            return datetime.combine(moment, moment.time(), UTC)
        zone = default
    elif name.startswith(_UNAPPLIED):
        zone = zone_named(name[1:]) or default
    elif default and moment.replace(tzinfo=default).tzname() == name:  # CST is also China's.
        zone = default
    return moment.replace(tzinfo=zone).astimezone(UTC) if zone else None


@lru_cache(maxsize=1024)
def zone_named(name: str) -> tzinfo | None:
    name = re.sub(r"( standard| daylight)? time$", "", name.lower())
    if name in _ZONE_HOURS:
        return timezone(timedelta(hours=_ZONE_HOURS[name]), name.upper())
    known = [*map(str.split, _ZONE_PLACES.split(",")), *([p.lower(), p] for p in _available() if "/" in p)]
    return next((ZoneInfo(names[-1]) for names in known if name in names), None)


def precision_of(cells: list[Any], order: DateOrder | None) -> str | None:
    """How finely a column gives its dates."""
    moments = [(cell, moment) for cell in cells if (moment := parse_date(cell, order))]
    if all(moment.time() == time() for _, moment in moments):
        return "day" if moments else None
    clocks = (_CLOCK.search(as_text(cell).lower()) for cell, moment in moments if moment.time() != time())
    return "minute" if all(clock and not clock["second"] for clock in clocks) else "second"


def _moment(cell: Any, order: DateOrder | None) -> datetime | None:
    if type(cell) is datetime:
        return cell

    if (text := as_text(cell))[4:5] == "-":
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            pass

    text = " ".join(text[:200].lower().split())
    if dotnet := _DOTNET.fullmatch(text):
        text = dotnet[1]
    if _COMPACT.fullmatch(text):
        return datetime.fromisoformat(f"{text[:8]}T{text[8:] or '00'}")
    if not _NUMBER.fullmatch(text):
        return _written(text, order)

    # A spreadsheet's count of days, or Unix time in seconds or any finer unit.
    if (number := float(text.replace(",", "."))) < 100_000:
        return datetime(1899, 12, 30) + timedelta(seconds=round(number * 86_400))
    while number >= 1e11:
        number /= 1000
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=number)


def _written(text: str, order: DateOrder | None) -> datetime | None:
    clock = _CLOCK.search(text)
    day = _day(f"{text[: clock.start()]} {text[clock.end() :]}" if clock else text, order)
    if not (day and clock):
        return day

    hour = int(clock["hour"]) % 12 + 12 * (clock["half"] == "p") if clock["half"] else int(clock["hour"])
    microsecond = int((clock["fraction"] or "")[:6].ljust(6, "0"))
    minute, second = int(clock["minute"]), int(clock["second"] or 0)
    return datetime.combine(day, time(hour, minute, second, microsecond), _zone(clock))


def _zone(clock: re.Match[str]) -> tzinfo | None:
    if clock["sign"]:
        offset = timedelta(hours=int(clock["hours"]), minutes=int(clock["minutes"] or 0))
        return timezone(offset if clock["sign"] == "+" else -offset)
    if clock["zone"]:
        return zone_named(clock["zone"])
    other = _OTHER_ZONE.match(clock.string, clock.end())
    return timezone(timedelta(0), _UNAPPLIED + other[1]) if other else None


@lru_cache(maxsize=8192)
def _day(text: str, order: DateOrder | None) -> datetime | None:
    if numbers := _either_order(text):
        first, second = int(numbers[1]), int(numbers[3])
        day_first = order == "day-first" if order else first > 12
        day, month = (first, second) if day_first else (second, first)
        return datetime(_year(numbers[4]), month, day)

    for pattern in _ONE_ORDER:
        for match in pattern.finditer(text):
            name = match["month"]
            if number := int(name) if name.isdecimal() else _MONTHS.get("".join(words_of(name))):
                return datetime(_year(match["year"]), number, int(match["day"]))
    return None


def _either_order(text: str) -> re.Match[str] | None:
    """A date such as 03/04/2026. After a year, the like of it is a time."""
    numbers = _EITHER_ORDER.search(text)
    return None if not numbers or re.search(r"(19|20)\d\d", text[: numbers.start()]) else numbers


def _year(digits: str) -> int:
    return int(digits) + (0 if len(digits) == 4 else 2000 if int(digits) < 70 else 1900)


class DateSurvey:
    """What a column shows about its order: the first example of each kind of date."""

    def __init__(self) -> None:
        self._shown: dict[DateOrder, str] = {}
        self._ambiguous: str | None = None

    def add(self, line: int, cell: Any) -> None:
        has_no_order = type(cell) is not str or cell[4:5] == cell[7:8] == "-"
        if has_no_order or not (numbers := _either_order(cell[:200])):
            return

        first, second = int(numbers[1]), int(numbers[3])
        if 1 <= second <= 12 < first <= 31:
            self._shown.setdefault("day-first", f"{numbers[0]} on line {line}")
        elif 1 <= first <= 12 < second <= 31:
            self._shown.setdefault("month-first", f"{numbers[0]} on line {line}")
        elif first != second and 1 <= first <= 12 and 1 <= second <= 12:
            self._ambiguous = self._ambiguous or f"{numbers[0]} on line {line}"

    def order(self, dump: str, settled: DateOrder | None, likely: DateOrder | None) -> DateOrder | None:
        """The column's order, or None if no date in it depends on one. `likely` yields to what it shows."""
        shown = " and ".join(f"{example} is {order}" for order, example in self._shown.items())
        if settled and self._shown and settled not in self._shown:
            cause = f"In {dump}, {shown}, but the options or the source's earlier dumps say {settled}"
            raise ReviewmillError(f"{cause}. If this dump is right, pass --date-order {min(self._shown)}.")
        if not self._shown and not self._ambiguous:
            return None
        if order := settled or (next(iter(self._shown), likely) if len(self._shown) < 2 else None):
            return order

        cause = shown or f"nothing shows whether the day or the month comes first in {self._ambiguous}"
        raise ReviewmillError(f"In {dump}, {cause}. Pass --date-order day-first or --date-order month-first.")
