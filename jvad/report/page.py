"""Writes `report.html`: one page that opens offline, with only `clips/` beside it."""

import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from jvad.data.labels import Labels
from jvad.events.finding import Event
from jvad.phrases import clock, counted, duration
from jvad.report.media import Media, default_clips, write_media
from jvad.report.method_pictures import write_method_pictures
from jvad.report.page_data import page_data
from jvad.report.rendering import render
from jvad.report.score_plots import run_plot, write_plots
from jvad.report.sensitivity import sensitivity
from jvad.report.spans import labelled_spans
from jvad.store.files import replacing
from jvad.store.run import Run
from jvad.video.region import WHOLE_PICTURE
from jvad.video.source import Source

_LISTED_GAPS = 20
_LISTED_INPUTS = 3


def write_report(
    run: Run,
    labels: Labels | None = None,
    *,
    clips: int | None = None,
    sources: Mapping[str, Source] | None = None,
) -> Path:
    """Write the page, its clips, and a score plot for each video. Returns the page's path.

    `labels` are drawn on the timelines. The strongest `clips` events get a clip; by default, 15 to
    100 by the length of the footage. `sources` gives, by name, footage that is in no file.
    """
    clips = default_clips(run) if clips is None else clips
    labelled = labelled_spans(run, labels)
    control = sensitivity(run)
    media = write_media(run, control.events, clips, sources)
    page = render(
        "report.html",
        title=run.path.resolve().name,
        summary=summary(run),
        notes=[*_caveats(run), *_limits(run), *_missing_footage(run, media)],
        problems=problems(run),
        has_labels=any(labelled.values()),
        has_gaps=any(video.not_analysed for video in run.videos),
        media_note=_media_note(run, media, clips),
        refit_command=_refit_command(run),
        data=page_data(run, control, media, labelled),
    )
    with replacing(path := run.path / "report.html") as file:
        file.write(page)
    plots = (run_plot(run, video.name, labelled.get(video.name, [])) for video in run.videos)
    write_plots(plots, run.path / "plots")
    if run.record.maps or any(run.explanation(video.name) for video in run.videos):
        write_method_pictures(run, run.path / "plots", sources)
    return path


def summary(run: Run) -> str:
    footage = duration(sum(video.duration_s for video in run.videos))
    videos = counted(len(run.videos), "video")
    return f"In {footage} of footage from {videos}, scanned with the {run.record.method} method."


def problems(run: Run) -> list[tuple[str, str]]:
    """Each video's name, and a part of it that was not analysed."""
    found = []
    for video in run.record.videos:
        if video.status == "skipped":
            found.append((video.name, f"was skipped. {video.problem or ''}"))
        for gap in video.not_analysed[:_LISTED_GAPS]:
            found.append((video.name, f"{clock(gap.start_s)} to {clock(gap.end_s)}: {gap.cause}"))
        if (more := len(video.not_analysed) - _LISTED_GAPS) > 0:
            found.append((video.name, f"and {more:,} more stretches, listed in run.json"))
    return found


def _caveats(run: Run) -> list[str]:
    """One of each kind: several views give lines that differ only in their numbers."""
    return list({re.sub(r"[\d.]+", "", line): line for line in run.caveats[::-1]}.values())


def _limits(run: Run) -> list[str]:
    """What the user chose to leave out, and doubts about videos that were scored."""
    record = run.record
    lines = [f"{video.name}: {video.problem}" for video in run.videos if video.problem][:5]
    if record.start_s or record.end_s is not None:
        end = "the end" if record.end_s is None else clock(record.end_s)
        lines.append(f"Only {clock(record.start_s)} to {end} of each video was analysed.")
    if tuple(record.crop) != WHOLE_PICTURE:
        share = record.crop[2] * record.crop[3]
        lines.append(f"Only a crop was analysed: {share:.0%} of the picture.")
    return lines


def _missing_footage(run: Run, media: Mapping[Event, Media]) -> list[str]:
    names = {event.video for event, files in media.items() if files.still is None}
    if not names:
        return []
    if all(run.video(name).location.endswith(".npy") for name in names):
        return ["Feature files were scanned, so there are no pictures."]
    return [
        f"No pictures from {counted(len(names), 'video')}: "
        "the footage has been moved or changed since the scan, or was never in a file."
    ]


def _media_note(run: Run, media: Mapping[Event, Media], clips: int) -> str:
    if len(run.events) <= clips or not any(files.still for files in media.values()):
        return ""
    stills = f", and the top {len(media)} have pictures" if len(media) < len(run.events) else ""
    command = shlex.join(["jvad", "events", str(run.path), "--clips", str(len(run.events))])
    return f"Only the top {clips} events have clips{stills}. For all of them: {command}"


def _refit_command(run: Run) -> str:
    record, fit = run.record, ["jvad", "fit", *_inputs(run)]
    if record.method != "scene":
        fit += ["--method", record.method]
    if tuple(record.crop) != WHOLE_PICTURE:
        fit += ["--crop", ",".join(f"{share:.5g}" for share in record.crop)]
    fit += ["--labels", "verdicts.csv", "--out", "model"]
    return f"{shlex.join(fit)}\njvad scan NEW_FOOTAGE --model model --out new-run"


def _inputs(run: Run) -> list[str]:
    """The few files that were scanned, or else the few folders that their names start from."""
    paths = [Path(video.location) for video in run.videos]
    if all(path.is_absolute() and path.exists() for path in paths):
        depths = (video.name.count("/") for video in run.videos)
        folders = [
            path.parents[min(depth, len(path.parents) - 1)]
            for path, depth in zip(paths, depths, strict=True)
        ]
        for found in (paths, list(dict.fromkeys(folders))):
            if 0 < len(found) <= _LISTED_INPUTS:
                return [str(path) for path in found]
    return ["FOOTAGE"]
