"""From measured footage to the alarm level of each channel at each place."""

from collections.abc import Iterable, Sequence

import numpy as np

from jvad.detectors.scene.cues import CHANNELS, CUES, PRESENCE
from jvad.detectors.scene.cues.cue import Cue
from jvad.detectors.scene.fusion import fused, squashed
from jvad.detectors.scene.sample import Stretch, decoded, divided
from jvad.detectors.scene.usual import VISITED, Episodes
from jvad.detectors.smoothing import moving_mean
from jvad.events.calibration import Curve, outlier_level, peaks

MEDIAN_SHARE = 0.85
_EPISODES = 48
_SHORTEST_EPISODE_S = 5.0
_FOLDS = 8
_IDLE = 0.4  # a weaker strength is an empty scene, and says nothing of a busy one
_FEWEST_PEAKS = 5
_COMMON_MARGIN, _RARE_MARGIN = 1.25, 1.8


def learn(
    stretches: Sequence[Stretch], cues: Sequence[Cue], smooth_s: float
) -> tuple[np.ndarray, list[Curve]]:
    """Alarm levels [channel, rows, columns], and the footage's own scores, held out.

    Each fold, a few runs of episodes, is scored by what the other folds found usual.
    """
    episodes = _episodes(stretches)
    highest = decoded(np.stack([episode.codes.max(axis=0) for episode in episodes]))
    videos = np.unique([episode.video for episode in episodes], return_inverse=True)[1]
    clock_s = videos * 1e9 + [episode.times[0] for episode in episodes]
    seen = Episodes(highest, highest[:, CHANNELS[PRESENCE].start] > VISITED, clock_s)
    folds = np.arange(len(episodes)) // max(len(episodes) // (2 * _FOLDS), 1) % _FOLDS
    usual_without = {}
    for fold in np.unique(folds):
        others = folds != fold if folds.any() else folds == 0
        usual_without[fold] = _usual(seen.only(others))
    found = [strengths(e, usual_without[fold]) for e, fold in zip(episodes, folds, strict=True)]

    def curves(scores: Iterable[np.ndarray]) -> list[Curve]:
        pairs = zip(episodes, scores, strict=True)
        return [Curve(e.times, moving_mean(e.times, s, smooth_s, MEDIAN_SHARE)) for e, s in pairs]

    busy = int(seen.visited.any(axis=(1, 2)).sum())
    alarms = np.array(
        [
            _alarm(cue, curves(squashed(s[index]) for s in found), busy) if cue in cues else np.inf
            for index, cue in enumerate(CUES)
        ]
    )
    levels = _usual(seen) * np.repeat(alarms, [cue.channels for cue in CUES])[:, None, None]
    return levels.astype(np.float32), curves(fused(s / alarms[:, None])[0] for s in found)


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


def strengths(episode: Stretch, usual: np.ndarray) -> np.ndarray:
    """[cue, time]: each cue at its strongest place."""
    by_channel = decoded(divided(episode.codes, usual).max(axis=(2, 3)))
    return np.stack([by_channel[:, CHANNELS[cue]].max(axis=1) for cue in CUES])


def _alarm(cue: Cue, curves: Sequence[Curve], busy_episodes: int) -> float:
    """The strength at which a cue speaks: a margin above what it reaches on normal footage."""
    found = [own[own > squashed(np.array(_IDLE))] for own in map(peaks, curves)]
    heights = np.concatenate(found)
    # A cue that is heard in few episodes has heard anomalies, not what is normal.
    if len(heights) < _FEWEST_PEAKS or sum(len(own) > 0 for own in found) < busy_episodes / 3:
        return cue.least
    reached = 2 ** np.quantile(heights[heights <= outlier_level(heights)], 0.9) - 1
    return max(float(reached) * (_COMMON_MARGIN if cue.common else _RARE_MARGIN), cue.least)
