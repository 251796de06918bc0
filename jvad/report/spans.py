"""The stretches and levels that timelines and plots draw over a score curve."""

from dataclasses import replace

import numpy as np

from jvad.data.labels import ANOMALOUS, Labels, VideoLabels
from jvad.events.regularity import regularity, regularity_threshold
from jvad.events.spans import runs
from jvad.progress import note
from jvad.report.outline import TimeSpan
from jvad.store.run import Run


def time_spans(times_s: np.ndarray, flags: np.ndarray) -> list[TimeSpan]:
    """The first and last time of each stretch of true flags."""
    return [(start, end) for start, end in times_s[runs(flags)].tolist()]


def gaps(run: Run, name: str) -> list[TimeSpan]:
    return [(gap.start_s, gap.end_s) for gap in run.video(name).not_analysed]


def labelled_spans(run: Run, labels: Labels | None) -> dict[str, list[TimeSpan]]:
    """When each video is labelled anomalous. The labels may also, or only, cover other footage."""
    if labels is None:
        return {}
    names = [video.name for video in run.videos]
    others = set(labels.unmatched(names))
    relevant = {name: video for name, video in labels.videos.items() if name not in others}
    if not relevant:
        note(f"{labels.origin} names none of the scanned videos, so the report shows no labels.")
        return {}
    spans = {}
    matched = replace(labels, videos=relevant, others=VideoLabels()).match(names, strict=False)
    for name, video in matched.items():
        rows = run.evidence(name)
        truth = video.at(rows["frame"], rows["time_s"])
        spans[name] = time_spans(rows["time_s"], truth == ANOMALOUS)
    return spans


def threshold(run: Run, name: str) -> float | None:
    """The score that an event must pass in this video, under whichever rule the run uses."""
    level, config = run.levels(name).threshold, run.record.events
    if config.rule != "calibrated":
        scores = run.scores(name)
        curve = regularity(scores, config.regularity.form)
        irregular = 1 - regularity_threshold(curve, config.rule, config.regularity)
        own = float(scores.min() + irregular * np.ptp(scores) / (np.ptp(curve) or 1))
        level = max(own, level) if config.regularity.use_floor else own
    return level if np.isfinite(level) else None
