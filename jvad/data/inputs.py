"""From what a user names to the videos in it."""

import math
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from natsort import natsorted

from jvad.data.features import FeatureFile
from jvad.data.manifest import is_prepared
from jvad.data.names import read_frame_counts
from jvad.errors import InputError, require
from jvad.paths import PathLike
from jvad.progress import note, warn
from jvad.video.address import Address, is_stream
from jvad.video.files import VIDEO_SUFFIXES, VideoFile
from jvad.video.source import DEFAULT_FPS, Source
from jvad.video.stills import PICTURE_SUFFIXES, ArrayVideo, FrameFolder, numbered_pictures

Input = PathLike | np.ndarray | Source
Inputs = Input | Sequence[Input] | Mapping[str, np.ndarray]
"""Paths and arrays: one, several, or arrays by name."""


def find_sources(
    inputs: Inputs,
    *,
    fps: float | None = None,
    frames: PathLike | None = None,
    split: str = "test",
) -> list[Source]:
    """Every video in the inputs, once, under a name of its own. Nothing is decoded.

    `fps` times the footage that has no timestamps, `frames` is a `video,frames` table for feature
    files, and `split` is the part of a prepared dataset to take.
    """
    require(fps is None or 0 < fps < math.inf, f"--fps must be above 0, not {fps}.")
    rate = fps or DEFAULT_FPS
    found: dict[object, Source] = {}
    for name, item in _named(inputs):
        for source in _sources_in(item, name, rate, split):
            if fps and isinstance(source, VideoFile) and not isinstance(item, Source):
                source = replace(source, fps=fps)
            # The same file, reached twice or through a link, is one video.
            key = os.path.realpath(source.location) if source.location else id(source)
            found.setdefault(key, source)
    require(found, "No input was given. Name a video file or a folder.")
    sources = _uniquely_named(list(found.values()))
    if fps is None and any(isinstance(s, FrameFolder | ArrayVideo | FeatureFile) for s in sources):
        note(f"Footage without timestamps is taken as {rate:g} frames/s; --fps changes that.")
    if frames is None:
        return sources
    features = [source.name for source in sources if isinstance(source, FeatureFile)]
    require(features, "--frames is for feature files (.npy), and the input has none.")
    counts = read_frame_counts(Path(frames), features)
    return [
        replace(s, frame_count=counts[s.name]) if isinstance(s, FeatureFile) else s for s in sources
    ]


def reopen(name: str, location: str, fps: float) -> Source | None:
    """The pictures behind a stored location, if they are still there."""
    path = Path(location)
    if location and path.is_dir():
        return FrameFolder(name, path, fps)
    if location and path.is_file():
        return None if path.suffix == ".npy" else VideoFile(name, path, fps)
    if "#" not in location:
        return None
    from jvad.data import shards

    return shards.reopen(location)


def _named(inputs: Inputs) -> list[tuple[str, Input]]:
    """Each input, with the name that it takes if it is an array."""
    if isinstance(inputs, Mapping):
        for name in inputs:
            parts = name.replace("\\", "/").split("/")
            require(not {"", ".", ".."} & set(parts), f"{name!r} cannot name a file. Rename it.")
        return list(inputs.items())
    if isinstance(inputs, PathLike | np.ndarray | Source):
        return [("array", inputs)]
    return [(f"array{index}", item) for index, item in enumerate(inputs)]


def _sources_in(item: Input, name: str, fps: float, split: str) -> Sequence[Source]:
    if isinstance(item, Source):
        return [item]
    if isinstance(item, np.ndarray):
        return [ArrayVideo(name, item, fps)]
    if is_stream(item):
        raise InputError(
            f"{Address(str(item))} is a live stream. Use jvad fit with --end, and then jvad watch."
        )
    if is_prepared(item):
        from jvad.data.shards import prepared_videos

        return prepared_videos(item, split)
    path = Path(item)
    require(os.fspath(item) and path.exists(), f"{item}: there is no such file or folder.")
    if not path.is_dir():
        require(
            path.suffix.lower() not in PICTURE_SUFFIXES,
            f"{path}: a single picture is not a video. Name the folder of frames.",
        )
        return [_file(path.stem, path, fps)]
    sources = list(_walk(path, fps))
    if not sources:
        raise InputError(f"{path}: no videos, numbered frames or .npy features are in this folder.")
    # Beside footage, a .npy file is a label or a mask.
    return [source for source in sources if source.has_pictures] or sources


def _file(name: str, path: Path, fps: float) -> Source:
    return FeatureFile(name, path, fps) if path.suffix == ".npy" else VideoFile(name, path)


def _walk(root: Path, fps: float) -> Iterator[Source]:
    visited = set()
    for where, folders, files in os.walk(root, onerror=_unlisted, followlinks=True):
        folder = Path(where)
        is_run = {"run.json", "evidence"} <= {*files, *folders}  # its clips are not footage
        if is_run or folder.resolve() in visited:
            folders.clear()
            continue
        visited.add(folder.resolve())
        # UCSD keeps each clip's masks beside it, as `Test001_gt`.
        folders[:] = natsorted(f for f in folders if f[0] != "." and not f.endswith("_gt"))
        paths = [folder / name for name in natsorted(files) if name[0] != "."]
        videos = [path for path in paths if path.suffix.lower() in VIDEO_SUFFIXES]
        for path in videos or [path for path in paths if path.suffix == ".npy"]:
            yield _file(path.relative_to(root).with_suffix("").as_posix(), path, fps)
        # Pictures beside videos are snapshots, and one picture among folders is a stray.
        if not videos and len(numbered_pictures(folder)) >= (2 if folder != root or folders else 1):
            name = folder.relative_to(root).as_posix() if folder != root else root.resolve().name
            yield FrameFolder(name, folder, fps)


def _unlisted(error: OSError) -> None:
    warn(f"{error.filename}: {error.strerror}. Any videos in it are left out.")


def _uniquely_named(sources: list[Source]) -> list[Source]:
    """Put parent folders in front of names that clash, or failing that a suffix behind."""
    names = [_as_text(source.name) for source in sources]
    paths = [Path(os.path.normpath(source.location)) for source in sources]
    while clashing := _clashes(names):
        for group in clashing:
            depth = names[group[0]].count("/") + 1
            if len({paths[i].parts[:-depth] for i in group}) > 1:
                for i in group:
                    names[i] = _as_text("/".join([*paths[i].parts[1:-depth][-1:], names[i]]))
            else:
                for count, i in enumerate(group, 1):
                    alike = sum(paths[j].suffix.lower() == paths[i].suffix.lower() for j in group)
                    names[i] += paths[i].suffix if alike == 1 else f"~{count}"
    renamed: list[Any] = sources
    return [s if s.name == n else replace(s, name=n) for s, n in zip(renamed, names, strict=True)]


def _as_text(name: str) -> str:
    """With each byte of a file's name that is not UTF-8 written as in a URL."""
    return re.sub("[\udc80-\udcff]", lambda byte: f"%{ord(byte[0]) - 0xDC00:02X}", name)


def _clashes(names: list[str]) -> list[list[int]]:
    """Groups of names that would be one file on a disk that ignores case."""
    counts = Counter(name.casefold() for name in names)
    groups: dict[str, list[int]] = {}
    for index, name in enumerate(names):
        if counts[name.casefold()] > 1:
            groups.setdefault(name.casefold(), []).append(index)
    return list(groups.values())
