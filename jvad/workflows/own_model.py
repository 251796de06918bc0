"""The model that a scan fits for itself."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from jvad.data.inputs import Inputs, find_sources
from jvad.data.labels import NORMAL, Labels, VideoLabels
from jvad.detectors.contract import Supervision
from jvad.detectors.footage import Footage
from jvad.errors import InputError
from jvad.progress import note, warn
from jvad.video.chunks import Clip
from jvad.video.region import Region
from jvad.video.source import WHOLE, Source, Span, fingerprint_of
from jvad.workflows.fit import Recipe, fit_footage, label_facts, labels_of
from jvad.workflows.model import Model, load
from jvad.workflows.selection import readable

_APART = "normal/"  # goes before the names of `normal` videos, which a scanned one may share


@dataclass(frozen=True)
class OwnModel:
    recipe: Recipe
    normal: Inputs | None
    labels: Labels | None
    region: Region
    fps: float | None

    def obtain(
        self, folder: Path, clips: Sequence[Clip], found: Sequence[Source], refit: bool
    ) -> Model:
        """The model saved in `folder` if it was fitted with these options, or else a new one.

        The scanned files are no part of the options, so that new ones get the same model.
        """
        # A prepared test split carries labels, and they must not reach the fit unasked.
        labels = {} if self.labels is None else labels_of(found, self.labels)
        usual = (
            [] if self.normal is None else find_sources(self.normal, fps=self.fps, split="train")
        )
        known = {name: own for name, own in labels.items() if own.spans or own.whole >= 0}
        fingerprint = fingerprint_of(
            self.recipe, self.region.fingerprint, label_facts(known), [s.fingerprint for s in usual]
        )
        if not refit and any(folder.glob("*")):
            try:
                saved = load(folder)
            except InputError as error:
                raise InputError(f"{error}\n--refit replaces this run's model.") from None
            if saved.record.options == fingerprint:
                note("Keeping this run's model; --refit makes a new one.")
                return saved
            note("The options have changed, so this run's model is fitted again.")
        footage = Footage(clips, labels)
        if usual:
            footage = self._with_normal(usual, footage)
        return fit_footage(self.recipe, footage, folder, options=fingerprint)

    def _with_normal(self, usual: Sequence[Source], scanned: Footage) -> Footage:
        """The normal footage, and whatever of the scanned footage the labels let a method use."""
        sources, problems = readable(usual, Span())
        for problem in problems.values():
            warn(f"Left out of the fit: {problem}")
        carried = labels_of(sources, None)
        supervised = self.recipe.detector.supervision is not Supervision.NORMAL
        clips, labels = [], {}
        for source in sources:
            clips.append(Clip(replace(source, name=_APART + source.name), WHOLE, self.region))  # type: ignore[type-var]
            labels[clips[-1].name] = carried.get(source.name, VideoLabels.of_whole(NORMAL))
        if scanned.labels:
            clips += scanned.clips if supervised else scanned.harmless().clips
        return Footage(clips, {**labels, **scanned.labels})
