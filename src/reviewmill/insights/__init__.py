"""Answers from the store, and the report. Everything here takes a read-only connection.

An answer starts from a `Selection`: a few numbers for each review in scope (`corpus`), and which of them
name each theme (`groupings`). They are read in one pass, and all counting is then done on arrays. Only the
reviews that are quoted have their texts read.
"""
