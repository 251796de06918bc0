"""CUHK Avenue: AVI files, and masks in MATLAB files from a second download."""

from dataclasses import replace

from data_builders.base import Splits
from data_builders.layout import SourceBuilder, labelled, normal
from jvad.data.labels import read_labels
from jvad.video.files import VideoFile


class Avenue(SourceBuilder):
    """A campus entrance. A frame is anomalous if any pixel of its official mask is."""

    citation = """@inproceedings{lu2013abnormal,
  title={Abnormal Event Detection at 150 FPS in MATLAB},
  author={Lu, Cewu and Shi, Jianping and Jia, Jiaya},
  booktitle={ICCV},
  year={2013}
}"""
    homepage = "http://www.cse.cuhk.edu.hk/leojia/projects/detectabnormal/"
    download = f"Unpack Avenue_Dataset.zip and ground_truth_demo.zip from {homepage} in one folder."
    official_counts = (16, 21)

    def list_videos(self) -> Splits:
        train, test = (
            [VideoFile(path.stem, path) for path in self.search(f"{folder}/*.avi")]
            for folder in ("training_videos", "testing_videos")
        )
        labels = self.given_labels or replace(
            read_labels(self.find("testing_label_mask")), others=None
        )
        return {"train": normal(train), "test": labelled(test, labels)}
