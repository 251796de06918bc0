"""The main job: from footage to a run folder of scores, ranked events and a report."""

import math
import shutil
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from jvad.data.inputs import Inputs, find_sources
from jvad.data.labels import Labels, read_labels
from jvad.errors import require
from jvad.paths import PathLike
from jvad.phrases import counted
from jvad.progress import note
from jvad.runtime import start_jax
from jvad.store.records import RunRecord, VideoRecord
from jvad.store.resuming import begin, claimed, keep_only
from jvad.store.run import Run, require_rate
from jvad.video.chunks import Clip
from jvad.video.region import Area
from jvad.workflows.events import publish
from jvad.workflows.fit import Recipe, require_suited
from jvad.workflows.model import Model, load
from jvad.workflows.own_model import OwnModel
from jvad.workflows.scan_archive import archive_departed
from jvad.workflows.scan_cluster import connected
from jvad.workflows.scan_explanations import save_explanations
from jvad.workflows.scan_video import ScoreAll, VideoScan, score_all, skipped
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
    cluster: str | None = None,
) -> Run:
    """Score the footage, and write its events to the folder `out`.

    Without `model`, one is fitted first: on `normal`, or else on the footage itself, with the
    options of `fit`. The same call again resumes, and scores only what is new or changed. Without
    `out`, the files last as long as the result does, and there is no report. `cluster` is the
    address of a Dask scheduler whose workers see the same files under the same paths.
    """
    require_rate(false_alarms_per_hour)
    require(clips is None or clips >= 0, f"--clips cannot be negative: {clips}.")
    known = None if labels is None else read_labels(labels)
    span = span_between(start, end)
    found = find_sources(inputs, fps=fps, frames=frames)
    sources, problems = readable(found, span)
    if model is None:
        region = region_of(sources, crop, ignore)
        own = OwnModel(Recipe.read(method, config, settings, seed), normal, known, region, fps)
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
    with claimed(folder), connected(cluster, folder) as score_remotely:
        if model is None:
            model = own.obtain(folder / "model", selected, found, refit)
        start_jax()
        for source in sources:
            require_suited(source, model.method)
            model.views[0].detector.check(source)
        record = RunRecord(
            method=model.method,
            model=str(model.path.absolute()) if model.path else "",
            model_fingerprint=model.record.fingerprint,
            start_s=span.start_s,
            end_s=None if span.end_s == math.inf else span.end_s,
            crop=region.crop,
            maps=maps,
            reasons=list(model.views[0].detector.reasons),
            events=model.config.events,
            calibrations=[view.calibration for view in model.views],
        )
        archive_departed(folder, found)
        begin(folder, record)
        score = score_remotely or partial(score_all, among=selected)
        scored = _scored(VideoScan(model, folder, maps), selected, score)
        videos = [scored.get(s.name) or skipped(s, problems[s.name]) for s in found]
        run = Run(folder, replace(record, videos=videos, finished=True))
        run, report = run.at_rate(false_alarms_per_hour), report and out is not None
        if report:
            save_explanations(run, model, selected)
        publish(run, report, known, annotate, clips=clips, sources=sources)
    if out is None:
        weakref.finalize(run, shutil.rmtree, folder, ignore_errors=True)
    return run


def _scored(task: VideoScan, clips: Sequence[Clip], score: ScoreAll) -> dict[str, VideoRecord]:
    """Each clip's record, by name. Stale results go first, so that no interruption leaves a mix."""
    done = {clip.name: record for clip in clips if (record := task.finished(clip))}
    keep_only(task.run, done)
    if done:
        note(f"Keeping the scores of {counted(len(done), 'video')}.")
    due = [clip for clip in clips if clip.name not in done]
    return done | {record.name: record for record in score(task, due)}
