"""Evaluations side by side, as the rows of text that the terminal and a notebook both show."""

from collections.abc import Sequence

from jvad.evaluation.result import Evaluation

_MISSING = "-"
_METRICS = {
    "micro_auc": "Micro AUC",
    "macro_auc": "Macro AUC",
    "anomalous_videos_auc": "Anomalous videos' AUC",
    "video_auc": "Video-level AUC",
    "ap": "Average precision",
    "eer": "Equal error rate",
    "false_alarm_rate": "False alarm rate at 0.5",
    "rescaled_micro_auc": "Micro AUC, each video rescaled",
}
_LOCALISATION = {
    "pixel_auc": "Pixel-level AUC",
    "pixel_eer": "Pixel-level equal error rate",
    "rbdc": "RBDC",
    "tbdc": "TBDC",
}


def metric_rows(evaluations: Sequence[Evaluation]) -> list[list[str]]:
    """A heading and a cell for each evaluation, for each metric that any of them has."""
    columns = [_cells(evaluation) for evaluation in evaluations]
    rows = [[heading, *(column[heading] for column in columns)] for heading in columns[0]]
    return [row for row in rows if set(row[1:]) != {_MISSING}]


def footnotes(evaluations: Sequence[Evaluation]) -> list[str]:
    """The protocol: what was counted, and what was left out."""
    lines = ["In percent, on raw scores. In brackets: the 95% interval from resampling videos."]
    for evaluation in evaluations:
        counts = evaluation.counts
        if counts.videos_with_both_classes not in (0, counts.videos):
            lines.append(
                f"Macro AUC is over the {counts.videos_with_both_classes} of {counts.videos} "
                "videos that have both anomalous and normal frames."
            )
        if counts.unknown_frames:
            lines.append(f"{counts.unknown_frames:,} frames have no label and are left out.")
        if located := evaluation.localisation:
            lines.append(
                f"Localisation is over {located.videos} videos. Its {located.tracks} true tracks "
                "are connected parts of the masks, linked from frame to frame."
            )
        if evaluation.cross_validation:
            lines.append("Figures by fold are not comparable with those of an official split.")
    if len({evaluation.counts for evaluation in evaluations}) > 1:
        lines.append("These runs do not cover the same frames, so compare them with care.")
    return list(dict.fromkeys(lines))


def _percent(value: float | None) -> str:
    return _MISSING if value is None else f"{100 * value:.1f}"


def _cells(evaluation: Evaluation) -> dict[str, str]:
    cells = {}
    for key, heading in _METRICS.items():
        interval = evaluation.intervals.get(key)
        spread = f" ({_percent(interval[0])} to {_percent(interval[1])})" if interval else ""
        cells[heading] = _percent(getattr(evaluation, key)) + spread
    for key, heading in _LOCALISATION.items():
        cells[heading] = _percent(getattr(evaluation.localisation, key, None))
    folds, events, counts = evaluation.cross_validation, evaluation.events, evaluation.counts
    return cells | {
        "Micro AUC of each fold": ", ".join(map(_percent, folds.aucs)) if folds else _MISSING,
        "Mean of the folds": (
            f"{_percent(folds.mean)} ± {_percent(folds.standard_deviation)}" if folds else _MISSING
        ),
        "Anomalies with an event": (
            f"{events.anomalies_found} of {events.anomalies}" if events else _MISSING
        ),
        "Events: true, false, unlabelled": (
            f"{events.true}, {events.false}, {events.unreviewed}" if events else _MISSING
        ),
        "Frames: anomalous, normal": f"{counts.anomalous_frames:,}, {counts.normal_frames:,}",
    }
