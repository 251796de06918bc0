"""Watching a live stream with a fitted model."""

import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from jvad.errors import InputError, require
from jvad.events.rules import Levels
from jvad.paths import PathLike
from jvad.progress import note
from jvad.runtime import start_jax
from jvad.store.run import require_rate
from jvad.store.writing import SCORE_HEADER, score_lines
from jvad.video.address import Address, is_stream
from jvad.video.chunks import Clip
from jvad.video.connections import connections
from jvad.video.feed import Feed
from jvad.video.files import VideoFile
from jvad.video.region import Area
from jvad.video.source import WHOLE, Source
from jvad.video.stills import ArrayVideo
from jvad.workflows.model import Model, View, load
from jvad.workflows.selection import Time, region_of, span_between
from jvad.workflows.watch_session import Alert as Alert
from jvad.workflows.watch_session import Session, Tally, live_scoring

MAX_PRE_ROLL_S = 30.0


def watch(
    url: PathLike,
    model: Model | PathLike,
    *,
    false_alarms_per_hour: float = 1.0,
    clips: PathLike | None = None,
    pre_roll_s: float = 5.0,
    scores: PathLike | None = None,
    ignore: Area | Sequence[Area] = (),
    end: Time | None = None,
    stop: threading.Event | None = None,
) -> Iterator[Alert]:
    """An alert at the start and at the end of each event, until `end` or until `stop` is set.

    `url` is an RTSP or HTTP address, a device, or a video file to try it on. A lost stream is
    reconnected. Clips go to the folder `clips`, and each frame's score to the new file `scores`.
    """
    require_rate(false_alarms_per_hour)
    require(0 <= pre_roll_s <= MAX_PRE_ROLL_S, f"--pre-roll must be from 0 to {MAX_PRE_ROLL_S:g}.")
    require(scores is None or not Path(scores).exists(), f"{scores} exists. Name a new file.")
    require(clips is None or not Path(clips).is_file(), f"{clips} is a file. --clips is a folder.")
    end_s, stopping = span_between(None, end).end_s, stop or threading.Event()
    fitted = model if isinstance(model, Model) else load(model)
    levels = [_levels(view, false_alarms_per_hour) for view in fitted.views]
    if fitted.config.events.rule != "calibrated":
        note("This model's event rule needs a whole video. Live, the calibrated one is used.")

    def is_over(time_s: float) -> bool:
        return stopping.is_set() or time_s >= end_s - 1e-6

    def alerts() -> Iterator[Alert]:
        _warm_up(fitted)
        tally, scored, timer = Tally(), None, None
        with ExitStack() as held:
            for source, sample in held.enter_context(closing(_sources(url, fitted, stopping))):
                region = region_of([source], None, ignore, fitted.region)
                index = fitted.view_of(Clip(sample, WHOLE, region))
                fitted.views[index].detector.check(source)
                scored = scored or _score_writer(scores, held)
                recorder = None
                if clips is not None:
                    from jvad.workflows.watch_clips import LiveClips  # brings in the report

                    recorder = LiveClips(Path(clips), pre_roll_s, source.info)
                session = Session(source, tally, recorder, is_over)
                yield from session.alerts(fitted.views[index], region, levels[index], scored)
                if is_over(tally.time_s):
                    return
                if timer is None and end is not None:  # the stream may never come back
                    timer = threading.Timer(end_s - tally.time_s, stopping.set)
                    held.callback(timer.cancel)
                    timer.start()

    return alerts()


def _levels(view: View, false_alarms_per_hour: float) -> Levels:
    levels = view.calibration.levels(false_alarms_per_hour, view.detector.config.events.release)
    if levels is None:
        raise InputError(
            "This model has no threshold to watch with. Fit it on five minutes of footage or more."
        )
    return levels


def _warm_up(model: Model) -> None:
    """Compile before connecting, or the first seconds of the stream would be dropped."""
    start_jax()
    blank = ArrayVideo("blank", np.zeros((4, 64, 64), np.uint8), fps=1)
    for view in model.views:
        list(live_scoring(view, Clip(blank)))


def _sources(
    url: PathLike, model: Model, stop: threading.Event
) -> Generator[tuple[Source, Source]]:
    """Each connection, with footage by which to tell its view."""
    if not is_stream(url):
        path = Path(url)
        require(path.is_file(), f"{path}: neither a stream's address, a device nor a video file.")
        yield (file := VideoFile(path.stem, path)), file
        return
    address, max_fps = Address(str(url)), model.views[0].detector.picture.max_fps
    with closing(connections(address, stop)) as attempts:
        for packets in attempts:
            with Feed(str(address), packets, max_fps) as feed:
                if feed.first and feed.first.render:
                    picture = feed.first.render(feed.info.width, feed.info.height, False)
                    yield feed, ArrayVideo(feed.name, picture[None])


def _score_writer(path: PathLike | None, held: ExitStack) -> Callable[[np.ndarray], None]:
    if path is None:
        return lambda _: None
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    file = held.enter_context(Path(path).open("x", buffering=1, newline=""))  # noqa: SIM115
    file.write(SCORE_HEADER)
    return lambda rows: file.writelines(score_lines(rows))
