"""The host's side of a training run: how far it is, what it measured, and when to stop."""

import math
import time
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np


@dataclass(frozen=True)
class Record:
    """Mean metrics of the batches since the last record, or of one validation."""

    step: int
    split: Literal["train", "validation"]
    metrics: dict[str, float]
    wall_time_s: float = field(default_factory=time.time, compare=False)


@dataclass
class History:
    """Saved with each checkpoint, so that a resumed run logs and stops as an unbroken one does."""

    step: int = 0
    data_position: Any = None
    records: list[Record] = field(default_factory=list)
    unrecorded: list[dict[str, float]] = field(default_factory=list)

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "History":
        return cls(**{**saved, "records": [Record(**record) for record in saved["records"]]})

    def record_training(self) -> None:
        if self.unrecorded:
            self.records.append(Record(self.step, "train", mean_metrics(self.unrecorded)))
            self.unrecorded = []

    def of(self, split: str) -> list[Record]:
        return [record for record in self.records if record.split == split]

    def best(self) -> Record | None:
        """The first validation with the lowest loss."""
        finite = [each for each in self.of("validation") if math.isfinite(each.metrics["loss"])]
        return min(finite, key=lambda record: record.metrics["loss"], default=None)

    def out_of_patience(self, patience: int) -> bool:
        best = self.best()
        if not patience or best is None:
            return False
        return sum(record.step > best.step for record in self.of("validation")) >= patience


def mean_metrics(
    each: list[dict[str, float]], weights: list[int] | None = None
) -> dict[str, float]:
    return {
        name: float(np.average([metrics[name] for metrics in each], weights=weights))
        for name in each[0]
    }
