"""Hold back SIGTERM and Ctrl-C until a checkpoint is saved."""

import signal
import threading
from types import FrameType
from typing import Any, NoReturn


class Interruption:
    """Inside this context the first signal is only noted. A second acts at once."""

    def __init__(self) -> None:
        self.signal_number = 0
        self._earlier_handlers: dict[int, Any] = {}

    def __enter__(self) -> "Interruption":
        # Python lets no other thread set a handler.
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGTERM, signal.SIGINT):
                self._earlier_handlers[number] = signal.signal(number, self._note)
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._earlier_handlers.items():
            # None stands for a handler that was set outside Python and cannot be put back.
            signal.signal(number, signal.SIG_DFL if handler is None else handler)

    def _note(self, number: int, _: FrameType | None) -> None:
        self.signal_number = number
        self.__exit__()


def leave(signal_number: int) -> NoReturn:
    """End the program as the signal would have, but let callers clean up."""
    if signal_number == signal.SIGINT:
        raise KeyboardInterrupt
    raise SystemExit(128 + signal_number)
