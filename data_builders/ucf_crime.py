"""UCF-Crime: MP4 files by class, a list of training videos, and spans for the test videos."""

from pathlib import Path, PurePosixPath

from data_builders.base import Splits
from data_builders.layout import SourceBuilder, labelled
from data_builders.packing import Video
from jvad.data.labels import ANOMALOUS, NORMAL, VideoLabels, read_labels
from jvad.data.labels.benchmarks import visible
from jvad.data.tables import read_text
from jvad.video.chunks import Clip
from jvad.video.files import VideoFile


class UcfCrime(SourceBuilder):
    """Surveillance videos of 13 kinds of crime and accident. Training has one label a video."""

    citation = """@inproceedings{sultani2018real,
  title={Real-world Anomaly Detection in Surveillance Videos},
  author={Sultani, Waqas and Chen, Chen and Shah, Mubarak},
  booktitle={CVPR},
  year={2018}
}"""
    homepage = "https://www.crcv.ucf.edu/projects/real-world/"
    download = (
        f"Unpack the videos from {homepage} beside Anomaly_Train.txt and "
        "Temporal_Anomaly_Annotation.txt from https://github.com/WaqasSultani/AnomalyDetectionCVPR2018"
    )
    official_counts = (1610, 290)

    def list_videos(self) -> Splits:
        annotation = read_labels(self.find("Temporal_Anomaly_Annotation*.txt"))
        files = self._files()

        def present(listed: list[str]) -> list[VideoFile]:
            names = (PurePosixPath(line).stem for line in listed)
            return [VideoFile(name, files[name]) for name in names if name in files]

        train = present(read_text(self.find("Anomaly_Train.txt")).split())
        test = present(list(annotation.videos))
        return {
            "train": [Video(Clip(source), _label_by_name(source.name)) for source in train],
            "test": labelled(test, self.given_labels or annotation),
        }

    def _files(self) -> dict[str, Path]:
        """By file name, since the downloads nest their folders in several ways."""
        paths = visible(self.source.rglob("*.mp4"))
        # The event recognition task has its own copies of 50 normal videos.
        return {path.stem: path for path in paths if not path.match("Normal_Videos*[Ee]vent*/*")}

    def search(self, pattern: str) -> list[Path]:
        # The downloads repeat the lists in more than one folder.
        return super().search(pattern)[:1]


def _label_by_name(name: str) -> VideoLabels:
    return VideoLabels.of_whole(NORMAL if name.startswith("Normal") else ANOMALOUS)
