"""Scored frames as they flow from a detector: a piece at a time."""

from typing import NamedTuple

import numpy as np


class Scored(NamedTuple):
    """Consecutive frames. `rows["map"]` indexes this piece's own `maps`."""

    rows: np.ndarray  # EVIDENCE [n]
    maps: np.ndarray | None
    fresh: bool

    def part(self, which: slice | np.ndarray) -> "Scored":
        maps = None if self.maps is None else self.maps[which]
        return _indexed(self.rows[which].copy(), maps, self.fresh)

    def followed_by(self, other: "Scored") -> "Scored":
        maps = None if self.maps is None else np.concatenate([self.maps, other.maps])
        return _indexed(np.concatenate([self.rows, other.rows]), maps, self.fresh)

    def held_over(self, frames: list[tuple[int, float]], fresh: bool) -> "Scored":
        """A row for each (number, time): that of the last of ours at or before it, or our first."""
        numbers, times = zip(*frames, strict=True)
        rows = self.rows[np.maximum(np.searchsorted(self.rows["frame"], numbers, "right") - 1, 0)]
        rows["frame"], rows["time_s"] = numbers, times
        return Scored(rows, self.maps, fresh)


def _indexed(rows: np.ndarray, maps: np.ndarray | None, fresh: bool) -> Scored:
    """A piece with a map for each row, or none."""
    if maps is not None:
        rows["map"] = np.arange(len(rows))
    return Scored(rows, maps, fresh)
