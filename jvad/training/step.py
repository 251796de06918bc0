"""What a method hands to the engine, and the pure step made from it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax.typing import DTypeLike
from jaxtyping import Array, Float, Key

Variables = dict[str, Any]  # Linen collections: "params", and others such as "batch_stats"
Batch = Any  # a tree of arrays that share their first axis, the rows
Metrics = dict[str, Array]


@dataclass(frozen=True)
class Mode:
    """The circumstances of one call of a loss.

    Under `jit` a loss sees the whole batch, and under `pmap` one device's rows. A loss that takes
    its randomness from `row_keys`, gives `axis_name` to its batch norms, and takes any statistic
    across rows through `sum` or `mean`, trains to the same weights either way.
    """

    training: bool
    dtype: DTypeLike  # for the arithmetic; parameters stay float32
    axis_name: str | None
    key: Key[Array, ""]  # new for each batch and, under `pmap`, for each device
    row_keys: Key[Array, " row"]  # new for each batch and row, however the rows are spread
    constants: Any  # the task's, on the device

    def sum(self, values: Array, axis: int | None = None) -> Array:
        """The sum over the whole batch: over every axis, or over `axis=0`."""
        total = jnp.sum(values, axis)
        return total if self.axis_name is None else jax.lax.psum(total, self.axis_name)

    def mean(self, values: Array, axis: int | None = None) -> Array:
        """The mean over the whole batch: over every axis, or over `axis=0`."""
        return _device_mean(jnp.mean(values, axis), self.axis_name)


@dataclass(frozen=True)
class Outcome:
    """What a loss returns."""

    loss: Float[Array, ""]  # a mean over rows
    metrics: Mapping[str, Array] = field(default_factory=dict)  # further scalars for the logs
    updates: Mapping[str, Any] = field(default_factory=dict)  # changed collections: batch_stats


@dataclass(frozen=True)
class Task:
    """Something to learn. Only `variables["params"]` is differentiated and optimised.

    `constants` are arrays that the loss reads and never changes: frozen layers, a mean image, a
    table whose rows the batches index. They go to each device once and are left out of checkpoints.
    """

    loss: Callable[[Variables, Batch, Mode], Outcome]
    variables: Variables
    optimizer: optax.GradientTransformation
    constants: Any = None


class State(NamedTuple):
    """All that one batch of training changes."""

    batches_seen: Array
    seed: Array
    variables: Variables
    optimizer: optax.OptState


@dataclass(frozen=True)
class Step:
    """A task as pure functions of state, batch and constants, ready for `jit` or `pmap`."""

    task: Task
    dtype: DTypeLike
    axis_name: str | None = None
    accumulate_batches: int = 1

    def start(self, variables: Variables, seed: int | Array) -> State:
        """The state before the first batch."""
        optimizer = self._optimizer().init(variables["params"])
        return State(jnp.zeros((), jnp.int32), jnp.asarray(seed, jnp.uint32), variables, optimizer)

    def learn(self, state: State, batch: Batch, constants: Any) -> tuple[State, Metrics]:
        """Learn from one batch. Its keys come from its number, so resuming needs no key."""
        key = jax.random.fold_in(jax.random.key(state.seed), state.batches_seen)
        mode = self._mode(key, batch, constants, training=True)

        def objective(params: Any) -> tuple[Array, tuple[Metrics, Variables]]:
            outcome = self.task.loss({**state.variables, "params": params}, batch, mode)
            return outcome.loss, (self._metrics(outcome), dict(outcome.updates))

        params = state.variables["params"]
        gradients, (metrics, updates) = jax.grad(objective, has_aux=True)(params)
        gradients = _device_mean(gradients, self.axis_name)
        changes, optimizer = self._optimizer().update(gradients, state.optimizer, params)
        variables = {**state.variables, **updates, "params": optax.apply_updates(params, changes)}
        return State(state.batches_seen + 1, state.seed, variables, optimizer), metrics

    def evaluate(self, state: State, batch: Batch, constants: Any) -> Metrics:
        """Measure one batch. The key is fixed, so that validations differ by the weights alone."""
        mode = self._mode(jax.random.key(state.seed), batch, constants, training=False)
        return self._metrics(self.task.loss(state.variables, batch, mode))

    def _optimizer(self) -> optax.GradientTransformation:
        if self.accumulate_batches == 1:
            return self.task.optimizer
        # Not a `scan` over parts of a batch: inside a loop, XLA's CPU convolutions are far slower.
        accumulating = optax.MultiSteps(self.task.optimizer, self.accumulate_batches)
        return accumulating.gradient_transformation()

    def _mode(self, key: Array, batch: Batch, constants: Any, *, training: bool) -> Mode:
        rows = count_rows(batch)
        device = 0 if self.axis_name is None else jax.lax.axis_index(self.axis_name)
        for_devices, for_rows = jax.random.split(key)
        row_numbers = device * rows + jnp.arange(rows)
        return Mode(
            training=training,
            dtype=self.dtype,
            axis_name=self.axis_name,
            key=jax.random.fold_in(for_devices, device),
            row_keys=jax.vmap(jax.random.fold_in, (None, 0))(for_rows, row_numbers),
            constants=constants,
        )

    def _metrics(self, outcome: Outcome) -> Metrics:
        named = {"loss": outcome.loss, **outcome.metrics}
        metrics = {name: jnp.asarray(value, jnp.float32) for name, value in named.items()}
        return _device_mean(metrics, self.axis_name)


def count_rows(batch: Batch) -> int:
    """The length of a batch's first axis."""
    return len(jax.tree.leaves(batch)[0])


def _device_mean(tree: Any, axis_name: str | None) -> Any:
    return tree if axis_name is None else jax.lax.pmean(tree, axis_name)
