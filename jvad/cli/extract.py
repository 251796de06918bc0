"""`jvad extract`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import jvad
from jvad.cli import options
from jvad.cli.terminal import say, working
from jvad.phrases import counted

_EXTRACTORS = "xclip (the default), resnet18 (light), resnet50, i3d, i3d_rgb or i3d_flow."


def extract(
    inputs: options.Inputs,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the feature files.")],
    extractor: Annotated[str | None, Option(metavar="NAME", help=_EXTRACTORS)] = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Such as extractor.weights=PATH. Repeats."),
    ] = None,
    split: Annotated[str, Option(metavar="NAME", help="Of a prepared dataset.")] = "train",
    crop: options.Crop = None,
    ignore: options.Ignore = None,
    fps: options.Fps = None,
) -> None:
    """Turn videos into clip features for arnet. The same command again does only what is left."""
    with working():
        done = jvad.extract(
            inputs,
            out,
            extractor=extractor,
            settings=options.parsed(settings),
            crop=crop,
            ignore=ignore or (),
            fps=fps,
            split=split,
        )
    kept = f", {done.kept:,} of them from before" if done.kept else ""
    say(f"Features of {counted(len(done.files), 'video')}{kept}: {done.provenance}", "bold")
    for problem in done.skipped.values():
        say(f"Skipped {problem}", "yellow")
    for name in done.damaged:
        say(f"{name}: part of it could not be decoded; its record lists the gaps.", "yellow")
    say(f"Features: {done.path}")
    if done.skipped or done.damaged:
        raise SystemExit(3)
