"""One kind of features for a model: getting them from any input, and refusing other kinds."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from jvad.data.features import RECORD_SUFFIX, FeatureFile, Provenance, StoredRegion
from jvad.detectors.extractors.config import ExtractorConfig
from jvad.detectors.extractors.extractor import Extractor
from jvad.detectors.extractors.files import cached_features
from jvad.errors import require
from jvad.progress import warn
from jvad.video.chunks import Clip

_OTHER_SCALE = 3  # vectors this many times longer or shorter than any in training
_SAMPLED_CLIPS = 64


@dataclass(frozen=True)
class FeatureKind:
    """What a model was fitted on."""

    width: int
    provenance: Provenance | None  # None: another tool made them
    region: StoredRegion
    least_norm: float  # of any video's typical vector
    greatest_norm: float

    @classmethod
    def of(cls, files: Sequence[FeatureFile]) -> "FeatureKind":
        """The kind of most of the files. Any that differs from it or is not finite is refused."""
        own = [cls._of_one(file) for file in files]
        facts = [(kind.width, str(kind.provenance), kind.region) for kind in own]
        usual = own[facts.index(Counter(facts).most_common(1)[0][0])]
        for file, kind in zip(files, own, strict=True):
            usual._require_same(kind, file, "the other videos have", strict=True)
        norms = [kind.least_norm for kind in own]
        return replace(usual, least_norm=min(norms), greatest_norm=max(norms))

    def check(self, file: FeatureFile) -> None:
        """Refuse features that a model fitted on this kind cannot score."""
        kind = self._of_one(file)
        self._require_same(kind, file, "the model was fitted on", strict=False)
        low, high = self.least_norm / _OTHER_SCALE, self.greatest_norm * _OTHER_SCALE
        if not low <= kind.least_norm <= high:
            warn(
                f"{file.path}: its vectors have a length near {kind.least_norm:.3g}, and those in "
                f"training {self.least_norm:.3g} to {self.greatest_norm:.3g}. If another network "
                "or normalisation made them, the scores mean nothing."
            )

    @classmethod
    def from_array(cls, text: np.ndarray) -> "FeatureKind":
        return msgspec.json.decode(str(text), type=cls)

    def to_array(self) -> np.ndarray:
        return np.array(msgspec.json.encode(self).decode())

    @classmethod
    def _of_one(cls, file: FeatureFile) -> "FeatureKind":
        file.require_finite()
        vectors, record = file.open(), file.record
        sample = np.asarray(vectors[:: -(-len(vectors) // _SAMPLED_CLIPS), 0], np.float64)
        norm = float(np.median(np.linalg.norm(sample, axis=-1)))
        region = record.region if record else StoredRegion()
        return cls(vectors.shape[-1], record.provenance if record else None, region, norm, norm)

    def _require_same(
        self, other: "FeatureKind", file: FeatureFile, whose: str, *, strict: bool
    ) -> None:
        require(
            other.width == self.width,
            f"{file.path}: {file.name!r} has {other.width} features a clip, but {whose} "
            f"{self.width}. Make them all with one extractor.",
        )
        if self.provenance is None and not (strict and other.provenance):
            return
        require(
            other.provenance,
            f"{file.path}: there is no record of what made {file.name!r}, but {whose} features of "
            f"{self.provenance}.\nKeep its {RECORD_SUFFIX} file beside it, or give the video.",
        )
        require(
            str(other.provenance) == str(self.provenance),
            f"{file.path}: {file.name!r} has features of {other.provenance}, but {whose} those of "
            f"{self.provenance or 'another tool'}.\nExtract them all in one way.",
        )
        require(
            other.region == self.region,
            f"{file.path}: {file.name!r} has features of another part of the picture than {whose}. "
            "Extract them all with the same --crop and --ignore.",
        )


def as_features(clips: Sequence[Clip], config: ExtractorConfig) -> tuple[list[Clip], FeatureKind]:
    """The same clips, each over a feature file. Video is extracted to match any given features."""
    given = {c.source.name: c.source for c in clips if isinstance(c.source, FeatureFile)}
    videos = [clip for clip in clips if clip.source.has_pictures]
    if not videos:
        return list(clips), FeatureKind.of(list(given.values()))
    if given:
        provenance = FeatureKind.of(list(given.values())).provenance
        require(
            provenance,
            f"{videos[0].name!r} is a video, and {next(iter(given))!r} has features from another "
            "tool, which jvad cannot make. Give only videos, or only features.",
        )
        config = config.making(provenance) if provenance else config
    extracted = cached_features(Extractor(config), videos)
    files = iter(extracted)
    converted = [Clip(next(files)) if clip.source.has_pictures else clip for clip in clips]
    return converted, FeatureKind.of([*given.values(), *extracted])
