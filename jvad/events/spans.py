"""Stretches of frames, as their first and last indices."""

import numpy as np


def runs(flags: np.ndarray) -> np.ndarray:
    """First and last index [runs, 2] of each stretch of true values."""
    edges = np.flatnonzero(np.diff(flags.astype(np.int8), prepend=0, append=0))
    return edges.reshape(-1, 2) - (0, 1)


def merged(spans: np.ndarray, positions: np.ndarray, gap: float) -> np.ndarray:
    """Join index spans [n, 2] that are less than `gap` apart, in the units of `positions`."""
    if not len(spans):
        return spans
    apart = positions[spans[1:, 0]] - positions[spans[:-1, 1]] >= gap
    return np.column_stack([spans[np.r_[True, apart], 0], spans[np.r_[apart, True], 1]])
