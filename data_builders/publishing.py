"""Building into the folder that the user named, so that it is never wrongly taken for whole."""

import shutil
from collections.abc import Callable
from contextlib import suppress

import tensorflow_datasets as tfds
from etils import epath
from filelock import FileLock

from data_builders.base import VideoBuilder
from jvad.cache import cache_folder
from jvad.data.manifest import FILE_NAME, is_prepared, read_manifest
from jvad.errors import InputError, JvadError, require
from jvad.paths import PathLike
from jvad.progress import note
from jvad.video.source import fingerprint_of

_PARTIAL = ".jvad-partial"
# What makes a folder look like a dataset, to jvad and to TFDS: the first to go, the last to come.
_MARKERS = (FILE_NAME, "dataset_info.json")
# Camera footage compresses less than this, so a build that is refused could not have fitted.
_BEST_RATIO = {"lossless": 0.2, "jpeg": 0.01}


def build_into(
    out: PathLike, make: Callable[[PathLike], VideoBuilder]
) -> tuple[VideoBuilder, bool]:
    """Build `make(data_dir)` as `out`, unless it is there already. Says whether it was built.

    An older build stays whole until the new one is complete. Other files in `out` are kept.
    """
    folder = epath.Path(out).resolve()
    partial = folder / _PARTIAL
    # Two fits of the same footage, or two processes of one, share a cache entry: one waits.
    with FileLock(cache_folder("locks") / fingerprint_of(str(folder))):
        existed = folder.exists()
        require(
            not existed
            or (folder.is_dir() and (is_prepared(folder) or partial.exists() or _is_empty(folder))),
            f"{out} exists and is not a prepared dataset. Give --out a new or empty folder.",
        )
        for leftover in partial.iterdir() if partial.exists() else ():
            leftover.rmtree()
        builder = make(partial)
        if is_prepared(folder) and _is_current(folder, builder):
            partial.rmtree(missing_ok=True)
            return builder, False
        try:
            partial.mkdir(parents=True, exist_ok=True)
            _check_space(builder, folder)
            config = tfds.download.DownloadConfig(try_download_gcs=False)
            builder.download_and_prepare(download_config=config)
        except BaseException as error:
            with suppress(OSError):
                (partial if existed else folder).rmtree()
            if isinstance(error, OSError | RuntimeError):  # ArrayRecord's word for a full disk
                cause = str(error).partition("\n")[0]
                raise JvadError(f"{out}: {cause}\nCheck its free space and permissions.") from error
            raise
        _move(builder.data_path, folder)
        partial.rmtree()
        return builder, True


def _is_empty(folder: epath.Path) -> bool:
    return all(path.name == ".DS_Store" for path in folder.iterdir())


def _is_current(folder: epath.Path, builder: VideoBuilder) -> bool:
    manifest = read_manifest(folder)
    require(
        manifest.dataset == builder.name,
        f"{folder} holds the dataset {manifest.dataset}. Give --out another folder.",
    )
    shards = {video.shard for videos in manifest.splits.values() for video in videos}
    whole = all((folder / name).exists() for name in (*shards, *_MARKERS))
    return whole and manifest.fingerprint == builder.fingerprint


def _check_space(builder: VideoBuilder, folder: epath.Path) -> None:
    raw_gb = builder.raw_bytes / 1e9
    note(f"Writing {raw_gb:.2f} GB of pictures, before compression, as shards")
    if "://" in str(folder):
        return
    free_gb = shutil.disk_usage(folder).free / 1e9
    if raw_gb * _BEST_RATIO["jpeg" if builder.storage.jpeg_quality else "lossless"] > free_gb:
        raise InputError(
            f"{folder} has {free_gb:.1f} GB free, too little for {raw_gb:.1f} GB of pictures.\n"
            "Use another disk or less footage; `jvad prepare` has --jpeg, --height and --max-fps."
        )


def _move(built: epath.Path, folder: epath.Path) -> None:
    for stale in (*(folder / name for name in _MARKERS), *folder.glob("*.array_record-*-of-*")):
        stale.unlink(missing_ok=True)
    parts = [path.name for path in built.iterdir() if path.name not in _MARKERS]
    for name in (*parts, *reversed(_MARKERS)):
        (built / name).replace(folder / name)
