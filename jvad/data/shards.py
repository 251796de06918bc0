"""The videos of a prepared dataset: footage like any other, with labels and random access."""

from bisect import bisect_left
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

import numpy as np
from etils import epath
from numpy.typing import ArrayLike, NDArray

from jvad.data.labels.types import Labels, VideoLabels
from jvad.data.manifest import StoredVideo, is_prepared, read_manifest
from jvad.paths import PathLike
from jvad.video.source import WHOLE, Frame, Gap, Info, Source, Span, resized

if TYPE_CHECKING:
    from jvad.data.records import Record

_EPSILON_S = 1e-6


@dataclass(frozen=True)
class PreparedVideo(Source):
    """One video in the shards. A position counts its stored pictures, which may be thinned."""

    name: str
    folder: str
    split: str
    stored: StoredVideo

    @property
    def location(self) -> str:
        return f"{self.folder}#{self.split}/{self.stored.name}"

    @property
    def info(self) -> Info:
        stored = self.stored
        return Info(stored.width, stored.height, stored.fps, stored.duration_s, stored.started_at)

    @property
    def fingerprint(self) -> str:
        return self.stored.fingerprint

    @property
    def labels(self) -> VideoLabels:
        labels = self.stored.labels
        masks = _StoredMasks(self) if labels.has_masks else None
        return VideoLabels(
            labels.spans, labels.rest, labels.whole, masks, may_overrun=labels.may_overrun
        )

    @property
    def picture_count(self) -> int:
        return sum(self.stored.runs)

    @property
    def runs(self) -> list[range]:
        """The stretches of positions that have no cut inside."""
        return [range(*ends) for ends in pairwise(accumulate(self.stored.runs, initial=0))]

    def pictures(self, positions: ArrayLike) -> NDArray[np.uint8]:
        """[n, height, width] or RGB [n, height, width, 3], as stored. Each record is read once."""
        wanted = np.asarray(positions, np.int64)
        if wanted.min() < 0 or wanted.max() >= self.picture_count:
            raise IndexError(f"{self.name} has {self.picture_count} pictures.")
        numbers = np.searchsorted(self._record_starts, wanted, side="right") - 1
        records = {number: self._record(number) for number in set(numbers.tolist())}
        rows = wanted - self._record_starts[numbers]
        return np.stack([records[n].picture(row) for n, row in zip(numbers, rows, strict=True)])

    def frames(
        self, spans: Sequence[Span] = WHOLE, max_fps: float | None = None
    ) -> Iterator[Frame | Gap]:
        for start_s, end_s in spans:
            gaps = deque(Gap(*gap) for gap in self.stored.gaps if start_s <= gap[0] < end_s)
            for frame in self._frames_from(start_s - _EPSILON_S):
                if frame.time_s >= end_s - _EPSILON_S:
                    break
                while gaps and gaps[0].start_s <= frame.time_s:
                    yield gaps.popleft()
                yield frame
            yield from gaps

    def timestamps(self) -> np.ndarray:
        if self.stored.evenly_timed:
            return np.arange(self.stored.frame_count) / self.stored.fps
        return super().timestamps()

    def _frames_from(self, start_s: float) -> Iterator[Frame]:
        first = self._record_holding("time_s", start_s) if start_s > 0 else 0
        for number in range(first, len(self._record_starts)):
            record = self._record(number)
            pictured = zip(record.vector("frame"), record.vector("time_s"), strict=True)
            held = zip(record.vector("held_frame"), record.vector("held_time_s"), strict=True)
            frames = [Frame(int(frame), float(time_s), None) for frame, time_s in held] + [
                Frame(int(frame), float(time_s), partial(_render, record, row))
                for row, (frame, time_s) in enumerate(pictured)
            ]
            yield from (frame for frame in sorted(frames) if frame.time_s >= start_s)

    @cached_property
    def _record_starts(self) -> NDArray[np.int64]:
        step = self.stored.record_pictures
        return np.array([start for run in self.runs for start in run[::step]], np.int64)

    def _record_holding(self, vector: str, value: float) -> int:
        """The last record that starts at or before a frame number or a time, or else the first."""
        later = range(1, len(self._record_starts))
        return bisect_left(later, True, key=lambda n: self._record(n).vector(vector)[0] > value)

    def _record(self, number: int) -> "Record":
        from jvad.data.records import Record

        stored = self.stored
        shard = f"{self.folder}/{stored.shard}"
        return Record(shard, stored.first_record + number, stored.fingerprint)


@dataclass(frozen=True)
class _StoredMasks:
    """A frame with no picture of its own has the mask of the picture before it."""

    video: PreparedVideo

    @property
    def frame_count(self) -> int:
        return self.video.stored.frame_count

    @property
    def fingerprint(self) -> str:
        return self.video.fingerprint

    def at(self, frames: ArrayLike) -> NDArray[np.bool_]:
        wanted, order = np.unique(frames, return_inverse=True)
        masks: list[np.ndarray] = []
        number = -1
        while len(masks) < len(wanted):
            frame, number = wanted[len(masks)], number + 1
            record = self.video._record(min(number, len(self.video._record_starts) - 1))
            # Frames are mostly asked for in order, and then the next record saves a search.
            if not record.vector("frame")[0] <= frame <= record.vector("frame")[-1]:
                number = self.video._record_holding("frame", frame)
                record = self.video._record(number)
            stored = record.vector("frame")
            stop = max(int(np.searchsorted(wanted, stored[-1], side="right")), len(masks) + 1)
            rows = np.searchsorted(stored, wanted[len(masks) : stop], side="right") - 1
            masks.extend(record.masks()[rows.clip(0)])
        return np.array(masks, bool)[order]


def prepared_videos(folder: PathLike, split: str) -> list[PreparedVideo]:
    """The videos of the `train` or `test` split, in the order in which they were given."""
    manifest = read_manifest(folder)
    split = manifest.split_for(split, folder)
    where = str(epath.Path(folder).resolve())
    return [PreparedVideo(video.name, where, split, video) for video in manifest.splits[split]]


def prepared_labels(folder: PathLike, split: str) -> Labels:
    videos = {video.name: video.labels for video in prepared_videos(folder, split)}
    return Labels(f"{folder} ({split} split)", videos, others=None)


def reopen(location: str) -> PreparedVideo | None:
    """The video with this `location`, if it is in a prepared dataset that is still there."""
    for mark in (index for index, character in enumerate(location) if character == "#"):
        folder, (split, _, name) = location[:mark], location[mark + 1 :].partition("/")
        if is_prepared(folder):
            stored = read_manifest(folder).splits.get(split, ())
            return next(
                (PreparedVideo(name, folder, split, v) for v in stored if v.name == name), None
            )
    return None


def _render(record: "Record", row: int, width: int, height: int, colour: bool) -> np.ndarray:
    return resized(record.picture(row), width, height, colour)
