"""Where in the picture a map points."""

import cv2
import numpy as np


def peak_box(heat: np.ndarray) -> tuple[float, float, float, float]:
    """The patch around a map's peak that stands well above its low point, in fractions."""
    low, high, _, peak = cv2.minMaxLoc(heat)
    if high <= low:
        return 0.0, 0.0, 0.0, 0.0
    above = (heat >= low + 0.6 * (high - low)).astype(np.uint8)
    x, y, width, height = cv2.floodFill(above, None, peak, 2, flags=8)[3]
    rows, columns = heat.shape
    return x / columns, y / rows, width / columns, height / rows
