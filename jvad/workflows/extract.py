"""Turning videos into clip features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jvad.config import build_config
from jvad.data.features import FeatureFile, Provenance, read_record
from jvad.data.inputs import Inputs, find_sources
from jvad.detectors.extractors.config import ExtractorConfig
from jvad.detectors.extractors.extractor import Extractor
from jvad.detectors.extractors.files import extract_clips, is_extracted
from jvad.errors import require
from jvad.paths import PathLike
from jvad.runtime import start_jax
from jvad.store.files import locked
from jvad.video.chunks import Clip
from jvad.video.region import Area, Region
from jvad.video.source import Span
from jvad.workflows.selection import areas, readable


@dataclass(frozen=True)
class Extraction:
    """What `extract` returns. `fit` and `scan` take its `path`, or its `files`."""

    path: Path
    provenance: Provenance
    files: list[FeatureFile]
    kept: int  # of those, the number that were there already
    skipped: dict[str, str]  # by name, why a video has no file

    @property
    def damaged(self) -> list[str]:
        """The videos of which a part could not be decoded."""
        return [file.name for file in self.files if file.record and file.record.gaps]


@dataclass(frozen=True)
class _Settings:
    """Keys as in `fit`, so that one `--set extractor.weights=PATH` serves both."""

    extractor: ExtractorConfig = ExtractorConfig()


def extract(
    inputs: Inputs,
    out: PathLike,
    *,
    extractor: str | None = None,
    settings: Mapping[str, Any] | None = None,
    crop: Area | None = None,
    ignore: Area | Sequence[Area] = (),
    fps: float | None = None,
    split: str = "train",
) -> Extraction:
    """Write `out/NAME.npy` for each video: float32 [clips, width], one clip for each 16 frames.

    The same call again does only what is missing, even part of the way through a video. `split`
    is the part of a prepared dataset to take.
    """
    named = {"extractor.name": extractor} if extractor else {}
    config = build_config(_Settings, named, settings or {}).extractor
    folder = Path(out)
    require(not folder.is_file(), f"{folder} is a file. --out names a folder.")
    found = find_sources(inputs, fps=fps, split=split)
    for source in found:
        require(source.has_pictures, f"{source.location} holds features already. Give the video.")
    sources, skipped = readable(found, Span())
    region = Region.parse(crop, areas(ignore), sources[0].info.width, sources[0].info.height)
    clips = {folder / f"{source.name}.npy": Clip(source, region=region) for source in sources}

    start_jax()
    network = Extractor(config)
    for path, clip in clips.items():
        _require_replaceable(path, clip, network.provenance)
    with locked(folder):
        kept = sum(is_extracted(network, clip, path) for path, clip in clips.items())
        skipped |= extract_clips(network, clips)
    files = [FeatureFile(c.name, path) for path, c in clips.items() if c.name not in skipped]
    return Extraction(folder, network.provenance, files, kept, skipped)


def _require_replaceable(path: Path, clip: Clip, provenance: Provenance) -> None:
    """Only features of the same video, from before it changed, may be overwritten."""
    if not path.exists():
        return
    record = read_record(path)
    require(record, f"{path} was not written by jvad extract. Choose another --out.")
    assert record is not None
    require(
        record.provenance.matches(provenance),
        f"{path} holds features of {record.provenance}, not of {provenance}. Choose another --out.",
    )
    require(
        record.video == clip.source.location or record.video_fingerprint == clip.fingerprint,
        f"{path} holds the features of another video, {record.video}. Choose another --out.",
    )
