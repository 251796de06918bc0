"""UMN crowd escape: one AVI file of eleven clips, with no official split or labels."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from data_builders.base import Splits
from data_builders.layout import SourceBuilder
from data_builders.packing import Video, count_frames
from data_builders.quirks import Excerpt
from jvad.data.inputs import find_sources
from jvad.data.labels import NORMAL, Span, VideoLabels, read_labels
from jvad.errors import require
from jvad.video.chunks import Clip
from jvad.video.files import VideoFile
from jvad.video.region import Region
from jvad.video.source import Source

_FILE_NAME = "Crowd-Activity-All.avi"
_SCENES = ("lawn",) * 2 + ("indoor",) * 6 + ("plaza",) * 3
# The cuts, and the frames that carry the caption, as other projects record them.
_CUTS = (0, 625, 1453, 1996, 2687, 3455, 4034, 4929, 5597, 6238, 6931, 7739)
_CAPTIONED = (
    *((525, 614), (1330, 1439), (1806, 1985), (2605, 2684), (3219, 3428), (3938, 4017)),
    *((4807, 4928), (5422, 5595), (6195, 6234), (6883, 6912), (7700, 7719)),
)
# "Abnormal Crowd Activity" is burnt into the top of just the anomalous frames: 36 of 240 rows go.
_BELOW_CAPTION = Region(crop=(0.0, 0.15, 1.0, 0.85))
_TRAIN_FRAMES = 300

_Cut = tuple[str, Source, range, VideoLabels]
"""A clip's name, the video that holds it, its frames there, and that video's labels."""


class Umn(SourceBuilder):
    """Crowds that walk and then flee, without the caption that gives the label away.

    The first 300 frames of each clip are for training, and the rest of it is for testing.
    """

    citation = """@misc{umn,
  title={Unusual Crowd Activity Dataset},
  author={{University of Minnesota}},
  url={http://mha.cs.umn.edu/Movies/Crowd-Activity-All.avi}
}"""
    homepage = "http://mha.cs.umn.edu/"
    download = f"Download {homepage}Movies/{_FILE_NAME}, or give its clips with a labels.csv."
    official_counts = (11, 11)

    def list_videos(self) -> Splits:
        if self.source.is_file() or self.search(_FILE_NAME):
            clips = self._cut_whole_file()
        else:
            clips = self._read_cut_clips()
        splits: dict[str, list[Video]] = {"train": [], "test": []}
        for name, source, frames, labels in clips:
            train, test = frames[:_TRAIN_FRAMES], frames[_TRAIN_FRAMES:]
            require(
                test and (_labels_of(source, train, labels) == NORMAL).all(),
                f"{source.location}: {name} must start with over {_TRAIN_FRAMES} normal frames. "
                "To split other clips, use the `folder` dataset.",
            )
            known = VideoLabels.of_frames(_labels_of(source, test, labels))
            splits["train"].append(Video(_part(name, source, train), VideoLabels.of_whole(NORMAL)))
            splits["test"].append(Video(_part(name, source, test), known))
        return splits

    def _cut_whole_file(self) -> Iterator[_Cut]:
        path = self.source if self.source.is_file() else self.find(_FILE_NAME)
        source = VideoFile(path.stem, path)
        count = count_frames(source)
        require(
            abs(count - _CUTS[-1]) <= 2,  # decoders disagree about the last frames
            f"{path} has {count} frames, and the UMN video {_CUTS[-1]}.\n{self.download}",
        )
        labels = VideoLabels(tuple(Span(*ends) for ends in _CAPTIONED), NORMAL)
        if self.given_labels:
            labels = self.given_labels.match([source.name], strict=True)[source.name]
        labels.check(source.name, count, source.info.duration_s)
        for index, ends in enumerate(pairwise((*_CUTS[:-1], count))):
            yield f"{_SCENES[index]}/{index + 1:02d}", source, range(*ends), labels

    def _read_cut_clips(self) -> Iterator[_Cut]:
        if not (self.given_labels or (self.source / "labels.csv").is_file()):
            raise self.missing(_FILE_NAME)
        sources = find_sources(self.source, fps=self.fps)
        labels = self.given_labels or read_labels(self.source / "labels.csv")
        matched = labels.match([source.name for source in sources], strict=True)
        for source in sources:
            count = count_frames(source)
            matched[source.name].check(source.name, count, source.info.duration_s)
            yield source.name, source, range(count), matched[source.name]


def _labels_of(source: Source, frames: range, labels: VideoLabels) -> np.ndarray:
    return labels.at(frames, np.array(frames) / source.info.fps)


def _part(name: str, source: Source, frames: range) -> Clip:
    return Clip(Excerpt(name, source, frames.start, frames.stop), region=_BELOW_CAPTION)
