"""`jvad fit`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import jvad
from jvad.cli import options
from jvad.cli.terminal import show_model, working


def fit(
    inputs: options.Inputs,
    out: Annotated[Path, Option(metavar="MODEL", help="The folder for the model.")],
    checkpoints: Annotated[
        str | None,
        Option(metavar="DIR", help="Keep checkpoints here, or at gs://..., for several hosts."),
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
    """Learn a model from footage, or from a live stream until --end.

    The same command again resumes an interrupted fit.
    """
    with working():
        model = jvad.fit(
            inputs,
            out,
            checkpoints=checkpoints,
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
    show_model(model)
    if model.skipped:
        raise SystemExit(3)
