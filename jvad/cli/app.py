"""The `jvad` command."""

import gc
import os
from typing import Annotated

import typer

from jvad.cli.bench import bench
from jvad.cli.demo import demo
from jvad.cli.evaluate import evaluate
from jvad.cli.events import events
from jvad.cli.export import export
from jvad.cli.extract import extract
from jvad.cli.fit import fit
from jvad.cli.prepare import prepare
from jvad.cli.scan import scan
from jvad.cli.terminal import say
from jvad.cli.watch import watch
from jvad.errors import JvadError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (demo, scan, events, fit, watch):
    app.command()(command)
for research_command in (evaluate, prepare, extract, bench, export):
    app.command(rich_help_panel="For research")(research_command)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"jvad {version('jvad')}")
        raise typer.Exit


@app.callback()
def _jvad(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Find the unusual events in surveillance video. Start with: jvad demo"""


def main() -> None:
    # NumPy's matrix threads spin while they wait, and slow the decoder and XLA down.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")  # so do OpenCV's, on pictures this small
    # Importing and tracing make a million objects that stay, and each collection walks them all.
    gc.set_threshold(100_000)
    try:
        app()
    except JvadError as error:
        say(f"Error: {error}", "red", stderr=True)
        raise SystemExit(2) from None
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        say(
            f"Error: {where}{error.strerror or error}. Mend that, and run it again.",
            "red",
            stderr=True,
        )
        raise SystemExit(1) from None
    finally:
        gc.freeze()  # or the interpreter walks them several times more as it exits
