"""Whole videos with the events' boxes drawn in, above a strip of the score curve."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from jvad.phrases import clock
from jvad.progress import Advance, bar, warn
from jvad.report.drawing import ScoreStrip, draw_box, draw_caption, fitted_size
from jvad.report.shots import footage
from jvad.report.spans import threshold
from jvad.store.run import Run
from jvad.video.background import in_background
from jvad.video.source import Frame, Source, Span
from jvad.video.writing import VideoWriter

_LONGEST_SIDE = 1280


def annotate(run: Run, sources: Mapping[str, Source] | None = None) -> list[Path]:
    """Write `annotated/<name>.mp4` for each video whose footage is at hand."""
    paths = []
    with bar("Annotating", sum(video.frames for video in run.videos)) as advance:
        for video in run.videos:
            if source := footage(run, video.name, sources):
                paths.append(run.path / "annotated" / f"{video.name}.mp4")
                _annotate_video(run, video.name, source, paths[-1], advance)
            else:
                warn(f"{video.name} is not annotated: its footage is gone, changed, or features.")
    return paths


def _annotate_video(run: Run, name: str, source: Source, path: Path, advance: Advance) -> None:
    video, rows, events = run.video(name), run.evidence(name), run.events_of(name)
    times_s, frames = np.array(rows["time_s"]), np.array(rows["frame"])
    size = fitted_size(video.width, video.height, _LONGEST_SIDE)
    spans = [(event.start_s, event.end_s) for event in events]
    strip = ScoreStrip(times_s, run.scores(name), threshold(run, name), spans, size[0])
    decoded = (
        (frame, frame.render(*size, True).copy())
        for frame in source.frames([Span(times_s[0], times_s[-1] + 1e-3)])
        if isinstance(frame, Frame) and frame.render
    )
    ahead = list(reversed(events))
    with VideoWriter(path, video.fps) as writer:
        for frame, picture in in_background(decoded):
            while ahead and ahead[-1].end_frame < frame.number:
                ahead.pop()
            if ahead and ahead[-1].start_frame <= frame.number:
                box = rows["box"][frames.searchsorted(frame.number)]
                draw_box(picture, box, (video.width, video.height))
                draw_caption(picture, f"{clock(frame.time_s)}  {ahead[-1].reason}")
            writer.write(np.vstack([picture, strip.at(frame.time_s)]), frame.time_s)
            advance(1)
