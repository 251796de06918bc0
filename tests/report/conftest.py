import pytest

from jvad.data.labels import read_labels
from jvad.report import write_report
from jvad.video.source import Gap
from tests.planted_run import Planted, planted_run


@pytest.fixture(scope="session")
def hostile_name():
    return "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="session")
def reported(tmp_path_factory, hostile_name):
    """A run with its report: three events, a near miss, a gap and a skipped file."""
    folder = tmp_path_factory.mktemp("reported")
    videos = [
        Planted(hostile_name, [(20, 49, 9.0)]),
        Planted('=gate, "north" #1', [(10, 19, 6.5), (70, 79, 4.2)], reason=1),
        Planted("yard/<!--<script>", [(40, 59, 5.2)], gaps=[Gap(8.0, 9.0, "damaged")]),
    ]
    run = planted_run(folder, videos, skipped=["<b>empty</b>"])
    labels = folder / "labels.csv"
    labels.write_text(f"video,start_frame,end_frame\n{hostile_name},25,45\nelsewhere,1,2\n")
    write_report(run, read_labels(labels))
    return run
