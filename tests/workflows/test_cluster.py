"""Scanning on a Dask cluster on loopback."""

import os
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import jvad
from jvad.workflows import scan_cluster
from tests.yard_model import eventful, results, yard_model

distributed = pytest.importorskip("distributed")


def test_a_cluster_that_loses_a_worker_gives_the_local_result(tmp_path, monkeypatch):
    first = eventful(tmp_path / "footage" / "first.mp4")
    for copy in range(15):
        os.link(first, first.with_stem(str(copy)))
    options = {"model": yard_model(), "report": False}
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        ThreadPoolExecutor(1) as pool,
    ):
        monkeypatch.chdir(tmp_path)  # so that relative paths mean nothing to the workers
        victim = cluster.workers[0].pid
        scan = pool.submit(
            jvad.scan, "footage", "run", cluster=cluster.scheduler_address, **options
        )
        while not (list(tmp_path.glob("run/evidence/videos/*.json")) or scan.done()):
            time.sleep(0.01)
        os.kill(victim, signal.SIGKILL)
        assert not scan.done(), scan.result()
        run = scan.result()
    assert run.complete and len(run.events) == 16
    assert results(run.path) == results(jvad.scan("footage", "local", **options).path)


def test_a_cluster_that_does_not_answer_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(scan_cluster, "_CONNECT_S", 0.3)
    with socket.socket() as unused, pytest.raises(jvad.InputError, match="no Dask scheduler"):
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        jvad.scan(eventful(tmp_path / "v.mp4"), tmp_path / "run", cluster=address)
    assert not (tmp_path / "run").exists()
