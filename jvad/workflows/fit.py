"""Fitting a method on footage."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from jvad.camera.views import find_views
from jvad.config import build_config, read_recipe
from jvad.data.inputs import Inputs, find_sources
from jvad.data.labels import NORMAL, UNKNOWN, Labels, VideoLabels, read_labels
from jvad.detectors import detector_type
from jvad.detectors.contract import Detector, FitContext, MethodConfig, Supervision
from jvad.detectors.footage import Footage
from jvad.errors import require
from jvad.events.calibration import calibrate
from jvad.paths import PathLike
from jvad.progress import note, warn
from jvad.runtime import is_first_host, start_jax
from jvad.store.files import locked
from jvad.store.model import is_finite, require_replaceable
from jvad.video.chunks import Clip, Picture
from jvad.video.region import Area
from jvad.video.source import Source, fingerprint_of
from jvad.workflows.model import Model, View
from jvad.workflows.recording import recorded
from jvad.workflows.selection import Time, readable, region_of, span_between

_PLAN_STAMP = ".plan"


@dataclass(frozen=True)
class Recipe:
    """A method and all its settings."""

    method: str
    config: MethodConfig
    seed: int

    @classmethod
    def read(
        cls,
        method: str | None,
        config: PathLike | None,
        settings: Mapping[str, Any] | None,
        seed: int,
    ) -> "Recipe":
        require(0 <= seed < 2**31, f"--seed must be from 0 to {2**31 - 1}.")
        written = read_recipe(config, method or "scene")
        named = written.pop("method", None)
        require(
            None in (method, named) or method == named,
            f"{config} is a recipe for {named}, but --method is {method}.",
        )
        method = str(method or named or "scene")
        config_type = detector_type(method).config_type
        return cls(method, build_config(config_type, written, settings or {}), seed)

    @property
    def detector(self) -> type[Detector]:
        return detector_type(self.method)


def fit(
    inputs: Inputs,
    out: PathLike | None = None,
    *,
    method: str | None = None,
    labels: PathLike | Labels | None = None,
    config: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    start: Time | None = None,
    end: Time | None = None,
    crop: Area | None = None,
    ignore: Area | Sequence[Area] = (),
    fps: float | None = None,
    frames: PathLike | None = None,
    checkpoints: str | None = None,
) -> Model:
    """Learn what is usual from footage, and save the model in `out` if that is given.

    `method` is `scene` unless `config`, a TOML file or "paper", names another. `settings` override
    single keys. The same call after an interruption resumes, from `out` or from `checkpoints`.
    A stream's address is recorded until `end`, and the recording is learned from.
    """
    recipe = Recipe.read(method, config, settings, seed)
    span = span_between(start, end)
    if out is not None:
        require_replaceable(Path(out))
    with recorded(inputs, span) as (inputs, span):
        found = find_sources(inputs, fps=fps, frames=frames, split="train")
        sources, problems = readable(found, span)
        for problem in problems.values():
            warn(f"Left out of the fit: {problem}")
        region = region_of(sources, crop, ignore)
        clips = [Clip(source, (span,), region) for source in sources]
        model = fit_footage(recipe, Footage(clips, labels_of(found, labels)), out, checkpoints)
    return replace(model, skipped=tuple(problems))


def labels_of(
    sources: Sequence[Source], labels: PathLike | Labels | None
) -> dict[str, VideoLabels]:
    """From the label file, or else those that a prepared dataset carries."""
    if labels is None:
        return {s.name: own for s in sources if (own := getattr(s, "labels", None)) is not None}
    return read_labels(labels, "train").match([source.name for source in sources], strict=True)


def fit_footage(
    recipe: Recipe,
    footage: Footage,
    out: PathLike | None,
    checkpoints: str | None = None,
    options: str = "",
) -> Model:
    method, config = recipe.detector, recipe.config
    if out is not None:
        require_replaceable(Path(out))
    footage = _usable(footage, recipe)
    start_jax()
    groups: Sequence[Footage] = [footage]
    if config.watch_camera and all(clip.source.has_pictures for clip in footage.clips):
        views = find_views(footage.clips, apart=method.one_view)
        groups = [replace(footage, clips=clips, camera=camera) for camera, clips in views]
    if len(groups) > 1:
        note(f"The footage shows {len(groups)} views, and each gets a model of its own.")
    plan = fingerprint_of(
        recipe, [c.fingerprint for c in footage.clips], label_facts(footage.labels)
    )
    with _workspace(out, plan) as workspace:
        base = f"{checkpoints.rstrip('/')}/{plan}" if checkpoints else str(workspace)
        fitted = []
        for index, group in enumerate(groups):
            context = FitContext(recipe.seed, f"{base}/view{index}", _cached_shards)
            detector, held_out = method.fit(config, group, context)
            calibration = calibrate(held_out, method.score_scale)
            require(is_finite(calibration), f"{recipe.method} gave scores that are not numbers.")
            fitted.append(View(detector, calibration, group.camera, group.clips[0].name))
        region = footage.clips[0].region
        model = Model.of(recipe.method, fitted, region, recipe.seed, footage.duration_s, options)
        if out is None or not is_first_host():
            return model
        first = Path(base) / "view0"
        return model.save(out, [(p, str(p.parent.relative_to(first))) for p in first.rglob("logs")])


def _usable(footage: Footage, recipe: Recipe) -> Footage:
    """The footage that the method learns from. Anything wrong with it is refused here, early."""
    method = recipe.detector
    for clip in footage.clips:
        require_suited(clip.source, recipe.method)
        labels = footage.labels.get(clip.name)
        if labels and clip.source.has_pictures and (labels.spans or labels.masks):
            times = clip.source.timestamps()
            labels.check(clip.name, len(times), float(times[-1]))
    if method.supervision is not Supervision.NORMAL:
        require(
            footage.labels,
            f"{recipe.method} learns from {method.supervision.value}. Give --labels FILE.",
        )
        return footage
    # A video known only to hold an anomaly somewhere cannot be trusted anywhere.
    trusted = (UNKNOWN, NORMAL)
    clips = [c for c in footage.clips if footage.labels.get(c.name, VideoLabels()).whole in trusted]
    normal = replace(footage, clips=clips).normal()
    require(normal.clips, f"All the footage is labelled anomalous; {recipe.method} needs normal.")
    return normal


def require_suited(source: Source, method: str) -> None:
    require(
        source.has_pictures or detector_type(method).reads_features,
        f"{source.location}: {method} needs video, and this is a feature file. Use --method arnet.",
    )


def label_facts(labels: Mapping[str, VideoLabels]) -> list[object]:
    return [(name, own.spans, own.rest, own.whole) for name, own in labels.items()]


@contextmanager
def _workspace(out: PathLike | None, plan: str) -> Iterator[Path]:
    """`OUT.partial`, kept after a failure only if it holds work that the same plan can resume."""
    if out is None:
        with tempfile.TemporaryDirectory(prefix="jvad-") as temporary:
            yield Path(temporary)
        return
    folder = Path(f"{Path(out).resolve()}.partial")
    if not is_first_host():
        yield folder / plan
        return
    require(
        not any(folder.glob("[!.]*")) or (folder / _PLAN_STAMP).exists(),
        f"{folder} is in the way, and is not an interrupted fit. Move it, or choose another --out.",
    )
    done = False
    with locked(folder):
        (folder / _PLAN_STAMP).touch()
        for stale in folder.glob("[!.]*"):
            if stale.name != plan:
                shutil.rmtree(stale, ignore_errors=True)
        try:
            yield folder / plan
            done = True
        finally:
            if done or not (folder / plan).exists():
                shutil.rmtree(folder, ignore_errors=True)


def _cached_shards(clips: Sequence[Clip], picture: Picture) -> Path:
    from jvad.workflows.prepare import cached_shards  # TFDS is slow to import

    return cached_shards(clips, picture)
