"""The default method. `detector.py` is the place to start."""

from jvad.detectors.scene.detector import Scene

__all__ = ["Scene"]
