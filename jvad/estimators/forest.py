"""Binary decision trees over 8-bit features, stored as arrays and evaluated without branching.

Walking a tree costs a mispredicted branch at most nodes. Here every sample meets every split
instead, which is a handful of byte-wide vector instructions for 32 or 64 samples at once. Leaves
are numbered left to right and splits are listed parents first. Each sample holds the number of the
leftmost leaf that it may still reach. It has arrived at a split exactly when that number is the
split's own first leaf, and it goes right by jumping to the first leaf of the right branch.

The cost grows with the size of a tree, not its depth, so the gain is largest for small trees.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, UInt8

# Every call has the same few shapes, so that forests share their compiled code.
_SAMPLES_A_CALL = 2048
_TREES_A_CALL = 8
_SPLITS_A_STEP = 8


@dataclass(frozen=True, eq=False)
class Forest:
    """Trees laid end to end. A tree with n splits has n + 1 leaves, numbered from 0."""

    split_counts: Int[np.ndarray, " tree"]
    feature: Int[np.ndarray, " split"]
    threshold: UInt8[np.ndarray, " split"]
    """A sample goes right when its feature is greater than this."""
    first_leaf: Int[np.ndarray, " split"]
    first_right_leaf: Int[np.ndarray, " split"]
    positive_share: Float[np.ndarray, " leaf"]

    @classmethod
    def from_sklearn(cls, tree: Any) -> Self:
        """A forest of one, from the `tree_` of a depth-first classifier fitted on byte values."""
        is_leaf = tree.children_left < 0
        leaves_before = (np.cumsum(is_leaf) - is_leaf).astype(np.int32)
        return cls(
            split_counts=np.array([np.count_nonzero(~is_leaf)], np.int32),
            feature=tree.feature[~is_leaf].astype(np.int32),
            threshold=np.floor(tree.threshold[~is_leaf]).astype(np.uint8),
            first_leaf=leaves_before[~is_leaf],
            first_right_leaf=leaves_before[tree.children_right[~is_leaf]],
            positive_share=tree.value[is_leaf, 0, 1].astype(np.float32),
        )

    @classmethod
    def joined(cls, forests: Sequence[Self]) -> Self:
        """One forest of all the trees. For forests of equal size it predicts their mean."""
        names = [field.name for field in fields(cls)]
        return cls(*(np.concatenate([getattr(each, name) for each in forests]) for name in names))

    def to_arrays(self, prefix: str) -> dict[str, np.ndarray]:
        return {f"{prefix}/{field.name}": getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], prefix: str) -> Self:
        return cls(*(arrays[f"{prefix}/{field.name}"] for field in fields(cls)))

    @cached_property
    def _groups(self) -> list["_TreeGroup"]:
        # Trees of like size go together, since a group takes as long as its largest.
        order = np.argsort(self.split_counts, kind="stable")
        starts = range(0, len(order), _TREES_A_CALL)
        return [_group(self, order[start : start + _TREES_A_CALL]) for start in starts]


def predict(
    forests: Sequence[Forest], features: UInt8[np.ndarray, "sample feature"]
) -> Float[np.ndarray, "sample forest"]:
    """Each forest's probability of the positive class: the mean over its trees."""
    sums = np.empty((len(features), len(forests)), np.float32)
    for start in range(0, len(features), _SAMPLES_A_CALL):
        rows = features[start : start + _SAMPLES_A_CALL]
        padded = np.zeros((_SAMPLES_A_CALL, features.shape[1]), np.uint8)
        padded[: len(rows)] = rows
        columns = _transposed(padded)
        totals = [_total(forest, columns) for forest in forests]
        sums[start : start + len(rows)] = np.stack(totals, axis=1)[: len(rows)]
    return sums / np.array([len(forest.split_counts) for forest in forests], np.float32)


class _TreeGroup(NamedTuple):
    """A few trees side by side, padded with splits that no sample passes and leaves worth 0."""

    steps: Int[Array, ""]
    feature: Int[Array, "split tree"]
    threshold: UInt8[Array, "split tree"]
    first_leaf: Int[Array, "split tree"]
    first_right_leaf: Int[Array, "split tree"]
    positive_share: Float[Array, "leaf tree"]


def _group(forest: Forest, trees: Int[np.ndarray, " tree"]) -> _TreeGroup:
    counts = forest.split_counts
    most_splits = int(counts[trees].max())
    capacity = 256
    while capacity <= most_splits:
        capacity *= 16
    # The narrower the leaf numbers, the more samples fit in a vector register.
    leaf_type = np.min_scalar_type(capacity - 1)

    def table(values: np.ndarray, lengths: np.ndarray, dtype: Any, fill: int = 0) -> np.ndarray:
        ends = np.cumsum(lengths)
        padded = np.full((capacity, _TREES_A_CALL), fill, dtype)
        for column, tree in enumerate(trees):
            padded[: lengths[tree], column] = values[ends[tree] - lengths[tree] : ends[tree]]
        return padded

    tables = (
        np.int32(-(-most_splits // _SPLITS_A_STEP)),
        table(forest.feature, counts, np.int32),
        table(forest.threshold, counts, np.uint8, fill=255),
        table(forest.first_leaf, counts, leaf_type),
        table(forest.first_right_leaf, counts, leaf_type),
        table(forest.positive_share, counts + 1, np.float32),
    )
    return _TreeGroup(*jax.device_put(tables))


_transposed = jax.jit(jnp.transpose)


def _total(forest: Forest, columns: UInt8[Array, "feature sample"]) -> Float[Array, " sample"]:
    total: Any = np.zeros(_SAMPLES_A_CALL, np.float32)
    for group in forest._groups:
        total = _add_votes(total, group, columns)
    return total


@jax.jit
def _add_votes(
    total: Float[Array, " sample"], group: _TreeGroup, columns: UInt8[Array, "feature sample"]
) -> Float[Array, " sample"]:
    def step(index: Array, leaf: Int[Array, "tree sample"]) -> Int[Array, "tree sample"]:
        feature, threshold, first, first_right = (
            jax.lax.dynamic_slice_in_dim(table, index * _SPLITS_A_STEP, _SPLITS_A_STEP)
            for table in group[1:5]
        )
        for split in range(_SPLITS_A_STEP):
            values = jnp.take(columns, feature[split], axis=0, mode="clip")
            goes_right = (leaf == first[split, :, None]) & (values > threshold[split, :, None])
            leaf = jnp.where(goes_right, first_right[split, :, None], leaf)
        return leaf

    start = jnp.zeros((_TREES_A_CALL, columns.shape[1]), group.first_leaf.dtype)
    leaf = jax.lax.fori_loop(0, group.steps, step, start)
    for tree in range(_TREES_A_CALL):
        total += jnp.take(group.positive_share[:, tree], leaf[tree], mode="clip")
    return total
