"""`jvad bench`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import jvad
from jvad.cli import options
from jvad.cli.terminal import say, working


def bench(
    recipes: Annotated[
        list[Path], Argument(metavar="RECIPE...", help="TOML files, or folders of them.")
    ],
    data: Annotated[list[Path], Option(metavar="DIR", help="Holds the datasets. Repeats.")],
    out: Annotated[Path, Option(metavar="DIR", help="For the table, the models and the runs.")],
    only: Annotated[
        list[str] | None,
        Option(metavar="ROW", help="Run only these, such as ped2 or amdn/paper. Repeats."),
    ] = None,
    seeds: Annotated[
        list[int] | None, Option("--seed", metavar="N", help="In place of the recipe's. Repeats.")
    ] = None,
    settings: options.Settings = None,
    run: Annotated[
        bool, Option(help="With --no-run, list what is done and what the rest should cost.")
    ] = True,
) -> None:
    """Fit, scan and evaluate each row of some recipes. The same command again resumes."""
    from jvad.workflows.bench.results import RECORD
    from jvad.workflows.bench.running import TABLE

    with working():
        results = jvad.bench(
            recipes,
            data,
            out,
            only=only or (),
            seeds=seeds,
            settings=options.parsed(settings),
            run=run,
        )
    say((out / TABLE).read_text(encoding="utf-8"))
    say(f"Table: {out / TABLE}, and {out / RECORD}", "bold")
    if not results.complete:
        raise SystemExit(3)
