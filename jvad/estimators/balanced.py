"""Growing a balanced forest: every tree sees all the positives and its own draw of negatives.

This is the remedy of Yang, Li and Hu for rare anomalies. No tree is swamped by normal samples, and
between them the trees still see most of those.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from jaxtyping import Bool, Int, UInt8

from jvad.errors import require
from jvad.estimators.forest import Forest
from jvad.threads import cores

TreeKind = Literal["random", "completely_random"]
TREE_KINDS: tuple[TreeKind, ...] = ("random", "completely_random")


@dataclass(frozen=True)
class ForestConfig:
    """The size of each forest in one stage."""

    trees: int = 16
    max_depth: int = 0
    """0 grows a tree until its leaves are pure or too small to split."""
    min_leaf_samples: int = 1
    """A completely random tree instead leaves alone any node of under twice as many."""
    max_positives: int = 0
    """A tree takes a fresh draw of this many when there are more. 0 gives it all of them."""

    def __post_init__(self) -> None:
        require(self.trees >= 1, "trees must be at least 1")
        require(self.max_depth >= 0, "max_depth must be positive, or 0 for no limit")
        require(self.min_leaf_samples >= 1, "min_leaf_samples must be at least 1")
        require(self.max_positives >= 0, "max_positives must be positive, or 0 for no limit")


@dataclass(frozen=True)
class Pool:
    """The rows that the trees of one forest draw their samples from."""

    positives: Int[np.ndarray, " positive"]
    negatives: Int[np.ndarray, " negative"]
    undersample: bool = True

    @classmethod
    def of(
        cls,
        labels: Bool[np.ndarray, " sample"],
        usable: Bool[np.ndarray, " sample"],
        undersample: bool = True,
    ) -> "Pool":
        return cls(np.flatnonzero(labels & usable), np.flatnonzero(~labels & usable), undersample)

    def draw(self, max_positives: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """One tree's positive and negative rows."""
        positives = self.positives
        if 0 < max_positives < len(positives):
            positives = rng.choice(positives, max_positives, replace=False)
        if self.undersample:
            return positives, rng.choice(self.negatives, len(positives))
        # The classes keep their proportions, also where the positives were thinned.
        count = -(-len(self.negatives) * len(positives) // len(self.positives))
        return positives, rng.choice(self.negatives, count, replace=False)


def new_tree(kind: TreeKind, config: ForestConfig, seed: int) -> Any:
    """An unfitted scikit-learn tree of one of the two kinds of Zhou and Feng (2017).

    A random tree takes the best Gini split among the square root of the features. A completely
    random one takes any feature and any cut.
    """
    # Scoring needs none of scikit-learn, which takes over a second to import.
    from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

    shared = {"max_depth": config.max_depth or None, "random_state": seed}
    leaf = config.min_leaf_samples
    if kind == "random":
        return DecisionTreeClassifier(max_features="sqrt", min_samples_leaf=leaf, **shared)
    # Under `min_samples_leaf` the one random cut would end a large branch whenever it is lopsided.
    return ExtraTreeClassifier(max_features=1, min_samples_split=2 * leaf, **shared)


def grow_forest(
    features: UInt8[np.ndarray, "sample feature"],
    pool: Pool,
    kind: TreeKind,
    config: ForestConfig,
    rng: np.random.Generator,
) -> Forest:
    """Grow the trees on all cores. The result does not depend on how many there are."""
    from sklearn import config_context

    def grow_tree(rng: np.random.Generator) -> Forest:
        positives, negatives = pool.draw(config.max_positives, rng)
        rows = np.concatenate([positives, negatives])
        labels = np.arange(len(rows)) < len(positives)
        tree = new_tree(kind, config, seed=int(rng.integers(2**31)))
        with config_context(skip_parameter_validation=True):
            tree.fit(features[rows].astype(np.float32), labels, check_input=False)
        return Forest.from_sklearn(tree.tree_)

    with ThreadPoolExecutor(cores()) as threads:
        return Forest.joined(list(threads.map(grow_tree, rng.spawn(config.trees))))
