"""The views of statements and themes. Add columns only at the end."""

_REVIEW_STATEMENTS = """
    SELECT r.source, r.review_id, s.review_key, r.product_id, r.reviewed_at, r.given_stars,
           s.field, s.start_char, s.end_char,
           (SELECT substr(CASE s.field WHEN 'title' THEN t.title ELSE t.text END,
                          s.start_char + 1, s.end_char - s.start_char)
            FROM mill_texts AS t WHERE t.review_key = s.review_key) AS quote,
           s.kind, s.confidence, s.theme_id, h.name AS theme
    FROM mill_statements AS s
    JOIN mill_reviews AS r ON r.review_key = s.review_key
    LEFT JOIN mill_themes AS h ON h.theme_id = s.theme_id
"""

_THEMES = """
    SELECT h.theme_id, h.name, h.kind, coalesce(c.reviews, 0) AS reviews, c.first_seen, c.last_seen,
           h.origin, h.ignored
    FROM mill_themes AS h
    LEFT JOIN (
        SELECT s.theme_id, count(*) AS reviews,
               min(r.reviewed_at) AS first_seen, max(r.reviewed_at) AS last_seen
        FROM (SELECT DISTINCT theme_id, review_key FROM mill_statements WHERE theme_id IS NOT NULL) AS s
        JOIN mill_reviews AS r ON r.review_key = s.review_key
        WHERE r.duplicate_of IS NULL
        GROUP BY s.theme_id
    ) AS c ON c.theme_id = h.theme_id
"""

THEME_VIEWS = {"review_statements": _REVIEW_STATEMENTS, "themes": _THEMES}
