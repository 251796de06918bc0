"""Measuring one seed of one row. Each step leaves a record, and a recorded step is not redone."""

import platform
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jvad.data.names import some_of
from jvad.errors import require
from jvad.progress import note
from jvad.runtime import start_jax
from jvad.store.files import read_record, write_record
from jvad.store.run import Run
from jvad.threads import cores
from jvad.workflows.bench.recipes import Row
from jvad.workflows.bench.splits import Dataset, Trial
from jvad.workflows.evaluate import evaluate
from jvad.workflows.fit import fit
from jvad.workflows.scan import scan

_STEP, _SEED, _FORMAT = "jvad bench step", "jvad bench seed", 1
_RESULT = "result.json"


@dataclass(frozen=True, kw_only=True)
class Step:
    """What one fit or one scan cost. One that was resumed has no times: they would flatter it."""

    kind: str = _STEP
    format: int = _FORMAT
    wall_s: float | None
    cpu_s: float | None
    hardware: str


@dataclass(frozen=True)
class FoldCost:
    fit: Step
    scan: Step
    frames: int


@dataclass(frozen=True, kw_only=True)
class SeedResult:
    kind: str = _SEED
    format: int = _FORMAT
    seed: int
    metrics: dict[str, Any]  # as `jvad evaluate --json` prints them, over all folds together
    folds: list[FoldCost]
    versions: dict[str, str]


def finished(folder: Path) -> SeedResult | None:
    path = folder / _RESULT
    return read_record(path, SeedResult, _SEED, _FORMAT) if path.exists() else None


def measure(row: Row, dataset: Dataset, seed: int, folder: Path) -> SeedResult:
    """Fit, scan and evaluate in `folder`, which gets `fold<i>/model` and `fold<i>/run`."""
    start_jax()  # once a process, and so no part of any one fit's time
    runs, costs = [], []
    maps = any(labels.masks for labels in dataset.scored_labels.videos.values())
    for index, trial in enumerate(dataset.trials):
        fold = f", fold {index + 1} of {len(dataset.trials)}" if len(dataset.trials) > 1 else ""
        note(f"{row.name}, seed {seed}{fold}")
        run, cost = _run_trial(row, trial, seed, maps, folder / f"fold{index}")
        runs.append(run)
        costs.append(cost)
    folds = len(runs) if len(runs) > 1 else None
    result = SeedResult(
        seed=seed,
        metrics=evaluate(runs, dataset.scored_labels, folds=folds).as_dict() | {"name": row.name},
        folds=costs,
        versions={name: version(name) for name in ("jvad", "jax")},
    )
    write_record(folder / _RESULT, result)
    return result


def hardware() -> str:
    """The processor, the cores that may be used, and the accelerator if there is one."""
    import jax

    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    text = f"{next(names, platform.machine())}, {cores()} cores"
    devices = jax.devices()
    if devices[0].platform == "cpu":
        return text
    return f"{len(devices)} x {devices[0].device_kind}; {text}"


def _run_trial(row: Row, trial: Trial, seed: int, maps: bool, folder: Path) -> tuple[Run, FoldCost]:
    model, run, split = folder / "model", folder / "run", row.split

    def fitting() -> None:
        skipped = fit(
            trial.fitted,
            model,
            method=row.method,
            labels=trial.labels,
            config=row.config,
            settings=row.settings,
            seed=seed,
            crop=split.crop,
            end=split.fit_s,
        ).skipped
        _require_all_read(list(skipped))

    def scanning() -> None:
        done = scan(trial.scored, run, model=model, report=False, maps=maps, start=split.fit_s)
        _require_all_read([video.name for video in done.record.videos if not video.frames])

    fitted = _once(fitting, folder / "fit.json", resumes_from=folder / "model.partial")
    scanned = _once(scanning, folder / "scan.json", resumes_from=run)
    opened = Run.open(run)
    return opened, FoldCost(fitted, scanned, sum(video.frames for video in opened.videos))


def _once(work: Callable[[], None], record: Path, resumes_from: Path) -> Step:
    if record.exists():
        return read_record(record, Step, _STEP, _FORMAT)
    whole = not any(resumes_from.glob("[!.]*"))
    wall_s, cpu_s = time.perf_counter(), time.process_time()
    work()
    step = Step(
        wall_s=time.perf_counter() - wall_s if whole else None,
        cpu_s=time.process_time() - cpu_s if whole else None,
        hardware=hardware(),
    )
    write_record(record, step)
    return step


def _require_all_read(skipped: list[str]) -> None:
    require(
        not skipped,
        f"{some_of(skipped)} could not be read, and a figure without it would be another split's.",
    )
