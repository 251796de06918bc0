"""Any folder of videos or of numbered frames, with or without labels."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from data_builders.base import Splits
from data_builders.layout import SourceBuilder
from data_builders.packing import Video
from jvad.data.inputs import find_sources
from jvad.data.labels import VideoLabels, read_labels
from jvad.data.manifest import UNSPLIT
from jvad.errors import InputError, require
from jvad.progress import note
from jvad.video.chunks import Clip
from jvad.video.source import Source

_SPLIT_FOLDERS = {
    **dict.fromkeys(("train", "training", "training_videos"), "train"),
    **dict.fromkeys(("test", "testing", "testing_videos"), "test"),
}


class Folder(SourceBuilder):
    """A folder of videos. Its `train` and `test` subfolders, if it has them, are the splits."""

    def list_videos(self) -> Splits:
        sources: list[Any] = find_sources(self.source, fps=self.fps)
        require(
            all(source.has_pictures for source in sources),
            f"{self.source} holds features, not videos. Give it to `jvad fit` as it is.",
        )
        labels = self._labels([source.name for source in sources])
        places = _places([source.name for source in sources])
        splits = defaultdict(list)
        for source in sources:
            if source.name not in places:
                self.skipped.append(f"Skipped {source.location}: it is in neither train nor test.")
            elif self._is_readable(source):
                split, name = places[source.name]
                splits[split].append(Video(Clip(replace(source, name=name)), labels[source.name]))
        if not splits:
            raise InputError(self.skipped[0].removeprefix("Skipped "))
        return {split: splits[split] for split in ("train", "test", UNSPLIT)}

    def _labels(self, names: list[str]) -> dict[str, VideoLabels]:
        labels, beside = self.given_labels, self.source / "labels.csv"
        if labels is None and beside.is_file():
            note(f"Labels: {beside}")
            labels = read_labels(beside)
        return labels.match(names, strict=True) if labels else dict.fromkeys(names, VideoLabels())

    def _is_readable(self, source: Source) -> bool:
        try:
            return bool(source.info)
        except InputError as error:
            self.skipped.append(f"Skipped {error}")
        except OSError as error:
            self.skipped.append(f"Skipped {source.location}: {error.strerror}.")
        return False


def _places(names: list[str]) -> dict[str, tuple[str, str]]:
    """Each video's split, and its name within the split."""
    places = {}
    for name in names:
        top, _, below = name.partition("/")
        if below and top.lower() in _SPLIT_FOLDERS:
            places[name] = _SPLIT_FOLDERS[top.lower()], below
    require(len(set(places.values())) == len(places), "Keep one train folder and one test folder.")
    # A lone `test` among the folders of several cameras is just another camera.
    is_split = len(places) == len(names) or len({split for split, _ in places.values()}) == 2
    return places if is_split else {name: (UNSPLIT, name) for name in names}
