"""The segment network as a task for the training engine: its loss and its optimiser."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import jax.numpy as jnp
import numpy as np
import optax
from flax.traverse_util import path_aware_map

from jvad.errors import require
from jvad.nets.tsn import NetworkConfig, SegmentNetwork, consensus_loss
from jvad.nets.weights import Variables
from jvad.training import Mode, Outcome, Task

_FROZEN = "frozen"
_RATE_DROPS_AT = (0.4, 0.8)  # of the run: epochs 20 and 40 of 50


@dataclass(frozen=True)
class LearningConfig:
    """What a step learns from, and how."""

    batch_videos: int = 8
    balanced: bool = True  # draw both classes equally often, whatever their numbers
    focal_gamma: float = 2.0  # 0 is weighted cross-entropy
    optimizer: Literal["adam", "sgd"] = "adam"
    rate: float = 2e-4
    schedule: Literal["cosine", "steps"] = "cosine"
    momentum: float = 0.9
    weight_decay: float = 0.0  # on kernels
    max_gradient_norm: float = 40.0  # of each stream

    def __post_init__(self) -> None:
        for name in ("batch_videos", "rate", "max_gradient_norm"):
            require(getattr(self, name) > 0, f"learning.{name} must be above 0.")
        for name in ("focal_gamma", "weight_decay"):
            require(getattr(self, name) >= 0, f"learning.{name} must not be negative.")
        require(0 <= self.momentum < 1, "learning.momentum must be at least 0 and less than 1.")


class VideoBatch(NamedTuple):
    snippets: np.ndarray  # uint8 [video, segment, frame, row, column, 3]
    labels: np.ndarray  # [video]; 1 is anomalous


def segment_task(
    network: NetworkConfig,
    learning: LearningConfig,
    variables: Variables,
    *,
    steps: int,
    anomalous_share: float,
) -> Task:
    """Learning from `VideoBatch`es in which `anomalous_share` of the videos are anomalous."""

    def loss(variables: Variables, batch: VideoBatch, mode: Mode) -> Outcome:
        outputs, updates = SegmentNetwork(network, mode.dtype, mode.axis_name).apply(
            variables,
            batch.snippets.reshape(-1, *batch.snippets.shape[2:]),
            mode.row_keys if mode.training else None,
            mutable=["batch_stats"],
        )
        losses = consensus_loss(
            outputs,
            jnp.asarray(batch.labels),
            anomalous_share=anomalous_share,
            gamma=learning.focal_gamma,
        )
        metrics = {f"{stream}_loss": value for stream, value in losses.items()}
        return Outcome(jnp.stack(list(losses.values())).sum(), metrics, updates)

    def group(path: tuple[Any, ...], _: Any) -> str:
        later_batch_norm = path[-2].startswith("bn") and path[-3].startswith("layer")
        return _FROZEN if network.partial_batch_norm and later_batch_norm else path[0]

    optimizers = dict.fromkeys(network.streams, _stream_optimizer(learning, steps))
    optimizer = optax.partition(
        {**optimizers, _FROZEN: optax.set_to_zero()}, path_aware_map(group, variables["params"])
    )
    return Task(loss, variables, optimizer)


def _stream_optimizer(config: LearningConfig, steps: int) -> optax.GradientTransformation:
    """As in the TSN authors' code, only kernels decay and biases learn at twice the rate."""

    def kernels(params: Any) -> Any:
        return path_aware_map(lambda path, _: path[-1] == "kernel", params)

    def biases(params: Any) -> Any:
        return path_aware_map(
            lambda path, _: path[-1] == "bias" and "bn" not in str(path[-2]), params
        )

    return optax.chain(
        optax.clip_by_global_norm(config.max_gradient_norm),
        optax.add_decayed_weights(config.weight_decay, kernels),
        optax.trace(config.momentum)
        if config.optimizer == "sgd"
        else optax.scale_by_adam(config.momentum),
        optax.masked(optax.scale(2.0), biases),
        optax.scale_by_learning_rate(_schedule(config, steps)),
    )


def _schedule(config: LearningConfig, steps: int) -> optax.Schedule:
    if config.schedule == "steps":
        drops = {max(round(share * steps), 1): 0.1 for share in _RATE_DROPS_AT}
        return optax.piecewise_constant_schedule(config.rate, drops)
    return optax.warmup_cosine_decay_schedule(config.rate / 10, config.rate, steps // 10, steps)
