from tests.insights.shop import review

COUNTS = "reviews, negative_reviews, neutral_reviews, positive_reviews, total_reviews, complaint_rate"


def values(shop, sql):
    return [tuple(row.values()) for row in shop.rows(sql)]


def test_a_products_aspects_count_reviews_and_carry_their_denominator(shop):
    shop.load(
        [
            review("The lid is bad. Lids are bad. This lid is good."),
            review("The lid is okay."),
            review("Nothing to add."),
            review("The waiter is bad. The waitress is bad."),
            review(""),
            review("The lid is bad.", product=None),
        ]
    )
    shop.load([review("The lid is bad.")], score=False)

    lids = f"SELECT {COUNTS} FROM product_aspects WHERE aspect = 'lid' AND product_id"
    assert values(shop, f"{lids} = 'mug'") == [(2, 1, 1, 1, 4, 0.25)]
    assert values(shop, f"{lids} IS NULL") == [(1, 1, 0, 0, 1, 1.0)]
    assert values(shop, f"SELECT {COUNTS} FROM product_topics WHERE topic = 'staff'") == [
        (1, 1, 0, 0, 4, 0.25)
    ]


def test_weeks_run_from_monday_to_sunday(shop):
    shop.load(
        [review("The price is bad.", days_ago=days) for days in (0, 6, 7)] + [review("Fine.", days_ago=7)]
    )

    for view in ("weekly_aspects", "weekly_topics"):
        rows = values(shop, f"SELECT week, negative_reviews, total_reviews FROM {view} ORDER BY week")
        assert rows == [("2026-03-16", 1, 2), ("2026-03-23", 2, 2)]


def test_only_stars_at_the_other_end_from_the_text_are_mismatches(shop):
    ratings = {"The lid is bad.": (1, 3, 5, None), "The lid is good.": (2, 3, 4), "The lid is okay.": (1,)}
    shop.load([review(text, stars) for text in ratings for stars in ratings[text]])

    rows = values(shop, "SELECT text, given_stars, total_reviews FROM rating_mismatches ORDER BY text")

    assert rows == [("The lid is bad.", 5, 7), ("The lid is good.", 2, 7)]


def test_themes_are_counted_by_product_and_by_week(shop):
    shop.load(
        [review("The lid is bad. Please add a lid."), review("The lid is good."), review("Fine.", days_ago=7)]
    )

    counts = "theme, kind, reviews, total_reviews, share"
    assert values(shop, f"SELECT {counts} FROM weekly_themes ORDER BY theme") == [
        ("bad lid", "complaint", 1, 2, 0.5),
        ("good lid", "praise", 1, 2, 0.5),
    ]
    assert values(shop, "SELECT product_id, total_reviews FROM product_themes") == [("mug", 3)] * 2
