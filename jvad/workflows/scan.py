"""The main job: from footage to a run folder of scores, ranked events and a report."""

import math
import shutil
import tempfile
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from jvad.data.inputs import Inputs, find_sources
from jvad.data.labels import Labels
from jvad.errors import InputError, require
from jvad.runtime import start_jax
from jvad.store.files import locked, read_record, require_ours, write_record
from jvad.store.layout import VideoFiles
from jvad.store.records import FORMAT, KIND, RECORD, RunRecord, VideoRecord
from jvad.store.run import Run, require_rate
from jvad.video.chunks import Clip
from jvad.video.region import Area
from jvad.workflows.events import publish
from jvad.workflows.fit import PathLike, Recipe, require_suited
from jvad.workflows.model import Model, load
from jvad.workflows.own_model import OwnModel
from jvad.workflows.scan_pool import score_all
from jvad.workflows.scan_video import VideoScan
from jvad.workflows.selection import Time, readable, region_of, span_between


def scan(
    inputs: Inputs,
    out: PathLike | None = None,
    *,
    model: Model | PathLike | None = None,
    normal: Inputs | None = None,
    false_alarms_per_hour: float = 1.0,
    report: bool = True,
    maps: bool = False,
    clips: int | None = None,
    annotate: bool = False,
    refit: bool = False,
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
) -> Run:
    """Score the footage, and write its events to the folder `out`.

    Without `model`, one is fitted first: on `normal`, or else on the footage itself, with the
    options of `fit`. The same call again resumes, and scores only what is new or changed. Without
    `out`, the files last as long as the result does, and there is no report.
    """
    require_rate(false_alarms_per_hour)
    span = span_between(start, end)
    found = find_sources(inputs, fps=fps, frames=frames)
    sources, problems = readable(found, span)
    if model is None:
        region = region_of(sources, crop, ignore)
        own = OwnModel(Recipe.read(method, config, settings, seed), normal, labels, region, fps)
    else:
        require(
            normal is None and not (config or settings or refit),
            "--model is already fitted, so --normal, --config, --set and --refit do not apply.",
        )
        model = model if isinstance(model, Model) else load(model)
        require(method in (None, model.method), f"That model is {model.method}, not {method}.")
        region = region_of(sources, crop, ignore, model.region)
    selected = [Clip(source, (span,), region) for source in sources]

    folder = Path(tempfile.mkdtemp(prefix="jvad-") if out is None else out)
    with _claimed(folder) as earlier:
        fit_fingerprint = earlier.fit_fingerprint
        if model is None:
            kept = None if refit else earlier.fit_fingerprint
            model, fit_fingerprint = own.obtain(folder / "model", selected, found, kept)
        start_jax()
        for source in sources:
            require_suited(source, model.method)
            model.views[0].detector.check(source)
        record = RunRecord(
            method=model.method,
            model=str(model.path.absolute()) if model.path else "",
            model_fingerprint=model.record.fingerprint,
            fit_fingerprint=fit_fingerprint,
            start_s=span.start_s,
            end_s=None if span.end_s == math.inf else span.end_s,
            crop=region.crop,
            maps=maps,
            reasons=list(model.views[0].detector.reasons),
            events=model.config.events,
            calibrations=[view.calibration for view in model.views],
        )
        write_record(folder / RECORD, record)
        scored = {v.name: v for v in score_all(VideoScan(model, folder, maps), selected)}
        videos = [
            scored.get(s.name)
            or VideoRecord(
                name=s.name, location=s.location, status="skipped", problem=problems[s.name]
            )
            for s in found
        ]
        _forget_others(folder, videos)
        run = Run(folder, replace(record, videos=videos, finished=True)).at_rate(
            false_alarms_per_hour
        )
        publish(run, report and out is not None, labels, annotate, clips=clips, sources=sources)
    if out is None:
        weakref.finalize(run, shutil.rmtree, folder, ignore_errors=True)
    return run


@contextmanager
def _claimed(folder: Path) -> Iterator[RunRecord]:
    """Lock the folder as a run, and yield what it held. Bad input leaves no new folder behind."""
    require_ours(folder, RECORD, KIND)
    existed = folder.exists()
    with locked(folder):
        new = not (folder / RECORD).exists()
        if new:
            write_record(folder / RECORD, RunRecord())
            (folder / "evidence").mkdir(exist_ok=True)
        try:
            yield read_record(folder / RECORD, RunRecord, KIND, FORMAT)
        except InputError:
            if new and not (folder / "model").exists() and not (folder / "scores").exists():
                for name in (RECORD, ".lock"):
                    (folder / name).unlink(missing_ok=True)
                shutil.rmtree(folder / "evidence" if existed else folder, ignore_errors=True)
            raise


def _forget_others(folder: Path, videos: Sequence[VideoRecord]) -> None:
    """Remove the scores of videos that an earlier scan covered and this one does not."""
    records = VideoFiles(folder, "any").record.parent
    current = {video.name for video in videos if video.frames}
    for path in list(records.rglob("*.json")):
        if (name := path.relative_to(records).as_posix().removesuffix(".json")) not in current:
            VideoFiles(folder, name).remove()
