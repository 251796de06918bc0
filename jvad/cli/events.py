"""`jvad events`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import jvad
from jvad.cli import options
from jvad.cli.terminal import show_run, working


def events(
    run: Annotated[Path, Argument(metavar="RUN", help="A folder made by jvad scan.")],
    false_alarms_per_hour: Annotated[
        float | None, Option(metavar="RATE", help="Sensitivity: higher lists more.")
    ] = None,
    report: options.Report = True,
    annotate: options.Annotate = False,
    labels: Annotated[
        Path | None, Option(metavar="FILE", help="Labelled spans to draw in the report.")
    ] = None,
    clips: options.Clips = None,
) -> None:
    """List a run's events again, at another sensitivity, without rescoring."""
    with working():
        result = jvad.rethreshold(
            run,
            false_alarms_per_hour=false_alarms_per_hour,
            report=report,
            annotate=annotate,
            labels=labels,
            clips=clips,
        )
    show_run(result)
