"""The commands as a user types them."""

import csv
import json
import re
import shutil
import subprocess
import sys
import types
from pathlib import Path

import pytest

from jvad import scan
from jvad.detectors import METHODS
from jvad.video.synthetic import Planted, Street


def jvad(*arguments, cwd, status=0):
    command = [sys.executable, "-m", "jvad", *arguments]
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def events(run):
    with (run / "events.csv").open() as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cli")
    done = jvad("demo", cwd=folder)
    assert "synthetic" in done.stderr
    assert "report.html" in done.stdout
    return folder


def test_the_demo_finds_what_was_planted_and_nothing_else(folder):
    found = events(folder / "demo")
    assert {(row["video"], row["reason"]) for row in found} == {
        ("synthetic-morning", "faster than usual here"),
        ("synthetic-morning", "movement where there is usually none"),
        ("synthetic-noon", "moving in an unusual direction"),
        ("synthetic-noon", "something stopped and stayed"),
    }
    peaks = [float(row["peak_score"]) for row in found]
    assert len(peaks) == 4
    assert peaks == sorted(peaks, reverse=True)
    done = jvad("evaluate", "demo", "--labels", "demo/footage/labels.csv", "--json", cwd=folder)
    assert json.loads(done.stdout)["micro_auc"] > 0.9


def test_fit_then_scan_is_scan_alone_and_events_needs_no_rescoring(folder):
    jvad("fit", "demo/footage/normal", "--out", "model", cwd=folder)
    jvad(
        "scan",
        "demo/footage/scanned",
        "--model",
        "model",
        "--out",
        "run",
        "--no-report",
        cwd=folder,
    )
    assert events(folder / "run") == events(folder / "demo")
    scores = folder / "run/scores/synthetic-quiet.csv"
    written = scores.stat().st_mtime_ns
    jvad("events", "run", "--false-alarms-per-hour", "300", "--no-report", cwd=folder)
    assert len(events(folder / "run")) > 4
    assert scores.stat().st_mtime_ns == written


@pytest.mark.parametrize("name", ["missing.mp4", "empty.mp4", "notes.txt", "nothing"])
def test_bad_input_is_named_and_nothing_is_written(tmp_path, name):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "notes.txt").write_text("Some notes.\n" * 500)
    (tmp_path / "nothing").mkdir()
    assert name in jvad("scan", name, "--out", "run", cwd=tmp_path, status=2).stderr
    assert not (tmp_path / "run").exists()


def test_help_imports_nothing_heavy():
    code = "import sys, jvad.cli.app; print({'jax', 'numpy', 'av', 'cv2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def examples(page):
    text = (Path(__file__).parents[1] / page).read_text()
    return "\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL))


def test_the_python_page_runs(folder, monkeypatch, capsys, tmp_path):
    shutil.copytree(folder / "demo/footage", tmp_path / "demo/footage")
    monkeypatch.chdir(tmp_path)
    exec(examples("docs/python.md"), {})
    assert "something stopped and stayed" in capsys.readouterr().out


def test_the_example_of_a_new_method_works(monkeypatch):
    module = types.ModuleType("example")
    monkeypatch.setitem(sys.modules, "example", module)
    monkeypatch.setitem(METHODS, "change", "example:Change")
    exec(examples("CONTRIBUTING.md"), vars(module))
    street = Street("street", 12, (Planted("trespasser", 6, 4),), seed=2)
    scores = scan(street, normal=Street("normal", 30), method="change").scores("street")
    assert 55 <= scores.argmax() <= 105
