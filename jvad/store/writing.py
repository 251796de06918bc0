"""Writes a run folder: each video as it is scored, then the events."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from datetime import timedelta
from typing import NamedTuple

import numpy as np

from jvad.data.tables import write_table
from jvad.store.files import ArrayAppender, replacing, write_record
from jvad.store.layout import VideoFiles
from jvad.store.records import RECORD
from jvad.store.run import Run

SCORE_HEADER = "frame,time_s,score\n"
_EVENT_COLUMNS = (
    *("video", "start_s", "end_s", "start_frame", "end_frame", "peak_score"),
    *("x", "y", "width", "height", "reason", "clock_time"),
)
_FLOAT16_MAX = np.finfo(np.float16).max


class Written(NamedTuple):
    frames: int
    duration_s: float
    peak_score: float | None


def write_scores(
    files: VideoFiles,
    pieces: Iterable[tuple[np.ndarray, np.ndarray | None]],
    maps_above: float | None,
) -> Written:
    """Write pieces of evidence and their maps as they come.

    With `maps_above`, only a piece's strongest map is kept, and only if it scores above that.
    """
    files.remove()
    first_s, last_s, peak = np.inf, -np.inf, -np.inf
    with (
        replacing(files.scores) as table,
        replacing(files.evidence, binary=True) as evidence_file,
        replacing(files.maps, binary=True) as maps_file,
    ):
        evidence, kept_maps = ArrayAppender(evidence_file), ArrayAppender(maps_file)
        table.write(SCORE_HEADER)
        for rows, maps in pieces:
            if maps is not None:
                rows["map"] = _keep_maps(rows, maps, kept_maps, maps_above)
            evidence.append(rows)
            table.writelines(score_lines(rows))
            first_s, last_s = min(first_s, rows["time_s"][0]), rows["time_s"][-1]
            peak = max(peak, rows["score"].max())
    if not kept_maps.rows:
        files.maps.unlink()
    if not evidence.rows:
        files.remove()
        return Written(0, 0.0, None)
    return Written(evidence.rows, float(last_s - first_s), float(peak))


def score_lines(rows: np.ndarray) -> Iterator[str]:
    cells = zip(*(rows[name].tolist() for name in ("frame", "time_s", "score")), strict=True)
    return (f"{frame},{time_s:.3f},{score:.8g}\n" for frame, time_s, score in cells)


def _keep_maps(
    rows: np.ndarray, maps: np.ndarray, kept: ArrayAppender, above: float | None
) -> np.ndarray:
    """Append the maps worth keeping, and return where each row's now is."""
    wanted = np.arange(len(maps))
    if above is not None:
        best = rows[[rows["score"].argmax()]]
        wanted = best["map"][best["score"] > above]
    places = np.full(len(maps), -1)
    places[wanted] = kept.rows + np.arange(len(wanted))
    kept.append(maps[wanted].clip(-_FLOAT16_MAX, _FLOAT16_MAX).astype(np.float16))
    return places[rows["map"]]


def write_explanation(files: VideoFiles, rows: Mapping[str, np.ndarray]) -> None:
    with replacing(files.explanation, binary=True) as file:
        np.savez_compressed(file, allow_pickle=False, **rows)


def write_results(run: Run) -> None:
    """Write `events.csv`, `videos.csv` and last `run.json`."""
    rows = []
    for event in run.events:
        started_at = run.video(event.video).started_at
        clock = started_at and started_at + timedelta(seconds=event.start_s)
        rows.append(
            (
                *(event.video, round(event.start_s, 3), round(event.end_s, 3)),
                *(event.start_frame, event.end_frame, float(f"{event.peak_score:.6g}")),
                *(event.box or (None,) * 4),
                *(event.reason, clock and clock.isoformat(timespec="seconds")),
            )
        )
    with replacing(run.path / "events.csv") as file:
        write_table(file, _EVENT_COLUMNS, rows)
    counts = Counter(event.video for event in run.events)
    verdicts = [
        (video.name, None, 0, "not analysed")
        if video.peak_score is None
        else (
            video.name,
            float(f"{video.peak_score:.6g}"),
            counts[video.name],
            "anomalous" if counts[video.name] else "normal",
        )
        for video in run.record.videos
    ]
    with replacing(run.path / "videos.csv") as file:
        write_table(file, ("video", "peak_score", "events", "verdict"), verdicts)
    write_record(run.path / RECORD, run.record)
