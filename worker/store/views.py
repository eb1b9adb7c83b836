"""The views that users query. Add columns only at the end, where PostgreSQL can add them in place."""

from reviewmill.worker.store.dialects import Dialect

# Both are expressions on `mill_loads AS l`.
_UNFINISHED = "EXISTS (SELECT 1 FROM mill_batches AS b WHERE b.load_id = l.id AND b.finished_at IS NULL)"
LOAD_STATE = f"""CASE WHEN l.error IS NOT NULL THEN 'stopped'
                    WHEN l.loaded_at IS NULL THEN 'loading'
                    WHEN {_UNFINISHED} THEN 'scoring'
                    ELSE 'done' END"""


def main_views(dialect: Dialect) -> dict[str, str]:
    return {
        "review_sentiment": _review_sentiment(dialect),
        "aspect_sentiment": _aspect_sentiment(),
        "review_findings": _review_findings(dialect),
        "load_progress": _load_progress(),
        "rejected_rows": _rejected_rows(),
        "failed_analyses": _failed_analyses(),
        "review_statements": _review_statements(),
        "themes": _themes(),
    }


def _from_text(expression: str) -> str:
    """A subquery, not a join, so that a query which asks for no text never reads any."""
    return f"(SELECT {expression} FROM mill_texts AS t WHERE t.review_key = r.review_key)"


def _review_sentiment(dialect: Dialect) -> str:
    return f"""
        SELECT r.source, r.review_id, r.product_id, r.reviewed_at,
               {_from_text("t.title")} AS title,
               {_from_text("t.text")} AS text,
               r.given_stars, r.predicted_stars, r.expected_stars, r.sentiment, r.confidence,
               r.language, r.status,
               {_from_text(dialect.json("t.extra"))} AS extra,
               r.load_id, r.scored_at, r.model_version, r.review_key, r.duplicate_of
        FROM mill_reviews AS r
    """


def _aspect_sentiment() -> str:
    sentence = _from_text("substr(t.text, m.sentence_start + 1, m.sentence_end - m.sentence_start)")
    return f"""
        SELECT r.source, r.review_id, r.product_id, r.reviewed_at,
               m.term, m.aspect, m.topic, m.start_char, m.end_char,
               m.polarity, m.score, m.confidence, m.opinion,
               {sentence} AS sentence,
               m.sentence_start, r.given_stars, m.review_key
        FROM mill_mentions AS m
        JOIN mill_reviews AS r ON r.review_key = m.review_key
    """


def _review_findings(dialect: Dialect) -> str:
    field = dialect.finding_field
    return f"""
        SELECT r.source, r.review_id, a.analyzer, a.version,
               {field(0, "text")} AS label,
               {field(1, "double precision")} AS value,
               {field(2, "double precision")} AS confidence,
               {field(3, "integer")} AS start_char,
               {field(4, "integer")} AS end_char,
               {field(5, "jsonb")} AS data,
               a.review_key,
               coalesce({field(6, "text")}, 'text') AS field
        FROM mill_analyses AS a
        JOIN mill_reviews AS r ON r.review_key = a.review_key
        CROSS JOIN {dialect.each_finding}
    """


def _load_progress() -> str:
    def reviews(status: str) -> str:
        return f"(SELECT count(*) FROM mill_reviews AS r WHERE r.load_id = l.id AND r.status = '{status}')"

    awaits_themes = "EXISTS (SELECT 1 FROM mill_statements AS s WHERE s.waits_for = l.id)"
    last_batch = "(SELECT max(b.finished_at) FROM mill_batches AS b WHERE b.load_id = l.id)"
    return f"""
        SELECT l.id AS load_id, l.source, l.file,
               CASE WHEN l.error IS NULL AND l.loaded_at IS NOT NULL AND {awaits_themes} THEN 'scoring'
                    ELSE {LOAD_STATE} END AS state,
               l.started_at, l.loaded_at,
               CASE WHEN l.loaded_at IS NULL OR {_UNFINISHED} OR {awaits_themes} THEN NULL
                    WHEN {last_batch} > l.loaded_at THEN {last_batch}
                    ELSE l.loaded_at END AS finished_at,
               l.new + l.changed + l.unchanged + l.rejected AS rows_read,
               l.new, l.changed, l.unchanged, l.rejected,
               {reviews("pending")} AS pending,
               {reviews("scored")} AS scored,
               {reviews("empty")} AS empty,
               {reviews("skipped")} AS skipped,
               {reviews("failed")} AS failed,
               l.error
        FROM mill_loads AS l
        WHERE l.file IS NOT NULL
    """


def _rejected_rows() -> str:
    return """
        SELECT l.file, x.line, x.reason, x.raw, l.source, x.load_id
        FROM mill_rejects AS x
        JOIN mill_loads AS l ON l.id = x.load_id
        WHERE l.replaced_by IS NULL
    """


def _failed_analyses() -> str:
    return """
        SELECT r.source, r.review_id, a.analyzer, a.version, a.error, r.load_id, a.review_key
        FROM mill_analyses AS a
        JOIN mill_reviews AS r ON r.review_key = a.review_key
        WHERE a.status = 'failed' AND r.status = 'failed'
    """


def _review_statements() -> str:
    return """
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


def _themes() -> str:
    return """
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
