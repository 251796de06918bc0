"""True regions and tracks, recovered from masks.

UCSD and Avenue give masks only. A region is a connected part of a frame's mask, and a track is a
chain of regions that overlap from one frame to the next. Published tracks were drawn separately,
so figures on these differ somewhat from published ones.
"""

import cv2
import numpy as np


def components(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the 8-connected parts of a boolean picture from 1.

    Returns the numbered picture, and each part's box as `[part, (left, top, right, bottom)]`.
    """
    _, numbered, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8), connectivity=8)
    corner, size = stats[1:, :2], stats[1:, 2:4]
    return numbered, np.hstack([corner, corner + size]).astype(np.float64)


def box_overlap(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Intersection over union of `[..., (left, top, right, bottom)]` boxes, which broadcast."""
    corner = np.maximum(first[..., :2], second[..., :2])
    shared = np.clip(np.minimum(first[..., 2:], second[..., 2:]) - corner, 0, None).prod(-1)
    areas = [(box[..., 2:] - box[..., :2]).prod(-1) for box in (first, second)]
    return shared / (areas[0] + areas[1] - shared)


class TrackLinker:
    """Takes one video's masks in order, and links their regions into tracks."""

    def __init__(self) -> None:
        self._parents: list[int] = []
        self._previous: np.ndarray | None = None
        self._previous_first = 0

    def add(self, mask: np.ndarray | None) -> np.ndarray:
        """The boxes of the next frame's regions. None is a frame with no anomaly."""
        if mask is None:
            self._previous = None
            return np.zeros((0, 4))
        numbered, boxes = components(mask)
        first = len(self._parents)
        self._parents.extend(range(first, first + len(boxes)))
        if self._previous is not None:
            both = (numbered > 0) & (self._previous > 0)
            for pair in np.unique(self._previous[both].astype(np.int64) << 32 | numbered[both]):
                before, now = divmod(int(pair), 1 << 32)
                root = self._root(self._previous_first + before - 1)
                self._parents[self._root(first + now - 1)] = root
        self._previous, self._previous_first = numbered, first
        return boxes

    def tracks(self) -> np.ndarray:
        """The track number, from 0, of every region so far."""
        roots = np.array([self._root(region) for region in range(len(self._parents))], np.int64)
        return np.unique(roots, return_inverse=True)[1]

    def _root(self, region: int) -> int:
        while self._parents[region] != region:
            region = self._parents[region]
        return region
