"""Running the rows of some recipes, and keeping the table up to date."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec

from jvad.config import as_settings, flattened
from jvad.errors import InputError, JvadError, require
from jvad.paths import PathLike, as_paths
from jvad.progress import warn
from jvad.store.files import locked, replacing, require_ours, write_record
from jvad.video.source import fingerprint_of
from jvad.workflows.bench.measuring import finished, measure
from jvad.workflows.bench.recipes import Row, read_rows, require_matches
from jvad.workflows.bench.results import KIND, RECORD, Results, RowResult, Summary
from jvad.workflows.bench.splits import Dataset, Split
from jvad.workflows.bench.table import as_markdown

TABLE = "results.md"


@dataclass
class _Job:
    """A row, and how far it has come."""

    row: Row
    wanted: bool
    dataset: Dataset | None
    result: RowResult


def bench(
    recipes: PathLike | Sequence[PathLike],
    data: PathLike | Sequence[PathLike],
    out: PathLike,
    *,
    only: str | Sequence[str] = (),
    seeds: Sequence[int] | None = None,
    settings: Mapping[str, Any] | None = None,
    run: bool = True,
) -> Results:
    """Run the recipes' rows on the datasets in `data`, and write `results.md` and `results.json`.

    `only` picks rows by parts of `method/config/split`; `seeds` and `settings` change the picked
    rows. What `out` already holds is not run again, and without `run` nothing is. A row that fails
    has its `problem` noted, and the others go on.
    """
    folder = Path(out)
    roots = as_paths(data)
    for root in roots:
        require(root.is_dir(), f"{root}: there is no such folder. --data holds the datasets.")
    require_ours(folder, RECORD, KIND)
    rows, patterns = read_rows(recipes), [only] if isinstance(only, str) else only
    require_matches(rows, patterns)
    opened, jobs = cache(partial(_open, roots)), []
    for row in rows:
        if wanted := not patterns or any(map(row.matches, patterns)):
            changed = {**row.settings, **dict(flattened(settings or {}))}
            row = replace(row, seeds=tuple(seeds or row.seeds), settings=changed)
        jobs.append(_plan(row, wanted, opened, folder))
    runnable = [job for job in jobs if job.wanted and job.dataset]
    if run and not runnable:
        raise InputError(next(job.result.problem for job in jobs if job.wanted))
    with locked(folder):
        results = _publish(jobs, folder)
        for job in runnable if run else ():
            try:
                _run(job, folder, partial(_publish, jobs, folder))
            except JvadError as error:
                warn(f"{job.row.name}: {error}")
                job.result = replace(job.result, problem=str(error))
            results = _publish(jobs, folder)
    return results


def _open(roots: Sequence[Path], split: Split) -> Dataset | str:
    """The data, or what is wrong with it."""
    found = split.locate(roots)
    if found is None:
        return f"--data has no folder {split.folder} with {', '.join(split.paths)} in it."
    try:
        return split.open(found)
    except InputError as error:
        return str(error)


def _plan(row: Row, wanted: bool, opened: Callable[[Split], Dataset | str], out: Path) -> _Job:
    """Check the row's settings, and gather what `out` holds of it."""
    require(0 < len(row.seeds) == len({*row.seeds}), f"{row.name}: give seeds, and each only once.")
    try:
        config, *_ = (as_settings(row.recipe(seed).config) for seed in row.seeds)
    except InputError as error:
        raise InputError(f"{row.name}: {error}") from None
    found = opened(row.split)
    dataset, folder = (None if isinstance(found, str) else found), None
    if dataset:
        facts = config, msgspec.to_builtins(row.split), dataset.fingerprint, version("jvad")
        folder = f"rows/{re.sub(r'[^A-Za-z0-9]+', '-', row.name)}-{fingerprint_of(*facts)[:8]}"
    result = RowResult(
        name=row.name,
        method=row.method,
        config_name=row.config_name,
        settings=dict(row.settings),
        config=config,
        split_name=row.split_name,
        split=row.split,
        data_fingerprint=dataset.fingerprint if dataset else None,
        folder=folder,
        cost=row.cost,
        published=row.published,
        planned_seeds=row.seeds,
        problem=found if wanted and isinstance(found, str) else None,
    )
    return _Job(row, wanted, dataset, _gathered(result, out))


def _run(job: _Job, out: Path, publish: Callable[[], Results]) -> None:
    assert job.dataset
    for seed in job.row.seeds:
        folder = _seed_folder(job.result, seed, out)
        if not finished(folder):
            measure(job.row, job.dataset, seed, folder)
        job.result = _gathered(job.result, out)
        publish()


def _gathered(result: RowResult, out: Path) -> RowResult:
    planned = result.planned_seeds if result.folder else ()
    done = [own for seed in planned if (own := finished(_seed_folder(result, seed, out)))]
    return replace(result, seeds=done, summary=Summary.of(done) if done else None)


def _seed_folder(result: RowResult, seed: int, out: Path) -> Path:
    return out / f"{result.folder}/seed{seed}"


def _publish(jobs: Sequence[_Job], out: Path) -> Results:
    results = Results(rows=[job.result for job in jobs])
    write_record(out / RECORD, results)
    with replacing(out / TABLE) as file:
        file.write(as_markdown(results))
    return results
