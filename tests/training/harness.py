"""Trains each network in `cases/` the same way, in the tests and in their worker processes.

To join, add `cases/<name>.py` with a function `case() -> Case`: tiny, and with fixed keys.
"""

import dataclasses
import importlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np
import optax

from jvad.runtime import start_jax
from jvad.training import LoopConfig, SeededBatches, Task, Trained, train

# JVAD_TEST_NETWORKS=toy,convlstm narrows a run, in the worker processes too.
NAMES = os.environ.get("JVAD_TEST_NETWORKS", "").replace(",", " ").split() or sorted(
    path.stem for path in (Path(__file__).parent / "cases").glob("[a-z]*.py")
)
STEPS = 4


@dataclasses.dataclass(frozen=True)
class Case:
    task: Task
    draw: Callable[[np.random.Generator], Any]  # a whole batch; its rows must divide by 4


def load(name: str) -> Case:
    start_jax()  # for its cache: the same step is then compiled only once
    return importlib.import_module(f"tests.training.cases.{name}").case()


def run(case: Case, *, seed: int = 0, folder: Path | None = None, **settings: Any) -> Trained:
    config = LoopConfig(**{"steps": STEPS, "log_every_steps": 2, "write_logs": False, **settings})
    return train(case.task, SeededBatches(case.draw, seed), config, seed=seed, folder=folder)


def with_plain_descent(case: Case) -> Case:
    """For comparing layouts: Adam would hide a wrongly scaled gradient, and magnify rounding."""
    return Case(dataclasses.replace(case.task, optimizer=optax.sgd(0.01)), case.draw)


def flatten(trained: Trained) -> dict[str, np.ndarray]:
    """All that a run learned and measured, by name."""
    leaves = jax.tree.leaves_with_path(trained.variables)
    losses = np.array([record.metrics["loss"] for record in trained.records])
    return {"losses": losses, **{jax.tree_util.keystr(path): leaf for path, leaf in leaves}}
