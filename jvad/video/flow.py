"""Dense optical flow, by dense inverse search (Kroeger et al. 2016)."""

import cv2
import numpy as np


def dense_flow(earlier: np.ndarray, later: np.ndarray, finest_scale: int = 1) -> np.ndarray:
    """Where each pixel of `earlier` is in `later`: float32 [n, height, width, (dx, dy)], in pixels.

    Both are uint8 [n, height, width], at least 32 pixels a side. The search stops at
    1 / 2**finest_scale of the resolution. Pairs are independent, so chunking changes nothing.
    """
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    search.setFinestScale(finest_scale)
    pairs = zip(np.ascontiguousarray(earlier), np.ascontiguousarray(later), strict=True)
    return np.stack([search.calc(first, second, None) for first, second in pairs])  # type: ignore[call-overload]
