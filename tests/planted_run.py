"""Run folders made without a detector, so that what reads them can be tested on known values."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from jvad.events.calibration import Calibration, Tail
from jvad.events.evidence import EVIDENCE
from jvad.store.layout import VideoFiles
from jvad.store.records import RunRecord, VideoRecord
from jvad.store.run import Run
from jvad.store.writing import write_results, write_scores
from jvad.video.files import VideoFile
from jvad.video.source import Gap
from jvad.video.writing import write_video

FPS, WIDTH, HEIGHT, CELL = 10, 160, 120, 8
GROUND, OBJECT = 70, 240
BOX = (96, 40, 24, 32)
REASONS = ["faster than usual here", "stopped and stayed"]
# The threshold is 5 at one false alarm an hour, 4 at ten, and 2.4 at a hundred.
CALIBRATION = Calibration(36_000, Tail(1.0, math.sqrt(7 / math.log(10)), 10 ** (16 / 7)))


@dataclass(frozen=True)
class Planted:
    """A video in which a bright block stands in `BOX` during each (first, last, peak score)."""

    name: str
    events: list[tuple[int, int, float]] = field(default_factory=list)
    frames: int = 100
    reason: int = 0
    gaps: list[Gap] = field(default_factory=list)


def planted_run(folder: Path, videos: list[Planted], skipped=(), **record) -> Run:
    """Write the footage to `folder/footage`, and its run to `folder/run`."""
    records = [_write(folder, video) for video in videos]
    records += [
        VideoRecord(name=name, location="", status="skipped", problem="The file is empty.")
        for name in skipped
    ]
    base = RunRecord(
        finished=True, method="scene", reasons=REASONS, calibrations=[CALIBRATION], videos=records
    )
    run = Run(folder / "run", replace(base, **record)).at_rate(1.0)
    write_results(run)
    return run


def _write(folder: Path, video: Planted) -> VideoRecord:
    x, y, width, height = BOX
    pictures = np.full((video.frames, HEIGHT, WIDTH), GROUND, np.uint8)
    maps = np.zeros((video.frames, HEIGHT // CELL, WIDTH // CELL), np.float32)
    rows = np.zeros(video.frames, EVIDENCE)
    rows["frame"] = rows["map"] = np.arange(video.frames)
    rows["time_s"], rows["reason"] = rows["frame"] / FPS, video.reason
    rows["score"] = maps[:, 0, 0] = 1 + 0.2 * np.sin(rows["frame"])
    for first, last, peak in video.events:
        during = slice(first, last + 1)
        pictures[during, y : y + height, x : x + width] = OBJECT
        maps[during, y // CELL : (y + height) // CELL, x // CELL : (x + width) // CELL] = peak
        rows["score"][during], rows["box"][during] = peak - 0.1, BOX
        rows["score"][(first + last) // 2] = peak
    path = write_video(folder / "footage" / f"{video.name}.mp4", pictures, FPS)
    written = write_scores(VideoFiles(folder / "run", video.name), [(rows, maps)], None)
    return VideoRecord(
        name=video.name,
        location=str(path),
        status="damaged" if video.gaps else "done",
        not_analysed=video.gaps,
        width=WIDTH,
        height=HEIGHT,
        fps=FPS,
        frames=video.frames,
        duration_s=video.frames / FPS,
        peak_score=written.peak_score,
        footage=VideoFile(video.name, path).fingerprint,
    )
