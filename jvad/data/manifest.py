"""`jvad.json`: what a prepared dataset holds, and in which records. It is written last."""

from datetime import datetime

import msgspec
from etils import epath

from jvad.data.labels.types import Span
from jvad.errors import InputError, require
from jvad.paths import PathLike

FILE_NAME = "jvad.json"
FORMAT_VERSION = 1
UNSPLIT = "footage"
"""The only split of a dataset that is not divided. It is read for fitting and scanning alike."""


class StoredLabels(msgspec.Struct, frozen=True):
    spans: tuple[Span, ...]
    rest: int
    whole: int
    may_overrun: bool
    has_masks: bool


class StoredVideo(msgspec.Struct, frozen=True):
    """One video. Its records lie together in one shard, and each run starts a new record."""

    name: str
    fingerprint: str
    shard: str
    first_record: int
    record_pictures: int  # in every record but the last of a run
    runs: tuple[int, ...]  # how many pictures follow each other with no cut
    frame_count: int  # with or without a picture
    width: int  # of the source, after any crop; the pictures may be smaller
    height: int
    fps: float
    duration_s: float
    started_at: datetime | None
    gaps: tuple[tuple[float, float, str], ...]
    labels: StoredLabels
    evenly_timed: bool = False  # every frame is there, at its number / fps


class Manifest(msgspec.Struct, frozen=True):
    format_version: int
    dataset: str
    fingerprint: str
    splits: dict[str, tuple[StoredVideo, ...]]

    def split_for(self, wanted: str, folder: PathLike) -> str:
        """The stored split that serves as the `wanted` one."""
        split = UNSPLIT if UNSPLIT in self.splits else wanted
        require(
            split in self.splits,
            f"{folder} has no {wanted} split, only {', '.join(self.splits)}. "
            "Prepare it again from a source that has one.",
        )
        return split


class _Version(msgspec.Struct):
    format_version: int


def is_prepared(folder: PathLike) -> bool:
    return (epath.Path(folder) / FILE_NAME).exists()


def read_manifest(folder: PathLike) -> Manifest:
    require(is_prepared(folder), f"{folder} is not a prepared dataset. Run `jvad prepare` first.")
    text = (epath.Path(folder) / FILE_NAME).read_bytes()
    try:
        version = msgspec.json.decode(text, type=_Version).format_version
        require(
            version <= FORMAT_VERSION,
            f"{folder} has format {version}, and this jvad reads {FORMAT_VERSION}. Upgrade jvad.",
        )
        return msgspec.json.decode(text, type=Manifest)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InputError(
            f"{folder}: {FILE_NAME} is damaged ({error}). Delete the folder and prepare it again."
        ) from None


def write_manifest(folder: PathLike, manifest: Manifest) -> None:
    (epath.Path(folder) / FILE_NAME).write_bytes(msgspec.json.encode(manifest))
