"""The speed that flow is measured against."""

import cv2
import numpy as np
from jaxtyping import Float

from jvad.detectors.amdn.config import PatchConfig

_SLOWEST = 0.005  # picture heights a second; stands in where nothing ever moved


def usual_speed(
    speeds: Float[np.ndarray, "frame height width"], config: PatchConfig
) -> Float[np.ndarray, "height width"]:
    """The paper's one figure for the whole picture or, with `perspective`, one for each place.

    A walker near the camera crosses more pixels than a cyclist far from it. A line over the rows
    models that, a local percentile knows roads from lawns, and each tempers the other's mistakes.
    """
    if not config.perspective:
        return np.full(speeds.shape[1:], max(np.quantile(speeds, 0.99), _SLOWEST), np.float32)
    reach = config.size_px // 2 + 1
    pooled = np.stack([cv2.blur(frame, (reach, reach)) for frame in speeds])
    line = _perspective_line(pooled.max(axis=2))[:, None]
    local = cv2.dilate(np.quantile(pooled, 0.995, axis=0), np.ones((reach, reach), np.uint8))
    local = cv2.GaussianBlur(local, (0, 0), config.size_px / 4)
    return np.sqrt(line * np.maximum(local, 0.3 * line)).astype(np.float32)


def _perspective_line(peaks: Float[np.ndarray, "frame row"]) -> Float[np.ndarray, " row"]:
    """A brisk speed for each row, fitted over the times at which something crossed that row."""
    busy = peaks > 0.1 * np.quantile(peaks.max(axis=1), 0.5) + _SLOWEST
    rows = np.flatnonzero(busy.any(axis=0))
    if len(rows) < 2:
        return np.full(peaks.shape[1], _SLOWEST)
    brisk = np.array([np.quantile(peaks[busy[:, row], row], 0.9) for row in rows])
    slope, intercept = np.polyfit(rows, brisk, 1, w=np.sqrt(busy.sum(axis=0)[rows]))
    line = intercept + slope * np.arange(peaks.shape[1])
    return line.clip(0.2 * brisk.max(), 2 * brisk.max())
