"""The limits on what a dump may hold, set well above real use."""

TEXT_LIMIT = 1_000_000  # Characters in a review's text.
ROW_LIMIT = 16_000_000  # Characters in a row, as the file writes it.
NESTING_LIMIT = 100  # Levels of objects and lists inside a row.
ARCHIVE_LIMIT = 4  # Archives inside one another.
WORKBOOK_LIMIT = 1_000_000_000  # Bytes in a workbook once it is unpacked, as it is held in memory.
ID_LIMIT = 255  # Characters of an id. A longer one ends in a digest, so that a database can index it.
RAW_LIMIT = 100_000  # Characters that are kept of a rejected row.

TEXT_TOO_LONG = f"the text is longer than the limit of {TEXT_LIMIT:,} characters"
ROW_TOO_LONG = f"the row is longer than the limit of {ROW_LIMIT:,} characters"
TOO_DEEP = f"the row is nested deeper than the limit of {NESTING_LIMIT} levels"
