"""Spreads a scan's videos over a Dask cluster whose workers share the run's file system."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock

from jvad.errors import InputError, JvadError, require
from jvad.progress import bar, note
from jvad.runtime import start_jax
from jvad.store.model import Arrays, ModelRecord
from jvad.store.records import RECORD, VideoRecord
from jvad.video.chunks import Clip
from jvad.video.source import fingerprint_of
from jvad.workflows.model import Model, assembled
from jvad.workflows.scan_video import ScoreAll, VideoScan, skipped

_CONNECT_S = 10
_LOCKS = ".locks"
_models: dict[str, Model] = {}  # on a worker: the last one used, with its compiled programs


@dataclass(frozen=True)
class _Order:
    """A `VideoScan` as plain data. A detector's compiled functions cannot be sent."""

    record: ModelRecord
    arrays: Arrays
    run: Path
    all_maps: bool


@contextmanager
def connected(address: str | None, run: Path) -> Iterator[ScoreAll | None]:
    """What scores clips on the cluster, if one is named. A bad cluster is refused at once."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--cluster needs Dask: pip install distributed") from None
    try:
        client = Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(f"{address}: no Dask scheduler answers. Check --cluster.") from None
    with client:
        sees = client.run(Path.exists, run.absolute() / RECORD)
        require(
            all(sees.values()),
            f"Not every worker sees {run.absolute()}. Put --out on a file system that they share.",
        )
        note(f"Cluster: {len(sees)} workers." if sees else "Waiting for the cluster's workers.")
        yield partial(_score_all, client)


def _score_all(client: Any, task: VideoScan, clips: Sequence[Clip]) -> list[VideoRecord]:
    from dask import delayed
    from distributed import KilledWorker, as_completed
    from distributed.client import FutureCancelledError

    # As a task of its own the order is sent once, and unlike scattered data it outlives a worker.
    sent = _Order(task.model.record, task.model.arrays, task.run.absolute(), task.all_maps)
    order = client.compute(delayed(sent, traverse=False))
    # Dask would take a bare clip apart, and turn its named tuples into plain ones.
    due = {client.submit(partial(_score, _portable(c)), order, pure=False): c for c in clips}
    records = []
    with bar("Scanning", sum(clip.duration_s for clip in clips)) as advance:
        for future in as_completed(due, loop=client.loop):
            clip = due.pop(future)
            try:
                records.append(future.result())
            except KilledWorker:
                problem = f"{clip.source.location}: every worker that tried it died."
                records.append(skipped(clip.source, problem))
            except FutureCancelledError:
                raise JvadError("The cluster was lost. Run the same command to resume.") from None
            advance(clip.duration_s)
    shutil.rmtree(task.run / _LOCKS, ignore_errors=True)
    return records


def _portable(clip: Clip) -> Clip:
    """With an absolute path, since a worker has a working folder of its own."""
    path = getattr(clip.source, "path", None)
    if not isinstance(path, Path) or path.is_absolute():
        return clip
    return replace(clip, source=replace(clip.source, path=path.absolute()))  # type: ignore[type-var]


def _score(clip: Clip, order: _Order) -> VideoRecord:
    start_jax()
    model = _models.get(order.record.fingerprint)
    if model is None:
        _models.clear()
        model = _models[order.record.fingerprint] = assembled(order.record, order.arrays)
    task = VideoScan(model, order.run, order.all_maps)
    # A worker that was given up for dead, or one of an interrupted scan, may still be writing.
    with FileLock(order.run / _LOCKS / fingerprint_of(clip.name)):
        return task.finished(clip) or task(clip, lambda _: None)
