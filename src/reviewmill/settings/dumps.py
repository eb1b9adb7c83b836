"""Settings for reading dumps and queries."""

import codecs
from typing import Any, Literal
from zoneinfo import available_timezones

from pydantic import BaseModel, Field, field_validator

DateOrder = Literal["day-first", "month-first"]


class DumpSettings(BaseModel):
    text_column: str | None = Field(
        default=None, description="The column that holds the review's text. Join several with +."
    )
    id_column: str | None = Field(default=None, description="The column that identifies a review, or none.")
    rating_column: str | None = Field(default=None, description="The column of ratings, or none.")
    date_column: str | None = Field(default=None, description="The column of review dates, or none.")
    product_column: str | None = Field(default=None, description="The column of products, or none.")
    title_column: str | None = Field(default=None, description="The column of review titles, or none.")
    author_column: str | None = Field(
        default=None, description="The column of authors, or none. It tells apart reviews that have no id."
    )
    date_order: DateOrder | None = Field(
        default=None, description="How to read a date such as 03/04/2026, if the dump does not show it."
    )
    time_zone: str | None = Field(
        default=None, description="The zone of times that name none, such as Europe/Paris. Default: UTC."
    )
    rating_scale: float | None = Field(
        default=None, gt=1, allow_inf_nan=False, description="The best possible rating, if it is not 5."
    )
    encoding: str | None = Field(
        default=None, description="The text encoding, such as cp1250. Default: recognised."
    )
    dump_format: str | None = Field(
        default=None, description="csv, json, text, parquet, excel or a plugin's format. Default: recognised."
    )
    records: str | None = Field(
        default=None,
        description="The sheet of a workbook, or the key in a JSON file, that holds the reviews.",
    )
    repeats: Literal["same", "new"] | None = Field(
        default=None,
        description="Whether a row with no id that equals one of an earlier dump is the same review or a new "
        "one. Default: same.",
    )
    new_layout: bool = Field(
        default=False, description="Read the dump afresh, and not as the source's earlier dumps were read."
    )

    @field_validator("time_zone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        if name and name not in available_timezones():
            raise ValueError(f"{name} is not a time zone; try Europe/Paris or America/New_York")
        return name

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            return name and codecs.lookup(name).name
        except LookupError:
            raise ValueError(f"{name} is not an encoding; try utf-8, cp1252 or shift_jis") from None


class QuerySettings(BaseModel):
    from_sql: str | None = Field(
        default=None, repr=False, description="The SQLAlchemy URL of a database to load reviews from."
    )
    select: str | None = Field(default=None, description="The SELECT that gives that database's reviews.")
    cursor_column: str | None = Field(
        default=None,
        description="Its column of times or numbers that only rise. Later loads then read just newer rows.",
    )


DUMP_OPTIONS = tuple(DumpSettings.model_fields)
QUERY_OPTIONS = tuple(QuerySettings.model_fields)


def given_options(settings: DumpSettings) -> dict[str, Any]:
    """Those that a source remembers."""
    return settings.model_dump(include=set(DUMP_OPTIONS) - {"new_layout"}, exclude_none=True)
