"""Follows the camera through a video, so that no method takes its troubles for events."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise

import cv2
import numpy as np

from jvad.camera.looks import THUMBNAIL, Looks
from jvad.video.chunks import IGNORED_GREY, Chunk
from jvad.video.region import Region

_JUMP = 0.06  # median change of log brightness from one frame to the next
_GAIN_SLACK = 0.04  # smaller differences from the fitted brightness are left alone
_MAX_GAIN = np.log(2.5)
_RECOVERY = 1.25  # a lost view must match this much better to count as found


class Condition(IntEnum):
    """Stored in runs: add to the end only."""

    USUAL = 0
    COVERED = 1
    MOVED = 2
    RELIT = 3


REASONS = {
    Condition.COVERED: "camera covered or dark",
    Condition.MOVED: "camera moved, or another view",
    Condition.RELIT: "lighting change",
}


@dataclass(frozen=True, eq=False)
class Camera:
    """The ways that a view has looked, and how unlike them all a frame must be to have lost it."""

    looks: Looks
    lost_below: float  # 0 for a view with too little fixed detail to tell

    def blind_to(self, region: Region) -> "Camera":
        """The same camera, with the region's ignored places painted out as they are in pictures."""
        ignored = region.ignored_at(THUMBNAIL.width, THUMBNAIL.height)
        if ignored is None:
            return self
        paint = Looks.of(np.full((1, 1, 1), IGNORED_GREY, np.uint8)).brightness
        painted = np.where(ignored, paint, self.looks.brightness)
        return Camera(Looks.from_brightness(painted), self.lost_below)

    def follow(self, chunks: Iterable[Chunk]) -> Iterator[tuple[Chunk, Condition]]:
        """The pictures at the fitted brightness, cut wherever the camera's condition changes.

        A jump in lighting is a cut too, so nothing is compared across it. The chunk after one is
        `RELIT`; the footage goes on as usual.
        """
        state = _State(self)
        for chunk in chunks:
            seen = Looks.of(chunk.data)
            similarity = seen.similarity(self.looks)
            steps = [
                state.step(seen.brightness[i], similarity[i], seen.detail[i], chunk.fresh and not i)
                for i in range(len(seen))
            ]
            cuts, conditions, gains = zip(*steps, strict=True)
            data = np.stack([_scaled(*pair) for pair in zip(chunk.data, gains, strict=True)])
            for a, b in pairwise(sorted({0, *np.flatnonzero(cuts), len(data)})):
                yield Chunk(data[a:b], chunk.frames[a:b], chunk.times[a:b], cuts[a]), conditions[a]


class _State:
    def __init__(self, camera: Camera) -> None:
        self._camera = camera
        self._previous = camera.looks.brightness[0]
        self._look = 0
        self._condition = Condition.USUAL

    def step(
        self, brightness: np.ndarray, similarity: np.ndarray, detail: float, fresh: bool
    ) -> tuple[bool, Condition, float]:
        """Whether a cut comes before this frame, its condition, and the gain that evens it out."""
        camera, best = self._camera, int(similarity.argmax())
        was_lost = self._condition != Condition.USUAL
        level = camera.lost_below * (_RECOVERY if was_lost else 1)
        condition = Condition.USUAL
        if level and similarity[best] < level:
            covered = detail < camera.looks.detail.min() / 2
            condition = Condition.COVERED if covered else Condition.MOVED
        changed = condition != self._condition
        relit = not fresh and _median(np.abs(brightness - self._previous)) > _JUMP
        self._previous, self._condition = brightness, condition
        if condition != Condition.USUAL:
            return fresh or changed, condition, 1.0
        if cut := fresh or changed or relit:
            self._look = best
        excess = _median(brightness - camera.looks.brightness[self._look])
        excess = np.sign(excess) * np.clip(abs(excess) - _GAIN_SLACK, 0, _MAX_GAIN)
        return cut, Condition.RELIT if relit and not changed else condition, float(np.exp(-excess))


def _median(values: np.ndarray) -> float:
    """Of every other row and column, which is four times quicker and as good."""
    sample = np.sort(values[::2, ::2], axis=None)
    return float(sample[len(sample) // 2])


def _scaled(picture: np.ndarray, gain: float) -> np.ndarray:
    return picture if gain == 1 else cv2.convertScaleAbs(picture, alpha=gain)
