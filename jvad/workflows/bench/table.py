"""The results as Markdown: a table for each protocol, since their figures do not compare."""

import json
import re
from collections.abc import Callable, Sequence

from jvad.workflows.bench.results import Results, RowResult, Spread, Summary
from jvad.workflows.bench.splits import Protocol

_MISSING = "-"
_PROTOCOLS: dict[Protocol, tuple[str, str]] = {
    "official": ("Official split", "Fitted on the training videos, and scored on the test videos."),
    "time": ("Split in time", "Fitted on the start of each video, and scored on the rest."),
    "cross-validation": (
        "Cross-validation by video",
        "Sorted test video i is in fold i mod K. Each fold is scored by a model fitted on the "
        "other folds, with their labels, and on any training videos.",
    ),
    "leave-one-out": (
        "Leave one video out",
        "Each video is scored by a model fitted on all the others, with their labels.",
    ),
    "chosen-videos": (
        "Chosen videos",
        "Fitted on the test videos that the split names, with their labels, and on any training "
        "videos. Scored on the other test videos.",
    ),
}
_HEADINGS = {
    "micro_auc": "Micro AUC",
    "fold_mean_auc": "Mean of folds",
    "fold_spread": "SD of folds",
    "anomalous_videos_auc": "Anomalous videos' AUC",
    "macro_auc": "Macro AUC",
    "eer": "EER",
    "pixel_auc": "Pixel-level AUC",
}
_STATUSES = {
    "read": "read in the authors' own text",
    "quoted": "quoted by others, not checked against the paper",
    "rerun": "someone else's run, not the paper's figure",
    "unverified": "recalled, not checked against any source",
}
_PREAMBLE = (
    "Metrics are frame-level percentages: the mean over seeds ± their standard deviation. Micro "
    "AUC pools all folds. Fit and frames/s are medians over seeds and folds. Figures from "
    "different tables do not compare."
)


def as_markdown(results: Results) -> str:
    notes: list[str] = []

    def noted(text: str) -> str:
        if text not in notes:
            notes.append(text)
        return f"[{notes.index(text) + 1}]"

    sections = []
    for protocol, (title, meaning) in _PROTOCOLS.items():
        rows = [row for row in results.rows if row.split.protocol == protocol]
        rows.sort(key=lambda row: row.split_name)
        if cells := [_cells(row, row.summary, noted) for row in rows if row.summary]:
            sections.append(f"## {title}\n\n{meaning}\n\n{_table(cells)}")
    if sections:
        listed = "\n".join(f"{index}. {_escaped(text)}" for index, text in enumerate(notes, 1))
        sections = [_PREAMBLE, *sections, f"## Notes\n\n{listed}"]
    waiting = [
        {
            "Row": row.name,
            "Seeds": _joined(missing),
            "Expected cost": row.cost or _MISSING,
            "Problem": row.problem or _MISSING,
        }
        for row in results.rows
        if (missing := sorted({*row.planned_seeds} - {seed.seed for seed in row.seeds}))
    ]
    if waiting:
        sections.append(f"## Not run\n\n{_table(waiting)}")
    return "\n\n".join(["# Results", *sections]) + "\n"


def _cells(row: RowResult, summary: Summary, noted: Callable[[str], str]) -> dict[str, str]:
    changes = (f"{key}={json.dumps(value)}" for key, value in row.settings.items())
    published = (
        f"{figure.auc:g} {figure.status} {noted(f'{figure.source}: {_STATUSES[figure.status]}.')}"
        for figure in row.published
    )
    metrics = {heading: _percent(summary.metrics.get(key)) for key, heading in _HEADINGS.items()}
    first, *others = metrics.items()
    return {
        "Data": row.split_name,
        "Method": row.method,
        "Config": _joined([row.config_name, *changes]),
        "Seeds": _joined([seed.seed for seed in row.seeds]),
        **dict([first]),
        "Published": "; ".join(published) or _MISSING,
        **dict(others),
        "Fit, s": _rounded(summary.fit_s),
        "Fit, CPU s": _rounded(summary.fit_cpu_s),
        "Frames/s": _rounded(summary.frames_per_s),
        "Hardware": " ".join(map(noted, summary.hardware)),
        "Data fingerprint": row.data_fingerprint or _MISSING,
    }


def _table(rows: Sequence[dict[str, str]]) -> str:
    """Without the columns that no row fills, and aligned, to be read as plain text too."""
    headings = [name for name in rows[0] if any(row[name] != _MISSING for row in rows)]
    lines = [headings, *([_escaped(row[name]) for name in headings] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def _escaped(text: str) -> str:
    """Text from a recipe stays text: no new cell, line, tag or link."""
    return re.sub(r"([\\|<*`]|(?<=\])\()", r"\\\1", " ".join(text.split()))


def _joined(values: Sequence[object]) -> str:
    return ", ".join(map(str, values))


def _percent(value: Spread | None) -> str:
    if value is None:
        return _MISSING
    spread = value.standard_deviation
    return f"{100 * value.mean:.1f}" + ("" if spread is None else f" ± {100 * spread:.1f}")


def _rounded(value: float | None) -> str:
    return _MISSING if value is None else f"{value:,.{int(value < 10)}f}"
