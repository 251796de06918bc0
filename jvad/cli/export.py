"""`jvad export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import jvad
from jvad.cli.terminal import say, working


def export(
    model: Annotated[Path, Argument(metavar="MODEL", help="Of convlstm, amdn, tsn or arnet.")],
    out: Annotated[Path, Option(metavar="FILE", help="The program. FILE.json describes it.")],
    view: Annotated[
        int | None, Option(metavar="N", help="Which camera, if the model has several. From 0.")
    ] = None,
    false_alarms_per_hour: Annotated[
        float, Option(metavar="R", help="For the threshold that is written to FILE.json.")
    ] = 1.0,
) -> None:
    """Save a neural model's scoring function, to be run by JAX alone on a CPU, GPU or TPU."""
    with working():
        done = jvad.export(model, out, view=view, false_alarms_per_hour=false_alarms_per_hour)
    record = done.record
    say(f"Exported {record.method} for {', '.join(record.platforms)}.", "bold")
    say(f"Takes {record.input}: {record.takes}.")
    say(f"Returns {'; '.join(f'{name}: {array}' for name, array in record.outputs.items())}.")
    say(f"Program: {done.path} ({done.path.stat().st_size / 1e6:.1f} MB)")
    say(f"Description: {done.record_path}")
