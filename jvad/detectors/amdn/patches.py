"""From motion fields to 8-bit patches, and from patch scores back to a map."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, UInt8
from numpy.lib.stride_tricks import sliding_window_view

from jvad.detectors.amdn.config import PatchConfig
from jvad.detectors.contract import EitherArray
from jvad.detectors.motion_fields import GREY, VELOCITY, Fields, moving_pixels

Patches = UInt8[np.ndarray, "patch size size 4"]
"""Grey, flow in x, flow in y, and last the appearance stream's grey, which has several scales."""


@dataclass(frozen=True, eq=False)
class PatchGrid:
    """Patches at every stride, and a last row and column that lie against the picture's edges."""

    config: PatchConfig
    usual_speed: Float[np.ndarray, "height width"]

    @cached_property
    def corners(self) -> tuple[Int[np.ndarray, "row column"], Int[np.ndarray, "row column"]]:
        """Each patch's top and left."""
        lasts = (side - self.config.size_px for side in self.usual_speed.shape)
        tops, lefts = ([*range(0, last, self.config.stride_px), last] for last in lasts)
        top, left = np.meshgrid(tops, lefts, indexing="ij")
        return top, left

    def moving(self, fields: Fields, min_share: float) -> Bool[np.ndarray, "row column"]:
        size = self.config.size_px
        shares = cv2.blur(moving_pixels(fields).astype(np.float32), (size, size), anchor=(0, 0))
        return shares[self.corners].clip(0) >= min_share

    def cut(self, fields: Fields, chosen: Bool[np.ndarray, "row column"]) -> Patches:
        """The chosen patches of one frame, all at the one scale that is scored."""
        size = self.config.size_px
        top, left = (corner[chosen] for corner in self.corners)
        return sliding_window_view(self._planes(fields), (size, size, 4))[top, left, 0]

    def cut_all(self, fields: EitherArray, min_share: float) -> tuple[EitherArray, Array]:
        """`cut` of every patch, and `moving`, in JAX: there, no shape may depend on what moves."""
        top, left = (corner[..., None] + np.arange(self.config.size_px) for corner in self.corners)
        pixels = top[..., :, None], left[..., None, :]
        moving = moving_pixels(fields)[pixels].mean(axis=(2, 3)) >= min_share
        return jnp.concatenate(self._planes(fields)[pixels]), moving

    def cut_at_many_scales(
        self, fields: Fields, chosen: Bool[np.ndarray, "row column"], rng: np.random.Generator
    ) -> Patches:
        """As `cut`, with each appearance patch taken at a random scale about the same centre."""
        patches, size = self.cut(fields, chosen), self.config.size_px
        grey = fields[..., GREY].astype(np.uint8)
        sides = rng.choice(self.config.appearance_sizes_px, len(patches))
        corners = np.column_stack([corner[chosen] for corner in self.corners])
        corners += (size - sides[:, None]) // 2
        corners = corners.clip(0, np.array(grey.shape) - sides[:, None])
        for patch, (top, left), side in zip(patches, corners, sides, strict=True):
            square = grey[top : top + side, left : left + side]
            patch[..., 3] = cv2.resize(square, (size, size), interpolation=cv2.INTER_AREA)
        return patches

    def as_map(self, scores: Float[np.ndarray, "*n row column"]) -> Float[np.ndarray, "*n y x"]:
        """About one cell a stride over the whole picture, each with its nearest patch's score."""
        top, left = self.corners
        height, width = self.usual_speed.shape
        return scores[..., self._nearest(top[:, 0], height)[:, None], self._nearest(left[0], width)]

    def _planes(self, fields: Fields) -> UInt8[np.ndarray, "height width 4"]:
        """The whole picture in the channels of a patch."""
        xp = fields.__array_namespace__()
        # The bound is fixed by the fit. Scaling each patch or frame by itself would erase speed.
        bound = self.config.flow_bound * self.usual_speed[..., None]
        flow = xp.rint(128 + 127 * (fields[..., VELOCITY] / bound).clip(-1, 1))
        return xp.dstack([fields[..., GREY], flow, fields[..., GREY]]).astype(np.uint8)

    def _nearest(self, starts: np.ndarray, side: int) -> Int[np.ndarray, " cell"]:
        cells = -(-side // self.config.stride_px)
        centres = (np.arange(cells) + 0.5) * side / cells
        return np.abs(centres[:, None] - (starts + self.config.size_px / 2)).argmin(axis=1)
