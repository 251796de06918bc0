"""Intervals from resampling whole videos.

Frames of one video rise and fall together, so resampling frames would claim far too much certainty.
"""

from collections.abc import Sequence

import numpy as np

from jvad.evaluation.frames import LabelledScores

Interval = tuple[float, float]

RESAMPLES = 2000
_PERCENTILES = (2.5, 97.5)


def resample_counts(videos: int, seed: int) -> np.ndarray:
    """How often each video is drawn in each resample: `[RESAMPLES, videos]`."""
    return np.random.default_rng(seed).multinomial(videos, np.full(videos, 1 / videos), RESAMPLES)


def resampled_micro_aucs(videos: Sequence[LabelledScores], counts: np.ndarray) -> np.ndarray:
    """The exact micro AUC of each resample that holds both classes.

    An AUC is the share of (anomalous, normal) frame pairs that are in the right order. Counting
    those once for each pair of videos makes every resample a small matrix product, with no sort.
    """
    positives = [video.known_scores[video.known_anomalous] for video in videos]
    negatives = [video.known_scores[~video.known_anomalous] for video in videos]
    owner = np.repeat(np.arange(len(videos)), [len(scores) for scores in positives])
    pooled = np.concatenate(positives)
    order = np.argsort(pooled)  # Searching for sorted values is several times faster.
    pooled, owner = pooled[order], owner[order]
    ordered_pairs = np.zeros((len(videos), len(videos)))
    for column, scores in enumerate(map(np.sort, negatives)):
        below = (scores.searchsorted(pooled, "left") + scores.searchsorted(pooled, "right")) / 2
        ordered_pairs[:, column] = np.bincount(owner, below, len(videos))
    weights = counts.astype(np.float64)
    pairs = (weights @ [len(p) for p in positives]) * (weights @ [len(n) for n in negatives])
    return ((weights @ ordered_pairs) * weights).sum(axis=1)[pairs > 0] / pairs[pairs > 0]


def micro_auc_interval(videos: Sequence[LabelledScores], seed: int) -> Interval | None:
    """The 95% percentile interval, or None with fewer than two labelled videos."""
    labelled = [video for video in videos if len(video.known_scores)]
    if len(labelled) < 2:
        return None
    return _central(resampled_micro_aucs(labelled, resample_counts(len(labelled), seed)))


def macro_auc_interval(videos: Sequence[LabelledScores], seed: int) -> Interval | None:
    """The 95% percentile interval, or None with fewer than two videos that have an AUC."""
    values = np.array([video.auc for video in videos if video.auc is not None])
    if len(values) < 2:
        return None
    return _central(resample_counts(len(values), seed) @ values / len(values))


def _central(values: np.ndarray) -> Interval | None:
    if not len(values):
        return None
    low, high = np.percentile(values, _PERCENTILES)
    return float(low), float(high)
