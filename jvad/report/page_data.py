"""What the page's script is told about each video and event."""

import base64
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

import cv2
import numpy as np

from jvad.events.finding import Event
from jvad.phrases import clock
from jvad.report import spans
from jvad.report.drawing import fitted_size, heat
from jvad.report.media import Media
from jvad.report.outline import TimeSpan, outline
from jvad.report.sensitivity import Sensitivity
from jvad.store.records import VideoRecord
from jvad.store.run import Run
from jvad.video.source import fingerprint_of

_CURVE_POINTS = 300_000  # shared among the videos, by their lengths
_FEWEST_POINTS, _MOST_POINTS = 60, 120_000
_HEAT_PIXELS = 96
_MAP_REACH_S = 1.0


def page_data(
    run: Run,
    control: Sensitivity,
    media: Mapping[Event, Media],
    labelled: Mapping[str, list[TimeSpan]],
) -> dict[str, Any]:
    frames = sum(video.frames for video in run.videos)
    numbers = {video.name: number for number, video in enumerate(run.videos)}
    videos = [
        _video(run, video, _CURVE_POINTS * video.frames // frames)
        | {
            "thresholds": [stop.thresholds[video.name] for stop in control.stops],
            "labelled": labelled.get(video.name, []),
        }
        for video in run.videos
    ]
    events = [
        _event(run, event, media.get(event))
        | {
            "video": numbers[event.video],
            "rank": rank,
            "level": control.first_stop[event],
            "tags": _tags(event, rank > len(run.events), labelled.get(event.video, [])),
        }
        for rank, event in enumerate(control.events, 1)
    ]
    levels = [stop.label for stop in control.stops]
    return {"videos": videos, "events": events, "levels": levels, "level": control.own_stop}


def data_url(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def map_near(run: Run, name: str, time_s: float) -> np.ndarray | None:
    """The saved map nearest to a time, if one is near enough to show the same thing."""
    rows, maps = run.evidence(name), run.maps(name)
    # NumPy's own search would first copy the whole column from disk.
    first, stop = (bisect_left(rows["time_s"], time_s + side * _MAP_REACH_S) for side in (-1, 1))
    mapped = rows[first:stop][rows["map"][first:stop] >= 0]
    if maps is None or not len(mapped):
        return None
    return np.array(maps[mapped["map"][np.abs(mapped["time_s"] - time_s).argmin()]], np.float32)


def _video(run: Run, video: VideoRecord, points: int) -> dict[str, Any]:
    rows, gaps = run.evidence(video.name), spans.gaps(run, video.name)
    points = min(max(points, _FEWEST_POINTS), _MOST_POINTS)
    times_s, scores = outline(rows["time_s"], rows["score"], points, gaps)
    return {
        "name": video.name,
        "key": fingerprint_of(video.footage, video.location),
        "size": (video.width, video.height),
        "map_extent": np.multiply(run.record.crop, (video.width, video.height) * 2).tolist(),
        "start_s": min([float(rows["time_s"][0]), *(start for start, _ in gaps)]),
        "end_s": max([float(rows["time_s"][-1]), *(end for _, end in gaps)]),
        "lowest": float(np.nanmin(scores)),
        "highest": float(np.nanmax(scores)),
        "times": base64.b64encode(times_s.astype("<f4").tobytes()).decode(),
        "scores": base64.b64encode(scores.astype("<f4").tobytes()).decode(),
        "gaps": gaps,
    }


def _event(run: Run, event: Event, media: Media | None) -> dict[str, Any]:
    started_at = run.video(event.video).started_at
    began = started_at and started_at + timedelta(seconds=event.start_s)
    described = {
        "start_s": round(event.start_s, 3),
        "end_s": round(event.end_s, 3),
        "peak_s": round(event.peak_s, 3),
        "start_frame": event.start_frame,
        "end_frame": event.end_frame,
        "peak_frame": event.peak_frame,
        "score": float(f"{event.peak_score:.4g}"),
        "box": event.box,
        "reason": event.reason,
        "wall_clock": began and f"{began:%Y-%m-%d %H:%M:%S %Z}".strip(),
        "remark": _remark(event, media),
    }
    if media is None or media.still is None:
        return described
    pictures = {"still": media.still, "usual": media.usual, "clip": media.clip}
    return described | pictures | {"heat": _heat_url(run, event) if event.box else None}


def _tags(event: Event, near_miss: bool, labelled: Sequence[TimeSpan]) -> list[str]:
    overlaps = any(start <= event.end_s and event.start_s <= end for start, end in labelled)
    tags = {"below this run's threshold": near_miss, "labelled anomalous": overlaps}
    return [tag for tag, applies in tags.items() if applies]


def _remark(event: Event, media: Media | None) -> str:
    if media is None or media.still is None:
        return f"No pictures. Open the video at {clock(event.peak_s)}."
    if media.clip_span is None:
        return "No clip"
    start_s, end_s = media.clip_span
    if start_s > event.start_s or end_s < event.end_s:
        return f"The clip shows the strongest {end_s - start_s:.0f} s, from {clock(start_s)}"
    return ""


def _heat_url(run: Run, event: Event) -> str | None:
    cells = map_near(run, event.video, event.peak_s)
    if cells is None:
        return None
    if max(cells.shape) > _HEAT_PIXELS:
        size = fitted_size(cells.shape[1], cells.shape[0], _HEAT_PIXELS)
        cells = cv2.resize(cells, size, interpolation=cv2.INTER_AREA)
    bgra = cv2.cvtColor(heat(cells), cv2.COLOR_RGBA2BGRA)
    return data_url(cv2.imencode(".png", bgra)[1].tobytes(), "image/png")
