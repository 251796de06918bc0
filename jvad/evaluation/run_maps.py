"""A run's saved maps beside the labels' masks, a few frames at a time."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from jvad.data.labels import ANOMALOUS, NORMAL, VideoLabels
from jvad.evaluation.localisation import MappedFrame, MappedVideo
from jvad.store.run import Run

_BATCH_FRAMES = 64


def mapped_video(run: Run, name: str, labels: VideoLabels) -> MappedVideo | None:
    """None unless the run kept every map, and the video has masks or is wholly normal."""
    if not run.record.maps or (labels.masks is None and labels.label != NORMAL):
        return None
    if run.maps(name) is None:
        return None
    # Masks cover the whole picture, but may have been drawn on a copy of another size.
    height, width = labels.masks.at([0]).shape[1:] if labels.masks else (1, 1)
    x, y, crop_width, crop_height = run.record.crop
    extent = (x * width, y * height, crop_width * width, crop_height * height)
    return MappedVideo(partial(_frames, run, name, labels), extent)


def _frames(run: Run, name: str, labels: VideoLabels) -> Iterator[MappedFrame]:
    """Known frames only. One that is labelled anomalous but has a blank mask cannot be judged."""
    evidence, maps = run.evidence(name), run.maps(name)
    assert maps is not None
    nothing = np.full(maps.shape[1:], np.finfo(np.float16).min, np.float32)
    for start in range(0, len(evidence), _BATCH_FRAMES):
        rows = evidence[start : start + _BATCH_FRAMES]
        truth = labels.at(rows["frame"], rows["time_s"])
        marked = rows["frame"][truth == ANOMALOUS]
        masks: Iterator[np.ndarray] = iter(
            labels.masks.at(marked) if labels.masks and len(marked) else ()
        )
        for index, label in zip(rows["map"], truth, strict=True):
            cells = maps[index].astype(np.float32) if index >= 0 else nothing
            if label == NORMAL:
                yield cells, None
            elif label == ANOMALOUS and (mask := next(masks)).any():
                yield cells, mask
