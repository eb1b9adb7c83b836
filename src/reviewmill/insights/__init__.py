"""Answers from the store, and the report. Everything here takes a read-only connection.

Counts read the tables behind the views: with a million reviews, counting from the index of mentions alone is
many times quicker than going through a view's join.
"""
