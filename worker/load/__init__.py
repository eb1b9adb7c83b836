"""Turns a dump into stored reviews and batches."""
