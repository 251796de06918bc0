"""How a run's events compare with the labels."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from jvad.events.spans import runs


@dataclass(frozen=True)
class EventCounts:
    """An event is true if it touches an anomalous frame, and false if it touches only normal ones.

    One that lies mostly in unknown frames is neither. `anomalies` counts labelled stretches.
    """

    true: int
    false: int
    unreviewed: int
    anomalies: int
    anomalies_found: int


def count_events(videos: Iterable[tuple[np.ndarray, np.ndarray]]) -> EventCounts:
    """From each video's truth `[frame]`, and its events' first and last indices `[event, 2]`."""
    true = false = unreviewed = anomalies = found = 0
    for truth, events in videos:
        flagged = np.zeros(len(truth), bool)
        for first, last in events:
            flagged[first : last + 1] = True
            within = truth[first : last + 1]
            if (within == 1).any():
                true += 1
            elif (within == 0).mean() >= 0.5:
                false += 1
            else:
                unreviewed += 1
        for first, last in runs(truth == 1):
            anomalies += 1
            found += bool(flagged[first : last + 1].any())
    return EventCounts(true, false, unreviewed, anomalies, found)
