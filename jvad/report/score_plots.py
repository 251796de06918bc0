"""A score plot for each video.

They are SVG from a template. Importing Matplotlib would take longer than the rest of a short
report, and a run may have thousands of videos.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from jvad.evaluation.frames import LabelledScores
from jvad.events.regularity import regularity, regularity_threshold
from jvad.events.spans import runs
from jvad.phrases import clock
from jvad.report import spans
from jvad.report.outline import TimeSpan, outline
from jvad.report.rendering import render
from jvad.store.files import replacing
from jvad.store.run import Run

_WIDTH, _HEIGHT = 880, 170  # of a panel's plotting area
_MARK = "<!-- jvad score plot -->"
_TIME_STEPS_S = (0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200)


@dataclass(frozen=True, eq=False)
class Panel:
    title: str
    values: np.ndarray
    lines: dict[str, float] = field(default_factory=dict)  # horizontal, by their captions
    dips: bool = False  # the low points are the ones to keep


@dataclass(frozen=True, eq=False)
class ScorePlot:
    name: str
    times_s: np.ndarray
    panels: Sequence[Panel]
    bands: dict[str, Sequence[TimeSpan]]  # by kind: event, labelled, unknown or gap
    caption: str = ""

    def svg(self) -> str:
        first_s, last_s = self.times_s[0], max(self.times_s[-1], self.times_s[0] + 0.1)

        def x(times_s: Sequence[float] | np.ndarray) -> np.ndarray:
            return np.interp(np.array(times_s), (first_s, last_s), (0, _WIDTH)).round(1)

        steps = (*_TIME_STEPS_S, *(21600 * 2**power for power in range(20)))
        ticks = _ticks(first_s, last_s, steps, 9)
        panels = []
        for panel in self.panels:
            sign = -1 if panel.dips else 1
            gaps = self.bands.get("gap", ())
            times_s, values = outline(self.times_s, sign * panel.values, 2 * _WIDTH, gaps)
            panels.append(_drawn(panel, x(times_s), sign * values))
        return render(
            "score_plot.svg",
            plot=self,
            size=(_WIDTH, _HEIGHT),
            panels=panels,
            ticks=list(zip(x(ticks), (clock(t).removesuffix(".0") for t in ticks), strict=True)),
            bands={kind: [x(span) for span in band] for kind, band in self.bands.items() if band},
        )


def run_plot(run: Run, name: str, labelled: Sequence[TimeSpan] = ()) -> ScorePlot:
    """Scores, threshold and events. The ConvLSTM paper's regularity is added where it applies."""
    scores, level, config = run.scores(name), spans.threshold(run, name), run.record.events
    panels = [Panel("Score", scores, {} if level is None else {"threshold": level})]
    if run.record.method == "convlstm" or config.rule != "calibrated":
        curve = regularity(scores, config.regularity.form)
        lines = {
            "adaptive threshold": regularity_threshold(curve, "adaptive", config.regularity),
            "fixed threshold": regularity_threshold(curve, "fixed", config.regularity),
        }
        panels.append(Panel("Regularity", curve, lines, dips=True))
    events = [(event.start_s, event.end_s) for event in run.events_of(name)]
    bands = {"gap": spans.gaps(run, name), "event": events, "labelled": labelled}
    return ScorePlot(name, np.array(run.evidence(name)["time_s"]), panels, bands)


def labelled_plot(video: LabelledScores, run: Run | None) -> ScorePlot:
    """Scores against labels, with the threshold and events of the run if they come from one."""
    times_s = np.arange(len(video.scores)) if video.times_s is None else video.times_s
    bare = ScorePlot(video.name, times_s, [Panel("Score", video.scores)], {})
    plot = run_plot(run, video.name) if run else bare
    truth = {
        "labelled": spans.time_spans(times_s, video.truth == 1),
        "unknown": spans.time_spans(times_s, video.truth == -1),
    }
    caption = "" if video.auc is None else f"AUC {100 * video.auc:.1f}"
    return replace(plot, bands={**plot.bands, **truth}, caption=caption)


def write_plots(plots: Iterable[ScorePlot], folder: Path) -> None:
    """Write each as `<name>.svg`, and remove our plots of videos that are not among them."""
    stale = set(folder.rglob("*.svg"))
    for plot in plots:
        with replacing(path := folder / f"{plot.name}.svg") as file:
            file.write(f"{_MARK}\n{plot.svg()}\n")
        stale.discard(path)
    for path in stale:
        if path.read_bytes().startswith(_MARK.encode()):
            path.unlink()


def _drawn(panel: Panel, xs: np.ndarray, values: np.ndarray) -> dict[str, object]:
    levels = [np.nanmin(values), np.nanmax(values), *panel.lines.values()]
    margin = (np.ptp(levels) or 1) * 0.06
    low, high = min(levels) - margin, max(levels) + margin

    def y(value: float | np.ndarray) -> np.ndarray:
        return np.interp(np.array(value), (low, high), (_HEIGHT, 0)).round(1)

    unit = 10 ** np.floor(np.log10(high - low) - 1)
    ticks = _ticks(low, high, [unit * factor for factor in (1, 2, 5, 10, 20, 50)], 5)
    points = list(zip(xs.tolist(), y(values).tolist(), strict=True))
    strokes = runs(~np.isnan(values))
    return {
        "title": panel.title,
        "path": "".join(
            "M" + " ".join(f"{a},{b}" for a, b in points[first : last + 1]) + "h0"
            for first, last in strokes
        ),
        "ticks": [(y(tick), f"{tick + 0:.6g}") for tick in ticks],
        "lines": [(y(level), caption) for caption, level in panel.lines.items()],
    }


def _ticks(low: float, high: float, steps: Sequence[float], most: int) -> np.ndarray:
    step = next(step for step in steps if (high - low) / step <= most)
    return np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step
