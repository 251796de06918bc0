"""Where batches come from, and how they reach the devices ahead of the step."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, Protocol

import jax
import numpy as np

from jvad.errors import JvadError, require
from jvad.training.step import Batch, count_rows

PREFETCHED_BATCHES = 2


class Batches(Protocol):
    """An endless source of this process's rows of each batch. A grain iterator is one.

    Its state must fit JSON and be the same in every process, as a count of batches is.
    """

    def __next__(self) -> Batch: ...

    def get_state(self) -> Any: ...

    def set_state(self, state: Any) -> None: ...


class SeededBatches:
    """Batches that are a function of a seed and their number.

    `draw(generator)` gives a whole batch, the same in every process, and each keeps its own rows.
    Where rows are costly, let `draw` give only their descriptions (indices, crops, flips) and
    `load` turn those into arrays: it gets this process's rows alone.
    """

    def __init__(
        self,
        draw: Callable[[np.random.Generator], Batch],
        seed: int,
        load: Callable[[Batch], Batch] = lambda rows: rows,
    ) -> None:
        self._draw, self._seed, self._load = draw, seed, load
        self._number = 0

    def __iter__(self) -> "SeededBatches":
        return self

    def __next__(self) -> Batch:
        whole = self._draw(np.random.default_rng([self._seed, self._number]))
        self._number += 1
        return self._load(own_rows(whole))

    def get_state(self) -> dict[str, int]:
        return {"next_index": self._number}

    def set_state(self, state: dict[str, int]) -> None:
        self._number = state["next_index"]


def own_rows(batch: Batch) -> Batch:
    """This process's share of a batch that every process holds whole."""
    rows, processes = count_rows(batch), jax.process_count()
    require(
        rows % processes == 0,
        f"A batch of {rows} cannot be shared among {processes} hosts. "
        f"Set the batch size to a multiple of {jax.device_count()}.",
    )
    share = rows // processes
    start = jax.process_index() * share
    return jax.tree.map(lambda x: x[start : start + share], batch)


def take(batches: Batches) -> tuple[Batch, Any]:
    """The next batch, and the position from which to read the one after it."""
    try:
        return next(batches), batches.get_state()
    except StopIteration:
        raise JvadError("The training data ran out early: its iterator must repeat.") from None


@contextmanager
def prefetched(
    batches: Batches, spread: Callable[[Batch], Batch]
) -> Iterator[Callable[[], tuple[Batch, Any]]]:
    """Yield a `take` whose batches a thread has already read and put on the devices.

    The source runs ahead of training, so a checkpoint must hold the position that came with the
    last batch used, and not the source's own.
    """

    def fetch() -> tuple[Batch, Any]:
        batch, position = take(batches)
        return spread(batch), position

    def take_fetched() -> tuple[Batch, Any]:
        pending.append(reader.submit(fetch))
        return pending.popleft().result()

    reader = ThreadPoolExecutor(1, thread_name_prefix="jvad-batches")
    pending = deque(reader.submit(fetch) for _ in range(PREFETCHED_BATCHES))
    try:
        yield take_fetched
    finally:
        reader.shutdown(cancel_futures=True)
