"""Scores as the rows of a table."""

from collections.abc import Mapping

from reviewmill.trainer.metrics import Scores

COLUMNS = ("accuracy", "within one", "mean error", "precision", "recall", "F1", "MCC", "calibration error")


def score_rows(measures: Mapping[str, Scores]) -> list[list[str]]:
    """A header, then a row for each measure."""
    columns = [column for column in COLUMNS if any(column in scores for scores in measures.values())]
    rows = [
        [measure, *(f"{scores[column]:.3f}" if column in scores else "" for column in columns)]
        for measure, scores in measures.items()
    ]
    return [["measure", *columns], *rows]
