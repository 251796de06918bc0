"""One device, four, `pmap` and two hosts learn the same; a stopped run resumes on any of them."""

import os
import signal
import socket
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from jvad.errors import InputError
from jvad.training.cluster import join_cluster
from tests.training import harness, worker


def start(devices, folder, *arguments, **environment):
    return subprocess.Popen(
        [sys.executable, "-m", "tests.training.worker", str(devices), folder, *arguments],
        cwd=Path(__file__).parents[2],
        env={**os.environ, "JAX_PLATFORMS": "cpu", **environment},
    )


def exit_codes(*processes):
    try:
        return [process.wait(timeout=1800) for process in processes]
    finally:
        for process in processes:
            process.kill()


@pytest.fixture(scope="module")
def four_devices(tmp_path_factory):
    folder = tmp_path_factory.mktemp("four_devices")
    assert exit_codes(start(4, folder, "layouts", *harness.NAMES)) == [128 + signal.SIGTERM]
    return folder


@pytest.fixture(scope="module")
def two_hosts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("two_hosts")
    with socket.create_server(("127.0.0.1", 0)) as free:
        cluster = {"JVAD_COORDINATOR": f"127.0.0.1:{free.getsockname()[1]}", "JVAD_PROCESSES": "2"}
    hosts = [start(2, folder, "layouts", *harness.NAMES, **cluster, JVAD_PROCESS=i) for i in "01"]
    # Only one of them is sent the signal, and both must save and stop.
    assert exit_codes(*hosts) == [128 + signal.SIGTERM] * 2
    return folder


@cache
def on_one_device(name):
    case = harness.with_plain_descent(harness.load(name))
    return harness.flatten(harness.run(case, max_devices=1))


@cache
def unbroken_long_run():
    return worker.long_run(None)


def assert_close(actual, expected):
    assert actual.keys() == expected.keys()
    for name in expected:
        np.testing.assert_allclose(actual[name], expected[name], 1e-4, 1e-6, err_msg=name)


@pytest.mark.parametrize("parallel", ["jit", "pmap"])
@pytest.mark.parametrize("name", harness.NAMES)
def test_four_devices_agree_with_one(four_devices, name, parallel):
    assert_close(dict(np.load(four_devices / f"{name}-{parallel}-0.npz")), on_one_device(name))


@pytest.mark.parametrize(
    ("name", "parallel"), [*((n, "jit") for n in harness.NAMES), ("toy", "pmap")]
)
def test_two_hosts_agree_with_one_device(two_hosts, name, parallel):
    for host in range(2):
        assert_close(
            dict(np.load(two_hosts / f"{name}-{parallel}-{host}.npz")), on_one_device(name)
        )


@pytest.mark.parametrize("layout", ["four_devices", "two_hosts"])
def test_sigterm_saves_and_another_layout_resumes(request, layout):
    folder = request.getfixturevalue(layout) / "stopped"
    (saved,) = (folder / "checkpoints").iterdir()
    assert 16 <= int(saved.name) <= 20
    assert_close(harness.flatten(worker.long_run(folder)), harness.flatten(unbroken_long_run()))


def test_killed_and_resumed_equals_unbroken(tmp_path):
    assert exit_codes(start(1, tmp_path, "sigkill")) == [-signal.SIGKILL]
    assert [path.name for path in (tmp_path / "checkpoints").iterdir()] == ["15"]
    resumed = worker.long_run(tmp_path)
    assert resumed.records == unbroken_long_run().records
    np.testing.assert_equal(harness.flatten(resumed), harness.flatten(unbroken_long_run()))


@pytest.mark.parametrize(
    ("environment", "cure"),
    [
        ({"JVAD_COORDINATOR": "host"}, "HOST:PORT"),
        ({"JVAD_COORDINATOR": "host:1"}, "JVAD_PROCESSES"),
        ({"JVAD_COORDINATOR": "host:1", "JVAD_PROCESSES": "2", "JVAD_PROCESS": "2"}, "from 0"),
    ],
)
def test_a_badly_described_cluster_is_refused(monkeypatch, environment, cure):
    monkeypatch.setattr("jax.distributed.initialize", lambda *_, **__: pytest.fail("connected"))
    with pytest.raises(InputError, match=cure):
        join_cluster(environment)
