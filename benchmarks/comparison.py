"""One piece of work done by jvad and by its PyTorch twin, and how the two are timed.

A module in `benchmarks/networks/` defines `comparisons(setup)`, which yields `Comparison`s.
"""

import copy
import statistics
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal

import jax
import numpy as np
import torch

from jvad.training import LoopConfig, Task, compute_dtype
from jvad.training.devices import lay_out
from jvad.training.step import Step, count_rows

Work = Callable[[], Any]  # does the work once and returns one array, without waiting for it
Compile = Callable[[Callable], Callable]  # `torch.compile`, or nothing for eager


@dataclass(frozen=True)
class Setup:
    device: Literal["cpu", "cuda"]
    precision: Literal["float32", "bfloat16"]
    tiny: bool  # shrink everything: to check the code, not to time it

    @property
    def dtype(self) -> Any:
        """For jvad's side. The twin's side runs under the matching autocast."""
        return compute_dtype(self.precision)

    def tensors(self, tree: Any) -> Any:
        """NumPy arrays as tensors on the device."""
        return jax.tree.map(lambda x: torch.tensor(np.asarray(x), device=self.device), tree)

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device, torch.bfloat16, enabled=self.precision == "bfloat16")


@dataclass(frozen=True)
class Comparison:
    name: str
    ours: Work
    twin: Callable[[Compile], Work]
    # Each side's first results must agree, unless a pair is given that can (dropout off, say).
    agreement: Callable[[], tuple[Any, Any]] | None = None


def training(
    name: str,
    setup: Setup,
    task: Task,
    batch: Any,
    twin: torch.nn.Module,
    twin_loss: Callable[[torch.nn.Module, Any], torch.Tensor],
    twin_optimizer: Callable[[Iterable[torch.nn.Parameter]], torch.optim.Optimizer],
    twin_batch: Any = None,
    agreement: Callable[[], tuple[Any, Any]] | None = None,
) -> Comparison:
    """The engine's own step against forward, backward and optimiser in PyTorch.

    Batches are NumPy trees and go to the device beforehand. Each side returns its loss.
    """
    layout = lay_out(LoopConfig(max_devices=1), count_rows(batch))
    step = Step(task, setup.dtype)
    learn = layout.compile(step.learn, donate_state=True)
    state = layout.replicate(jax.jit(step.start)(task.variables, 0))
    spread, constants = layout.spread(batch), layout.replicate(task.constants)
    tensors = setup.tensors(batch if twin_batch is None else twin_batch)

    def ours() -> jax.Array:
        nonlocal state
        state, metrics = learn(state, spread, constants)
        return metrics["loss"]

    def make_twin(compile_: Compile) -> Work:
        module = copy.deepcopy(twin).to(setup.device)
        optimizer, loss_of = twin_optimizer(module.parameters()), compile_(twin_loss)

        def work() -> torch.Tensor:
            optimizer.zero_grad()
            with setup.autocast():
                loss = loss_of(module, tensors)
            loss.backward()
            optimizer.step()
            return loss.detach()

        return work

    return Comparison(name, ours, make_twin, agreement)


def scoring(
    name: str,
    setup: Setup,
    function: Callable[..., jax.Array],
    arguments: tuple[Any, ...],
    twin: torch.nn.Module,
    twin_function: Callable[[torch.nn.Module, Any], torch.Tensor],
    twin_input: Any,
) -> Comparison:
    """`jit(function)(*arguments)` against `twin_function(twin, twin_input)`, on placed inputs."""
    compiled, placed = jax.jit(function), jax.device_put(arguments)
    tensors = setup.tensors(twin_input)

    def make_twin(compile_: Compile) -> Work:
        module, score = copy.deepcopy(twin).to(setup.device).eval(), compile_(twin_function)

        def work() -> torch.Tensor:
            with torch.no_grad(), setup.autocast():
                return score(module, tensors)

        return work

    return Comparison(name, lambda: compiled(*placed), make_twin)


def relative_difference(ours: Any, twin: Any) -> float:
    ours, twin = to_numpy(ours), to_numpy(twin)
    if ours.shape != twin.shape:
        raise ValueError(f"jvad gave shape {ours.shape} and the twin {twin.shape}.")
    return float(np.linalg.norm(ours - twin) / np.linalg.norm(twin))


def to_numpy(result: Any) -> np.ndarray:
    """Also waits for the work that leads to the result."""
    if isinstance(result, torch.Tensor):
        result = result.detach().float().cpu()
    return np.asarray(result).astype(np.float64)


def median_times_s(sides: dict[str, Work], rounds: int, round_s: float) -> dict[str, float]:
    """Seconds a call. The sides take turns, so that a busy machine slows them alike."""
    calls = {side: max(1, int(round_s / _time_s(work, 1))) for side, work in sides.items()}
    times = [{side: _time_s(sides[side], calls[side]) for side in sides} for _ in range(rounds)]
    return {side: statistics.median(each[side] for each in times) for side in sides}


def _time_s(work: Work, calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        result = work()
    if isinstance(result, jax.Array):
        result.block_until_ready()
    elif result.is_cuda:
        torch.cuda.synchronize()
    return (time.perf_counter() - start) / calls
