"""From measured footage to the alarm level of each channel at each place."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from jvad.detectors.scene.cues import CHANNELS, CUES, PRESENCE
from jvad.detectors.scene.cues.cue import Cue
from jvad.detectors.scene.sample import Stretch, decoded, divided
from jvad.detectors.scene.usual import Episodes
from jvad.detectors.scoring import moving_mean
from jvad.events.calibration import Curve, fit_tail, peaks

_EPISODES = 48
_SHORTEST_EPISODE_S = 5.0
_FOLDS = 6
_VISITED = 0.1  # the share of a place that moves when something is there
_IDLE = 0.4  # a weaker strength is an empty scene, and says nothing of a busy one
_FEWEST_PEAKS = 8


def squashed(strength: Any) -> Any:
    """The score: 0 where nothing happens, 1 at a cue's alarm level. Takes JAX arrays too."""
    return strength.__array_namespace__().log2(1 + strength)


def learn(
    stretches: Sequence[Stretch], cues: Sequence[Cue], smooth_s: float
) -> tuple[np.ndarray, list[Curve]]:
    """Alarm levels [channel, rows, columns], and the footage's own scores, held out.

    Each fold, a run of consecutive episodes, is scored by what the other folds found usual.
    """
    episodes = _episodes(stretches)
    highest = decoded(np.stack([episode.codes.max(axis=0) for episode in episodes]))
    seen = Episodes(highest, highest[:, CHANNELS[PRESENCE].start] > _VISITED)
    strengths = []
    for fold in np.array_split(np.arange(len(episodes)), min(_FOLDS, len(episodes))):
        others = np.delete(np.arange(len(episodes)), fold) if len(episodes) > 1 else fold
        usual = _usual(Episodes(seen.peaks[others], seen.visited[others]))
        strengths += [_strengths(episodes[index], usual) for index in fold]

    def curves(scores: Sequence[np.ndarray]) -> list[Curve]:
        pairs = zip(episodes, scores, strict=True)
        return [Curve(e.times, moving_mean(e.times, squashed(s), smooth_s)) for e, s in pairs]

    reached = [_reached(curves([s[:, index] for s in strengths])) for index in range(len(CUES))]
    alarms = np.array(
        [max(cue.caution * r, cue.least) for cue, r in zip(CUES, reached, strict=True)]
    )
    alarms[[cue not in cues for cue in CUES]] = np.inf
    levels = _usual(seen) * np.repeat(alarms, [cue.channels for cue in CUES])[:, None, None]
    return levels.astype(np.float32), curves([(s / alarms).max(axis=1) for s in strengths])


def _episodes(stretches: Sequence[Stretch]) -> list[Stretch]:
    lengths_s = [stretch.times[-1] - stretch.times[0] for stretch in stretches]
    each_s = max(
        sum(lengths_s) / _EPISODES, min(_SHORTEST_EPISODE_S, sum(lengths_s) / _FOLDS), 1e-3
    )
    episodes = []
    for stretch, length_s in zip(stretches, lengths_s, strict=True):
        count = min(max(round(length_s / each_s), 1), len(stretch.times))
        edges = np.linspace(0, len(stretch.times), count + 1).astype(int)
        episodes += [stretch.part(slice(*edges[i : i + 2])) for i in range(count)]
    return episodes


def _usual(episodes: Episodes) -> np.ndarray:
    return np.concatenate(
        [cue.usual(episodes._replace(peaks=episodes.peaks[:, CHANNELS[cue]])) for cue in CUES]
    )


def _strengths(episode: Stretch, usual: np.ndarray) -> np.ndarray:
    """[time, cue]: each cue at its strongest place."""
    by_channel = decoded(divided(episode.codes, usual).max(axis=(2, 3)))
    return np.stack([by_channel[:, CHANNELS[cue]].max(axis=1) for cue in CUES], axis=1)


def _reached(curves: Sequence[Curve]) -> float:
    """The strength that a cue reaches about once an hour on normal footage."""
    heights = np.concatenate([peaks(curve) for curve in curves])
    heights = heights[heights > squashed(np.array(_IDLE))]
    if len(heights) < _FEWEST_PEAKS:
        return 0.0
    footage_s = sum(curve.times[-1] - curve.times[0] for curve in curves)
    return 2 ** fit_tail(heights, max(footage_s, 1)).at(1.0) - 1
