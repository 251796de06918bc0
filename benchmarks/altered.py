"""A video with something done to each frame, without encoding it again."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from jvad.video.source import WHOLE, Frame, Gap, Info, Render, Source, Span, resized


@dataclass(frozen=True, eq=False)
class Altered(Source):
    name: str
    source: Source
    change: Callable[[np.ndarray, float], np.ndarray] = lambda picture, _: picture  # and its time
    scale: int = 1
    step: int = 1  # keep one frame in this many

    @property
    def location(self) -> str:
        return ""

    @property
    def info(self) -> Info:
        info = self.source.info
        width, height = info.width * self.scale, info.height * self.scale
        return replace(info, width=width, height=height, fps=info.fps / self.step)

    @property
    def fingerprint(self) -> str:
        return str(id(self))

    def frames(
        self, spans: Sequence[Span] = WHOLE, max_fps: float | None = None
    ) -> Iterator[Frame | Gap]:
        for frame in self.source.frames(spans):
            if isinstance(frame, Frame) and frame.render and not frame.number % self.step:
                render = partial(self._render, frame.render, frame.time_s)
                yield Frame(frame.number // self.step, frame.time_s, render)

    def _render(self, render: Render, time_s: float, *wanted) -> np.ndarray:
        whole = render(self.info.width, self.info.height, False)
        changed = np.clip(self.change(whole, time_s), 0, 255).astype(np.uint8)
        return resized(np.ascontiguousarray(changed), *wanted)
