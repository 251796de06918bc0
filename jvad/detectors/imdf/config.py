"""The settings of `imdf`. `configs/paper/imdf.toml` is the published method, on still frames."""

from dataclasses import dataclass
from typing import Literal

from jvad.detectors.contract import MethodConfig
from jvad.detectors.motion_fields import MotionConfig
from jvad.errors import require
from jvad.estimators.deep_forest import DeepForestConfig

Channel = Literal["grey", "speed", "change"]


@dataclass(frozen=True)
class CellConfig:
    size_px: int = 32
    whole_frame: bool = False  # the picture is a single cell, which is never skipped
    channels: tuple[Channel, ...] = ("grey", "speed", "change")
    min_mask_share: float = 0.1  # anomalous if a mask covers this much; below, but not 0, unused

    def __post_init__(self) -> None:
        require(self.size_px >= 12, "cells.size_px must be at least 12.")
        require(self.channels, "cells.channels must name at least one of grey, speed and change.")
        require(0 < self.min_mask_share <= 1, "cells.min_mask_share must be above 0, at most 1.")

    @property
    def shrink(self) -> int:
        """A whole frame is too small to measure motion on, so it is decoded larger than this."""
        return 3 if self.whole_frame else 1


@dataclass(frozen=True)
class ImdfConfig(MethodConfig):
    smooth_s: float = 0.3
    watch_camera: bool = False  # one forest serves every place, and so every camera
    sample_s: float = 600.0  # at most this much footage of each class is read
    max_anomalous_cells: int = 2000
    max_normal_cells: int = 20_000
    witness_share: float = 0.1  # without masks: the share of a frame's cells taken to be anomalous
    motion: MotionConfig = MotionConfig()
    cells: CellConfig = CellConfig()
    forest: DeepForestConfig = DeepForestConfig()

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.sample_s > 0, "sample_s must be positive.")
        for name in ("max_anomalous_cells", "max_normal_cells"):
            require(getattr(self, name) >= 10, f"{name} must be at least 10.")
        require(0 < self.witness_share <= 1, "witness_share must be above 0 and at most 1.")
        require(
            max(self.forest.scanning.windows_px, default=0) <= self.cells.size_px,
            "forest.scanning.windows_px must all fit inside cells.size_px.",
        )
