"""One layer of a deep forest: a few forests side by side, fitted fold by fold.

A forest is nearly always right about its own training rows, so the next layer would learn to trust
it blindly. Training rows therefore get their vectors from forests that never saw their fold, and
new rows get the mean over the folds.
"""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count, takewhile
from typing import Self

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8

from jvad.errors import require
from jvad.estimators.balanced import TREE_KINDS, ForestConfig, Pool, grow_forest
from jvad.estimators.forest import Forest, predict
from jvad.progress import note

Layer = tuple[Forest, ...]


@dataclass(frozen=True)
class Targets:
    """What every layer is fitted to."""

    labels: Bool[np.ndarray, " sample"]
    folds: Int[np.ndarray, " sample"]
    """All 0 turns cross-fitting off: forests then judge the rows that they were grown on."""
    undersample: bool = True

    @property
    def cross_fitted(self) -> bool:
        return bool(self.folds.any())

    def repeated(self, times: int) -> Self:
        """Targets for samples cut into `times` parts, each of which inherits label and fold."""
        return replace(self, labels=self.labels.repeat(times), folds=self.folds.repeat(times))


def assign_folds(
    labels: Bool[np.ndarray, " sample"], groups: np.ndarray | None, folds: int
) -> Int[np.ndarray, " sample"]:
    """A fold for each row, such that both classes remain whichever fold is left out.

    The rows of a group (a video) stay together. Where that cannot be, as with a single video, each
    class is cut into consecutive runs, which keeps most near-identical neighbours on one side.
    """
    from sklearn.model_selection import StratifiedGroupKFold

    folds = min(folds, int(np.bincount(labels, minlength=2).min()))
    require(folds >= 2, "cross-fitting needs at least 2 samples of each class")
    assigned = np.zeros(len(labels), np.int32)
    if groups is not None:
        grouped_folds = min(folds, *(len(np.unique(groups[rows])) for rows in (labels, ~labels)))
        if grouped_folds >= 2:
            splits = StratifiedGroupKFold(grouped_folds).split(labels, labels, groups)
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                for fold, (_, rows) in enumerate(splits):
                    assigned[rows] = fold
            if all(np.ptp(assigned[rows]) > 0 for rows in (labels, ~labels)):
                return assigned
        note("Too few videos hold each class to cross-fit by video; using stretches of time.")
    for rows in (labels, ~labels):
        assigned[rows] = np.arange(rows.sum()) * folds // rows.sum()
    return assigned


def fit_layer(
    features: UInt8[np.ndarray, "sample feature"],
    targets: Targets,
    pairs: int,
    config: ForestConfig,
    rng: np.random.Generator,
) -> tuple[Layer, Float[np.ndarray, "sample forest"]]:
    """Grow `pairs` random and completely random forests. Also gives the training rows' vectors."""
    kinds = TREE_KINDS * pairs
    vectors = np.empty((len(features), len(kinds)), np.float32)
    by_fold = []
    for fold in np.unique(targets.folds):
        judged = targets.folds == fold
        seen = ~judged if targets.cross_fitted else judged
        pool = Pool.of(targets.labels, seen, targets.undersample)
        by_fold.append([grow_forest(features, pool, kind, config, rng) for kind in kinds])
        vectors[judged] = predict(by_fold[-1], features[judged])
    return tuple(Forest.joined(forests) for forests in zip(*by_fold, strict=True)), vectors


def as_bytes(probabilities: Float[np.ndarray, "*shape"]) -> UInt8[np.ndarray, "*shape"]:
    """Class vectors as the 8-bit features that the next layer's trees split on."""
    return np.rint(probabilities * 255).astype(np.uint8)


def layers_to_arrays(layers: Sequence[Layer], prefix: str) -> dict[str, np.ndarray]:
    return {
        name: array
        for depth, layer in enumerate(layers)
        for index, forest in enumerate(layer)
        for name, array in forest.to_arrays(f"{prefix}/{depth}/{index}").items()
    }


def layers_from_arrays(arrays: Mapping[str, np.ndarray], prefix: str) -> tuple[Layer, ...]:
    def numbered(parent: str) -> list[str]:
        children = (f"{parent}/{index}" for index in count())
        return list(
            takewhile(lambda child: any(n.startswith(f"{child}/") for n in arrays), children)
        )

    return tuple(
        tuple(Forest.from_arrays(arrays, forest) for forest in numbered(layer))
        for layer in numbered(prefix)
    )
