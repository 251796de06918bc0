"""From the autoencoder's squared errors, cell by cell, to a frame's score and map."""

from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Literal, get_args

import cv2
import numpy as np
from jaxtyping import Float

from jvad.errors import require

Pooling = Literal["local", "frame"]
Maps = Float[np.ndarray, "window row column"]
Map = Float[np.ndarray, "row column"]

_USUAL_QUANTILE = 0.99
_NOISE = 0.25  # squared grey levels; a perfectly still fit must not magnify rounding
_DETAIL_CELLS = 3


@dataclass(frozen=True)
class ErrorConfig:
    pooling: Pooling = "local"  # the worst region's error, or the whole frame's as in the paper
    region: float = 0.2  # a region's side, as a share of the side of a square picture of this area
    by_place: bool = True  # measure an error against what is usual at its place
    place_floor: float = 1.0  # each place's usual error gets this share of the average one added

    def __post_init__(self) -> None:
        require(self.pooling in get_args(Pooling), "error.pooling must be local or frame.")
        require(0 < self.region <= 1, "error.region must be above 0 and at most 1.")
        require(self.place_floor >= 0, "error.place_floor must not be negative.")


def usual_errors(errors: Maps, config: ErrorConfig) -> Map:
    """How large a region's error gets at each place in normal footage.

    Near things and busy places make larger errors without being any more unusual.
    """
    side = _region_cells(errors, config)
    high = np.quantile(_blurred(errors, side), _USUAL_QUANTILE, axis=0).astype(np.float32)
    usual = cv2.blur(high, (side, side), borderType=cv2.BORDER_REPLICATE)
    return usual + np.float32(config.place_floor * usual.mean() + _NOISE)


def scores_and_maps(errors: Maps, usual: Map, config: ErrorConfig) -> tuple[np.ndarray, Maps]:
    """Root mean square errors, as multiples of the usual one. In NumPy or JAX, as `errors` are."""
    regions = _blurred(errors, _region_cells(errors, config)) / usual
    pooled = regions.max((1, 2)) if config.pooling == "local" else (errors / usual).mean((1, 2))
    # A region is larger than most objects. Its finer detail draws the box tight.
    maps = (regions * _blurred(errors, _DETAIL_CELLS) / usual) ** 0.25
    return pooled**0.5, maps


def _region_cells(errors: Maps, config: ErrorConfig) -> int:
    """Odd, so that a region has a middle."""
    return int(config.region * np.sqrt(errors[0].size)) // 2 * 2 + 1


def _blurred(errors: Maps, side: int) -> Maps:
    """The mean of the square around each cell, with zeros beyond the edges."""
    _, rows, columns = errors.shape
    padded = errors.__array_namespace__().pad(errors, [(0, 0), *[(side // 2, side // 2)] * 2])
    down = reduce(add, (padded[:, start : start + rows] for start in range(side)))
    return reduce(add, (down[..., start : start + columns] for start in range(side))) / side**2
