"""The training loop: steps, validation, early stopping, checkpoints and logs."""

import math
import os
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import jax
import numpy as np
from etils import epath

from jvad.errors import JvadError
from jvad.paths import PathLike
from jvad.progress import bar, note
from jvad.training import logs
from jvad.training.batches import Batches, prefetched, take
from jvad.training.cluster import highest_of_all_hosts
from jvad.training.config import LoopConfig
from jvad.training.devices import Layout, compute_dtype, lay_out, to_host
from jvad.training.history import History, Record, mean_metrics
from jvad.training.interruption import Interruption, leave
from jvad.training.step import Batch, Metrics, Step, Task, Variables, count_rows

if TYPE_CHECKING:
    from jvad.training.checkpoints import Checkpoints

# The host reads a batch's metrics only when this many later batches are queued behind it. The
# devices never wait for it, yet a signal is answered soon and queued batches cannot pile up.
QUEUED_BATCHES = 3

Validation = Callable[[], Iterable[Batch]]


class Diverged(JvadError):
    """The loss or the weights stopped being finite."""


@dataclass(frozen=True)
class Trained:
    """The result of `train`."""

    variables: Variables  # NumPy arrays
    step: int  # the step that they come from
    records: list[Record]


def train(
    task: Task,
    batches: Batches,
    config: LoopConfig,
    *,
    seed: int,
    validation: Validation | None = None,
    folder: PathLike | None = None,
    name: str = "Training",
) -> Trained:
    """Train on every device, resuming from `folder` if it holds a checkpoint.

    `validation()` gives this process's rows of the same held-out batches at each call. `folder`
    gets `checkpoints/` and `logs/`; without it nothing is written. A fit with several stages gives
    each its own folder, and a stage that has finished returns its result at once.
    """
    start = batches.get_state()
    layout = lay_out(config, count_rows(take(batches)[0]))
    run = _Run(task, config, layout, seed, validation, name)
    run.history.data_position = start
    if folder is None:
        return run.finish(batches)
    with closing(run.attach(_absolute(folder))):
        return run.finish(batches)


class _Run:
    """One call of `train`."""

    def __init__(
        self,
        task: Task,
        config: LoopConfig,
        layout: Layout,
        seed: int,
        validation: Validation | None,
        name: str,
    ) -> None:
        dtype = compute_dtype(config.precision)
        step = Step(task, dtype, layout.axis_name, config.accumulate_batches)
        self.config, self.layout, self.validation, self.name = config, layout, validation, name
        self.learn = layout.compile(step.learn, donate_state=True)
        self.evaluate = layout.compile(step.evaluate)
        self.seed = seed % 2**32
        self.state = layout.replicate(jax.jit(step.start)(task.variables, np.uint32(self.seed)))
        self.constants = layout.replicate(task.constants)
        self.best = to_host(task.variables) if validation and config.keep_best else None
        self.history = History()
        self.queued: deque[tuple[int, Metrics]] = deque()
        self.checkpoints: Checkpoints | None = None
        self.log_folder: epath.Path | None = None
        self.saved_at_s = time.monotonic()

    def attach(self, folder: epath.Path) -> "Checkpoints":
        """Save to this folder from now on, and take up what it holds."""
        from jvad.training.checkpoints import Checkpoints  # Orbax is slow to import

        if self.config.write_logs and jax.process_index() == 0:
            self.log_folder = folder / "logs"
        settings = {"seed": self.seed, "accumulate_batches": self.config.accumulate_batches}
        self.checkpoints = Checkpoints(folder / "checkpoints", self._arrays(), settings)
        if self.checkpoints.latest_step is not None:
            arrays, self.history = self.checkpoints.restore()
            self.state, self.best = self.layout.replicate(arrays["state"]), arrays["best"]
            note(f"{self.name}: resuming from step {self.history.step} of {self.config.steps}.")
        return self.checkpoints

    def finish(self, batches: Batches) -> Trained:
        history = self.history
        batches.set_state(history.data_position)
        with (
            Interruption() as interruption,
            prefetched(batches, self.layout.spread) as take_fetched,
            bar(self.name, self.config.steps) as advance,
        ):
            advance(history.step)
            while not self._done():
                self._step(take_fetched)
                self._measure()
                self._save_if_due(interruption)
                advance(1)
        if self.log_folder:
            logs.write_events(self.log_folder, history)
            logs.write_curve(self.log_folder, history, self.name)
        if history.step < self.config.steps:
            note(f"{self.name}: stopped at step {history.step}, as validation no longer improved.")
        if self.best is not None and (best := history.best()):
            return Trained(self.best, best.step, history.records)
        return Trained(to_host(self.state.variables), history.step, history.records)

    def _done(self) -> bool:
        return self.history.step >= self.config.steps or (
            self._every(self.config.validate_every_steps)
            and self.history.out_of_patience(self.config.patience)
        )

    def _every(self, steps: int) -> bool:
        return self.history.step % steps == 0 or self.history.step == self.config.steps

    def _step(self, take_fetched: Callable[[], tuple[Batch, Any]]) -> None:
        self.history.step += 1
        for _ in range(self.config.accumulate_batches):
            batch, self.history.data_position = take_fetched()
            self.state, metrics = self.learn(self.state, batch, self.constants)
            for value in metrics.values():
                value.copy_to_host_async()
            self.queued.append((self.history.step, metrics))
            self._collect(leave_queued=QUEUED_BATCHES)

    def _collect(self, leave_queued: int = 0) -> None:
        while len(self.queued) > leave_queued:
            step, on_device = self.queued.popleft()
            metrics = _floats(on_device)
            if not math.isfinite(metrics["loss"]):
                self._diverge(f"the loss became {metrics['loss']} at step {step}")
            self.history.unrecorded.append(metrics)

    def _measure(self) -> None:
        validating = self._every(self.config.validate_every_steps)
        if validating or self._every(self.config.log_every_steps):
            self._collect()
            self.history.record_training()
        if validating and self.validation:
            self._validate(self.validation())

    def _validate(self, batches: Iterable[Batch]) -> None:
        results, rows = [], []
        for batch in batches:
            results.append(self.evaluate(self.state, self.layout.spread(batch), self.constants))
            rows.append(count_rows(batch))
            jax.block_until_ready(results[-QUEUED_BATCHES - 1 : -QUEUED_BATCHES])
        if not results:
            return
        metrics = mean_metrics([_floats(result) for result in results], rows)
        record = Record(self.history.step, "validation", metrics)
        self.history.records.append(record)
        if self.best is not None and self.history.best() is record:
            self.best = to_host(self.state.variables)

    def _save_if_due(self, interruption: Interruption) -> None:
        done = self._done()
        # Hosts must save at the same step, and agreeing on it costs a round trip.
        if jax.process_count() > 1 and not (done or self._every(self.config.log_every_steps)):
            return
        due = time.monotonic() - self.saved_at_s >= self.config.checkpoint_every_s
        signal_number, overdue = highest_of_all_hosts(interruption.signal_number, due)
        if signal_number or overdue or done:
            self._save()
        if signal_number := signal_number or (interruption.signal_number if done else 0):
            if self.checkpoints:
                note(f"{self.name}: saved at step {self.history.step}. Run it again to resume.")
            leave(signal_number)

    def _save(self) -> None:
        self._collect()
        arrays = self._arrays()
        # A gradient can overflow while the loss that it came from is still finite.
        if not all(np.isfinite(x).all() for x in jax.tree.leaves(arrays["state"].variables)):
            self._diverge(f"the weights were no longer finite at step {self.history.step}")
        if self.checkpoints:
            self.checkpoints.save(arrays, self.history)
        if self.log_folder:
            logs.write_events(self.log_folder, self.history)
        self.saved_at_s = time.monotonic()

    def _arrays(self) -> dict[str, Any]:
        return {"state": to_host(self.state), "best": self.best}

    def _diverge(self, cause: str) -> NoReturn:
        message = f"{self.name}: {cause}. Lower the learning rate, or check the input for NaN."
        if self.checkpoints and (step := self.checkpoints.latest_step) is not None:
            message += (
                f"\nThe last good checkpoint, of step {step}, is in {self.checkpoints.folder}."
            )
        raise Diverged(message)


def _floats(metrics: Metrics) -> dict[str, float]:
    return {name: float(value) for name, value in metrics.items()}


def _absolute(folder: PathLike) -> epath.Path:
    """Orbax takes no relative path."""
    text = os.fspath(folder)
    return epath.Path(text if "://" in text else Path(text).resolve())
