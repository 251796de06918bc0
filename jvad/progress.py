"""Progress bars and one-line notes. Silent until a front end shows them."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

Advance = Callable[[float], None]
"""Is told each amount of work done."""

_log = logging.getLogger("jvad")
_displays: "list[Progress]" = []


def note(text: str) -> None:
    """Tell the user one fact about the work."""
    _log.info("%s", text)


def warn(text: str) -> None:
    """Tell the user about something that may make the result worse than they expect."""
    _log.warning("%s", text)


@contextmanager
def bar(description: str, total: float | None) -> Iterator[Advance]:
    """A bar for as long as the block runs."""
    if not _displays:
        yield lambda _: None
        return
    display = _displays[-1]
    task = display.add_task(description, total=total)
    try:
        yield lambda amount: display.advance(task, amount)
    finally:
        display.remove_task(task)


@contextmanager
def shown_on(display: "Progress") -> Iterator[None]:
    """Draw the bars of the enclosed work on a Rich display."""
    _displays.append(display)
    try:
        with display:
            yield
    finally:
        _displays.pop()
