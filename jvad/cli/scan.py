"""`jvad scan`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import jvad
from jvad.cli import options
from jvad.cli.terminal import show_run, working


def scan(
    inputs: options.Inputs,
    out: Annotated[Path, Option(metavar="RUN", help="The folder for the results.")],
    model: Annotated[
        Path | None, Option("--model", metavar="MODEL", help="A model made by jvad fit.")
    ] = None,
    normal: Annotated[
        list[str] | None, Option(metavar="INPUT", help="Footage of an ordinary day. Repeats.")
    ] = None,
    false_alarms_per_hour: Annotated[
        float, Option(metavar="RATE", help="Sensitivity: higher lists more.")
    ] = 1.0,
    report: options.Report = True,
    clips: options.Clips = None,
    annotate: options.Annotate = False,
    maps: Annotated[bool, Option("--maps", help="Keep every frame's heat map.")] = False,
    refit: Annotated[bool, Option("--refit", help="Fit the run's model anew.")] = False,
    cluster: Annotated[
        str | None, Option(metavar="ADDRESS", help="Score the files on this Dask cluster.")
    ] = None,
    method: options.Method = None,
    labels: options.Labels = None,
    config: options.Config = None,
    settings: options.Settings = None,
    seed: options.Seed = 0,
    start: options.Start = None,
    end: options.End = None,
    crop: options.Crop = None,
    ignore: options.Ignore = None,
    fps: options.Fps = None,
    frames: options.Frames = None,
) -> None:
    """Find and rank the unusual events in footage.

    With no --model, it first learns what is usual: from --normal, or from the footage itself.
    The same command again resumes, and scores only what is new.
    """
    with working():
        run = jvad.scan(
            inputs,
            out,
            model=model,
            normal=normal or None,
            false_alarms_per_hour=false_alarms_per_hour,
            report=report,
            clips=clips,
            annotate=annotate,
            maps=maps,
            refit=refit,
            cluster=cluster,
            method=method,
            labels=labels,
            config=config,
            settings=options.parsed(settings),
            seed=seed,
            start=start,
            end=end,
            crop=crop,
            ignore=ignore or (),
            fps=fps,
            frames=frames,
        )
    show_run(run)
    if not run.complete:
        raise SystemExit(3)
