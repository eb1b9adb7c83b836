"""Files to clean reviews.

`opening` leads the way: `unpacking` finds the files, a format in `formats` splits each into records,
`layouts` settles how it is read with the help of `columns`, and `dump` streams the clean rows.
"""

from reviewmill.dumps.dump import Dump
from reviewmill.dumps.files import DumpFile, NoReviewsError
from reviewmill.dumps.formats import DumpFormat
from reviewmill.dumps.layouts import Layout
from reviewmill.dumps.opening import open_dump, open_dumps, open_frame
from reviewmill.dumps.rows import Record, Reject, Repeat, Row
from reviewmill.dumps.unpacking import files_at

__all__ = ["Dump", "DumpFile", "DumpFormat", "Layout", "NoReviewsError", "Record", "Reject", "Repeat", "Row"]
__all__ += ["files_at", "open_dump", "open_dumps", "open_frame"]
