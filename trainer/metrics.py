"""The measures, from right answers and predictions."""

from collections.abc import Sequence, Set

import numpy as np
from sklearn import metrics

Scores = dict[str, float]


def class_scores(right: Sequence[object], predicted: Sequence[object]) -> Scores:
    """Precision, recall and F1 are means over the classes that occur among the right answers."""
    truth, guesses = list(map(str, right)), list(map(str, predicted))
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


def match_scores(right: Set[object], predicted: Set[object]) -> Scores:
    """For spans and the like, which count only if they are exactly right."""
    hits = len(right & predicted)
    return {
        "precision": hits / max(len(predicted), 1),
        "recall": hits / max(len(right), 1),
        "F1": 2 * hits / max(len(right) + len(predicted), 1),
    }


def calibration_error(correct: Sequence[bool], confidences: Sequence[float], bins: int = 10) -> float:
    """The mean gap between confidence and accuracy, over equally wide bins weighted by their size."""
    confidence = np.asarray(confidences, dtype=float)
    bin_of = (confidence * bins).astype(int).clip(max=bins - 1)
    return float(np.abs(np.bincount(bin_of, weights=confidence - correct)).sum() / len(confidence))
