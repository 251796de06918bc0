"""Events and the report, from saved scores."""

import os

from jvad.data.labels import Labels, read_labels
from jvad.store.files import locked
from jvad.store.run import Run
from jvad.store.writing import write_results


def rethreshold(
    run: Run | str | os.PathLike[str],
    *,
    false_alarms_per_hour: float | None = None,
    report: bool = True,
    labels: str | os.PathLike[str] | Labels | None = None,
    annotate: bool = False,
) -> Run:
    """Make a run's events again, at another sensitivity if one is given. Nothing is rescored."""
    run = run if isinstance(run, Run) else Run.open(run)
    if false_alarms_per_hour is not None:
        run = run.at_rate(false_alarms_per_hour)
    with locked(run.path):
        publish(run, report, labels, annotate)
    return run


def publish(
    run: Run, report: bool, labels: str | os.PathLike[str] | Labels | None, annotate: bool
) -> None:
    """Write the run's tables, and what people look at."""
    overlay = labels if labels is None or isinstance(labels, Labels) else read_labels(labels)
    write_results(run)
    if not report:
        (run.path / "report.html").unlink(missing_ok=True)  # it would show other events
    if report or annotate:
        import jvad.report

        if report:
            jvad.report.write_report(run, labels=overlay)
        if annotate:
            jvad.report.annotate(run)
