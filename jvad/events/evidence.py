"""What is known about each frame once it is scored."""

import numpy as np

EVIDENCE = np.dtype(
    [
        ("frame", "<i4"),
        ("time_s", "<f8"),
        ("score", "<f4"),
        ("box", "<i2", 4),  # x, y, width, height in upright source pixels; zeros if there is none
        ("reason", "u1"),  # index into the method's reasons
        ("camera", "u1"),  # a `Condition`; any but the usual one overrides the reason
        ("map", "<i4"),  # row in the video's maps, or -1
    ]
)
