"""Marks on RGB pictures: boxes, heat, captions and the score strip."""

from collections.abc import Sequence

import cv2
import numpy as np

from jvad.report.outline import outline

AMBER = (255, 197, 61)
_INK = (14, 17, 22)
_CURVE = (195, 205, 224)
_THRESHOLD = (251, 146, 60)
_EVENT = (92, 66, 22)
_FONT = cv2.FONT_HERSHEY_SIMPLEX
# From the coolest that shows to the hottest: red, green, blue and opacity.
_HEAT = np.array([[120, 40, 200, 0], [230, 50, 90, 95], [255, 130, 20, 130], [255, 235, 90, 150]])


def fitted_size(width: int, height: int, longest: int) -> tuple[int, int]:
    """The size with no side above `longest`, in the even numbers that H.264 needs."""
    scale = min(longest / max(width, height), 1)
    return max(int(width * scale) // 2 * 2, 2), max(int(height * scale) // 2 * 2, 2)


def draw_box(picture: np.ndarray, box: Sequence[float], source_size: tuple[int, int]) -> None:
    """Outline a box, given in pixels of a source that `picture` is a scaled copy of."""
    x, y, width, height = np.multiply(box, np.tile(np.divide(picture.shape[1::-1], source_size), 2))
    if width and height:
        corners = (round(x), round(y)), (round(x + width), round(y + height))
        cv2.rectangle(picture, *corners, AMBER, 1 + picture.shape[1] // 500)


def draw_caption(picture: np.ndarray, text: str) -> None:
    """Write a line in the top left corner."""
    scale = max(picture.shape[1] / 1400, 0.4)
    (width, height), below = cv2.getTextSize(text, _FONT, scale, 1)
    cv2.rectangle(picture, (0, 0), (width + 12, height + below + 8), _INK, cv2.FILLED)
    cv2.putText(picture, text, (6, height + 5), _FONT, scale, AMBER, 1, cv2.LINE_AA)


def heat(cells: np.ndarray, highest: float | None = None) -> np.ndarray:
    """A map as RGBA, clear where it is ordinary and hottest at `highest`, or else its own peak."""
    cells = cells.astype(np.float32)
    ordinary = np.median(cells)
    share = (cells - ordinary) / (((cells.max() if highest is None else highest) - ordinary) or 1)
    stops = np.linspace(0.3, 1, len(_HEAT))
    return np.stack([np.interp(share, stops, channel) for channel in _HEAT.T], -1).astype(np.uint8)


def with_heat(picture: np.ndarray, rgba: np.ndarray) -> np.ndarray:
    """The picture under a `heat` layer that is stretched over all of it."""
    layer = cv2.resize(rgba, picture.shape[1::-1], interpolation=cv2.INTER_LINEAR)
    opacity = layer[..., 3:] / 255
    return (picture * (1 - opacity) + layer[..., :3] * opacity).astype(np.uint8)


class ScoreStrip:
    """A video's score curve, threshold and events, drawn once, with a mark at the present."""

    def __init__(
        self,
        times_s: np.ndarray,
        scores: np.ndarray,
        threshold: float | None,
        events: list[tuple[float, float]],
        width: int,
    ) -> None:
        height = max(width // 24, 20) * 2
        self._times = (times_s[0], max(times_s[-1], times_s[0] + 1e-3))
        self._picture = np.full((height, width, 3), _INK, np.uint8)
        for start_s, end_s in events:
            self._picture[:, self._column(start_s) : self._column(end_s) + 1] = _EVENT
        levels = [scores.min(), scores.max(), *([] if threshold is None else [threshold])]
        extremes, rows = (min(levels), max(levels) + 1e-9), (height - 4, 4)
        if threshold is not None:
            row = round(float(np.interp(threshold, extremes, rows)))
            self._picture[row, np.arange(width) % 8 < 5] = _THRESHOLD
        times_s, scores = outline(times_s, scores, width)
        points = [
            np.interp(times_s, self._times, (0, width - 1)),
            np.interp(scores, extremes, rows),
        ]
        line = np.column_stack(points).round().astype(np.int32)
        cv2.polylines(self._picture, [line], False, _CURVE, 1, cv2.LINE_AA)

    def at(self, time_s: float) -> np.ndarray:
        picture = self._picture.copy()
        column = self._column(time_s)
        picture[:, max(column - 1, 0) : column + 1] = 255
        return picture

    def _column(self, time_s: float) -> int:
        return round(float(np.interp(time_s, self._times, (0, self._picture.shape[1] - 1))))
