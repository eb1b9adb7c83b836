"""What a recipe chooses and a checkpoint remembers about a head."""

from typing import Literal

from pydantic import BaseModel, Field, PositiveInt

Labels = Literal["5", "3", "25", "score"]

THEME_DIMENSIONS = 128


class HeadDesign(BaseModel, extra="forbid", frozen=True):
    plain: bool = False
    """Dense layers on the pooled output, or a linear tagger, in place of the bundled kind of head."""
    dense: tuple[PositiveInt, ...] = ()
    """The widths of a plain head's hidden layers."""
    batch_norm: bool = False
    dropout: float = Field(default=0, ge=0, lt=1)


class Design(BaseModel, frozen=True):
    """All that decides a head's shape, besides its encoder."""

    head: HeadDesign = HeadDesign()
    labels: Labels = "5"
