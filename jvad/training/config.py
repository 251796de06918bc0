"""Settings of the training loop. Each neural method nests them as `training`."""

from dataclasses import dataclass
from typing import Literal, get_args

from jvad.errors import require

Parallel = Literal["jit", "pmap"]
Precision = Literal["auto", "float32", "bfloat16"]


@dataclass(frozen=True)
class LoopConfig:
    """How long to train, on what, and how often to look up. A step is one optimiser update."""

    steps: int = 1000
    accumulate_batches: int = 1  # batches whose gradients are averaged into one step
    precision: Precision = "auto"  # of the arithmetic; auto is bfloat16 on a GPU or TPU
    parallel: Parallel = "jit"
    max_devices: int = 0  # 0 for all
    validate_every_steps: int = 100
    patience: int = 0  # validations in a row with no new best before stopping; 0 never stops
    keep_best: bool = True  # return the best validated weights and not the last
    log_every_steps: int = 20
    checkpoint_every_s: float = 60.0
    write_logs: bool = True  # the loss curve, its CSV and TensorBoard events

    def __post_init__(self) -> None:
        for name in ("steps", "accumulate_batches", "validate_every_steps", "log_every_steps"):
            require(getattr(self, name) >= 1, f"training.{name} must be at least 1.")
        for name in ("max_devices", "patience", "checkpoint_every_s"):
            require(getattr(self, name) >= 0, f"training.{name} must not be negative.")
        for name, choices in (("precision", get_args(Precision)), ("parallel", get_args(Parallel))):
            require(
                getattr(self, name) in choices,
                f"training.{name} must be one of {', '.join(choices)}.",
            )
