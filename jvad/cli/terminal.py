"""What commands print: results on stdout; progress, notes and errors on stderr."""

import logging
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

from jvad.phrases import clock, counted
from jvad.progress import shown_on

if TYPE_CHECKING:
    from rich.console import Console

    from jvad.store.run import Run
    from jvad.workflows.model import Model

_LISTED = 10


@cache
def console(stderr: bool = False) -> "Console":
    """Prints text as it is: a file's name is never markup."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def plain(text: str) -> str:
    """Without the control characters by which a file's name could drive the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "\ufffd", text)


def say(text: str, style: str = "", stderr: bool = False) -> None:
    console(stderr).print(plain(text), style=style, soft_wrap=True)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage(), "yellow" if record.levelno > logging.INFO else "dim", stderr=True)


@contextmanager
def working() -> Iterator[None]:
    """Show the notes and progress bars of the enclosed work."""
    from rich import progress

    display = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=console(stderr=True),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
        disable=not console(stderr=True).is_terminal,
    )
    log, handler = logging.getLogger("jvad"), _Notes()
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    log.propagate = False  # Orbax and TFDS put a handler on the root, which would print it twice
    try:
        with shown_on(display):
            yield
    finally:
        log.removeHandler(handler)
        log.propagate = True


def show_run(run: "Run") -> None:
    """The top events, what the user should know, and where the files are."""
    from rich import box
    from rich.table import Table

    footage = clock(sum(video.duration_s for video in run.videos))
    say(
        f"{counted(len(run.events), 'event')} in {counted(len(run.videos), 'video')} ({footage})",
        "bold",
    )
    if run.events:
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
        for heading in ("#", "Video", "From", "To", "Score", "Reason"):
            is_text = heading in ("Video", "Reason")
            table.add_column(heading, justify="left" if is_text else "right", overflow="fold")
        for rank, event in enumerate(run.events[:_LISTED], 1):
            times = clock(event.start_s), clock(event.end_s)
            table.add_row(
                str(rank), plain(event.video), *times, f"{event.peak_score:.3g}", event.reason
            )
        console().print(table)
    elif run.record.calibrated:
        rate = run.record.false_alarms_per_hour * 10
        command = f"jvad events {shlex.quote(str(run.path))} --false-alarms-per-hour {rate:g}"
        say(f"To see weaker ones: {command}")
    for line in [*run.caveats[:3], *_problems(run)]:
        say(line, "yellow")
    say(f"Events: {run.path / 'events.csv'}")
    say(f"Scores: {run.path / 'scores'}")
    if (run.path / "report.html").exists():
        say(f"Report: {run.path / 'report.html'}", "bold")


def _problems(run: "Run") -> list[str]:
    lines = []
    for video in run.record.videos:
        if video.problem:
            lines.append(
                f"{'Skipped ' if video.status == 'skipped' else video.name + ': '}{video.problem}"
            )
        if gaps := video.not_analysed:
            spans = [
                f"{clock(gap.start_s)} to {clock(gap.end_s)} ({gap.cause})" for gap in gaps[:3]
            ]
            more = f" and {len(gaps) - 3} more" if len(gaps) > 3 else ""
            lines.append(f"{video.name}: not analysed from {', '.join(spans)}{more}.")
    if len(lines) > _LISTED:
        return [*lines[:_LISTED], f"{len(lines) - _LISTED} more are in {run.path / 'run.json'}."]
    return lines


def show_model(model: "Model") -> None:
    say(f"Fitted {model.method} on {clock(model.record.footage_s)} of footage.", "bold")
    for line in dict.fromkeys(view.calibration.caveat(1.0) for view in model.views):
        if line:
            say(line, "yellow")
    if model.path:
        say(f"Model: {model.path}")
