"""A score curve with few enough points to draw, and every peak still in it."""

from collections.abc import Sequence

import numpy as np

TimeSpan = tuple[float, float]


def outline(
    times_s: np.ndarray, scores: np.ndarray, points: int, gaps: Sequence[TimeSpan] = ()
) -> tuple[np.ndarray, np.ndarray]:
    """At most `points` of the curve's own points: the highest of each equal run of frames.

    A NaN score is added in the middle of each gap, so that no line is drawn across it.
    """
    times_s, scores = np.asarray(times_s), np.asarray(scores)
    if len(scores) > points:
        step = -(-len(scores) // points)
        runs = np.pad(scores, (0, -len(scores) % step), mode="edge").reshape(-1, step)
        kept = np.arange(len(runs)) * step + runs.argmax(axis=1)
        times_s, scores = times_s[kept], scores[kept]
    middles = np.sort([(start + end) / 2 for start, end in gaps])
    at = times_s.searchsorted(middles)
    return np.insert(times_s, at, middles), np.insert(scores.astype(np.float64), at, np.nan)
