"""Multi-grained scanning: forests slid over an image turn its pixels into class vectors.

Each window inherits the label of its image, and each window size has its own random and completely
random forest. With two classes a vector is one number, so only that number is kept.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, UInt8
from numpy.lib.stride_tricks import sliding_window_view

from jvad.errors import require
from jvad.estimators.balanced import ForestConfig
from jvad.estimators.forest import predict
from jvad.estimators.layer import Layer, Targets, as_bytes, fit_layer
from jvad.progress import Advance

Images = UInt8[np.ndarray, "image height width channel"]


@dataclass(frozen=True)
class ScanningConfig:
    windows_px: tuple[int, ...] = (4, 8, 16, 32)
    """Empty gives the cascade the pixels themselves."""
    overlap: float = 0.0
    """The share of a window that the next one covers again. The step is at least one pixel."""
    pool: int = 2
    """Vectors are averaged over squares of this many windows a side."""
    forest: ForestConfig = ForestConfig(
        trees=8, max_depth=10, min_leaf_samples=10, max_positives=2000
    )

    def __post_init__(self) -> None:
        require(all(size >= 1 for size in self.windows_px), "windows_px must all be at least 1")
        require(0 <= self.overlap <= 1, "overlap must be between 0 and 1")
        require(self.pool >= 1, "pool must be at least 1")

    def stride_px(self, window_px: int) -> int:
        return max(1, round(window_px * (1 - self.overlap)))


def cut_windows(
    images: Images, window_px: int, stride_px: int
) -> UInt8[np.ndarray, "image row column pixel"]:
    """Every square window that fits, flattened."""
    views = sliding_window_view(images, (window_px, window_px), axis=(1, 2))
    views = np.moveaxis(views[:, ::stride_px, ::stride_px], 3, -1)
    return views.reshape(*views.shape[:3], window_px**2 * images.shape[-1])


def mean_pool(
    vectors: Float[np.ndarray, "image row column forest"], size: int
) -> Float[np.ndarray, "image fewer_rows fewer_columns forest"]:
    """Means over squares. One cut short by the edge is the mean of what it holds."""
    for axis in (1, 2):
        starts = np.arange(0, vectors.shape[axis], size)
        lengths = np.diff(starts, append=vectors.shape[axis]).astype(np.float32)
        vectors = np.add.reduceat(vectors, starts, axis) / lengths.reshape(-1, *[1] * (3 - axis))
    return vectors


def fit_scanning(
    images: Images,
    targets: Targets,
    config: ScanningConfig,
    rng: np.random.Generator,
    advance: Advance,
) -> tuple[tuple[Layer, ...], UInt8[np.ndarray, "image feature"]]:
    """A layer for each window size, and the training images' out-of-fold features."""
    require(
        max(config.windows_px, default=1) <= min(images.shape[1:3]),
        f"Windows of {config.windows_px} pixels do not fit images of {images.shape[1:3]}",
    )
    layers, features = [], []
    for window_px in config.windows_px:
        windows = cut_windows(images, window_px, config.stride_px(window_px))
        inherited = targets.repeated(windows.shape[1] * windows.shape[2])
        layer, vectors = fit_layer(_rows(windows), inherited, 1, config.forest, rng)
        layers.append(layer)
        features.append(_pooled(vectors, windows, config.pool))
        advance(1)
    return tuple(layers), _side_by_side(features or [images])


def scan(
    layers: Sequence[Layer], images: Images, config: ScanningConfig
) -> UInt8[np.ndarray, "image feature"]:
    """The cascade's features for new images."""
    features = []
    for layer, window_px in zip(layers, config.windows_px, strict=True):
        windows = cut_windows(images, window_px, config.stride_px(window_px))
        features.append(_pooled(predict(layer, _rows(windows)), windows, config.pool))
    return _side_by_side(features or [images])


def _rows(windows: np.ndarray) -> UInt8[np.ndarray, "window pixel"]:
    return windows.reshape(-1, windows.shape[-1])


def _pooled(vectors: np.ndarray, windows: np.ndarray, size: int) -> np.ndarray:
    return as_bytes(mean_pool(vectors.reshape(*windows.shape[:3], -1), size))


def _side_by_side(parts: Sequence[np.ndarray]) -> UInt8[np.ndarray, "image feature"]:
    return np.concatenate([part.reshape(len(part), -1) for part in parts], axis=1)
