"""Settings for reading dumps."""

import codecs
from typing import Literal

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

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            return name and codecs.lookup(name).name
        except LookupError:
            raise ValueError(f"{name} is not an encoding; try utf-8, cp1252 or shift_jis") from None


DUMP_OPTIONS = tuple(DumpSettings.model_fields)
