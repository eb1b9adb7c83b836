"""Finds one person's review repeated under several products, as shops show it under each variant."""

import re
from collections import Counter
from collections.abc import Collection

import sqlalchemy as sa
from xxhash import xxh3_64_intdigest

from reviewmill.schema.ledger import reviews
from reviewmill.worker.store.bulk import among, update_rows
from reviewmill.worker.store.reviews.versions import Version

DISTINCTIVE_BYTES = 50
"""Two people seldom write the same text if it is this long."""

_NO_NAME = re.compile(
    r"(an? )?((amazon|kindle|google|verified) )?(customer|buyer|shopper|guest|user|kunde)"
    r"|cliente? (de |d')?amazon|anon(ym\w*)?|unknown|n/?a|null|none|-",
    re.IGNORECASE,
)


def copy_digest(source: str, review: Version) -> int | None:
    """What a review and its copies share, or None if it could as well be another person's.

    An author and a distinctive text are each a sign of one person. With only one, the day must agree too.
    """
    if not (review.text and review.product_id):
        return None
    author = review.author if review.author and not _NO_NAME.fullmatch(review.author) else None
    text = review.text.encode()
    signs = bool(author) + (len(text) >= DISTINCTIVE_BYTES)
    if not signs:
        return None

    day = review.reviewed_at.toordinal() if review.reviewed_at and signs == 1 else None
    details = f"\0{source}\0{review.title}\0{author}\0{review.given_stars}\0{day}"
    return xxh3_64_intdigest(text + details.encode()) >> 1


def link(connection: sa.Connection, digests: Collection[int | None], *, only_added: bool = False) -> None:
    """Set `duplicate_of` for the reviews that have these digests. The first to be stored is the original.

    Those under one product are different reviews, so a product's second is a copy of another's second.
    """
    if not (wanted := set(digests) - {None}):
        return
    is_wanted = among(connection, reviews.c.copy_digest, wanted)
    if only_added:  # A review that is alone with its digest then has no link to lose.
        shared = sa.select(reviews.c.copy_digest).where(is_wanted).group_by(reviews.c.copy_digest)
        is_wanted = reviews.c.copy_digest.in_(shared.having(sa.func.count() > 1))
    query = sa.select(*reviews.c["review_key", "copy_digest", "product_id", "duplicate_of"]).where(is_wanted)

    seen: Counter[tuple[int, str]] = Counter()
    originals: dict[tuple[int, int], int] = {}
    changes = {}
    for key, digest, product_id, stored in connection.execute(query.order_by(reviews.c.review_key)).all():
        seen[digest, product_id] += 1
        original = originals.setdefault((digest, seen[digest, product_id]), key)
        if (duplicate_of := None if original == key else original) != stored:
            changes[key] = {"duplicate_of": duplicate_of}
    update_rows(connection, reviews, changes)
