"""Files to clean reviews.

`opening` leads the way: `unpacking` finds the files, a format in `formats` splits each into records, `survey`
settles the columns, the date order, the rating scale and the ids, and `dump` streams the clean rows.
"""

from reviewmill.dumps.dump import Dump
from reviewmill.dumps.files import DumpFile
from reviewmill.dumps.formats import DumpFormat
from reviewmill.dumps.opening import open_dumps, open_frame
from reviewmill.dumps.rows import Record, Reject, Repeat, Row
from reviewmill.settings.dumps import DUMP_OPTIONS, DateOrder

__all__ = [
    "DUMP_OPTIONS",
    "DateOrder",
    "Dump",
    "DumpFile",
    "DumpFormat",
    "Record",
    "Reject",
    "Repeat",
    "Row",
    "open_dumps",
    "open_frame",
]
