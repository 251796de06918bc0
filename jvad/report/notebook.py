"""How a run and an evaluation show in a notebook: self-contained HTML, with no script."""

from collections import defaultdict
from functools import partial

import cv2
import numpy as np

from jvad.evaluation.result import Evaluation
from jvad.evaluation.table import footnotes, metric_rows
from jvad.events.finding import Event
from jvad.report.drawing import draw_box, fitted_size
from jvad.report.page import problems, summary
from jvad.report.page_data import data_url
from jvad.report.rendering import render
from jvad.report.score_plots import run_plot
from jvad.report.shots import Shot, StillShot, footage, take
from jvad.store.run import Run
from jvad.video.source import resized

_EVENTS, _PLOTS, _THUMBNAIL_PIXELS = 8, 3, 200


def run_html(run: Run) -> str:
    """The strongest events with a thumbnail each, and the score plots of the top videos."""
    events = run.events[:_EVENTS]
    strongest = sorted(run.videos, key=lambda video: -(video.peak_score or 0))[:_PLOTS]
    plots = [run_plot(run, video.name).svg().encode() for video in strongest]
    return render(
        "run_cell.html",
        run=run,
        summary=summary(run),
        notes=[*run.caveats, *(f"Not analysed: {name} {text}" for name, text in problems(run)[:5])],
        events=events,
        thumbnails=_thumbnails(run, events),
        plots=[data_url(plot, "image/svg+xml") for plot in plots],
    )


def evaluation_html(*evaluations: Evaluation) -> str:
    """The table of metrics, with the ROC and precision-recall curves."""
    from jvad.report.figures import curves_png

    curves = curves_png(evaluations, dpi=90)
    return render(
        "evaluation_cell.html",
        names=[evaluation.name for evaluation in evaluations],
        rows=metric_rows(evaluations),
        footnotes=footnotes(evaluations),
        curves=curves and data_url(curves, "image/png"),
    )


def _thumbnails(run: Run, events: list[Event]) -> dict[Event, str]:
    urls = {}

    def keep(event: Event, size: tuple[int, int], picture: np.ndarray) -> None:
        small = resized(picture, *fitted_size(*size, _THUMBNAIL_PIXELS), True).copy()
        draw_box(small, event.box or (0, 0, 0, 0), size)
        urls[event] = data_url(cv2.imencode(".jpg", small[..., ::-1])[1].tobytes(), "image/jpeg")

    shots: dict[str, list[Shot]] = defaultdict(list)
    for event in events:
        size = (run.video(event.video).width, run.video(event.video).height)
        shots[event.video].append(StillShot(event.peak_s, size, partial(keep, event, size)))
    for name, wanted in shots.items():
        if source := footage(run, name):
            take(source, wanted)
    return urls
