"""The imbalanced deep forest as a scikit-learn classifier, for tables or small images."""

from typing import Any, Literal, Self

import numpy as np
from jaxtyping import Float, UInt8
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from jvad.errors import require
from jvad.estimators.balanced import ForestConfig
from jvad.estimators.cascade import CascadeConfig
from jvad.estimators.deep_forest import DeepForestConfig, fit_deep_forest
from jvad.estimators.scanning import ScanningConfig


class DeepForestClassifier(ClassifierMixin, BaseEstimator):
    """A cascade of balanced forests for two classes, one of them rare.

    Each tree gets every sample of the rarer class and as many of the other. Features are first cut
    into at most 256 quantile bins.

    Parameters
    ----------
    n_estimators : trees in each of a level's four forests, for each fold.
    max_depth, min_samples_leaf : limits on the cascade's trees.
    max_levels, patience, tol : growth stops after `patience` levels that gain at most `tol`.
    stop_on : "validation" (out-of-fold AUC) or "training" (training error; no folds).
    n_folds : folds for the out-of-fold vectors. `fit(..., groups=...)` keeps groups whole.
    undersample : False gives an ordinary deep forest.
    correct_prior : undo the inflation of the rare class's probability that undersampling causes.
    image_shape : (height, width) or (height, width, channels) of the image that each row holds.
    windows : window sizes in pixels for multi-grained scanning, which needs `image_shape`.
    random_state : seed, as everywhere in scikit-learn.

    Attributes
    ----------
    n_levels_ : levels kept.
    level_scores_ : the stopping measure at every level tried.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> X, y = make_classification(600, weights=[0.9], class_sep=2, random_state=0)
    >>> forest = DeepForestClassifier(n_estimators=8, random_state=0).fit(X[:400], y[:400])
    >>> forest.score(X[400:], y[400:]) > 0.9
    True
    """

    def __init__(
        self,
        n_estimators: int = 32,
        *,
        max_depth: int | None = None,
        min_samples_leaf: int = 1,
        max_levels: int = 10,
        patience: int = 2,
        tol: float = 1e-3,
        stop_on: Literal["validation", "training"] = "validation",
        n_folds: int = 3,
        undersample: bool = True,
        correct_prior: bool = False,
        image_shape: tuple[int, ...] | None = None,
        windows: tuple[int, ...] = (),
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.max_levels = max_levels
        self.patience = patience
        self.tol = tol
        self.stop_on = stop_on
        self.n_folds = n_folds
        self.undersample = undersample
        self.correct_prior = correct_prior
        self.image_shape = image_shape
        self.windows = windows
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Samples with the same value in `groups` stay in one fold."""
        config = self._config()
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        check_consistent_length(y, groups)
        self.classes_, classes, counts = np.unique(y, return_inverse=True, return_counts=True)
        require(len(counts) > 1, "y holds one class only; give samples of both")
        require(len(counts) == 2, "Only binary classification is supported.")
        require(
            self.image_shape is None or np.prod(self.image_shape) == X.shape[1],
            f"image_shape {self.image_shape} does not hold the {X.shape[1]} features of X",
        )
        self.rare_class_ = int(counts[1] <= counts[0])
        self.rare_odds_ = counts.min() / counts.max()
        # One window's trees meet every pixel in turn, so pixels must share a scale.
        self.bin_edges_ = [_bin_edges(X)] * X.shape[1] if self.windows else [*map(_bin_edges, X.T)]
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        groups = None if groups is None else np.asarray(groups)
        self.forest_, growth = fit_deep_forest(
            self._images(X), classes == self.rare_class_, groups, config, rng
        )
        self.n_levels_ = len(self.forest_.levels)
        self.level_scores_ = np.array(growth.quality)
        return self

    def predict_proba(self, X: Any) -> Float[np.ndarray, "sample 2"]:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        rare = self.forest_.predict(self._images(X)).astype(np.float64).clip(0, 1)
        if self.correct_prior and self.undersample:
            rare = self.rare_odds_ * rare / (self.rare_odds_ * rare + 1 - rare)
        second = rare if self.rare_class_ else 1 - rare
        return np.column_stack([1 - second, second])

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _config(self) -> DeepForestConfig:
        require(self.image_shape or not self.windows, "windows needs image_shape")
        forest = ForestConfig(self.n_estimators, self.max_depth or 0, self.min_samples_leaf)
        return DeepForestConfig(
            scanning=ScanningConfig(tuple(self.windows), overlap=0.5),
            cascade=CascadeConfig(2, self.max_levels, self.patience, self.tol, forest),
            stop_on=self.stop_on,
            folds=self.n_folds,
            undersample=self.undersample,
        )

    def _images(self, X: np.ndarray) -> UInt8[np.ndarray, "sample height width channel"]:
        binned = np.empty(X.shape, np.uint8)
        for column, edges in enumerate(self.bin_edges_):
            binned[:, column] = np.searchsorted(edges, X[:, column])
        height, width = (self.image_shape or (1, 1))[:2]
        return binned.reshape(len(X), height, width, -1)


def _bin_edges(values: np.ndarray) -> Float[np.ndarray, " edge"]:
    """At most 255 edges: between the distinct values, or between quantiles if there are more."""
    levels = np.unique(values)
    if len(levels) > 256:
        levels = np.unique(np.quantile(values, np.linspace(0, 1, 256)))
    return (levels[:-1] + levels[1:]) / 2
