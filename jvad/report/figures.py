"""ROC and precision-recall curves, for one evaluation or several."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from jvad.evaluation.frames import pooled_curve
from jvad.evaluation.result import Evaluation
from jvad.report.rendering import writable
from jvad.store.files import replacing

_COLOURS = ("#2f55d4", "#e8590c", "#12805c", "#ae3ec9", "#c99700", "#0c8599", "#cf2e3c", "#5d6677")


def curves_png(evaluations: Sequence[Evaluation], dpi: int = 150) -> bytes | None:
    """Both curves over all labelled frames, or None if no evaluation has frames of both kinds."""
    drawn = [(each, curve) for each in evaluations if (curve := pooled_curve(each.videos))]
    if not drawn:
        return None
    figure = Figure(figsize=(10, 4.8))
    figure.subplots_adjust(left=0.07, right=0.98, bottom=0.12, top=0.92, wspace=0.2)
    roc, precision_recall = figure.subplots(1, 2)
    roc.plot([0, 1], [0, 1], ":", color="#8a93a3", linewidth=1)
    for (evaluation, curve), colour in zip(drawn, np.resize(_COLOURS, len(drawn)), strict=True):
        # Matplotlib reads dollars as mathematics, and hides a label that starts with an underscore.
        name = " " + writable(evaluation.name)[-36:].replace("$", r"\$")
        label = f"{name}: AUC {100 * curve.auc:.1f}"
        roc.plot(curve.false_positive_rate, curve.recall, color=colour, label=label)
        label = f"{name}: AP {100 * curve.average_precision:.1f}"
        precision_recall.step(curve.recall, curve.precision, color=colour, label=label)
        precision_recall.axhline(curve.precision[-1], linestyle=":", color=colour, linewidth=1)
    roc.set(title="ROC", xlabel="False positive rate", ylabel="True positive rate")
    precision_recall.set(title="Precision and recall", xlabel="Recall", ylabel="Precision")
    for axes, corner in ((roc, "lower right"), (precision_recall, "lower left")):
        axes.set(xlim=(-0.01, 1.01), ylim=(-0.01, 1.01))
        axes.grid(color="#edeff3")
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(loc=corner, fontsize="small", edgecolor="none")
    figure.savefig(content := io.BytesIO(), format="png", dpi=dpi)
    return content.getvalue()


def write_curves(evaluations: Sequence[Evaluation], path: Path) -> None:
    if (content := curves_png(evaluations)) is None:
        path.unlink(missing_ok=True)
        return
    with replacing(path, binary=True) as file:
        file.write(content)
