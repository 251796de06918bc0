"""How much of something is usual at each place.

The footage is cut into episodes, and each gives its highest value at each place. What several
episodes reach is usual; what one or two reach is not, so anomalies in the footage teach nothing.
"""

from typing import NamedTuple

import cv2
import numpy as np

_TREND_QUANTILE = 0.7
_VISITS_TO_TRUST = 5


class Episodes(NamedTuple):
    peaks: np.ndarray  # [episode, channel, rows, columns]
    visited: np.ndarray  # bool [episode, rows, columns]: something moved there

    def visits(self, reach: int = 1) -> np.ndarray:
        """How many episodes came within `reach` of each place."""
        return nearby(self.visited.astype(np.uint8), reach).sum(axis=0)


def nearby(maps: np.ndarray, reach: int) -> np.ndarray:
    """The highest value within `reach` places, over the last two axes."""
    kernel = np.ones((2 * reach + 1,) * 2, np.uint8)
    flat = maps.reshape(-1, *maps.shape[-2:])
    return np.reshape([cv2.dilate(one, kernel) for one in flat], maps.shape)


def recurring(episodes: Episodes, share: float, reach: int) -> np.ndarray:
    """[channel, rows, columns]: what is reached nearby in this share of visits, and in two at least."""
    descending = -np.sort(-nearby(episodes.peaks, reach), axis=0)
    rank = np.maximum(np.rint(episodes.visits(reach) * share).astype(int), 1)
    return np.take_along_axis(descending, np.minimum(rank, len(descending) - 1)[None, None], 0)[0]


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
        line = _quantile_line(rows, peaks[chosen], count) if len(rows) > 10 else np.zeros(count)
        lines.append(np.maximum(line, max(line.max() / 5, least)))
    return np.array(lines)[..., None]


def when_visited(episodes: Episodes, least: float, share: float = 0.1) -> np.ndarray:
    """Each place's own level, drawn towards the perspective line where it has had few visits."""
    trend = perspective(episodes, least)
    own = np.maximum(recurring(episodes, share, reach=1), np.maximum(0.4 * trend, least))
    trust = (visits := episodes.visits()) / (visits + _VISITS_TO_TRUST)
    return np.exp(softened(trust * np.log(own) + (1 - trust) * np.log(trend)))


def softened(maps: np.ndarray, places: float = 1.0) -> np.ndarray:
    return np.array([cv2.GaussianBlur(one.astype(np.float32), (0, 0), places) for one in maps])


def _quantile_line(rows: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """Quantile regression by reweighted least squares, at rows 0 to `count`."""
    weights, slack = np.ones(len(rows)), 0.01 * values.mean() + 1e-9
    for _ in range(20):
        centre, level = np.average(rows, weights=weights), np.average(values, weights=weights)
        # The added term keeps one narrow lane from tilting the whole picture.
        spread = np.average((rows - centre) ** 2, weights=weights) + 2
        slope = np.average((rows - centre) * (values - level), weights=weights) / spread
        residual = values - level - slope * (rows - centre)
        side = np.where(residual > 0, _TREND_QUANTILE, 1 - _TREND_QUANTILE)
        weights = side / np.maximum(np.abs(residual), slack)
    return level + slope * (np.arange(count) - centre)
