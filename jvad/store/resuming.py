"""Taking a run folder over from an earlier scan: what is kept, and what must go."""

import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from jvad.errors import InputError
from jvad.store.files import (
    DamagedRecord,
    locked,
    read_fields,
    read_record,
    require_ours,
    write_record,
)
from jvad.store.layout import VideoFiles
from jvad.store.records import FORMAT, KIND, RECORD, RunRecord, VideoRecord

_SUMMARIES = ("events.csv", "videos.csv", "report.html")


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Lock the folder as a run. Bad input leaves no new folder behind."""
    require_ours(folder, RECORD, KIND)
    existed = folder.exists()
    with locked(folder):
        new = not (folder / RECORD).exists()
        if new:
            write_record(folder / RECORD, RunRecord())
            (folder / "evidence").mkdir(exist_ok=True)
        try:
            with suppress(DamagedRecord):  # it is written anew, unless it is of a newer format
                read_record(folder / RECORD, RunRecord, KIND, FORMAT)
            yield
        except InputError:
            if new and not any((folder / n).exists() for n in ("model", "model.partial", "scores")):
                for name in (RECORD, ".lock"):
                    (folder / name).unlink(missing_ok=True)
                shutil.rmtree(folder / "evidence" if existed else folder, ignore_errors=True)
            raise


def begin(folder: Path, record: RunRecord) -> None:
    """Mark the run as under way, and remove whatever sums up an earlier one."""
    write_record(folder / RECORD, record)
    for name in _SUMMARIES:
        (folder / name).unlink(missing_ok=True)
    for part in ("scores", "evidence"):
        for leftover in list((folder / part).rglob(".*.partial")):
            leftover.unlink(missing_ok=True)
    shutil.rmtree(VideoFiles(folder, "any").explanation.parent, ignore_errors=True)


def earlier_run(folder: Path) -> RunRecord | None:
    """With the videos whose results are whole, if any are, even where the scan did not finish."""
    try:
        record = read_record(folder / RECORD, RunRecord, KIND, FORMAT)
    except DamagedRecord:
        return None
    found = (whole_video(VideoFiles(folder, name)) for name in _stored_names(folder))
    videos = [video for video in found if video and video.view < len(record.calibrations)]
    return replace(record, videos=videos) if videos else None


def whole_video(files: VideoFiles) -> VideoRecord | None:
    """The record of an earlier scoring, if its files are whole."""
    try:
        record = msgspec.convert(read_fields(files.record), VideoRecord)
        # A power cut can leave files that are named but empty.
        whole = (
            files.scores.stat().st_size > record.frames
            and len(np.load(files.evidence, mmap_mode="r")) == record.frames
        )
    except (OSError, ValueError, EOFError, msgspec.MsgspecError):
        return None
    return record if whole else None


def keep_only(folder: Path, names: Collection[str]) -> None:
    """Remove the results of all other videos."""
    for name in _stored_names(folder):
        if name not in names:
            VideoFiles(folder, name).remove()


def _stored_names(folder: Path) -> list[str]:
    anywhere = VideoFiles(folder, "any")
    stored = {
        path.relative_to(like.parent).as_posix().removesuffix(like.suffix)
        for like in (anywhere.record, anywhere.evidence)
        for path in like.parent.rglob(f"*{like.suffix}")
    }
    return sorted(stored)
