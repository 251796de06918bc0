"""`jvad evaluate`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import jvad
from jvad.cli.terminal import console, plain, say, working

if TYPE_CHECKING:
    from jvad.evaluation.result import Evaluation


def _outside(*names: str, **details: Any) -> Any:
    return Option(*names, rich_help_panel="Scores from other tools", show_default=False, **details)


def evaluate(
    runs: Annotated[
        list[Path],
        Argument(metavar="RUN...", help="Runs to compare, or folders of any tool's score files."),
    ],
    labels: Annotated[
        Path, Option(metavar="FILE", help="Labelled spans or videos, or a review's verdicts.")
    ],
    as_json: Annotated[
        bool, Option("--json", help="Print fractions as JSON, and draw only if given --out.")
    ] = False,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Where to draw. RUN/evaluation by default.")
    ] = None,
    plots: Annotated[bool, Option(help="Draw ROC, precision-recall and score curves.")] = True,
    folds: Annotated[
        int | None, Option(metavar="K", help="Also give the AUC in each of K folds by video.")
    ] = None,
    pool: Annotated[
        bool, Option("--pool", help="Take the runs as parts of one, such as a run for each fold.")
    ] = False,
    fps: Annotated[
        float | None, _outside(metavar="RATE", help="For labels in seconds. 30 by default.")
    ] = None,
    frames: Annotated[
        Path | None, _outside(metavar="CSV", help="video,frames: spreads scores of segments.")
    ] = None,
    lower_is_unusual: Annotated[
        bool, _outside("--lower-is-unusual", help="For a regularity or a PSNR.")
    ] = False,
) -> None:
    """Measure scores against labels: AUC, average precision, equal error rate, localisation."""
    groups = [runs] if pool else [[run] for run in runs]
    with working():
        evaluations = [
            jvad.evaluate(
                group,
                labels,
                folds=folds,
                fps=fps,
                frames=frames,
                lower_is_unusual=lower_is_unusual,
            )
            for group in groups
        ]
    if as_json:
        results = [evaluation.as_dict() for evaluation in evaluations]
        print(json.dumps(results if len(results) > 1 else results[0], indent=2), flush=True)
    else:
        _show(evaluations)
    if plots and (out or not as_json):
        from jvad.workflows.evaluation_pictures import draw_evaluations

        with working():
            folder = draw_evaluations(evaluations, out)
        if folder:
            say(f"Plots: {folder}", stderr=as_json)


def _show(evaluations: Sequence["Evaluation"]) -> None:
    from rich import box
    from rich.table import Table

    from jvad.evaluation.table import footnotes, metric_rows

    table = Table("", box=box.SIMPLE_HEAD, pad_edge=False)
    for evaluation in evaluations:
        table.add_column(plain(evaluation.name), overflow="fold")
    for row in metric_rows(evaluations):
        table.add_row(*row)
    console().print(table)
    for line in footnotes(evaluations):
        say(line, "dim")
