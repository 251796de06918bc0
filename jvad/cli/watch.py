"""`jvad watch`."""

import json
import signal
import threading
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import jvad
from jvad.cli import options
from jvad.cli.terminal import working

_ENDINGS = (signal.SIGINT, signal.SIGTERM)


def watch(
    url: Annotated[
        str,
        Argument(
            metavar="URL",
            envvar="JVAD_STREAM",
            help="rtsp://..., http(s)://..., a device such as /dev/video0, or a video file.",
        ),
    ],
    model: Annotated[Path, Option("--model", metavar="MODEL", help="A model made by jvad fit.")],
    false_alarms_per_hour: Annotated[
        float, Option(metavar="RATE", help="Sensitivity: higher reports more.")
    ] = 1.0,
    clips: Annotated[
        Path | None, Option(metavar="DIR", help="Keep a clip of each event here.")
    ] = None,
    pre_roll: Annotated[
        float, Option(metavar="SECONDS", help="A clip starts this long before its event.")
    ] = 5.0,
    scores: Annotated[
        Path | None, Option(metavar="CSV", help="Write each frame's score to this new file.")
    ] = None,
    ignore: options.Ignore = None,
    end: Annotated[str | None, Option(metavar="TIME", help="Stop after this long.")] = None,
) -> None:
    """Watch a live camera, and print a JSON line as each event starts and ends.

    A lost stream is reconnected. Ctrl-C ends any open event, and then stops.
    """
    stop = threading.Event()
    with working():
        alerts = jvad.watch(
            url,
            model,
            false_alarms_per_hour=false_alarms_per_hour,
            clips=clips,
            pre_roll_s=pre_roll,
            scores=scores,
            ignore=ignore or (),
            end=end,
            stop=stop,
        )
        _set_on_signal(stop)
        for alert in alerts:
            print(json.dumps(_fields(alert)), flush=True)


def _set_on_signal(stop: threading.Event) -> None:
    def ask(*_: object) -> None:
        for number in _ENDINGS:
            signal.signal(number, signal.SIG_DFL)  # a second one ends it at once
        threading.Thread(target=stop.set).start()  # this thread may be holding the event's lock

    for number in _ENDINGS:
        signal.signal(number, ask)


def _fields(alert: "jvad.Alert") -> dict[str, object]:
    event = {k: round(v, 4) if isinstance(v, float) else v for k, v in asdict(alert.event).items()}
    if alert.type == "start":
        event |= {"end_s": None, "end_frame": None}
    return {
        "type": alert.type,
        "clock_time": alert.clock_time.isoformat(timespec="milliseconds"),
        **event,
        "clip": alert.clip and str(alert.clip),
        "dropped_frames": alert.dropped_frames,
    }
