"""The tables of statements and themes, and the rules that hold between them.

- A review's statements are copied from its analysis by `statements`, in the same transaction.
- A new statement waits for the load that scored it to end. Until then its theme is that of the statement
  that it replaced, if any.
- Any other statement has the theme of the nearest centre, if that is near enough, except while a sweep
  is under way. A statement in a space other than the themes' keeps the theme that it had.
- Whatever changes themes adds one to `revision`, as does each step that has given statements theirs. Work
  that was prepared under an earlier revision is dropped.
"""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, LargeBinary, Table, Text, text

from reviewmill.schema.base import KEY, NAME, metadata, partial_index

statements = Table(
    "mill_statements",
    metadata,
    Column("review_key", KEY, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("theme_id", Integer),
    Column("kind", NAME, nullable=False),
    Column("field", Text, nullable=False),
    Column("start_char", Integer, nullable=False),
    Column("end_char", Integer, nullable=False),
    Column("confidence", Double),
    Column("waits_for", Integer),  # A load's id.
    Column("space", BigInteger),  # Vectors of one space can be compared. Null if there is no vector.
    Column("vector", LargeBinary),
    Index("mill_statements_by_theme", "theme_id", "review_key", "kind"),
    partial_index("mill_statements_waiting", "waits_for", "review_key", where=text("waits_for IS NOT NULL")),
    sqlite_with_rowid=False,
)

themes = Table(
    "mill_themes",
    metadata,
    Column("theme_id", Integer, primary_key=True, autoincrement=False),
    Column("name", NAME, nullable=False),
    Column("kind", NAME, nullable=False),  # complaint or praise
    Column("origin", Text, nullable=False),  # found or user
    Column("ignored", Boolean, nullable=False),
    Column("edited", Boolean, nullable=False),  # If so, its centres stay, and no `forget` deletes it.
    Column("quoted_review", KEY),  # The review whose words are its name.
    Column("examples", Text, nullable=False),  # A JSON list of the sentences that the user gave.
    Column("centres", Text, nullable=False),  # A JSON list of vectors, in hexadecimal.
)

# One row.
theme_state = Table(
    "mill_theme_state",
    metadata,
    Column("revision", BigInteger, primary_key=True, autoincrement=False),
    Column("last_theme_id", Integer, nullable=False),  # An id is never used again.
    Column("space", BigInteger),  # Of the centres.
    Column("clustered", Integer, nullable=False),  # How many statements there were at the last clustering.
    Column("seen_loads", Text, nullable=False),  # A JSON list: loads searched for themes, yet to be placed.
    Column("swept_to", KEY),  # While every statement is being placed again, the last review done.
    Column("untidy", Boolean, nullable=False),  # Reviews were forgotten: a theme may be empty or unnamed.
)
