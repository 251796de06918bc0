"""The cascade: layers of forests, each seeing the features and the last layer's class vectors.

It grows until more layers stop helping, then cuts back to the best one.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, UInt8

from jvad.errors import require
from jvad.estimators.balanced import ForestConfig
from jvad.estimators.forest import predict
from jvad.estimators.layer import Layer, Targets, as_bytes, fit_layer
from jvad.progress import Advance


@dataclass(frozen=True)
class CascadeConfig:
    pairs: int = 2
    """A level has this many random forests, and as many completely random ones."""
    max_levels: int = 4
    patience: int = 1
    """Growth stops after this many levels in a row that gain no more than `tolerance`."""
    tolerance: float = 1e-3
    forest: ForestConfig = ForestConfig(trees=8, min_leaf_samples=5)

    def __post_init__(self) -> None:
        require(self.pairs >= 1, "pairs must be at least 1")
        require(self.max_levels >= 1, "max_levels must be at least 1")
        require(self.patience >= 1, "patience must be at least 1")
        require(self.tolerance >= 0, "tolerance must not be negative")


@dataclass(frozen=True)
class Growth:
    """What was seen while a cascade grew."""

    quality: tuple[float, ...]
    """For every level tried: out-of-fold AUC, or balanced training accuracy without folds."""
    probabilities: Float[np.ndarray, " sample"]
    """The kept cascade's verdict on the training rows: out of fold, where there are folds."""


def fit_cascade(
    features: UInt8[np.ndarray, "sample feature"],
    targets: Targets,
    config: CascadeConfig,
    rng: np.random.Generator,
    advance: Advance,
) -> tuple[tuple[Layer, ...], Growth]:
    levels: list[Layer] = []
    quality: list[float] = []
    inputs, best = features, 0
    while len(levels) < min(config.max_levels, best + 1 + config.patience):
        level, vectors = fit_layer(inputs, targets, config.pairs, config.forest, rng)
        quality.append(_quality(vectors.mean(axis=1), targets))
        if not levels or quality[-1] > quality[best] + config.tolerance:
            best, probabilities = len(levels), vectors.mean(axis=1)
        levels.append(level)
        inputs = np.hstack([features, as_bytes(vectors)])
        advance(1)
    return tuple(levels[: best + 1]), Growth(tuple(quality), probabilities)


def run_cascade(
    levels: Sequence[Layer], features: UInt8[np.ndarray, "sample feature"]
) -> Float[np.ndarray, " sample"]:
    """The mean of the last level's forests."""
    vectors = predict(levels[0], features)
    for level in levels[1:]:
        vectors = predict(level, np.hstack([features, as_bytes(vectors)]))
    return vectors.mean(axis=1)


def _quality(probabilities: np.ndarray, targets: Targets) -> float:
    # Plain accuracy would reward a cascade that calls everything normal.
    from sklearn.metrics import balanced_accuracy_score, roc_auc_score

    if targets.cross_fitted:
        return float(roc_auc_score(targets.labels, probabilities))
    return float(balanced_accuracy_score(targets.labels, probabilities > 0.5))
