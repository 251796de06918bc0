"""The imbalanced deep forest: multi-grained scanning, then a cascade, all of balanced forests.

Yang, Li and Hu, "An abnormal behaviour detection algorithm based on imbalanced deep forest", after
Zhou and Feng, "Deep Forest" (arXiv:1702.08835).
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from jaxtyping import Bool, Float

from jvad.errors import require
from jvad.estimators.cascade import CascadeConfig, Growth, fit_cascade, run_cascade
from jvad.estimators.layer import Layer, Targets, assign_folds, layers_from_arrays, layers_to_arrays
from jvad.estimators.scanning import Images, ScanningConfig, fit_scanning, scan
from jvad.progress import bar

# Scanning copies each pixel several times over, so large inputs go through in parts.
_IMAGES_A_PASS = 4096


@dataclass(frozen=True)
class DeepForestConfig:
    scanning: ScanningConfig = ScanningConfig()
    cascade: CascadeConfig = CascadeConfig()
    stop_on: Literal["validation", "training"] = "validation"
    """`training` uses no folds: it grows a third of the trees, and layers see leaked labels."""
    folds: int = 3
    undersample: bool = True
    """Off, every tree sees the classes in their own proportions: an ordinary deep forest."""

    def __post_init__(self) -> None:
        require(
            self.stop_on in ("validation", "training"), "stop_on must be validation or training"
        )
        require(self.folds >= 2, 'folds must be at least 2; for none, set stop_on to "training"')


@dataclass(frozen=True, eq=False)
class DeepForest:
    config: DeepForestConfig
    scanners: tuple[Layer, ...]
    levels: tuple[Layer, ...]

    def predict(self, images: Images) -> Float[np.ndarray, " image"]:
        """The probability of the positive class, were both classes equally common."""
        probabilities = np.empty(len(images), np.float32)
        for start in range(0, len(images), _IMAGES_A_PASS):
            part = slice(start, start + _IMAGES_A_PASS)
            features = scan(self.scanners, images[part], self.config.scanning)
            probabilities[part] = run_cascade(self.levels, features)
        return probabilities

    def to_arrays(self) -> dict[str, np.ndarray]:
        return layers_to_arrays(self.scanners, "scanning") | layers_to_arrays(
            self.levels, "cascade"
        )

    @classmethod
    def from_arrays(cls, config: DeepForestConfig, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(
            config, layers_from_arrays(arrays, "scanning"), layers_from_arrays(arrays, "cascade")
        )


def fit_deep_forest(
    images: Images,
    labels: Bool[np.ndarray, " image"],
    groups: np.ndarray | None,
    config: DeepForestConfig,
    rng: np.random.Generator,
) -> tuple[DeepForest, Growth]:
    """Fit on 8-bit images. Those of one group, such as a video, stay in one fold."""
    require(labels.any() and not labels.all(), "a deep forest needs samples of both classes")
    folds = np.zeros(len(labels), np.int32)
    if config.stop_on == "validation":
        folds = assign_folds(labels, groups, config.folds)
    targets = Targets(labels, folds, config.undersample)
    stages = len(config.scanning.windows_px) + config.cascade.max_levels
    with bar("Growing forests", stages) as advance:
        scanners, features = fit_scanning(images, targets, config.scanning, rng, advance)
        levels, growth = fit_cascade(features, targets, config.cascade, rng, advance)
    return DeepForest(config, scanners, levels), growth
