"""Measuring scores against labels: a run's, another tool's, or arrays."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from jvad.data.labels import UNKNOWN, Labels, VideoLabels, read_labels
from jvad.data.names import read_frame_counts, some_of
from jvad.errors import InputError, require
from jvad.evaluation.events import count_events
from jvad.evaluation.frames import LabelledScores
from jvad.evaluation.localisation import localisation
from jvad.evaluation.result import Evaluation
from jvad.evaluation.run_maps import mapped_video
from jvad.evaluation.score_files import ScoreCurve, read_score_folder
from jvad.evaluation.splits import cross_validation
from jvad.paths import PathLike
from jvad.progress import note, warn
from jvad.store.records import RECORD
from jvad.store.run import Run
from jvad.video.source import DEFAULT_FPS

Scored = Run | PathLike | np.ndarray | Mapping[str, ArrayLike]
"""A run, a folder of score files, one video's scores, or several videos' by name."""
Truth = PathLike | Labels | np.ndarray | Mapping[str, ArrayLike]
"""A label file, or 1, 0 or -1 (unknown) for each frame: of one video, or of several by name."""

_ARRAY = "array"


@dataclass(frozen=True)
class _Video:
    curve: ScoreCurve
    run: Run | None = None


def evaluate(
    run: Scored | Sequence[Scored],
    labels: Truth,
    *,
    folds: int | None = None,
    fps: float | None = None,
    frames: PathLike | None = None,
    lower_is_unusual: bool = False,
    seed: int = 0,
) -> Evaluation:
    """Every metric that the labels define. Frames with no label are left out.

    Several runs are taken as parts of one, such as the folds of a cross-validation, and `folds`
    adds the AUC of each fold by video. For other tools' scores, `fps` gives times to frames,
    `frames` is a `video,frames` table over which to spread scores of segments, and
    `lower_is_unusual` turns a regularity or a PSNR round.
    """
    require(fps is None or 0 < fps < math.inf, f"--fps must be above 0, not {fps}.")
    parts = _parts(run)
    require(parts, "There is nothing to evaluate. Give a run, or a folder of score files.")
    known = _labels(labels)
    videos = [video for part in parts for video in _read(part, known, fps, frames)]
    names = [video.curve.name for video in videos]
    if len(set(names)) < len(names):
        twice = sorted({name for name in names if names.count(name) > 1})
        raise InputError(f"More than one run scores {some_of(twice)}. Evaluate the runs apart.")
    by_name = known.match(names, strict=False)
    require(
        not lower_is_unusual or all(video.run is None for video in videos),
        "--lower-is-unusual is for other tools' scores. In a jvad run, higher is more unusual.",
    )
    labelled = [_labelled(v, by_name[v.curve.name], lower_is_unusual) for v in videos]
    result = Evaluation.of(" + ".join(map(_name, parts)), labelled, seed)
    _require_both_classes(result, known.origin)
    if folds is not None:
        result = replace(result, cross_validation=cross_validation(labelled, folds))
    scanned = [
        (video.run, scores) for video, scores in zip(videos, labelled, strict=True) if video.run
    ]
    return _with_events_and_maps(result, scanned, by_name) if scanned else result


def _with_events_and_maps(
    result: Evaluation,
    scanned: Sequence[tuple[Run, LabelledScores]],
    labels: Mapping[str, VideoLabels],
) -> Evaluation:
    def indices(run: Run, name: str) -> np.ndarray:
        ends = [(event.start_frame, event.end_frame) for event in run.events_of(name)]
        return np.searchsorted(run.evidence(name)["frame"], ends)

    events = count_events((video.truth, indices(run, video.name)) for run, video in scanned)
    result = replace(result, events=events, runs={video.name: run for run, video in scanned})
    if not any(video.masks for video in labels.values()):
        return result
    if not all(run.record.maps for run, _ in scanned):
        note("The labels have masks. Scan with --maps to measure localisation too.")
        return result
    mapped = (mapped_video(run, video.name, labels[video.name]) for run, video in scanned)
    return replace(result, localisation=localisation([m for m in mapped if m]))


def _parts(run: Scored | Sequence[Scored]) -> list[Scored]:
    if isinstance(run, str) or not isinstance(run, Sequence):
        return [run]
    return [np.array(run)] if run and isinstance(run[0], Real) else list(run)


def _name(part: Scored) -> str:
    if isinstance(part, Run | PathLike):
        return str(part.path if isinstance(part, Run) else Path(part))
    return "scores"


def _labels(labels: Truth) -> Labels:
    if isinstance(labels, Labels):
        return labels
    if isinstance(labels, PathLike):
        return read_labels(Path(labels))
    arrays = labels if isinstance(labels, Mapping) else {_ARRAY: labels}
    for name, values in arrays.items():
        require(
            np.ndim(values) == 1 and np.isin(values, (1, 0, UNKNOWN)).all(),
            f"{name}: labels must be one 1, 0 or -1 (unknown) for each frame.",
        )
    videos = {name: VideoLabels.of_frames(values) for name, values in arrays.items()}
    return Labels("The labels", videos, others=VideoLabels())


def _read(part: Scored, labels: Labels, fps: float | None, frames: PathLike | None) -> list[_Video]:
    if isinstance(part, PathLike) and (Path(part) / RECORD).exists():
        part = Run.open(part)
    if isinstance(part, Run):
        require(not (fps or frames), f"{part.path}: give --fps and --frames to jvad scan instead.")
        return _read_run(part)
    rate = fps or DEFAULT_FPS
    if isinstance(part, PathLike):
        curves = read_score_folder(Path(part), rate, skip=[Path(labels.origin), Path(frames or "")])
    else:
        arrays = part if isinstance(part, Mapping) else {_ARRAY: part}
        curves = [ScoreCurve.of(name, scores, rate) for name, scores in arrays.items()]
    if frames is not None:
        counts = read_frame_counts(Path(frames), [curve.name for curve in curves])
        curves = [curve.spread_over(counts[curve.name], rate) for curve in curves]
    in_seconds = any(span.unit == "s" for video in labels.videos.values() for span in video.spans)
    if in_seconds and fps is None and not all(curve.timed for curve in curves):
        note(f"Scores without times are taken as {rate:g} frames/s; --fps changes that.")
    return [_Video(curve) for curve in curves]


def _read_run(run: Run) -> list[_Video]:
    if skipped := [video.name for video in run.record.videos if not video.frames]:
        warn(f"{run.path}: {some_of(skipped)} could not be scanned, and so cannot be evaluated.")
    videos = []
    for video in run.videos:
        rows = run.evidence(video.name)
        columns = (np.array(rows[column]) for column in ("frame", "time_s", "score"))
        videos.append(_Video(ScoreCurve(video.name, *columns), run))  # type: ignore[arg-type]
    return videos


def _labelled(video: _Video, labels: VideoLabels, lower_is_unusual: bool) -> LabelledScores:
    curve = video.curve
    _check_length(video, labels)
    return LabelledScores(
        curve.name,
        -curve.scores if lower_is_unusual else curve.scores,
        labels.at(curve.frames, curve.times_s),
        video_label=None if labels.whole == UNKNOWN else bool(labels.whole),
        times_s=curve.times_s,
    )


def _check_length(video: _Video, labels: VideoLabels) -> None:
    """Labels that run past the scores are usually misaligned with them all along."""
    curve, run = video.curve, video.run
    if run and (run.record.end_s is not None or run.video(curve.name).status != "done"):
        return
    try:
        labels.check(curve.name, int(curve.frames[-1]) + 1, float(curve.times_s[-1]))
    except InputError as error:
        problem = str(error).splitlines()[0]
        if run:
            if not run.video(curve.name).location.endswith(".npy"):
                raise
            raise InputError(f"{problem}\nScan features with --frames, to give lengths.") from None
        require(
            curve.numbered,
            f"{problem}\nGive the scores a `frame` column, or spread segments with --frames.",
        )
        warn(f"{problem} Only the frames that have a score are evaluated.")


def _require_both_classes(result: Evaluation, origin: str) -> None:
    if result.micro_auc is not None or result.video_auc is not None:
        return
    counts = result.counts
    raise InputError(
        f"{origin}: {counts.anomalous_frames:,} scored frames are labelled anomalous and "
        f"{counts.normal_frames:,} normal, but the metrics need some of each.\n"
        "Label both kinds: in a review, at least one real event and one harmless."
    )
