"""Filters on arrays laid out [rows, columns, time].

With time last, XLA vectorises every shift and stride over it, which on a processor is about twice
as quick as the usual layout.
"""

import jax.numpy as jnp
from jax import Array, lax


def halved(x: Array) -> Array:
    """The mean of each 2 x 2."""
    return (x[::2, ::2] + x[1::2, ::2] + x[::2, 1::2] + x[1::2, 1::2]) / 4


def doubled(x: Array) -> Array:
    return x.repeat(2, axis=0).repeat(2, axis=1)


def blurred(x: Array) -> Array:
    """By the 3 x 3 binomial filter. Outside the picture counts as 0."""
    x = jnp.pad(x, [(1, 1), (1, 1), (0, 0)])
    x = x[:-2] + 2 * x[1:-1] + x[2:]
    return (x[:, :-2] + 2 * x[:, 1:-1] + x[:, 2:]) / 16


def pooled(x: Array, side: int, stride: int = 1) -> Array:
    """The mean over a square about every `stride`-th cell. Outside the picture counts as 0."""
    rows, columns = x.shape[:2]
    x = jnp.pad(x, [(side // 2, side // 2)] * 2 + [(0, 0)])
    x = sum(x[i : i + rows : stride] for i in range(side))  # type: ignore[assignment]
    return sum(x[:, i : i + columns : stride] for i in range(side)) / side**2  # type: ignore[return-value]


def gradients(x: Array) -> tuple[Array, Array]:
    """Central differences across and down; 0 on the border."""
    across = lax.pad(x[:, 2:] - x[:, :-2], 0.0, [(0, 0, 0), (1, 1, 0), (0, 0, 0)])
    down = lax.pad(x[2:] - x[:-2], 0.0, [(1, 1, 0), (0, 0, 0), (0, 0, 0)])
    return across / 2, down / 2


def summed_in_time(x: Array, length: int) -> Array:
    """Over each run of `length` along the last axis, which gets shorter."""
    count = x.shape[-1] - length + 1
    return sum(x[..., i : i + count] for i in range(length))  # type: ignore[return-value]
