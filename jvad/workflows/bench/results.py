"""The table as data: what `bench` returns, and `results.json` holds."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from jvad.workflows.bench.measuring import SeedResult
from jvad.workflows.bench.recipes import Published
from jvad.workflows.bench.splits import Split

KIND, FORMAT, RECORD = "jvad bench", 1, "results.json"
_METRICS = ("micro_auc", "macro_auc", "anomalous_videos_auc", "ap", "eer")
_NESTED = {
    "fold_mean_auc": ("cross_validation", "mean"),
    "fold_spread": ("cross_validation", "standard_deviation"),
    "pixel_auc": ("localisation", "pixel_auc"),
}


@dataclass(frozen=True)
class Spread:
    """Over the seeds. One seed has no standard deviation."""

    mean: float
    standard_deviation: float | None


@dataclass(frozen=True)
class Summary:
    """A row's seeds together. Metrics are fractions; those not defined are absent."""

    metrics: dict[str, Spread]
    fit_s: float | None  # the median over seeds and folds, by the clock
    fit_cpu_s: float | None
    frames_per_s: float | None  # of a whole scan, with decoding
    hardware: list[str]

    @classmethod
    def of(cls, seeds: Sequence[SeedResult]) -> "Summary":
        values = {name: [seed.metrics[name] for seed in seeds] for name in _METRICS}
        for name, (group, key) in _NESTED.items():
            values[name] = [(seed.metrics[group] or {}).get(key) for seed in seeds]
        folds = [fold for seed in seeds for fold in seed.folds]
        return cls(
            {name: _spread(found) for name, found in values.items() if None not in found},
            _median(fold.fit.wall_s for fold in folds),
            _median(fold.fit.cpu_s for fold in folds),
            _median(fold.scan.wall_s and fold.frames / fold.scan.wall_s for fold in folds),
            sorted({step.hardware for fold in folds for step in (fold.fit, fold.scan)}),
        )


@dataclass(frozen=True, kw_only=True)
class RowResult:
    name: str
    method: str
    config_name: str
    settings: dict[str, Any]  # the changes to that config
    config: dict[str, Any] = field(repr=False)  # every setting
    split_name: str
    split: Split
    data_fingerprint: str | None  # None: the data was not found
    folder: str | None  # in the output folder: `seed<n>/fold<i>/model` and `run`
    cost: str
    published: tuple[Published, ...]
    planned_seeds: tuple[int, ...]
    problem: str | None = None  # why it could not be run
    summary: Summary | None = None  # None until a seed is done
    seeds: list[SeedResult] = field(default_factory=list, repr=False)


@dataclass(frozen=True, kw_only=True)
class Results:
    kind: str = KIND
    format: int = FORMAT
    rows: list[RowResult]

    @property
    def complete(self) -> bool:
        """Whether every row that was asked for could be run."""
        return not any(row.problem for row in self.rows)


def _spread(values: Sequence[float]) -> Spread:
    return Spread(statistics.fmean(values), statistics.stdev(values) if len(values) > 1 else None)


def _median(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.median(known) if known else None
