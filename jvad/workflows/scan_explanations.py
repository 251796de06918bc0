"""A method's own pictures of a run's strongest events, for the report to draw."""

from collections.abc import Sequence
from dataclasses import replace

from jvad.errors import InputError
from jvad.events.finding import Event
from jvad.progress import warn
from jvad.store.layout import VideoFiles
from jvad.store.run import Run
from jvad.store.writing import write_explanation
from jvad.video.chunks import Clip
from jvad.video.source import Span
from jvad.workflows.model import Model

_VIDEOS = 5
_AROUND_S = 1.0


def save_explanations(run: Run, model: Model, clips: Sequence[Clip]) -> None:
    """Of the moments around the strongest event of each of the top few videos."""
    by_name = {clip.name: clip for clip in clips if clip.source.has_pictures}
    strongest: dict[str, Event] = {}
    for event in run.events:
        if event.video in by_name and len(strongest) < _VIDEOS:
            strongest.setdefault(event.video, event)
    for name, event in strongest.items():
        around = Span(max(event.peak_s - _AROUND_S, 0), event.peak_s + _AROUND_S)
        detector = model.views[run.video(name).view].detector
        try:
            rows = detector.explain(replace(by_name[name], spans=(around,)))
        except InputError as error:
            warn(f"{error} The method's own pictures of it are left out.")
            continue
        if rows:
            write_explanation(VideoFiles(run.path, name), rows)
