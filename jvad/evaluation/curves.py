"""ROC and precision-recall curves, and the numbers read from them.

Written on NumPy alone, because importing scikit-learn takes longer than evaluating a benchmark.
The tests hold every value to scikit-learn's.
"""

from dataclasses import dataclass

import numpy as np

from jvad.errors import require


@dataclass(frozen=True, eq=False)
class Curve:
    """What is flagged at each distinct score, from the highest down, starting from nothing."""

    true_positives: np.ndarray
    false_positives: np.ndarray

    @property
    def recall(self) -> np.ndarray:
        return self.true_positives / self.true_positives[-1]

    @property
    def false_positive_rate(self) -> np.ndarray:
        return self.false_positives / self.false_positives[-1]

    @property
    def precision(self) -> np.ndarray:
        """Taken as 1 where nothing is flagged."""
        hits = self.true_positives[1:]
        return np.concatenate([[1.0], hits / (hits + self.false_positives[1:])])

    @property
    def auc(self) -> float:
        """Area under the ROC curve. A tie between the classes counts as half."""
        return float(np.trapezoid(self.recall, self.false_positive_rate))

    @property
    def average_precision(self) -> float:
        """Precision summed over steps of recall. Trapezoids would flatter it."""
        return float(np.diff(self.recall) @ self.precision[1:])

    @property
    def equal_error_rate(self) -> float:
        """The false positive rate where it equals the miss rate, linearly interpolated."""
        rate = self.false_positive_rate
        return float(np.interp(1.0, rate + self.recall, rate))


def has_both_classes(anomalous: np.ndarray) -> bool:
    return bool(anomalous.any() and not anomalous.all())


def curve(scores: np.ndarray, anomalous: np.ndarray) -> Curve:
    """Sweep a threshold down `scores[n]`, against boolean `anomalous[n]`."""
    require(has_both_classes(anomalous), "A curve needs both anomalous and normal examples.")
    order = np.argsort(scores)[::-1]
    ranked = scores[order]
    flagged = np.append(np.flatnonzero(ranked[1:] != ranked[:-1]) + 1, len(ranked))
    hits = np.cumsum(anomalous[order])[flagged - 1]
    return Curve(np.append(0, hits), np.append(0, flagged - hits))


def auc(scores: np.ndarray, anomalous: np.ndarray) -> float | None:
    """Area under the ROC curve, or None where one class is missing."""
    return curve(scores, anomalous).auc if has_both_classes(anomalous) else None
