"""The one step and the one loop that train every network, from a laptop to a TPU pod.

task = Task(loss, variables, optax.adam(1e-3))
trained = train(task, SeededBatches(draw, seed), LoopConfig(steps=1000), seed=seed)
"""

from jvad.training.batches import Batches, SeededBatches, own_rows
from jvad.training.config import LoopConfig
from jvad.training.devices import compute_dtype
from jvad.training.loop import Diverged, Trained, train
from jvad.training.step import Mode, Outcome, Task

__all__ = [
    "Batches",
    "Diverged",
    "LoopConfig",
    "Mode",
    "Outcome",
    "SeededBatches",
    "Task",
    "Trained",
    "compute_dtype",
    "own_rows",
    "train",
]
