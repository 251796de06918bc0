"""How much of something is usual at each place.

The footage is cut into episodes, and each gives its highest value at each place. What several
episodes reach is usual; what one or two reach is not, so anomalies in the footage teach nothing.
"""

from typing import NamedTuple

import cv2
import numpy as np

VISITED = 0.1
"""The share of a place that moves when something is there."""

_OFFENCE = 1.6  # times the ordinary episode's excess
_MANY = 0.12  # of the episodes
_FEWEST_TO_COMPARE = 16


class Episodes(NamedTuple):
    peaks: np.ndarray  # [episode, channel, rows, columns]
    visited: np.ndarray  # bool [episode, rows, columns]: something moved there
    clock_s: np.ndarray  # [episode]; different videos are far apart on it

    def only(self, chosen: np.ndarray) -> "Episodes":
        return Episodes(*(field[chosen] for field in self))

    def counted_once(self, lasting_s: float, reach: int) -> "Episodes":
        """Without the episodes around each place's highest: a long occurrence fills several."""
        highest = nearby(self.peaks, reach).argmax(axis=0)
        apart_s = np.abs(self.clock_s[:, None, None, None] - self.clock_s[highest])
        return self._replace(peaks=np.where((apart_s > 0) & (apart_s < lasting_s), 0, self.peaks))

    def visits(self, reach: int = 1) -> np.ndarray:
        """How many episodes came within `reach` of each place."""
        return nearby(self.visited.astype(np.uint8), reach).sum(axis=0, dtype=int)


def nearby(maps: np.ndarray, reach: int) -> np.ndarray:
    """The highest value within `reach` places, over the last two axes."""
    kernel = np.ones((2 * reach + 1,) * 2, np.uint8)
    flat = maps.reshape(-1, *maps.shape[-2:])
    return np.reshape([cv2.dilate(one, kernel) for one in flat], maps.shape)


def recurring(episodes: Episodes, share: float, reach: int) -> np.ndarray:
    """[channel, rows, columns]: what this share of visits nearby reach, and two at least."""
    descending = -np.sort(-nearby(episodes.peaks, reach), axis=0)
    rank = np.maximum(np.rint(episodes.visits(reach) * share).astype(int), 1)
    return np.take_along_axis(descending, np.minimum(rank, len(descending) - 1)[None, None], 0)[0]


def anywhere(episodes: Episodes) -> np.ndarray:
    """[channel, 1, 1]: what a third of the episodes reach somewhere in the picture."""
    return np.quantile(
        episodes.peaks.max(axis=(2, 3), keepdims=True), 2 / 3, axis=0, method="lower"
    )


def perspective(episodes: Episodes, least: float) -> np.ndarray:
    """[channel, rows, 1]: a typical visit's peak, as a line over the rows of the picture.

    On flat ground, size and speed in the picture grow evenly from the horizon down.
    """
    count, lines = episodes.peaks.shape[2], []
    for peaks in episodes.peaks.swapaxes(0, 1):
        # Only the middle of each track: at its edges a place sees a part of the thing.
        crest = (peaks >= np.roll(peaks, 1, axis=1)) & (peaks >= np.roll(peaks, -1, axis=1))
        chosen = crest & episodes.visited
        rows = np.nonzero(chosen)[1]
        line = _median_line(rows, peaks[chosen], count) if len(rows) > 10 else np.zeros(count)
        lines.append(np.maximum(line, max(line.max() / 5, least)))
    return np.array(lines)[..., None]


def when_visited(episodes: Episodes, least: float) -> np.ndarray:
    """The perspective line, corrected by what each place has seen.

    A place that has repeatedly seen more is believed. One that has seen less may only have been
    visited little, so it is lowered by a small part.
    """
    trend = perspective(episodes, least)
    excess = np.log(np.maximum(recurring(episodes, share=0.05, reach=2) / trend, 0.5))
    correction = np.where(excess > 0, excess - np.minimum(excess / 5, 0.05), excess / 10)
    return np.maximum(trend * np.exp(softened(correction)), least)


def without_repeat_offenders(episodes: Episodes) -> Episodes:
    """Blank out the tracks far above the median visit to their place, if many episodes have one.

    `recurring` passes over a few anomalies. Unlabelled footage can hold the same one so often,
    such as bicycles on a footpath, that it would become usual.
    """
    median = np.maximum(perspective(episodes, least=0.1), softened(recurring(episodes, 0.5, 2)))
    excess = (episodes.peaks / median).max(axis=1)
    highest = excess.max(axis=(1, 2))
    busy = highest[highest > 0.7]
    if len(busy) < _FEWEST_TO_COMPARE:
        return episodes
    usual = np.quantile(busy, 0.35)
    offending = highest > _OFFENCE * usual
    if offending.sum() < _MANY * len(busy):
        return episodes
    tracks = offending[:, None, None] & (excess > usual)
    blank = nearby(tracks.astype(np.uint8), reach=2).astype(bool)
    peaks = np.where(blank[:, None], 0, episodes.peaks)
    return episodes._replace(peaks=peaks, visited=episodes.visited & ~blank)


def softened(maps: np.ndarray, places: float = 1.0) -> np.ndarray:
    return np.array([cv2.GaussianBlur(one.astype(np.float32), (0, 0), places) for one in maps])


def _median_line(rows: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """Median regression by reweighted least squares, at rows 0 to `count`."""
    weights, slack = np.ones(len(rows)), 0.01 * values.mean() + 1e-9
    for _ in range(20):
        centre, level = np.average(rows, weights=weights), np.average(values, weights=weights)
        # The added term keeps one narrow lane from tilting the whole picture.
        spread = np.average((rows - centre) ** 2, weights=weights) + 2
        slope = np.average((rows - centre) * (values - level), weights=weights) / spread
        residual = values - level - slope * (rows - centre)
        weights = 1 / np.maximum(np.abs(residual), slack)
    return level + slope * (np.arange(count) - centre)
