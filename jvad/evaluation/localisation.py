"""Whether a method's maps point at the right place: the pixel-level criterion, RBDC and TBDC.

The first is from Mahadevan et al. (CVPR 2010), the others from Ramachandra and Jones (WACV 2020).
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from jvad.evaluation.curves import curve, has_both_classes
from jvad.evaluation.regions import TrackLinker, box_overlap, components

_MASK_SHARE = 0.4
_REGION_OVERLAP = 0.1
_TRACK_SHARE = 0.1
_BATCH_FRAMES = 128
_SAMPLED_CELLS = 64

# A frame's map, and its boolean mask in source pixels, which is None if the frame is normal.
MappedFrame = tuple[np.ndarray, np.ndarray | None]


@dataclass(frozen=True)
class MappedVideo:
    """`frames()` yields the frames in order, and can be called again.

    `extent` is the part of the source picture that a map covers: x, y, width and height in pixels.
    """

    frames: Callable[[], Iterable[MappedFrame]]
    extent: tuple[float, float, float, float]


@dataclass(frozen=True)
class Localisation:
    """Fractions, and what they were counted on. The pixel level needs some normal frames."""

    pixel_auc: float | None
    pixel_eer: float | None
    rbdc: float
    tbdc: float
    videos: int
    regions: int
    tracks: int


def localisation(videos: Sequence[MappedVideo]) -> Localisation | None:
    """All three criteria, or None if no mask marks anything. Reads each video twice."""
    scores, anomalous, peaks, sampled = [], [], [], []
    rng = np.random.default_rng(0)
    for video in videos:
        for cells, mask in video.frames():
            scores.append(pixel_level_score(cells, mask, video.extent))
            anomalous.append(mask is not None)
            peaks.append(cells.max())
            sampled.append(cells.ravel()[rng.integers(cells.size, size=_SAMPLED_CELLS)])
    if not any(anomalous):
        return None
    # Frames' peaks span the thresholds with under one false region a frame. The highest fifth of
    # the cells reaches past that, and lets a region grow to the size of its object.
    thresholds = np.union1d(
        np.quantile(np.array(peaks, np.float64), np.linspace(0, 1, 64), method="lower"),
        np.quantile(np.concatenate(sampled), 1 - np.geomspace(0.2, 0.001, 32), method="lower"),
    )
    counts = sum((_count(video, thresholds) for video in videos), np.zeros((len(thresholds), 5)))
    false_regions, found_regions, found_tracks, regions, tracks = counts.T
    truth = np.array(anomalous)
    pixel = curve(np.array(scores), truth) if has_both_classes(truth) else None
    return Localisation(
        pixel_auc=pixel.auc if pixel else None,
        pixel_eer=pixel.equal_error_rate if pixel else None,
        rbdc=detection_area(false_regions / len(scores), found_regions / regions),
        tbdc=detection_area(false_regions / len(scores), found_tracks / tracks),
        videos=len(videos),
        regions=int(regions[0]),
        tracks=int(tracks[0]),
    )


def pixel_level_score(
    cells: np.ndarray, mask: np.ndarray | None, extent: tuple[float, float, float, float]
) -> float:
    """The highest threshold that flags 40% of the mask, or any pixel of a normal frame.

    A pixel takes the value of the cell that holds its centre. Outside the map it is never flagged.
    """
    if mask is None:
        return float(cells.max())
    x, y, width, height = extent
    rows, columns = np.divmod(np.flatnonzero(mask), mask.shape[1])
    row = np.floor((rows + 0.5 - y) * cells.shape[0] / height).astype(np.intp)
    column = np.floor((columns + 0.5 - x) * cells.shape[1] / width).astype(np.intp)
    inside = (row >= 0) & (row < cells.shape[0]) & (column >= 0) & (column < cells.shape[1])
    values = cells[row[inside], column[inside]].astype(np.float32)
    needed = math.ceil(round(_MASK_SHARE * len(rows), 6))
    return float(np.partition(values, -needed)[-needed]) if needed <= len(values) else -math.inf


def detection_area(false_per_frame: np.ndarray, detection_rate: np.ndarray) -> float:
    """Area under the detection rate from 0 to 1 false regions a frame, extended flat.

    Regions merge as the threshold falls, so neither quantity need rise. Each point therefore takes
    the best rate reached with no more false regions.
    """
    order = np.lexsort((detection_rate, false_per_frame))
    x = np.append(0.0, false_per_frame[order])
    y = np.maximum.accumulate(np.append(0.0, detection_rate[order]))
    return float(np.trapezoid(np.append(y[x < 1], np.interp(1, x, y)), np.append(x[x < 1], 1)))


def _count(video: MappedVideo, thresholds: np.ndarray) -> np.ndarray:
    """At each threshold: false regions, found regions, found tracks, all regions, all tracks."""
    linker = TrackLinker()
    false_regions = np.zeros(len(thresholds))
    batches = [np.zeros((len(thresholds), 0), bool)]
    for maps, boxes in _batches(video, linker):
        false_here, found_here = _match(maps, boxes, video.extent, thresholds)
        false_regions += false_here
        batches.append(found_here)
    found, track = np.hstack(batches), linker.tracks()
    lengths = np.bincount(track)
    found_tracks = [
        (np.bincount(track, row, len(lengths)) / lengths >= _TRACK_SHARE).sum() for row in found
    ]
    totals = np.tile([len(track), len(lengths)], (len(thresholds), 1))
    return np.column_stack([false_regions, found.sum(axis=1), found_tracks, totals])


def _batches(
    video: MappedVideo, linker: TrackLinker
) -> Iterator[tuple[np.ndarray, list[np.ndarray]]]:
    frames = ((cells, linker.add(mask)) for cells, mask in video.frames())
    while batch := list(islice(frames, _BATCH_FRAMES)):
        yield np.stack([cells for cells, _ in batch]), [boxes for _, boxes in batch]


def _match(
    maps: np.ndarray,
    boxes: Sequence[np.ndarray],
    extent: tuple[float, float, float, float],
    thresholds: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """False regions `[threshold]`, and which true regions are found `[threshold, region]`."""
    _, rows, columns = maps.shape
    x, y, width, height = extent
    present = np.arange(max(map(len, boxes))) < np.array([len(b) for b in boxes])[:, None]
    true_boxes = np.zeros((*present.shape, 4))
    true_boxes[present] = np.concatenate(boxes)
    # One tall picture, with a blank row under each frame, is labelled in a single call.
    padding = ((0, 0), (0, 1), (0, 0))
    tall = np.pad(maps.astype(np.float32), padding, constant_values=np.nan).reshape(-1, columns)
    false_regions, found = [], []
    for threshold in thresholds.astype(np.float32):
        _, detected = components(tall >= threshold)
        frame = (detected[:, 1] // (rows + 1)).astype(np.intp)
        detected[:, 1::2] -= frame[:, None] * (rows + 1)
        detected = detected * np.tile([width / columns, height / rows], 2) + (x, y, x, y)
        matches = box_overlap(detected[:, None], true_boxes[frame]) >= _REGION_OVERLAP
        hit = np.zeros_like(present)
        detection, slot = np.nonzero(matches)
        hit[frame[detection], slot] = True
        false_regions.append((~matches.any(axis=1)).sum())
        found.append(hit[present])
    return np.array(false_regions), np.array(found)
