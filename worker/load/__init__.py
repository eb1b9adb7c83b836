"""Turns a dump into stored reviews and batches.

`intake` gets the files: from a path, by `fetching` a URL, or from `queries` and their `cursors`.
`recognition` tells what a file is to its source, and `loader` takes it from there: `vetting` refuses another
feed, and `storing` applies each of the `chunks`.
"""
