"""`jvad prepare`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from data_builders import BUILDERS
from jvad.cli.terminal import console, say, working
from jvad.phrases import clock

if TYPE_CHECKING:
    from jvad.workflows.prepare import Prepared


def _smaller(*names: str, **details: Any) -> Any:
    return Option(*names, rich_help_panel="To take less space", **details)


def prepare(
    dataset: Annotated[str, Argument(metavar="DATASET", help=f"{', '.join(BUILDERS)}.")],
    source: Annotated[
        Path, Argument(metavar="SOURCE", help="The unpacked dataset, or your folder of videos.")
    ],
    out: Annotated[str, Option(metavar="DIR", help="Where to write it.")],
    labels: Annotated[
        Path | None, Option(metavar="FILE", help="Labels, in place of the dataset's own.")
    ] = None,
    fps: Annotated[float | None, Option(metavar="RATE", help="For folders of frames.")] = None,
    workers: Annotated[
        int | None, Option(metavar="N", help="One a core by default, as far as 1.5 GB allows.")
    ] = None,
    jpeg: Annotated[
        int | None, _smaller(metavar="QUALITY", help="Store JPEG, such as 90. Lossless by default.")
    ] = None,
    height: Annotated[int | None, _smaller(metavar="PIXELS", help="Shrink taller video.")] = None,
    max_fps: Annotated[float | None, _smaller(metavar="RATE", help="Thin faster video.")] = None,
    grey: Annotated[bool, _smaller("--grey", help="Drop the colour.")] = False,
) -> None:
    """Write a benchmark, or a folder of videos, as TFDS shards for fit, scan and evaluate."""
    from jvad.workflows import prepare as workflow

    with working():
        prepared = workflow.prepare(
            dataset,
            source,
            out,
            labels=labels,
            fps=fps,
            height=height,
            grey=grey,
            max_fps=max_fps,
            jpeg=jpeg,
            workers=workers,
        )
    _show(prepared)
    if prepared.problems:
        raise SystemExit(3)


def _show(prepared: "Prepared") -> None:
    from rich import box
    from rich.table import Table

    table = Table("Split", box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in ("Videos", "Frames", "Length", "With anomalies", "With masks"):
        table.add_column(heading, justify="right")
    for name, split in prepared.splits.items():
        counts = split.videos, split.frames, split.anomalous_videos, split.masked_videos
        videos, frames, anomalous, masked = (f"{count:,}" for count in counts)
        table.add_row(name, videos, frames, clock(split.duration_s), anomalous, masked)
    say(f"{'Prepared' if prepared.built else 'Already up to date'}: {prepared.folder}", "bold")
    console().print(table)
    folder = shlex.quote(prepared.folder)
    if set(prepared.splits) == {"test"}:
        say(f"Next: jvad scan {folder} --model MODEL --out RUN")
    else:
        say(f"Next: jvad fit {folder} --out MODEL")
