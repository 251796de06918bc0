"""Events and the report, from saved scores."""

from collections.abc import Sequence

from jvad.data.labels import Labels, read_labels
from jvad.errors import require
from jvad.paths import PathLike
from jvad.progress import note
from jvad.store.files import locked
from jvad.store.run import Run
from jvad.store.writing import write_results
from jvad.video.source import Source


def rethreshold(
    run: Run | PathLike,
    *,
    false_alarms_per_hour: float | None = None,
    report: bool = True,
    labels: PathLike | Labels | None = None,
    annotate: bool = False,
    clips: int | None = None,
) -> Run:
    """Make a run's events again, at another sensitivity if one is given. Nothing is rescored.

    The report draws `labels` on its timelines, and has a clip of each of the top `clips` events.
    """
    require(clips is None or clips >= 0, f"--clips cannot be negative: {clips}.")
    run = run if isinstance(run, Run) else Run.open(run)
    if false_alarms_per_hour is not None:
        run = run.at_rate(false_alarms_per_hour)
    with locked(run.path):
        publish(run, report, labels, annotate, clips=clips)
    return run


def publish(
    run: Run,
    report: bool,
    labels: PathLike | Labels | None,
    annotate: bool,
    *,
    clips: int | None = None,
    sources: Sequence[Source] = (),
) -> None:
    """Write the run's tables, and what people look at. `sources` gives arrays their pictures."""
    overlay = None if labels is None else read_labels(labels)
    write_results(run)
    (run.path / "report.html").unlink(missing_ok=True)  # it would show other events
    if report or annotate:
        import jvad.report

        by_name = {source.name: source for source in sources}
        if report:
            jvad.report.write_report(run, overlay, clips=clips, sources=by_name)
        if annotate:
            note(f"Annotated videos: {run.path / 'annotated'}")
            jvad.report.annotate(run, by_name)
