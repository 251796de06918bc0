"""The imbalanced deep forest (Yang, Li and Hu) over numbered cells of the picture."""

from jvad.detectors.imdf.config import ImdfConfig
from jvad.detectors.imdf.detector import Imdf

__all__ = ["Imdf", "ImdfConfig"]
