"""The methods. Each is imported only when used, since most need Flax or scikit-learn."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from jvad.errors import require

if TYPE_CHECKING:
    from jvad.detectors.contract import Detector

METHODS = {
    "scene": "jvad.detectors.scene:Scene",
    "convlstm": "jvad.detectors.convlstm.detector:ConvLstm",
    "amdn": "jvad.detectors.amdn:Amdn",
    "imdf": "jvad.detectors.imdf:Imdf",
    "tsn": "jvad.detectors.tsn.detector:Tsn",
    "arnet": "jvad.detectors.arnet.detector:ArNet",
}


def detector_type(method: str) -> "type[Detector]":
    require(method in METHODS, f"There is no method {method!r}. Choose from {', '.join(METHODS)}.")
    return resolve_name(METHODS[method])
