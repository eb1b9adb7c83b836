"""Which column holds which part of a review, and the known exports, which declare that as data."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from reviewmill.dumps.cleaning import as_text, storable
from reviewmill.dumps.columns.names import ROLES, Role

_TOTALS = re.compile(r"(grand )?totals?:?|sum|average", re.IGNORECASE)


@dataclass(frozen=True)
class Columns:
    """The column for each role. Several text columns are joined."""

    text: tuple[str, ...] = ()
    id: str | None = None
    rating: str | None = None
    date: str | None = None
    product: str | None = None
    title: str | None = None
    author: str | None = None
    updated: str | None = None  # When the review was last edited.
    id_in_link: bool = False

    def of(self, role: Role) -> list[str]:
        return list(self.text) if role == "text" else list(filter(None, [getattr(self, role)]))

    def mapping(self) -> dict[str, str]:
        return {role: storable(" + ".join(self.of(role))) for role in ROLES if self.of(role)}

    def renamed(self, names: dict[Any, str]) -> "Columns":
        parts: Any = {part: names.get(column, column) for part, column in vars(self).items()}
        return Columns(**parts | {"text": tuple(names.get(column, column) for column in self.text)})

    def holds_totals(self, fields: dict[str, Any]) -> bool:
        """Whether a row is the one that a spreadsheet puts under its table."""
        if any(map(fields.get, self.text)):
            return False
        return bool(_TOTALS.fullmatch(next(filter(None, map(as_text, fields.values())), "").strip()))


@dataclass(frozen=True)
class Export:
    """A part that it does not declare is found as in any other dump."""

    name: str
    records: tuple[str, ...]  # Where its JSON may keep the reviews, as `--records` would name it.
    signs: tuple[str, ...]  # Columns that, together, only its reviews have.
    columns: Columns
    page_sign: str = ""  # An object that each page has, where an empty page leaves out its list.
    other_sign: str = ""  # A column of the records that stand among the reviews and are not one.


# fmt: off
EXPORTS = (
    Export("App Store Connect", ("data",), ("attributes.rating", "attributes.createdDate"),
           Columns(("attributes.body",), "id", "attributes.rating", "attributes.createdDate",
                   title="attributes.title", author="attributes.reviewerNickname")),
    Export("App Store RSS", ("feed.entry",), ("im:rating.label",),
           Columns(("content.label",), "id.label", "im:rating.label", "updated.label",
                   title="title.label", author="author.name.label"),
           page_sign="feed.rights", other_sign="im:name.label"),
    Export("Play Console", (), ("Package Name", "Star Rating", "Review Text"),
           Columns(("Review Text",), "Review Link", "Star Rating", "Review Submit Date and Time",
                   "Package Name", "Review Title", id_in_link=True)),
    Export("Google Play API", ("reviews",), ("reviewId", "comments.userComment.starRating"),
           Columns(("comments.userComment.text",), "reviewId", "comments.userComment.starRating",
                   "comments.userComment.lastModified.seconds", author="authorName")),
    Export("Google Business Profile", ("reviews",), ("starRating", "createTime"),
           Columns(("comment",), "reviewId", "starRating", "createTime", author="reviewer.displayName")),
    Export("Google Maps Takeout", ("features",), ("properties.five_star_rating_published",),
           Columns(("properties.review_text_published",), None, "properties.five_star_rating_published",
                   "properties.date", "properties.location.name")),
    Export("Bazaarvoice", ("Results", "Includes.Reviews.*"), ("Rating", "ProductId", "SubmissionTime"),
           Columns(("ReviewText",), "Id", "Rating", "SubmissionTime", "ProductId", "Title", "AuthorId")),
    Export("Trustpilot API", ("reviews",), ("stars", "createdAt", "consumer.displayName", "businessUnit.id"),
           Columns(("text",), "id", "stars", "createdAt", "businessUnit.id", "title", "consumer.id")),
    Export("Trustpilot", (), ("Review Stars", "Review Content", "Review Created (UTC)"),
           Columns(("Review Content",), "Review Id", "Review Stars", "Review Created (UTC)",
                   title="Review Title")),
    Export("Steam", ("reviews", "reviews.*"), ("recommendationid", "review", "voted_up"),
           Columns(("review",), "recommendationid", None, "timestamp_created", author="author.steamid")),
    Export("Yotpo", ("response.reviews", "reviews"), ("score", "content", "verified_buyer"),
           Columns(("content",), "id", "score", "created_at", title="title")),
    Export("Judge.me API", ("reviews",), ("body", "rating", "product_external_id"),
           Columns(("body",), "id", "rating", "created_at", "product_external_id", "title")),
    Export("Judge.me", (), ("body", "rating", "review_date", "product_handle"),
           Columns(("body",), None, "rating", "review_date", title="title", author="reviewer_name")),
)
# fmt: on
OTHER_SIGNS = frozenset(export.other_sign for export in EXPORTS if export.other_sign)


def export_with(columns: Collection[str]) -> Export | None:
    return next((export for export in EXPORTS if all(sign in columns for sign in export.signs)), None)
