"""The measures, from gold labels and predictions, and their rows in a table."""

from collections.abc import Mapping, Sequence, Set

import numpy as np

from reviewmill.contract import Finding

Scores = dict[str, float]


def class_scores(gold: Sequence[object], predicted: Sequence[object]) -> Scores:
    """Precision, recall and F1 are means over the classes that occur among the gold labels."""
    from sklearn import metrics  # Slow to import, and naming a task must be quick.

    truth, guesses = list(map(str, gold)), list(map(str, predicted))
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        truth, guesses, labels=sorted(set(truth)), average="macro", zero_division=0
    )
    return {
        "accuracy": float(metrics.accuracy_score(truth, guesses)),
        "precision": float(precision),
        "recall": float(recall),
        "F1": float(f1),
        "MCC": float(metrics.matthews_corrcoef(truth, guesses)) if len({*truth, *guesses}) > 1 else 0.0,
    }


def label_scores(pairs: Sequence[tuple[str | None, Finding]]) -> Scores:
    """`class_scores` and the calibration error, from each gold label and the finding for it."""
    if not pairs:
        return {}
    gold, findings = zip(*pairs, strict=True)
    correct = [finding.label == label for label, finding in pairs]
    error = calibration_error(correct, [finding.confidence or 0 for finding in findings])
    return class_scores(gold, [finding.label for finding in findings]) | {"calibration error": error}


def match_scores(gold: Set[object], predicted: Set[object]) -> Scores:
    """For spans and the like, which count only if they are exact."""
    hits = len(gold & predicted)
    return {
        "precision": hits / max(len(predicted), 1),
        "recall": hits / max(len(gold), 1),
        "F1": 2 * hits / max(len(gold) + len(predicted), 1),
    }


def calibration_error(correct: Sequence[bool], confidences: Sequence[float], bins: int = 10) -> float:
    """The mean gap between confidence and accuracy, over equally wide bins weighted by their size."""
    confidence = np.asarray(confidences, dtype=float)
    bin_of = (confidence * bins).astype(int).clip(max=bins - 1)
    return float(np.abs(np.bincount(bin_of, weights=confidence - correct)).sum() / len(confidence))


COLUMNS = ("accuracy", "within one", "mean error", "precision", "recall", "F1", "MCC", "calibration error")


def score_rows(measures: Mapping[str, Scores]) -> list[list[str]]:
    """A header, then a row for each measure."""
    columns = [column for column in COLUMNS if any(column in scores for scores in measures.values())]
    rows = [
        [measure, *(f"{scores[column]:.3f}" if column in scores else "" for column in columns)]
        for measure, scores in measures.items()
    ]
    return [["measure", *columns], *rows]
