"""Which extractor, and how it sees the video."""

from dataclasses import dataclass, replace

from jvad.data.features import Provenance
from jvad.errors import require
from jvad.training.config import Precision

EXTRACTORS = ("xclip", "resnet18", "resnet50", "i3d", "i3d_rgb", "i3d_flow")
RANDOM_WEIGHTS = "random"  # untrained: for trying the plumbing with no download


@dataclass(frozen=True)
class ExtractorConfig:
    name: str = "xclip"
    weights: str = ""  # a file, a folder or a hub name; by default the extractor's own on the hub
    size: int = 224  # the whole picture is stretched to a square with this side, in pixels
    max_fps: float = 30.0  # faster video is thinned, so that a clip lasts half a second or more
    precision: Precision = "auto"
    batch_clips: int = 0  # 0: 2 on a CPU, and 32 on a GPU or TPU

    def __post_init__(self) -> None:
        require(
            self.name in EXTRACTORS,
            f"There is no extractor {self.name!r}. Choose from {', '.join(EXTRACTORS)}.",
        )
        require(32 <= self.size <= 1024, "extractor.size must be from 32 to 1024.")
        require(self.name != "xclip" or self.size == 224, "xclip needs extractor.size = 224.")
        require(self.max_fps > 0, "extractor.max_fps must be above 0.")
        require(self.batch_clips >= 0, "extractor.batch_clips must not be negative.")

    def making(self, provenance: Provenance) -> "ExtractorConfig":
        """The settings under which video gives such features."""
        return replace(
            self,
            name=provenance.extractor,
            weights=provenance.weights,
            size=provenance.size,
            max_fps=provenance.max_fps,
        )
