"""The shards that a method trains from when it is given plain videos."""

from collections.abc import Sequence

from data_builders.base import Splits, VideoBuilder
from data_builders.packing import Video
from jvad.paths import PathLike
from jvad.video.chunks import Clip, Picture


class Clips(VideoBuilder):
    """Clips in the order given, already at the size, colour and rate that a method wants."""

    compression = "uncompressed"  # twice the disk, but training reads it five times as fast

    def __init__(
        self, *, clips: Sequence[Clip], picture: Picture, data_dir: PathLike | None = None
    ) -> None:
        self._clips, self._picture = clips, picture
        super().__init__(data_dir=data_dir)

    def splits(self) -> Splits:
        return {"train": [Video(clip) for clip in self._clips]}

    def picture(self, clip: Clip) -> Picture:
        return self._picture
