"""The `topics` analyzer: groups aspects under topics that the user names with a few example terms."""

import tomllib
from collections.abc import Callable, Iterator
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, field_validator

from reviewmill.contract import Analyzer, Batch, Finding, hookimpl, languages_in
from reviewmill.plugins.aspect_names import aspect_name

Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]

DEFAULTS = tomllib.loads(Path(__file__).with_name("defaults.toml").read_text(encoding="utf-8"))


class TopicSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    examples: dict[Words, list[Words]] = Field(
        default=DEFAULTS["analyzers"]["topics"]["examples"],
        min_length=1,
        description="Each topic's name, with a few of its terms.",
    )
    threshold: float = Field(
        default=0.4, gt=0, le=1, description="How alike an unlisted term must be to join a topic."
    )

    @field_validator("examples")
    @classmethod
    def _list_each_term_once(cls, examples: dict[str, list[str]]) -> dict[str, list[str]]:
        owners: dict[str, str] = {}
        for topic, terms in examples.items():
            for term in terms:
                owner = owners.setdefault(aspect_name(term), topic)
                if owner != topic:
                    raise ValueError(f"{term!r} is listed under both {owner} and {topic}; keep it in one")
        return examples


class Topics(Analyzer):
    """Reads only the aspects that `ate` found, so editing topics never runs the encoder again."""

    name = "topics"
    version = "2"
    needs = ("ate",)
    uses = ("language",)

    Settings = TopicSettings
    settings: TopicSettings

    def setup(self) -> None:
        from reviewmill.plugins.topics.matching import TopicMatcher

        matcher = cache(partial(TopicMatcher, self.settings.examples, self.settings.threshold))
        self._match = lru_cache(maxsize=65_536)(lambda aspect, language: matcher(language).match(aspect))
        matcher("en")

    def analyze(self, batch: Batch) -> Iterator[list[Finding]]:
        for terms, language in zip(batch.found("ate"), languages_in(batch), strict=True):
            yield [
                Finding(match.topic, confidence=match.similarity, span=term.span)
                for term in terms
                if term.label and (match := self._match(term.label, language or "en"))
            ]


@hookimpl
def register_analyzers(register: Callable[[Analyzer], None]) -> None:
    register(Topics())
