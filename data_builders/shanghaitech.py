"""ShanghaiTech Campus: AVI files for training, JPEG frames with NumPy labels for testing."""

from dataclasses import replace

from data_builders.base import Splits
from data_builders.layout import SourceBuilder, labelled, normal
from data_builders.packing import Video
from data_builders.quirks import MendedFrames, UntimedVideo
from jvad.data.labels import VideoLabels, read_labels
from jvad.data.names import some_of
from jvad.data.tables import read_text
from jvad.errors import InputError
from jvad.progress import warn

_WEAK_LISTS = "https://github.com/jx-zhong-for-academic-purpose/GCN-Anomaly-Detection"


class Shanghaitech(SourceBuilder):
    """Thirteen campus scenes, in the official split: only normal videos are for training."""

    citation = """@inproceedings{luo2017revisit,
  title={A Revisit of Sparse Coding Based Anomaly Detection in Stacked RNN Framework},
  author={Luo, Weixin and Liu, Wen and Gao, Shenghua},
  booktitle={ICCV},
  year={2017}
}"""
    homepage = "https://svip-lab.github.io/dataset/campus_dataset.html"
    download = f"Download and unpack it from {homepage}"
    official_counts = (330, 107)
    default_fps = 24.0

    def list_videos(self) -> Splits:
        label_folder = self.find("testing/test_frame_mask")
        labels = self.given_labels or replace(read_labels(label_folder), others=None)
        train = [UntimedVideo(path.stem, path) for path in self.search("training/videos/*.avi")]
        folders = [path for path in self.search("testing/frames/*") if path.is_dir()]
        test = [MendedFrames(folder.name, folder, self.fps) for folder in folders]
        return {"train": normal(train), "test": labelled(test, labels)}


class ShanghaitechWeak(Shanghaitech):
    """Zhong et al.'s split of the same videos, for learning from one label a video.

    It trains on official test videos, so results on the two splits cannot be compared.
    """

    citation = f"""{Shanghaitech.citation}
@inproceedings{{zhong2019graph,
  title={{Graph Convolutional Label Noise Cleaner: Train a Plug-and-play Action Classifier for
         Anomaly Detection}},
  author={{Zhong, Jia-Xing and others}},
  booktitle={{CVPR}},
  year={{2019}}
}}"""
    download = f"{Shanghaitech.download}, and add SH_Train.txt and SH_Test.txt from {_WEAK_LISTS}"
    official_counts = (238, 199)

    def list_videos(self) -> Splits:
        train, test = (read_text(self.find(f"SH_{s}.txt")).split() for s in ("Train", "Test"))
        if both := sorted(set(train) & set(test)):
            raise InputError(f"{self.source}: both lists name {some_of(both)}. Restore the lists.")
        videos = {v.clip.name: v for split in super().list_videos().values() for v in split}
        if absent := [name for name in train + test if name not in videos]:
            warn(f"{self.source} lacks the listed videos {some_of(absent)}.")
        return {
            "train": [_without_frame_labels(videos[name]) for name in train if name in videos],
            "test": [videos[name] for name in test if name in videos],
        }


def _without_frame_labels(video: Video) -> Video:
    return Video(video.clip, VideoLabels.of_whole(video.labels.label))
