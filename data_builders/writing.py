"""Writing shards side by side, one record at a time."""

import logging
import os
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass, field
from logging.handlers import BufferingHandler
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from array_record.python.array_record_module import ArrayRecordWriter
from joblib.externals.loky import ProcessPoolExecutor

from data_builders.packing import Packer
from jvad.data.manifest import StoredVideo
from jvad.data.records import record_features
from jvad.progress import Advance, bar, warn
from jvad.threads import cores

_SHARD_BYTES = 32 << 20
_MAX_SHARDS = 128  # a reader keeps each one open
_WORTH_PROCESSES_BYTES = 256 << 20  # below this, starting them takes longer than the work
_MEMORY_BYTES = 1200 << 20  # for all workers together
_WORKER_BYTES = 160 << 20
_WORKER_BYTES_PER_SOURCE_PIXEL = 110  # the decoder's frames, and the copies of a record
_IDLE_S = 5  # a worker whose parent was killed ends after this


@dataclass
class Shard:
    """The example generator of one shard: whole videos, one after another."""

    packers: list[Packer] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)

    @property
    def raw_bytes(self) -> float:
        return sum(packer.raw_bytes for packer in self.packers)

    def __call__(self, advance: Advance = lambda _: None) -> Iterator[tuple[int, dict[str, Any]]]:
        self.starts = [0]
        for packer in self.packers:
            position = self.starts[-1]
            for record in packer.records(advance):
                yield position, record
                position += 1
            self.starts.append(position)


class Written(NamedTuple):
    record_count: int
    videos: list[StoredVideo]
    warnings: list[str]  # of a worker process, for its parent to show


def shards_of(packers: Sequence[Packer]) -> list[Shard]:
    """Consecutive videos, grouped into shards of about one size. No video is divided."""
    target = max(_SHARD_BYTES, sum(packer.raw_bytes for packer in packers) / _MAX_SHARDS)
    shards, filled = [Shard()], 0.0
    for packer in packers:
        if filled >= target:
            shards.append(Shard())
            filled = 0.0
        shards[-1].packers.append(packer)
        filled += packer.raw_bytes
    return shards


def write_shards(
    shards: dict[str, Shard], compression: str, workers: int | None
) -> dict[str, Written]:
    """Write each shard to the path that is its key.

    Serialising and compressing hold the interpreter's lock, so a large build takes processes. They
    are loky's, which are not forked and do not run the caller's script again.
    """
    raw_bytes = sum(shard.raw_bytes for shard in shards.values())
    workers = min(workers or _affordable_workers(list(shards.values())), len(shards))
    in_processes = workers > 1 and raw_bytes > _WORTH_PROCESSES_BYTES
    # The longest go first, so that the workers finish together.
    paths = sorted(shards, key=lambda path: -shards[path].raw_bytes)
    with TemporaryDirectory() as scratch, bar("Preparing", raw_bytes) as advance:
        # Shared with the workers: the bytes done of each shard, and last a flag to stop.
        status_file = Path(scratch, "status")
        status = np.memmap(status_file, np.int64, "w+", shape=len(paths) + 1)
        pool = ProcessPoolExecutor(workers, timeout=_IDLE_S) if in_processes else None
        with pool or ThreadPoolExecutor(workers) as executor:
            try:
                futures = [
                    executor.submit(_write, shards[p], p, compression, status_file, i, os.getpid())
                    for i, p in enumerate(paths)
                ]
                shown, pending = 0, set(futures)
                while pending:
                    done, pending = wait(pending, 0.25, FIRST_EXCEPTION)
                    for text in (text for future in done for text in future.result().warnings):
                        warn(text)
                    advance((total := int(status.sum())) - shown)
                    shown = total
            finally:
                status[-1] = 1
    return {path: future.result() for path, future in zip(paths, futures, strict=True)}


def _write(
    shard: Shard, path: str, compression: str, status_file: Path, slot: int, parent: int
) -> Written:
    status = np.memmap(status_file, np.int64, "r+")

    def advance(raw_bytes: float) -> None:
        if status[-1] or parent not in (os.getpid(), os.getppid()):
            raise CancelledError
        status[slot] += raw_bytes

    advance(0)
    logged = BufferingHandler(sys.maxsize)
    if os.getpid() != parent:
        log = logging.getLogger("jvad")
        log.handlers, log.propagate = [logged], False
    first = shard.packers[0]
    features = record_features(first.picture.colour, jpeg=first.jpeg_quality is not None)
    with closing(ArrayRecordWriter(path, f"group_size:1,{compression}")) as file:
        for _, record in shard(advance):
            file.write(features.serialize_example(record))
    starts = zip(shard.packers, shard.starts, strict=False)
    videos = [packer.entry(Path(path).name, start) for packer, start in starts]
    return Written(shard.starts[-1], videos, [record.getMessage() for record in logged.buffer])


def _affordable_workers(shards: list[Shard]) -> int:
    infos = [packer.video.clip.source.info for shard in shards for packer in shard.packers]
    pixels = max(info.width * info.height for info in infos)
    affordable = _MEMORY_BYTES // (_WORKER_BYTES + pixels * _WORKER_BYTES_PER_SOURCE_PIXEL)
    return max(min(cores(), affordable), 1)
