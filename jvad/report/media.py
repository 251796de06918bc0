"""Which events get pictures and a clip, and the files in `clips/` that hold them."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from jvad.errors import InputError
from jvad.events.finding import Event
from jvad.progress import Advance, bar, warn
from jvad.report.shots import ClipShot, Shot, StillShot, footage, median_shots, take, write_picture
from jvad.store.layout import CLIPS, VideoFiles
from jvad.store.run import Run
from jvad.threads import in_threads
from jvad.video.source import Source, Span, fingerprint_of

_LONGEST_CLIP_S = 10.0
_LEAD_S = 1.5  # a clip starts this long before its event, and ends this long after
_USUAL_PERIOD_S = 900.0  # light changes, so an event is compared with its own quarter of an hour
_USUAL_SAMPLES = 7
_PASSING_S = 8.0  # samples from less footage than this would keep the passers-by
_STILLS_PER_CLIP = 3
_NEAR_MISSES = 6
_MOST_ENCODERS = 4
_OUR_FILE = re.compile(r".*_[0-9a-f]{8}\.(jpg|mp4)")


@dataclass(frozen=True)
class Media:
    """An event's files, by their paths from the run folder."""

    still: str | None = None
    usual: str | None = None
    clip: str | None = None
    clip_span: Span | None = None


def default_clips(run: Run) -> int:
    """Enough for a short review, and few enough to cost a small share of the scan's time."""
    hours = sum(video.duration_s for video in run.videos) / 3600
    return int(np.clip(10 * hours, 15, 100))


def write_media(
    run: Run, events: Sequence[Event], clips: int, sources: Mapping[str, Source] | None = None
) -> dict[Event, Media]:
    """Clips of the first `clips` events, and stills of three times as many.

    A file's name says what it shows, so one that an earlier report made is used again.
    """
    events = events[: len(run.events) + _NEAR_MISSES]
    with_clip = set(events[:clips])
    by_video: dict[str, list[Event]] = defaultdict(list)
    for event in events[: _STILLS_PER_CLIP * max(clips, default_clips(run))]:
        by_video[event.video].append(event)

    def one_video(name: str, advance: Advance) -> tuple[dict[Event, Media], bool]:
        plan = _Plan(run, name)
        wanted = {event: plan.media(event, event in with_clip) for event in by_video[name]}
        source = footage(run, name, sources)
        try:
            if source:
                take(source, plan.shots)
        except InputError as error:
            warn(f"{error} Some events have no pictures.")
        advance(1)
        return {event: _existing(run, media) for event, media in wanted.items()}, bool(source)

    with bar("Cutting clips", len(by_video)) as advance:
        made = in_threads(one_video, by_video, advance, _MOST_ENCODERS)
    media = {event: files for own, _ in made for event, files in own.items()}
    if all(has_footage for _, has_footage in made):  # otherwise an old clip may be the only copy
        _remove_unused(run.path / CLIPS, media)
    return media


class _Plan:
    """Names one video's files, and lists the shots for those that are not there yet."""

    def __init__(self, run: Run, name: str) -> None:
        self._run, self._video = run, run.video(name)
        self._size = (self._video.width, self._video.height)
        self._rows = run.evidence(name)
        self._times = np.array(self._rows["time_s"])
        self._usual: dict[int, str] = {}
        self.shots: list[Shot] = []

    def media(self, event: Event, with_clip: bool) -> Media:
        still, path = self._file(f"{event.peak_s:.0f}s", ".jpg", event.peak_frame)
        if not path.exists():
            self.shots.append(StillShot(event.peak_s, self._size, partial(write_picture, path)))
        period = int(event.peak_s // _USUAL_PERIOD_S)
        if period not in self._usual:
            self._usual[period] = self._usual_look(period)
        return Media(still, self._usual[period], *(self._clip(event) if with_clip else ()))

    def _clip(self, event: Event) -> tuple[str, Span]:
        first_s, last_s = max(event.start_s - _LEAD_S, 0), event.end_s + _LEAD_S
        start_s = max(min(event.peak_s - _LONGEST_CLIP_S / 2, last_s - _LONGEST_CLIP_S), first_s)
        span = Span(start_s, min(start_s + _LONGEST_CLIP_S, last_s))
        rows = self._between(max(span.start_s, event.start_s), min(span.end_s, event.end_s))
        boxes = dict(zip(rows["frame"].tolist(), rows["box"].tolist(), strict=True))
        clip, path = self._file(f"{start_s:.0f}s", ".mp4", span, boxes)
        if not path.exists():
            self.shots.append(ClipShot(path, span, self._size, boxes))
        return clip, span

    def _usual_look(self, period: int) -> str:
        """From the calmest frame of each of several equal parts of the period."""
        # A last period may be too short to show anything but the event.
        start_s = min(period * _USUAL_PERIOD_S, self._times[-1] - _USUAL_PERIOD_S)
        rows = self._between(start_s, start_s + _USUAL_PERIOD_S)
        calm = rows["score"] <= self._run.levels(self._video.name).release
        if calm.sum() > _PASSING_S * self._video.fps:
            rows = rows[calm]
        parts = np.array_split(rows, min(_USUAL_SAMPLES, len(rows)))
        times_s = [float(part["time_s"][part["score"].argmin()]) for part in parts]
        usual, path = self._file("usual", ".jpg", period, self._video.fingerprint)
        if not path.exists():
            self.shots += median_shots(path, times_s, self._size)
        return usual

    def _between(self, start_s: float, end_s: float) -> np.ndarray:
        times = self._times
        return self._rows[times.searchsorted(start_s) : times.searchsorted(end_s + 1e-6)]

    def _file(self, what: str, suffix: str, *facts: object) -> tuple[str, Path]:
        """Its name in the page, and its path."""
        video = self._video
        digest = fingerprint_of(video.name, video.footage, *facts)[:8]
        name = f"{VideoFiles(self._run.path, video.name).clip_prefix}{what}_{digest}{suffix}"
        return name, self._run.path / name


def _existing(run: Run, media: Media) -> Media:
    names = (media.still, media.usual, media.clip)
    still, usual, clip = (name if name and (run.path / name).exists() else None for name in names)
    return Media(still, usual, clip, media.clip_span if clip else None)


def _remove_unused(folder: Path, media: Mapping[Event, Media]) -> None:
    used = {name for files in media.values() for name in (files.still, files.usual, files.clip)}
    for path in list(folder.glob("*")):
        if _OUR_FILE.fullmatch(path.name) and f"{CLIPS}/{path.name}" not in used:
            path.unlink()
