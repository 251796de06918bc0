"""What all builders share: TFDS metadata, and writing shards in parallel in bounded memory."""

import threading
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, ClassVar

import tensorflow_datasets as tfds
from array_record.python.array_record_module import ArrayRecordWriter
from etils import epath

from data_builders.packing import Packer, Storage, Video
from jvad.data.manifest import FORMAT_VERSION, Folder, Manifest, StoredVideo, write_manifest
from jvad.data.records import record_features
from jvad.progress import bar
from jvad.runtime import cores
from jvad.video.chunks import Clip, Picture
from jvad.video.source import fingerprint_of

Splits = Mapping[str, Sequence[Video]]

_SHARD_BYTES = 32 << 20
_MAX_SHARDS = 128  # a reader keeps each one open
_MEMORY_BYTES = 1 << 30  # for all workers together
_WORKER_BYTES = 48 << 20
_WORKER_BYTES_PER_SOURCE_PIXEL = 100  # the decoder's frames, and the copies of a record


@dataclass
class Shard:
    """The example generator of one shard: whole videos, one after another."""

    packers: list[Packer] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)

    @property
    def raw_bytes(self) -> float:
        return sum(packer.raw_bytes for packer in self.packers)

    def __call__(
        self, advance: Callable[[float], None] = lambda _: None
    ) -> Iterator[tuple[int, dict[str, Any]]]:
        self.starts = [0]
        for packer in self.packers:
            position = self.starts[-1]
            for record in packer.records(advance):
                yield position, record
                position += 1
            self.starts.append(position)

    def entries(self, file_name: str) -> list[StoredVideo]:
        pairs = zip(self.packers, self.starts, strict=False)
        return [packer.entry(file_name, start) for packer, start in pairs]


class VideoBuilder(tfds.core.ShardBasedBuilder):
    """Videos as ArrayRecord shards, with no TensorFlow.

    TFDS reuses any folder of the same name, config and version, so the config is named after a
    fingerprint of the videos, their labels and the storage settings.
    """

    VERSION = tfds.core.Version(f"{FORMAT_VERSION}.0.0")
    citation: ClassVar[str] = ""
    homepage: ClassVar[str | None] = None
    grey: ClassVar[bool] = False  # the source has no colour to keep
    compression: ClassVar[str] = "zstd:1"  # level 3 takes twice as long to save a twelfth more

    def __init__(self, *, storage: Storage = Storage(), data_dir: Folder | None = None) -> None:  # noqa: B008
        self.storage = storage
        self.skipped: list[str] = []
        self._packers = {
            split: [Packer(v, self.picture(v.clip), storage.jpeg_quality) for v in videos]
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
        return {split: _shards(packers) for split, packers in self._packers.items()}

    def _download_and_prepare(self, dl_manager: object, download_config: object = None) -> None:
        """Stream the shards side by side. TFDS writes one at a time, and holds it whole."""
        shards = self._shard_iterators_per_split(dl_manager)
        templates = {split: self._get_filename_template(split) for split in shards}
        paths = {split: templates[split].sharded_filepaths(len(shards[split])) for split in shards}
        self._write_all([job for s in shards for job in zip(shards[s], paths[s], strict=True)])
        infos = [
            tfds.core.SplitInfo(
                name=split,
                shard_lengths=[shard.starts[-1] for shard in shards[split]],
                num_bytes=sum(path.stat().length for path in paths[split]),
                filename_template=templates[split],
            )
            for split in shards
        ]
        self.info.set_splits(tfds.core.SplitDict(infos))
        entries = {
            split: tuple(
                entry
                for shard, path in zip(shards[split], paths[split], strict=True)
                for entry in shard.entries(path.name)
            )
            for split in shards
        }
        write_manifest(
            self.data_path, Manifest(FORMAT_VERSION, self.name, self.fingerprint, entries)
        )

    def _write_all(self, jobs: list[tuple[Shard, epath.Path]]) -> None:
        features, abandoned = self.info.features, threading.Event()

        def write(shard: Shard, path: epath.Path) -> None:
            with closing(ArrayRecordWriter(str(path), f"group_size:1,{self.compression}")) as file:
                for _, record in shard(advance):
                    if abandoned.is_set():
                        return
                    file.write(features.serialize_example(record))

        with (
            bar(f"Preparing {self.name}", self.raw_bytes) as advance,
            ThreadPoolExecutor(self._worker_count()) as pool,
        ):
            try:
                list(pool.map(lambda packer: packer.video.check_labels(), self.packers))
                # The longest go first, so that the workers finish together.
                jobs = sorted(jobs, key=lambda job: -job[0].raw_bytes)
                for done in as_completed([pool.submit(write, *job) for job in jobs]):
                    done.result()
            finally:
                abandoned.set()
                pool.shutdown(cancel_futures=True)

    def _worker_count(self) -> int:
        infos = [packer.video.clip.source.info for packer in self.packers]
        pixels = max(info.width * info.height for info in infos)
        affordable = _MEMORY_BYTES // (_WORKER_BYTES + pixels * _WORKER_BYTES_PER_SOURCE_PIXEL)
        return max(min(cores(), affordable), 1)

    # TFDS prints these to stdout, which is for results.
    def _log_download_bytes(self) -> None: ...

    def _log_download_done(self) -> None: ...


def _shards(packers: list[Packer]) -> list[Shard]:
    """Consecutive videos, grouped into shards of about one size. No video is divided."""
    target = max(_SHARD_BYTES, sum(packer.raw_bytes for packer in packers) / _MAX_SHARDS)
    shards, filled = [Shard()], 0.0
    for packer in packers:
        if filled >= target:
            shards, filled = [*shards, Shard()], 0.0
        shards[-1].packers.append(packer)
        filled += packer.raw_bytes
    return shards
