"""Runs analyzers over reviews, keeping each failure to the review that caused it."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from itertools import chain, pairwise
from typing import Any, Literal, Protocol, TypeVar, runtime_checkable

from reviewmill.contract import Analyzer, Batch, Finding, Review, Skipped
from reviewmill.errors import ReviewmillError
from reviewmill.inference.engines.devices import DeviceError
from reviewmill.pipeline.checks import BadOutputError, checked_findings, describe
from reviewmill.settings.models import ModelSettings
from reviewmill.wording import counted

# Shared values, such as the encoder's token vectors, are kept for this much text at a time.
# An analyzer on a GPU or on many cores asks for more, in its `slice_characters`.
SLICE_CHARACTERS = 40_000

# These end the process, whose supervisor decides what follows.
_FATAL = (MemoryError, DeviceError)

Status = Literal["scored", "skipped", "failed"]
Starting = Callable[[str], object]
T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Analysis:
    """What one analyzer made of one review. `error` says why it was skipped or failed."""

    status: Status
    findings: Sequence[Finding] = ()
    error: str | None = None


@dataclass(slots=True)
class _Item:
    """A review on its way through the analyzers."""

    review: Review
    analyses: dict[str, Analysis]
    shared: dict[Hashable, Any]


@dataclass(slots=True)
class _Slice:
    items: list[_Item]
    background: list[Future[Any]] = field(default_factory=list)


@runtime_checkable
class _ReadsAhead(Protocol):
    def read_ahead(self, batch: Batch) -> list[Future[Any]]:
        """Start on values that `analyze` will share. If a future fails, `analyze` does its work."""


class Pipeline:
    """Analyzers in running order.

    `versions` holds each one's effective version, as `versions.Version` writes it.
    `inputs` holds the names of the analyzers whose results each one reads.
    `models` says where an encoder runs that an analyzer asks for in mid-batch.
    """

    def __init__(
        self, analyzers: Sequence[Analyzer], versions: Mapping[str, str], models: ModelSettings | None = None
    ) -> None:
        self._models = models or ModelSettings()
        self.analyzers = {analyzer.name: analyzer for analyzer in analyzers}
        self.versions = dict(versions)
        self.inputs = {
            analyzer.name: tuple(name for name in (*analyzer.needs, *analyzer.uses) if name in self.analyzers)
            for analyzer in analyzers
        }

    def setup(self, names: Iterable[str] | None = None) -> None:
        """Load the models of these analyzers, or of all, now. Otherwise `run` loads each at first need."""
        for name in self.analyzers if names is None else names:
            _set_up(self.analyzers[name])

    def run(
        self,
        reviews: Sequence[Review],
        known: Sequence[Mapping[str, Analysis]] | None = None,
        starting: Starting = lambda name: None,
    ) -> list[dict[str, Analysis]]:
        """Each review's analyses by analyzer: those that are `known` as given, and the rest worked out.

        `starting` is told each analyzer's name before it runs, so that a hang or a crash can be blamed on it.
        """
        return list(self.stream(reviews, known, starting))

    def stream(
        self,
        reviews: Sequence[Review],
        known: Sequence[Mapping[str, Analysis]] | None = None,
        starting: Starting = lambda name: None,
    ) -> Iterator[dict[str, Analysis]]:
        """What `run` gives, as it is finished. The next reviews are encoded while the caller takes these."""
        given = zip(reviews, [{}] * len(reviews) if known is None else known, strict=True)
        slices = self._slices(
            _Item(review, dict(analyses), {ModelSettings: self._models}) for review, analyses in given
        )

        # Each slice is begun before the last is finished, so that encoding overlaps the analyzers.
        begun = (self._begin(items, starting) for items in slices)
        for current, _ in pairwise(chain(begun, [_Slice([])])):
            wait(current.background)
            for analyzer in self.analyzers.values():
                self._apply(analyzer, current.items, starting)
            yield from (item.analyses for item in current.items)
            current.items.clear()  # These let go of its shared values.
            current.background.clear()

    def _slices(self, items: Iterable[_Item]) -> Iterator[list[_Item]]:
        held: list[_Item] = []
        room = 0
        for item in items:
            if held and len(item.review.text) > room:
                yield held
                held = []
            if not held:
                asked = (getattr(each, "slice_characters", 0) for each in self.analyzers.values())
                room = max([SLICE_CHARACTERS, *asked])
            held.append(item)
            room -= len(item.review.text)
        yield held

    def _begin(self, items: list[_Item], starting: Starting) -> _Slice:
        """Apply the analyzers up to the first that reads ahead, and set that one going."""
        for analyzer in self.analyzers.values():
            if not isinstance(analyzer, _ReadsAhead):
                self._apply(analyzer, items, starting)
            elif waiting := self._waiting_for(analyzer.name, items):
                _set_up(analyzer)
                return _Slice(items, _read_ahead(analyzer, waiting, starting))
        return _Slice(items)

    def _apply(self, analyzer: Analyzer, items: Sequence[_Item], starting: Starting) -> None:
        if waiting := self._waiting_for(analyzer.name, items):
            _set_up(analyzer)
            for item, analysis in zip(waiting, _analyze(analyzer, waiting, starting), strict=True):
                item.analyses[analyzer.name] = analysis

    def _waiting_for(self, name: str, items: Sequence[_Item]) -> list[_Item]:
        """The items that an analyzer must see, once its inputs' skips and failures are handed down."""
        for item in items:
            if name not in item.analyses and (inherited := _inherit(self.inputs[name], item.analyses)):
                item.analyses[name] = inherited
        return [item for item in items if name not in item.analyses]


class _Batch:
    """The contract's `Batch`, as one analyzer sees it."""

    def __init__(self, analyzer: Analyzer, items: Sequence[_Item]) -> None:
        self.reviews = tuple(item.review for item in items)
        self._declared = (*analyzer.needs, *analyzer.uses)
        self._items = items
        self._found: dict[str, list[Sequence[Finding]]] = {}

    def found(self, analyzer: str) -> Sequence[Sequence[Finding]]:
        if analyzer not in self._declared:
            raise ReviewmillError(f'It reads {analyzer} without declaring it. Add: needs = ("{analyzer}",)')
        if analyzer not in self._found:
            analyses = (item.analyses.get(analyzer) for item in self._items)
            self._found[analyzer] = [list(analysis.findings) if analysis else [] for analysis in analyses]
        return self._found[analyzer]

    def shared(self, key: Hashable, compute: Callable[[Sequence[Review]], Sequence[T]]) -> Sequence[T]:
        if missing := [item for item in self._items if key not in item.shared]:
            values = list(compute([item.review for item in missing]))
            if len(values) != len(missing):
                raise BadOutputError(f"batch.shared got {len(values)} values for {len(missing)} reviews.")
            for item, value in zip(missing, values, strict=True):
                item.shared[key] = value
        return [item.shared[key] for item in self._items]


def _set_up(analyzer: Analyzer) -> None:
    # Noted on the analyzer itself, because the Python API puts it in one pipeline after another.
    settings = [analyzer.settings] if analyzer.Settings else []
    if vars(analyzer).get("_set_up_with") == settings:
        return

    try:
        analyzer.setup()
    except _FATAL:
        raise
    except Exception as error:
        raise ReviewmillError(
            f"The analyzer {analyzer.name} could not be set up. {describe(error)}"
        ) from error
    vars(analyzer)["_set_up_with"] = settings


def _inherit(inputs: Sequence[str], analyses: Mapping[str, Analysis]) -> Analysis | None:
    """The failure or skip that one of an analyzer's inputs hands down, with its first cause."""
    unscored = [analyses[name] for name in inputs if analyses[name].status != "scored"]
    return min(unscored, key=lambda analysis: analysis.status != "failed") if unscored else None


def _read_ahead(analyzer: Any, items: Sequence[_Item], starting: Starting) -> list[Future[Any]]:
    starting(analyzer.name)
    try:
        futures = list(analyzer.read_ahead(_Batch(analyzer, items)) or ())
        if not all(isinstance(future, Future) for future in futures):
            raise BadOutputError("read_ahead must give a list of futures.")
        return futures
    except _FATAL:
        raise
    except Exception as error:
        if len(items) == 1:
            items[0].analyses[analyzer.name] = _failure(analyzer, error)
            return []

    return [future for item in items for future in _read_ahead(analyzer, [item], starting)]


def _analyze(analyzer: Analyzer, items: Sequence[_Item], starting: Starting) -> list[Analysis]:
    starting(analyzer.name)
    try:
        return _collect(analyzer, analyzer.analyze(_Batch(analyzer, items)), items)
    except _FATAL:
        raise
    except Exception as error:
        if len(items) == 1:
            return [_failure(analyzer, error)]

    # Which review caused it is unknown, so each is tried alone.
    return [_analyze(analyzer, [item], starting)[0] for item in items]


def _collect(analyzer: Analyzer, outputs: Iterable[object] | None, items: Sequence[_Item]) -> list[Analysis]:
    remaining = iter(() if outputs is None else outputs)
    analyses = [
        _checked(analyzer, output, item.review) for item, output in zip(items, remaining, strict=False)
    ]
    surplus = any(True for _ in remaining)
    if len(analyses) == len(items) and not surplus:
        return analyses

    # With the wrong count, no result can be matched to its review.
    given = "too many results" if surplus else counted(len(analyses), "result")
    problem = f"It gave {given} for {counted(len(items), 'review')}. Give one list for each, [] for none."
    return [_failure(analyzer, BadOutputError(problem))] * len(items)


def _checked(analyzer: Analyzer, output: object, review: Review) -> Analysis:
    if isinstance(output, Skipped):
        return Analysis("skipped", error=describe(ReviewmillError(output.reason)))
    try:
        return Analysis("scored", checked_findings(output, review))
    except BadOutputError as error:
        return _failure(analyzer, error)


def _failure(analyzer: Analyzer, error: Exception) -> Analysis:
    return Analysis("failed", error=f"{analyzer.name} failed. {describe(error)}")
