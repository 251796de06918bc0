"""Averaging scores over time, whole or as they come."""

from collections.abc import Iterable, Iterator

import numpy as np

from jvad.detectors.scored import Scored


def moving_mean(
    times: np.ndarray, scores: np.ndarray, reach_s: float, median_share: float = 0.0
) -> np.ndarray:
    """The mean of the scores within `reach_s` of each, blended with their median.

    The median keeps the start and end of an event sharp; the mean keeps a trace of a brief one.
    """
    first = np.searchsorted(times, times - reach_s - 1e-6)
    stop = np.searchsorted(times, times + reach_s + 1e-6)
    totals = np.r_[0, np.cumsum(scores, dtype=np.float64)]
    mean = (totals[stop] - totals[first]) / (stop - first)
    if not median_share:
        return mean
    index = first[:, None] + np.arange((stop - first).max())
    ranked = np.sort(np.where(index < stop[:, None], scores.take(index, mode="clip"), np.inf))
    middle = np.take_along_axis(ranked, (stop - first - [[1], [0]]).T // 2, axis=1).mean(axis=1)
    return mean + median_share * (middle - mean)


def smoothed(
    pieces: Iterable[Scored], reach_s: float, median_share: float = 0.0
) -> Iterator[Scored]:
    """`moving_mean` over a stream, never across a cut. A row is held back until it is complete."""
    if not reach_s:
        yield from pieces
        return
    held, sent = None, 0  # the first `sent` held rows are only context for the others

    def means(piece: Scored, start: int, stop: int) -> Iterator[Scored]:
        if stop > start:
            rows = piece.rows.copy()
            rows["score"] = moving_mean(rows["time_s"], rows["score"], reach_s, median_share)
            yield Scored(rows, piece.maps, piece.fresh and not start).part(slice(start, stop))

    for piece in pieces:
        if held is not None and piece.fresh:
            yield from means(held, sent, len(held.rows))
        held, sent = (piece, 0) if held is None or piece.fresh else (held.followed_by(piece), sent)
        times = held.rows["time_s"]
        ready = max(int(np.searchsorted(times, times[-1] - reach_s - 1e-6)), sent)
        yield from means(held, sent, ready)
        keep = int(np.searchsorted(times, times[ready] - reach_s - 1e-6))
        held = held.part(slice(keep, None))._replace(fresh=held.fresh and not ready)
        sent = ready - keep
    if held is not None:
        yield from means(held, sent, len(held.rows))
