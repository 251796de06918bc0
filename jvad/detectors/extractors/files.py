"""Extracting into feature files. Finished work is kept, down to the clip."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from filelock import FileLock

from jvad import cache
from jvad.data.features import (
    FeatureFile,
    FeatureRecord,
    StoredRegion,
    Stretch,
    read_record,
    record_path,
)
from jvad.detectors.extractors.extractor import Extractor
from jvad.errors import InputError, require
from jvad.progress import Advance, bar
from jvad.store.files import replacing, write_record
from jvad.threads import in_threads
from jvad.video.chunks import Chunk, Clip, Timeline
from jvad.video.source import fingerprint_of

_CACHE = "features"
_MOST_DECODERS = 8


def is_extracted(extractor: Extractor, clip: Clip, path: Path) -> bool:
    record = read_record(path) if path.exists() else None
    return (
        record is not None
        and record.video_fingerprint == clip.fingerprint
        and record.provenance.matches(extractor.provenance)
    )


def cached_features(extractor: Extractor, clips: Sequence[Clip]) -> list[FeatureFile]:
    """Each clip's features from the user's cache, extracted first if they are not there."""
    folder = cache.cache_folder(_CACHE)
    paths = [folder / _key(extractor, clip) / "features.npy" for clip in clips]
    for path in paths:
        path.parent.mkdir(exist_ok=True)
        cache.used(path.parent)
    # Another fit on the same footage waits here, and then finds the work done.
    with FileLock(folder / ".lock"):
        problems = extract_clips(extractor, dict(zip(paths, clips, strict=True)))
    require(not problems, f"{next(iter(problems.values()), '')} Leave it out of the fit.")
    cache.trim(_CACHE)
    return [FeatureFile(clip.name, path) for clip, path in zip(clips, paths, strict=True)]


def extract_clips(extractor: Extractor, clips: dict[Path, Clip]) -> dict[str, str]:
    """Write each clip's feature file. Returns, by name, what is wrong with any that has none."""
    due = {path: clip for path, clip in clips.items() if not is_extracted(extractor, clip, path)}
    problems = {}

    def extract(path: Path, advance: Advance) -> None:
        try:
            _extract(extractor, due[path], path, advance)
        except _Unreadable as error:
            problems[due[path].name] = str(error)

    with bar("Extracting features", sum(clip.duration_s for clip in due.values())) as advance:
        # One video keeps a CPU busy, but it takes several decoders to feed an accelerator.
        in_threads(extract, due, advance, 1 if extractor.on_cpu else _MOST_DECODERS)
    return problems


class _Unreadable(InputError):
    """A fault of one video, which need not stop the others as a fault of the weights does."""


def _key(extractor: Extractor, clip: Clip) -> str:
    return fingerprint_of(clip.fingerprint, str(extractor.provenance))


def _extract(extractor: Extractor, clip: Clip, path: Path, advance: Advance) -> None:
    journal = _Journal(path.with_name(f".{path.stem}.{_key(extractor, clip)}.partial"))
    timeline = Timeline()
    coverage = _Coverage(timeline, 1 / clip.source.info.fps)
    reached_s = clip.spans[0].start_s
    for chunk in extractor.features(_pictures(extractor, clip, timeline), known=journal.count()):
        if chunk.data.size:
            journal.append(chunk.data.ravel())
        coverage.add(chunk)
        advance(chunk.times[0] - reached_s)
        reached_s = chunk.times[0]
    if not coverage.stretches:
        raise _Unreadable(f"{clip.source.location or clip.name}: no frame could be decoded.")
    record = FeatureRecord(
        provenance=extractor.provenance,
        region=StoredRegion.of(clip.region),
        video=clip.source.location,
        video_fingerprint=clip.fingerprint,
        info=clip.source.info,
        stretches=coverage.finish(),
        gaps=timeline.gaps,
    )
    # The array comes last, so that it is never found with another's record, or with none.
    path.unlink(missing_ok=True)
    write_record(record_path(path), record)
    journal.save_as(path)


def _pictures(extractor: Extractor, clip: Clip, timeline: Timeline) -> Iterator[Chunk]:
    try:
        yield from clip.chunks(extractor.picture, timeline=timeline)
    except InputError as error:
        raise _Unreadable(str(error)) from error


class _Journal:
    """Vectors on their way to a feature file: their width, and then their float32 bytes."""

    _HEADER_BYTES = 4

    def __init__(self, path: Path) -> None:
        self._path = path
        path.parent.mkdir(parents=True, exist_ok=True)

    def count(self) -> int:
        """The whole vectors in it. What an interruption left of another is cut off."""
        if not self._path.exists() or self._path.stat().st_size <= self._HEADER_BYTES:
            self._path.unlink(missing_ok=True)
            return 0
        with self._path.open("r+b") as file:
            row_bytes = 4 * int.from_bytes(file.read(self._HEADER_BYTES), "little")
            rows = (self._path.stat().st_size - self._HEADER_BYTES) // max(row_bytes, 1)
            file.truncate(self._HEADER_BYTES + rows * row_bytes if row_bytes else 0)
        return rows if row_bytes else 0

    def append(self, vector: np.ndarray) -> None:
        with self._path.open("ab") as file:
            header = b"" if file.tell() else len(vector).to_bytes(self._HEADER_BYTES, "little")
            file.write(header + vector.astype("<f4").tobytes())

    def save_as(self, path: Path) -> None:
        rows = self.count()
        with self._path.open("rb") as source, replacing(path, binary=True) as target:
            shape = rows, int.from_bytes(source.read(self._HEADER_BYTES), "little")
            header = {"descr": "<f4", "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(target, header)
            shutil.copyfileobj(source, target)
        self._path.unlink()


class _Coverage:
    """Which frames each clip covers: from its first to the next clip's, or to a cut."""

    def __init__(self, timeline: Timeline, frame_s: float) -> None:
        self._read, self._frame_s = timeline.frames, frame_s
        self._last = (0, 0.0)
        self.stretches: list[Stretch] = []

    def add(self, chunk: Chunk) -> None:
        while self._read and self._read[0][0] < chunk.frames[0]:
            self._last = self._read.popleft()
        if chunk.fresh:
            self._close(next_s=float(chunk.times[0]))
            self.stretches.append(Stretch([], []))
        self.stretches[-1].frames.append(int(chunk.frames[0]))
        self.stretches[-1].times_s.append(float(chunk.times[0]))

    def finish(self) -> list[Stretch]:
        self._last = self._read[-1]
        self._close(next_s=np.inf)
        return self.stretches

    def _close(self, next_s: float) -> None:
        if self.stretches:
            number, time_s = self._last
            self.stretches[-1].frames.append(int(number) + 1)
            self.stretches[-1].times_s.append(min(float(time_s) + self._frame_s, next_s))
