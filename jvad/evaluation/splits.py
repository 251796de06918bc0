"""Splits by video, for methods that must see anomalies to learn.

UCSD, Avenue and UMN have no anomalous training videos. Such methods therefore train on part of the
test set, and their figures must never stand beside those of the official split.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from natsort import natsorted

from jvad.errors import require
from jvad.evaluation.frames import LabelledScores, micro_auc


@dataclass(frozen=True)
class Fold:
    """Names of the videos to learn from, and of those to score."""

    train: tuple[str, ...]
    test: tuple[str, ...]


@dataclass(frozen=True)
class CrossValidation:
    """Micro AUC in each fold, None where a fold holds one class, with their mean and spread."""

    aucs: tuple[float | None, ...]
    mean: float | None
    standard_deviation: float | None


def video_folds(names: Iterable[str], count: int = 3) -> list[Fold]:
    """Sort the videos, and put video i in fold i mod `count`."""
    ordered = natsorted(set(names))
    require(
        2 <= count <= len(ordered),
        f"Cannot split {len(ordered)} videos into {count} folds. "
        "Use at least 2 folds, and no more than there are videos.",
    )
    return [
        Fold(
            train=tuple(name for i, name in enumerate(ordered) if i % count != fold),
            test=tuple(ordered[fold::count]),
        )
        for fold in range(count)
    ]


def leave_one_out(names: Iterable[str]) -> list[Fold]:
    """One fold for each video."""
    distinct = set(names)
    return video_folds(distinct, len(distinct))


def cross_validation(videos: Sequence[LabelledScores], count: int) -> CrossValidation:
    """Score each of `video_folds` alone. The spread is the sample standard deviation."""
    by_name = {video.name: video for video in videos}
    aucs = tuple(
        micro_auc([by_name[name] for name in fold.test]) for fold in video_folds(by_name, count)
    )
    defined = [value for value in aucs if value is not None]
    return CrossValidation(
        aucs,
        mean=float(np.mean(defined)) if defined else None,
        standard_deviation=float(np.std(defined, ddof=1)) if len(defined) > 1 else None,
    )
