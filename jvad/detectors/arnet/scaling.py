"""Standardising features: a signed square root, unit variance, then the principal components."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from jvad.errors import require

Scaling = Mapping[str, Any]  # "mean" [width] and "projection" [width, component]; or nothing

# A feature that hardly varied in training would otherwise be magnified without limit.
_LEAST_DEVIATION = 0.1  # of the typical one
_LEAST_VARIANCE = 1e-5  # of the first component's: below it, a direction is rounding error


def fit_scaling(sample: np.ndarray, components: int) -> dict[str, np.ndarray]:
    """From vectors [clip, width]. Components keep their variances, which sum to about `width`."""
    roots = _signed_root(sample)
    mean, deviation = roots.mean(axis=0), roots.std(axis=0)
    typical = np.sqrt(np.mean(deviation**2))
    require(
        typical > 1e-4 * np.abs(mean).max(),
        "Every clip has the same features, so there is nothing to learn. Check the inputs.",
    )
    scale = 1 / np.maximum(deviation, _LEAST_DEVIATION * typical)
    standard = (roots - mean) * scale
    variances, axes = np.linalg.eigh(standard.T @ standard)
    count = min(components, int((variances > _LEAST_VARIANCE * variances[-1]).sum()))
    axes = axes[:, ::-1][:, :count]
    # An axis's sign is arbitrary, and a fit that resumes on another machine needs the same.
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(count)])
    return {"mean": mean, "projection": (scale[:, None] * axes).astype(np.float32)}


def scaled(scaling: Scaling, features: Any) -> Any:
    """NumPy or JAX features [..., width], as the network takes them."""
    if "projection" not in scaling:
        return features
    flat = _signed_root(features.reshape(-1, features.shape[-1]))
    return ((flat - scaling["mean"]) @ scaling["projection"]).reshape(*features.shape[:-1], -1)


def _signed_root(values: Any) -> Any:
    """Pooled activations have long tails, and a few would otherwise outweigh the rest."""
    xp = values.__array_namespace__()
    return xp.copysign(xp.sqrt(xp.abs(values)), values)
