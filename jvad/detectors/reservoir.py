"""A fair sample of a stream of any length, in bounded memory."""

import numpy as np


class Reservoir:
    """Keeps the rows that drew the lowest random tickets. A row may span several arrays."""

    def __init__(self, capacity: int, rng: np.random.Generator) -> None:
        self.capacity, self._rng = capacity, rng
        self._parts: list[tuple[np.ndarray, ...]] = []  # tickets first
        self._held = 0
        self._highest_ticket = 1.0

    def __len__(self) -> int:
        return min(self._held, self.capacity)

    def add(self, *arrays: np.ndarray, together: bool = False) -> None:
        """Offer rows. `together` gives them one ticket, so that they stay or go as one."""
        count = len(arrays[0])
        tickets = np.broadcast_to(self._rng.random(1 if together else count), count)
        hopeful = tickets < self._highest_ticket
        if hopeful.any():
            self._parts.append(tuple(array[hopeful] for array in (tickets, *arrays)))
            self._held += int(hopeful.sum())
        if self._held > self.capacity * 3 // 2:
            self._trim()

    def arrays(self) -> tuple[np.ndarray, ...]:
        """The sample, in the order in which it came. There must be one."""
        self._trim()
        return self._parts[0][1:]

    def _trim(self) -> None:
        joined = [np.concatenate(column) for column in zip(*self._parts, strict=True)]
        self._parts.clear()
        kept = np.sort(np.argsort(joined[0], kind="stable")[: self.capacity])
        self._parts.append(tuple(column[kept] for column in joined))
        self._held = len(kept)
        if self._held == self.capacity:
            self._highest_ticket = joined[0][kept].max()
