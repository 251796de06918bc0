"""What all builders share: their TFDS metadata, their fingerprint and the manifest."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar

import tensorflow_datasets as tfds

from data_builders.packing import Packer, Storage, Video
from data_builders.writing import Shard, shards_of, write_shards
from jvad.data.manifest import FORMAT_VERSION, Manifest, write_manifest
from jvad.data.records import record_features
from jvad.errors import require
from jvad.paths import PathLike
from jvad.progress import bar
from jvad.video.chunks import Clip, Picture
from jvad.video.source import fingerprint_of

Splits = Mapping[str, Sequence[Video]]


class VideoBuilder(tfds.core.ShardBasedBuilder):
    """Videos as ArrayRecord shards, with no TensorFlow.

    TFDS reuses any folder of the same name, config and version, so the config is named after a
    fingerprint of the videos, their labels and the storage settings.
    """

    VERSION = tfds.core.Version(f"{FORMAT_VERSION}.0.0")
    citation: ClassVar[str] = ""
    homepage: ClassVar[str | None] = None
    grey: ClassVar[bool] = False  # the source has no colour to keep
    compression: ClassVar[str] = "zstd:-1"  # level 1 takes longer to save a twentieth more

    def __init__(
        self,
        *,
        storage: Storage | None = None,
        workers: int | None = None,
        data_dir: PathLike | None = None,
    ) -> None:
        require(workers is None or workers >= 1, "--workers must be 1 or more.")
        self.storage, self._workers = storage or Storage(), workers
        self.skipped: list[str] = []
        self._packers = {
            split: [Packer(v, self.picture(v.clip), self.storage.jpeg_quality) for v in videos]
            for split, videos in self.splits().items()
            if videos
        }
        prints = {split: [p.fingerprint for p in ps] for split, ps in self._packers.items()}
        self.fingerprint = fingerprint_of(self.name, FORMAT_VERSION, prints)
        super().__init__(data_dir=data_dir, file_format="array_record")

    @abstractmethod
    def splits(self) -> Splits:
        """List the videos and read their labels. Nothing is decoded yet."""

    def picture(self, clip: Clip) -> Picture:
        return self.storage.picture(clip, self.grey)

    @property
    def packers(self) -> list[Packer]:
        return [packer for packers in self._packers.values() for packer in packers]

    @property
    def raw_bytes(self) -> float:
        return sum(packer.raw_bytes for packer in self.packers)

    def _create_builder_config(self, config: object, version: object) -> tfds.core.BuilderConfig:
        return tfds.core.BuilderConfig(name=self.fingerprint)

    def _info(self) -> tfds.core.DatasetInfo:
        return tfds.core.DatasetInfo(
            builder=self,
            description=type(self).__doc__,
            features=record_features(
                self.packers[0].picture.colour, jpeg=self.storage.jpeg_quality is not None
            ),
            homepage=self.homepage,
            citation=self.citation,
            disable_shuffling=True,
        )

    def _shard_iterators_per_split(self, dl_manager: object) -> dict[str, list[Shard]]:
        return {split: shards_of(packers) for split, packers in self._packers.items()}

    def _download_and_prepare(self, dl_manager: object, download_config: object = None) -> None:
        """Stream the shards side by side. TFDS writes one at a time, and holds it whole."""
        shards = self._shard_iterators_per_split(dl_manager)
        with bar("Checking labels", len(self.packers)) as advance:
            for packer in self.packers:
                packer.video.check_labels()
                advance(1)
        templates = {split: self._get_filename_template(split) for split in shards}
        paths = {split: templates[split].sharded_filepaths(len(shards[split])) for split in shards}
        by_path = {
            str(path): shard
            for split in shards
            for path, shard in zip(paths[split], shards[split], strict=True)
        }
        written = write_shards(by_path, self.compression, self._workers)
        infos = [
            tfds.core.SplitInfo(
                name=split,
                shard_lengths=[written[str(path)].record_count for path in paths[split]],
                num_bytes=sum(path.stat().length for path in paths[split]),
                filename_template=templates[split],
            )
            for split in shards
        ]
        self.info.set_splits(tfds.core.SplitDict(infos))
        videos = {
            split: tuple(video for path in paths[split] for video in written[str(path)].videos)
            for split in shards
        }
        write_manifest(
            self.data_path, Manifest(FORMAT_VERSION, self.name, self.fingerprint, videos)
        )

    # TFDS prints these to stdout, which is for results.
    def _log_download_bytes(self) -> None: ...

    def _log_download_done(self) -> None: ...
