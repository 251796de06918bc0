"""Spreads a scan's videos over the cores."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed

from jvad.progress import bar
from jvad.runtime import cores
from jvad.store.records import VideoRecord
from jvad.video.chunks import Clip
from jvad.workflows.scan_video import VideoScan

ScoreAll = Callable[[VideoScan, Sequence[Clip]], list[VideoRecord]]

_MAX_THREADS = 8  # past this the interpreter's lock is the limit, and each holds a decoder


def score_all(task: VideoScan, clips: Sequence[Clip]) -> list[VideoRecord]:
    """Threads suffice: decoding, flow and XLA all release the interpreter's lock."""
    stopping = threading.Event()

    def progressed(seconds: float) -> None:
        if stopping.is_set():
            raise CancelledError
        advance(seconds)

    with bar("Scanning", sum(clip.duration_s for clip in clips)) as advance:
        pool = ThreadPoolExecutor(min(cores(), _MAX_THREADS))
        try:
            return [
                f.result() for f in as_completed(pool.submit(task, c, progressed) for c in clips)
            ]
        finally:
            stopping.set()
            pool.shutdown(cancel_futures=True)
