"""One person's review, repeated under the variants of a product, is marked as a copy."""

import pytest

from reviewmill.worker.forgetting import forget_load, forget_reviews

LONG = "The zip broke on the second day and the seams let the rain in."


def variants(count=3, **shared):
    review = {"text": LONG, "author": "Ann", "date": "2026-03-02", "stars": 1} | shared
    return [{"review_id": f"r{number}", "sku": f"tent-{number}", **review} for number in range(count)]


def copies(ledger):
    query = """
        SELECT copy.review_id, original.review_id
        FROM review_sentiment AS copy
        LEFT JOIN review_sentiment AS original ON original.review_key = copy.duplicate_of
        WHERE copy.duplicate_of IS NOT NULL
    """
    return dict(ledger.rows(query))


@pytest.mark.parametrize(
    ("shared", "other", "is_copy"),
    [
        ({}, {}, True),
        ({}, {"date": "2026-03-09"}, True),
        ({"author": ""}, {}, True),
        ({"text": "Great!"}, {}, True),
        ({}, {"author": "Bob"}, False),
        ({}, {"sku": "tent-0"}, False),
        ({"author": ""}, {"date": "2026-03-09"}, False),
        ({"text": "Great!"}, {"date": "2026-03-09"}, False),
        ({"text": "Great!", "author": ""}, {}, False),
        ({"text": "Great!", "author": "Amazon Customer"}, {}, False),
    ],
)
def test_what_is_a_copy(laptop_ledger, shared, other, is_copy):
    first, second = variants(2, **shared)

    laptop_ledger.load([first, second | other])

    assert copies(laptop_ledger) == ({"r1": "r0"} if is_copy else {})


def test_copies_follow_later_dumps_edits_and_forgets(ledger):
    rows = variants(4)
    ledger.load(rows[:2])
    ledger.load(rows[2:])
    ledger.load(rows[:1], source="other")
    assert copies(ledger) == {"r1": "r0", "r2": "r0", "r3": "r0"}

    edit = ledger.load([rows[0] | {"text": "Mended"}])
    assert copies(ledger) == {"r2": "r1", "r3": "r1"}
    forget_load(ledger.database, edit.id, 10)
    assert copies(ledger) == {"r1": "r0", "r2": "r0", "r3": "r0"}
    forget_reviews(ledger.database, "default", ["r0", "r1"])
    assert copies(ledger) == {"r3": "r2"}
