"""Views that answer the everyday questions. They count reviews, not mentions, and carry their denominators.

Each denominator is a window over the view's leading columns. Both databases push a filter on those columns
beneath the window, so asking for one product reads only that product's reviews. The total joins its group as
a row with no subject, because SQLite pushes no filter through two groupings.
"""

from reviewmill.worker.store.dialects import Dialect


def summary_views(dialect: Dialect) -> dict[str, str]:
    """Each view's query by its name, in the order of their creation."""
    week = dialect.week("r.reviewed_at")
    return {
        "product_aspects": _terms("aspect", per="product_id", expression="r.product_id"),
        "product_topics": _terms("topic", per="product_id", expression="r.product_id"),
        "product_themes": _themes(per="product_id", expression="r.product_id"),
        "weekly_aspects": _terms("aspect", per="week", expression=week),
        "weekly_topics": _terms("topic", per="week", expression=week),
        "weekly_themes": _themes(per="week", expression=week),
        "rating_mismatches": _rating_mismatches(),
    }


def _reviews(condition: str = "TRUE") -> str:
    """Copies of a review count once."""
    return f"count(DISTINCT CASE WHEN {condition} THEN coalesce(r.duplicate_of, r.review_key) END)"


def _with_totals(counts: str, per: str) -> str:
    return f"""(SELECT counts.*, max(reviews) OVER (PARTITION BY source, {per}) AS total_reviews
                FROM ({counts}) AS counts) AS totalled"""


def _terms(subject: str, per: str, expression: str) -> str:
    counts = f"""
        SELECT r.source, {expression} AS {per}, m.{subject},
               {_reviews()} AS reviews,
               {_reviews("m.polarity = 'negative'")} AS negative_reviews,
               {_reviews("m.polarity = 'neutral'")} AS neutral_reviews,
               {_reviews("m.polarity = 'positive'")} AS positive_reviews
        FROM mill_reviews AS r
        JOIN mill_mentions AS m ON m.review_key = r.review_key
        WHERE r.{subject}_version IS NOT NULL
        GROUP BY r.source, {expression}, m.{subject}
        UNION ALL
        SELECT r.source, {expression}, NULL, {_reviews()}, 0, 0, 0
        FROM mill_reviews AS r
        WHERE r.{subject}_version IS NOT NULL
        GROUP BY r.source, {expression}
    """
    return f"""
        SELECT source, {per}, {subject}, reviews, negative_reviews, neutral_reviews, positive_reviews,
               total_reviews, CAST(negative_reviews AS double precision) / total_reviews AS complaint_rate
        FROM {_with_totals(counts, per)}
        WHERE {subject} IS NOT NULL
    """


def _themes(per: str, expression: str) -> str:
    counts = f"""
        SELECT r.source, {expression} AS {per}, s.theme_id, {_reviews()} AS reviews
        FROM mill_reviews AS r
        JOIN mill_statements AS s ON s.review_key = r.review_key
        WHERE r.statement_version IS NOT NULL
        GROUP BY r.source, {expression}, s.theme_id
        UNION ALL
        SELECT r.source, {expression}, NULL, {_reviews()}
        FROM mill_reviews AS r
        WHERE r.statement_version IS NOT NULL
        GROUP BY r.source, {expression}
    """
    return f"""
        SELECT source, {per}, h.theme_id, h.name AS theme, h.kind, reviews,
               total_reviews, CAST(reviews AS double precision) / total_reviews AS share
        FROM {_with_totals(counts, per)}
        JOIN mill_themes AS h ON h.theme_id = totalled.theme_id
        WHERE NOT h.ignored
    """


def _rating_mismatches() -> str:
    return """
        SELECT r.source, r.review_id, r.product_id, r.reviewed_at,
               r.given_stars, r.predicted_stars, r.sentiment, r.confidence,
               (SELECT t.text FROM mill_texts AS t WHERE t.review_key = r.review_key) AS text,
               r.total_reviews, r.review_key
        FROM (SELECT review_key, source, review_id, product_id, reviewed_at,
                     given_stars, predicted_stars, sentiment, confidence,
                     count(*) OVER (PARTITION BY source, product_id) AS total_reviews
              FROM mill_reviews
              WHERE given_stars IS NOT NULL AND sentiment IS NOT NULL) AS r
        WHERE (r.given_stars >= 4 AND r.sentiment = 'negative')
           OR (r.given_stars <= 2 AND r.sentiment = 'positive')
    """
