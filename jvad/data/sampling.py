"""Batches for the training loop, drawn from prepared videos with grain."""

import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol, TypeVar

import grain
import jax
import numpy as np

from jvad.data.shards import PreparedVideo
from jvad.errors import require
from jvad.training.batches import own_rows

T_co = TypeVar("T_co", covariant=True)
T = TypeVar("T")

# grain's defaults, 16 threads and 500 batches ahead, are meant for small examples.
_READING = grain.ReadOptions(num_threads=2, prefetch_buffer_size=2)


class Examples(Protocol[T_co]):
    """Anything with a length and numbered items, such as a list or `Windows`."""

    def __len__(self) -> int: ...

    def __getitem__(self, index: int, /) -> T_co: ...


class Windows:
    """Every `length` consecutive pictures, starting `step` apart. None crosses a cut."""

    def __init__(self, videos: Sequence[PreparedVideo], length: int, step: int = 1) -> None:
        self._length = length
        self._starts = [
            (video, range(run.start, run.stop - length + 1, step))
            for video in videos
            for run in video.runs
            if len(run) >= length
        ]
        self._offsets = np.cumsum([0, *(len(starts) for _, starts in self._starts)])

    def __len__(self) -> int:
        return int(self._offsets[-1])

    def __getitem__(self, index: int) -> np.ndarray:
        """uint8 [length, height, width], or RGB [length, height, width, 3]."""
        run = int(np.searchsorted(self._offsets, index, side="right")) - 1
        video, starts = self._starts[run]
        return video.pictures(starts[index - self._offsets[run]] + np.arange(self._length))


def training_batches(
    examples: Examples[T],
    batch_size: int,
    seed: int,
    transform: Callable[[T, np.random.Generator], Any] | None = None,
) -> grain.DatasetIterator:
    """This process's rows of endless batches, in a new order every epoch.

    A batch depends only on the seed and its number, and the iterator's state is that number. So a
    run resumes exactly, and on any number of hosts. Each host reads only its own rows.
    """
    require(len(examples), "The footage is too short to give one training example. Add more.")
    stream = grain.MapDataset.source(examples).shuffle(seed).repeat()
    rows = own_rows(np.arange(batch_size)).tolist()

    def load(position: int) -> Any:
        example = stream[position]
        if transform is None:
            return example
        return transform(example, np.random.default_rng([seed, position]))

    def batch(number: int) -> Any:
        return _stacked([load(number * batch_size + row) for row in rows])

    numbers = grain.MapDataset.range(sys.maxsize // batch_size)
    return iter(numbers.map(batch).to_iter_dataset(_READING))


def validation_batches(
    examples: Examples[T],
    batch_size: int,
    max_batches: int,
    transform: Callable[[T], Any] = lambda example: example,
) -> Iterable[Any]:
    """This process's rows of the same full batches on every pass, spread evenly over `examples`."""
    require(len(examples), "The held-out footage is too short to give one example. Add more.")
    size = min(max_batches, -(-len(examples) // batch_size)) * batch_size
    chosen = ((np.arange(size) + 0.5) * len(examples) / size).astype(int)
    batches = [own_rows(rows).tolist() for rows in chosen.reshape(-1, batch_size)]
    return (
        grain.MapDataset.source(batches)
        .map(lambda rows: _stacked([transform(examples[row]) for row in rows]))
        .to_iter_dataset(_READING)
    )


def _stacked(rows: list[Any]) -> Any:
    return jax.tree.map(lambda *leaves: np.stack(leaves), *rows)
