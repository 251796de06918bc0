"""Protocols: what a model may learn from, and what it is then scored on."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import msgspec

from jvad.data.inputs import find_sources
from jvad.data.labels import NORMAL, Labels, VideoLabels, read_labels
from jvad.data.manifest import is_prepared
from jvad.data.names import match_names, some_of
from jvad.errors import require
from jvad.evaluation.splits import Fold, leave_one_out, video_folds
from jvad.video.source import Source

Protocol = Literal["official", "time", "cross-validation", "leave-one-out", "chosen-videos"]
_HASHED_BYTES = 8 << 20  # of each end of a file: hashing terabytes would take longer than a row


class Split(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """`folder` lies in a data folder, and the other paths lie in `folder`."""

    protocol: Protocol
    folder: str
    test: str = "test"
    labels: str = "labels.csv"
    train: str | None = None
    train_labels: str | None = None  # without them, all of `train` is normal
    frames: str | None = None  # `video,frames`, for the feature files of `test`
    crop: str | None = None
    fps: float | None = None
    masks: bool = True  # whether a fit may use the masks of the test videos that it learns from
    folds: int | None = None
    fit_s: float | None = None
    fit_videos: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        own = {"folds": "cross-validation", "fit_s": "time", "fit_videos": "chosen-videos"}
        for key, protocol in own.items():
            require(
                bool(getattr(self, key)) == (self.protocol == protocol),
                f"the protocol {protocol} needs `{key}`, and no other takes it",
            )
        require(self.train or self.protocol != "official", "the protocol official needs `train`")
        require(not (self.train and self.fit_s), "the protocol time takes no `train`")
        require(self.train or not self.train_labels, "`train_labels` needs `train`")

    @property
    def paths(self) -> list[str]:
        named = (self.train, self.train_labels, self.test, self.labels, self.frames)
        return [path for path in named if path]

    def locate(self, data: Sequence[Path]) -> Path | None:
        """The first copy of `folder` that has all the parts."""
        for folder in (root / self.folder for root in data):
            if self._is_prepared(folder) or all((folder / path).exists() for path in self.paths):
                return folder
        return None

    def open(self, folder: Path) -> "Dataset":
        """Find the videos and labels, and divide them. Nothing is decoded."""
        prepared = self._is_prepared(folder)

        def part(path: str) -> Path:
            return folder if prepared else folder / path

        frames = folder / self.frames if self.frames and not prepared else None
        test = find_sources(part(self.test), fps=self.fps, frames=frames)
        train = find_sources(part(self.train), fps=self.fps, split="train") if self.train else []
        scored = {source.location for source in test}
        shared = [source.name for source in train if source.location in scored]
        require(not shared, f"{folder}: {some_of(shared)} would be both fitted on and scored.")
        known = dict.fromkeys([source.name for source in train], VideoLabels.of_whole(NORMAL))
        if self.train_labels:
            known = read_labels(part(self.train_labels), "train").match(known, strict=True)
        labels = _labels_of(test, read_labels(part(self.labels)), folder)
        content = _content_digest(folder, ["."] if prepared else self._with_masks(folder))
        trials = list(self._trials(train, known, test, labels.videos))
        return Dataset(trials, labels, content)

    def _trials(
        self,
        train: Sequence[Source],
        train_labels: Mapping[str, VideoLabels],
        test: Sequence[Source],
        test_labels: Mapping[str, VideoLabels],
    ) -> Iterator["Trial"]:
        if self.protocol == "official":
            yield Trial(train, _exactly(train_labels) if self.train_labels else None, test)
            return
        if self.protocol == "time":
            yield Trial(test, None, test)
            return
        # Avenue, for one, numbers its training and its test videos alike.
        renamable: Sequence[Any] = train
        always = [replace(source, name=f"train/{source.name}") for source in renamable]
        always_labels = {f"train/{name}": own for name, own in train_labels.items()}
        by_name = {source.name: source for source in test}
        for fold in self._folds(list(by_name)):
            seen = {name: test_labels[name] for name in fold.train}
            if not self.masks:
                seen = {name: replace(own, masks=None) for name, own in seen.items()}
            yield Trial(
                [*always, *(by_name[name] for name in fold.train)],
                _exactly(always_labels | seen),
                [by_name[name] for name in fold.test],
            )

    def _folds(self, names: list[str]) -> list[Fold]:
        if self.fit_videos is None:
            return video_folds(names, self.folds) if self.folds else leave_one_out(names)
        chosen = match_names(self.fit_videos, names, "fit_videos")
        absent = [name for name in self.fit_videos if name not in chosen]
        require(not absent, f"fit_videos names {some_of(absent)}, but {self.folder} has none such.")
        rest = tuple(name for name in names if name not in chosen.values())
        require(rest, "fit_videos leaves no video to score.")
        return [Fold(tuple(chosen.values()), rest)]

    def _is_prepared(self, folder: Path) -> bool:
        """A prepared dataset brings its own `train` and `test`, with their labels."""
        return bool(self.train) and is_prepared(folder)

    def _with_masks(self, folder: Path) -> list[str]:
        masks = Path(self.labels).with_name("masks.npz")
        return [*self.paths, str(masks)] if (folder / masks).exists() else self.paths


@dataclass(frozen=True)
class Trial:
    """One fit and one scan. `labels` holds nothing about the videos in `scored`."""

    fitted: Sequence[Source]
    labels: Labels | None
    scored: Sequence[Source]


@dataclass(frozen=True)
class Dataset:
    """A split, as found on the disk."""

    trials: Sequence[Trial]
    labels: Labels  # of the test videos
    fingerprint: str  # of the files' names and contents, so the same on any machine

    @property
    def scored_labels(self) -> Labels:
        names = [source.name for trial in self.trials for source in trial.scored]
        return replace(self.labels, videos={name: self.labels.videos[name] for name in names})


def _labels_of(sources: Sequence[Source], labels: Labels, folder: Path) -> Labels:
    """One file may label several scenes, so rows for other videos are expected."""
    names = [source.name for source in sources]
    stray = set(labels.unmatched(names))
    own = {name: video for name, video in labels.videos.items() if name not in stray}
    require(own, f"{labels.origin} has no row for any test video in {folder}.")
    return _exactly(replace(labels, videos=own).match(names, strict=True), labels.origin)


def _exactly(videos: Mapping[str, VideoLabels], origin: str = "The training labels") -> Labels:
    return Labels(origin, videos, others=None)


def _content_digest(folder: Path, parts: Sequence[str]) -> str:
    digest = hashlib.sha256()
    for part in (folder / part for part in parts):
        for path in sorted(part.rglob("*")) if part.is_dir() else [part]:
            if path.name.startswith(".") or not path.is_file():
                continue
            size = path.stat().st_size
            digest.update(repr((path.relative_to(folder).as_posix(), size)).encode())
            with path.open("rb") as file:
                digest.update(file.read(_HASHED_BYTES))
                file.seek(max(size - _HASHED_BYTES, file.tell()))
                digest.update(file.read())
    return digest.hexdigest()[:12]
