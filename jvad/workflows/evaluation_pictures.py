"""The pictures that go with an evaluation."""

import os
from collections.abc import Sequence
from pathlib import Path

from jvad.evaluation.result import Evaluation
from jvad.paths import PathLike
from jvad.progress import note, warn
from jvad.report.figures import write_curves
from jvad.report.method_pictures import write_method_pictures
from jvad.report.score_plots import labelled_plot, write_plots


def draw_evaluations(evaluations: Sequence[Evaluation], out: PathLike | None = None) -> Path | None:
    """Draw the ROC and precision-recall curves of all on one sheet, then each video's scores.

    The pictures go to `out`, or else to `evaluation/` in the first run. Another tool's folder is
    never written to unasked. Returns the folder, if anything was drawn.
    """
    runs = [run for evaluation in evaluations for run in evaluation.runs.values()]
    if out is None and not runs:
        note("Give --out DIR to draw the curves.")
        return None
    folder = runs[0].path / "evaluation" if out is None else Path(out)
    if out is None and not os.access(folder.parent, os.W_OK):
        warn(f"{folder.parent} is read-only. Give --out DIR to draw the curves.")
        return None
    write_curves(evaluations, folder / "curves.png")
    for number, evaluation in enumerate(evaluations, 1):
        own = f"{number}-{Path(evaluation.name).name}" if len(evaluations) > 1 else "videos"
        plots = (labelled_plot(v, evaluation.runs.get(v.name)) for v in evaluation.videos)
        write_plots(plots, folder / own)
        for run in dict.fromkeys(evaluation.runs.values()):
            write_method_pictures(run, folder / own)
    return folder
