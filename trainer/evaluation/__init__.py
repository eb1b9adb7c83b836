"""Measuring analyzers on labelled data. Nothing here needs torch."""
