"""The tables behind the views, and the rules that hold between them.

- A row replaces the stored review unless it is dated earlier, and what the winner lacks is kept from the
  other. A review is always what its versions, taken in order, come to by that rule.
- A review is `pending` from the transaction that stores it, which also puts it in a batch.
- A batch is waiting, leased (`leased_until` is in the future) or finished. Only the holder of its `lease`
  may finish it, in the transaction that writes its results.
- A review has at most one analysis by each analyzer, and it is of the review as it stands.
- A review's status, headline scores and mentions are copied from its analyses, in the same transaction.

Names carry a prefix because a user's database may well have its own `reviews`. There are no foreign keys:
checking them row by row would slow every load, so `worker.store.reviews` deletes a review's rows itself.
"""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    UniqueConstraint,
    false,
    text,
)

from reviewmill.schema.base import KEY, NAME, UtcTime, metadata, partial_index

SPAN_COLUMNS = ("pros_start", "pros_end", "cons_start", "cons_end")

loads = Table(
    "mill_loads",
    metadata,
    Column("id", Integer, primary_key=True),
    # A rescore is a load with no dump, and so with no source, file or digests.
    Column("source", NAME),
    Column("file", Text),
    Column("digest", Text),  # Of the file's bytes. Null, like the size, if release 0.1 loaded it.
    Column("size", BigInteger),
    Column("fingerprint", Text),  # Of the bytes and how they were read.
    Column("layout", Text),  # How they were read, as JSON. This is what the source remembers.
    Column("analyzers", Text, nullable=False),  # What it asked for: a JSON object of versions by name.
    Column("started_at", UtcTime, nullable=False),
    Column("loaded_at", UtcTime),
    Column("error", Text),
    Column("new", Integer, nullable=False, default=0),
    Column("changed", Integer, nullable=False, default=0),
    Column("unchanged", Integer, nullable=False, default=0),
    Column("rejected", Integer, nullable=False, default=0),
    # Of the unchanged: rows older than the stored review, and rows whose review was forgotten.
    Column("outdated", Integer, nullable=False, default=0),
    Column("forgotten", Integer, nullable=False, default=0),
    Column("replaced_by", Integer),  # A later load of the same dump, or of more of it.
    Column("next_layout", Text),  # From options that were given after it, when there was no dump to load.
    Column("cursor", Text),  # For a query with a cursor column, how far it read, as JSON.
    sqlite_autoincrement=True,  # Reviews' keys are made from a load's id, so it must never be reused.
)

# What was last found under each name, so that a folder's dumps are loaded once. It outlasts a forgotten load.
files = Table(
    "mill_files",
    metadata,
    Column("source", NAME, primary_key=True),
    Column("path", NAME, primary_key=True),
    Column("digest", Text),
    Column("load_id", Integer),
    Column("refusal", Text),  # Why the file that is there now was not loaded.
    Column("turn", Integer),  # The last load before it was found refused or cut. Later ones overtook it.
)

# What each remote object held when it was last fetched, so that it is not fetched again until it changes.
objects = Table(
    "mill_objects",
    metadata,
    Column("source", NAME, primary_key=True),
    Column("path", NAME, primary_key=True),
    Column("stamp", Text, nullable=False),  # Its server's tag for that version, or its time and size.
    Column("options", Text, nullable=False),  # Those that were in force.
    Column("members", Text, nullable=False),  # JSON: [[name, digest, why it holds no reviews], ...]
)

rejects = Table(
    "mill_rejects",
    metadata,
    Column("load_id", Integer, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("line", Integer, nullable=False),
    Column("reason", Text, nullable=False),
    Column("raw", Text, nullable=False),
    Column("review_id", NAME),  # What stands in the id's place, which may be no id at all.
)

batches = Table(
    "mill_batches",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("load_id", Integer, nullable=False),
    Column("position", Integer, nullable=False),  # In its load. The lowest goes first, whatever the load.
    Column("review_keys", Text, nullable=False),  # A JSON list, emptied when the batch is finished.
    Column("size", Integer, nullable=False),
    Column("attempts", Integer, nullable=False, default=0),  # Claims whose holder was never heard of again.
    Column("lease", Text),
    Column("holder", Text),
    Column("leased_at", UtcTime),
    Column("leased_until", UtcTime),
    Column("finished_at", UtcTime),
    Column("scored", Integer, nullable=False, default=0),
    Column("skipped", Integer, nullable=False, default=0),
    Column("failed", Integer, nullable=False, default=0),
    Index("mill_batches_by_load", "load_id", "position"),
    partial_index("mill_batches_unfinished", "position", "id", where=text("finished_at IS NULL")),
    sqlite_autoincrement=True,
)

# Narrow, with the text kept apart, because nearly every query joins to it.
reviews = Table(
    "mill_reviews",
    metadata,
    Column("review_key", KEY, primary_key=True, autoincrement=False),
    Column("source", NAME, nullable=False),
    Column("review_id", NAME, nullable=False),
    Column("load_id", Integer, nullable=False),  # The load that brought it, or that last changed it.
    Column("product_id", NAME),
    Column("reviewed_at", UtcTime),
    Column("given_stars", Double),
    Column("input_digest", BigInteger, nullable=False),  # Changes with anything that analyzers are given.
    Column("version", Integer, nullable=False, server_default="0"),  # The number of its last version.
    Column("version_digest", BigInteger, nullable=False, server_default="0"),
    Column("status", Text, nullable=False),
    Column("language", Text),
    Column("predicted_stars", Integer),
    Column("expected_stars", Double),
    Column("sentiment", Text),
    Column("confidence", Double),
    Column("model_version", Text),
    Column("aspect_version", Text),  # Null unless the review was read for aspects; likewise the next two.
    Column("topic_version", Text),
    Column("statement_version", Text),
    Column("scored_at", UtcTime),
    Column("copy_digest", BigInteger),  # What it shares with its copies, if it can have any.
    Column("duplicate_of", BigInteger),
    UniqueConstraint("review_id", "source", name="mill_reviews_identity"),
    Index("mill_reviews_by_load", "load_id", "status"),
    Index("mill_reviews_by_product", "product_id"),
    Index("mill_reviews_by_date", "reviewed_at"),
    partial_index("mill_reviews_by_copy", "copy_digest", where=text("copy_digest IS NOT NULL")),
    partial_index("mill_reviews_copies", "duplicate_of", where=text("duplicate_of IS NOT NULL")),
)

texts = Table(
    "mill_texts",
    metadata,
    Column("review_key", KEY, primary_key=True, autoincrement=False),
    Column("title", Text),
    Column("text", Text, nullable=False),
    Column("extra", Text, nullable=False),
    Column("author", Text),
    Column("updated_at", UtcTime),
    # The parts of the text that answer what the reviewer liked and disliked.
    *(Column(name, Integer) for name in SPAN_COLUMNS),
)

# Each different row that has come for a review, if there has been more than one.
versions = Table(
    "mill_versions",
    metadata,
    Column("review_key", KEY, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("load_id", Integer, nullable=False),  # The first load to say it.
    Column("overrides", Boolean, nullable=False),
    Column("replaced_by", Integer),
    Column("review_id", NAME, nullable=False),
    Column("product_id", NAME),
    Column("reviewed_at", UtcTime),
    Column("given_stars", Double),
    Column("title", Text),
    Column("text", Text),  # Null while it is the review's present text.
    Column("extra", Text, nullable=False),
    Column("author", Text),
    Column("updated_at", UtcTime),
    *(Column(name, Integer) for name in SPAN_COLUMNS),
    Index("mill_versions_by_load", "load_id"),
)

# The versions that each chunk of a load said again, packed. They stand if their first load is forgotten.
repeats = Table(
    "mill_repeats",
    metadata,
    Column("load_id", Integer, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("versions", LargeBinary, nullable=False),
)

forgotten = Table(
    "mill_forgotten",
    metadata,
    Column("source", NAME, primary_key=True),
    Column("review_id", NAME, primary_key=True),
    Column("by_age", Boolean, nullable=False, server_default=false()),  # Then it goes with the cut-off.
)

cutoffs = Table(
    "mill_cutoffs",
    metadata,
    Column("source", NAME, primary_key=True),
    Column("cutoff", UtcTime, nullable=False),  # No review dated before it is stored.
)

# An analyzer's versions have no order: the one last asked for is the current one.
analyzers = Table(
    "mill_analyzers",
    metadata,
    Column("name", NAME, primary_key=True),
    Column("version", Text, nullable=False),
)

analyses = Table(
    "mill_analyses",
    metadata,
    Column("review_key", KEY, primary_key=True),
    Column("analyzer", NAME, primary_key=True),
    Column("version", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("error", Text),
    Column("findings", Text, nullable=False),  # JSON: [[label, value, confidence, start, end, data], ...]
    partial_index("mill_analyses_failed", "review_key", where=text("status = 'failed'")),
)

mentions = Table(
    "mill_mentions",
    metadata,
    Column("review_key", KEY, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("term", Text, nullable=False),
    Column("aspect", NAME, nullable=False),
    Column("topic", NAME),
    Column("polarity", NAME),
    Column("score", Double),
    Column("confidence", Double),
    Column("opinion", Text),
    Column("start_char", Integer, nullable=False),
    Column("end_char", Integer, nullable=False),
    Column("sentence_start", Integer),
    Column("sentence_end", Integer),
    Index("mill_mentions_by_aspect", "polarity", "aspect", "review_key"),
    Index("mill_mentions_by_topic", "polarity", "topic", "review_key"),
    sqlite_with_rowid=False,
)

# The Celery workers, each of which says every few seconds that it is still there.
workers = Table(
    "mill_workers",
    metadata,
    Column("name", NAME, primary_key=True),
    Column("versions", Text, nullable=False),  # A JSON object, by analyzer.
    Column("alive_until", UtcTime, nullable=False),
)

# One row: a digest of the views' SQL, which tells when they must be made again.
installed_views = Table("mill_views", metadata, Column("digest", Text, primary_key=True))
