"""AMDN: autoencoders of appearance, motion and both, one-class SVMs, and learned late fusion.

Xu, Ricci, Yan, Song and Sebe, "Learning Deep Representations of Appearance and Motion for
Anomalous Event Detection", BMVC 2015.
"""

from jvad.detectors.amdn.config import AmdnConfig
from jvad.detectors.amdn.detector import Amdn

__all__ = ["Amdn", "AmdnConfig"]
