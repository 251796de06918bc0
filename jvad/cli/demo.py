"""`jvad demo`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from jvad.cli.terminal import show_run, working


def demo(
    out: Annotated[Path, Option(metavar="RUN", help="The folder for the results.")] = Path("demo"),
) -> None:
    """Generate a synthetic street with planted events, and find them."""
    from jvad.workflows import demo

    with working():
        run = demo.demo(out)
    show_run(run)
