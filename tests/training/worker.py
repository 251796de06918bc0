"""Trains in a process of its own, since the count of devices is fixed when JAX starts.

python -m tests.training.worker DEVICES FOLDER JOB [NAME ...]
"""

import os
import signal
import sys
from dataclasses import replace
from pathlib import Path

import jax
import numpy as np

from jvad.runtime import start_jax
from jvad.training import LoopConfig, SeededBatches, own_rows, train
from tests.training import harness

LONG_RUN = LoopConfig(steps=40, log_every_steps=4, validate_every_steps=8, write_logs=False)


def layouts(folder, *names):
    for name in names:
        case = harness.with_plain_descent(harness.load(name))
        # Across processes `pmap` adds nothing that depends on the network.
        for parallel in ("jit", "pmap")[: 1 + (name == "toy" or jax.process_count() == 1)]:
            arrays = harness.flatten(harness.run(case, parallel=parallel))
            np.savez(folder / f"{name}-{parallel}-{jax.process_index()}.npz", **arrays)


def long_run(folder, signal_name=None, config=LONG_RUN):
    """With a signal's name, the last process sends it to itself part of the way through."""
    case = harness.load("toy")
    batches = SeededBatches(case.draw, 0)

    def validation():
        part_way = batches.get_state()["next_index"] >= 16
        if signal_name and part_way and jax.process_index() == jax.process_count() - 1:
            os.kill(os.getpid(), signal.Signals[signal_name])
        return [own_rows(case.draw(np.random.default_rng(1)))]

    return train(case.task, batches, config, seed=0, validation=validation, folder=folder)


def layouts_then_sigterm(folder, *names):
    layouts(folder, *names)
    long_run(folder / "stopped", "SIGTERM")


def sigkill(folder):
    long_run(folder, "SIGKILL", replace(LONG_RUN, checkpoint_every_s=0))


if __name__ == "__main__":
    devices, folder, job, *names = sys.argv[1:]
    jax.config.update("jax_num_cpu_devices", int(devices))
    start_jax()
    {"layouts": layouts_then_sigterm, "sigkill": sigkill}[job](Path(folder), *names)
