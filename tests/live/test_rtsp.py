"""The command against a real RTSP server, which is killed in the middle of an event."""

import json
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import jvad
from tests.live.cameras import PASSWORD, RtspServer
from tests.yard_model import SETTINGS, eventful, quiet, yard_model

pytestmark = pytest.mark.skipif(not shutil.which("mediamtx"), reason="needs mediamtx on the PATH")


def test_watching_outlives_a_restart_of_the_server(tmp_path):
    server, model = RtspServer(tmp_path), yard_model().save(tmp_path / "model").path
    video, scores = eventful(tmp_path / "v.mp4", duration_s=6), tmp_path / "live.csv"
    command = [sys.executable, "-m", "jvad", "watch", server.url, "--model", model]
    with subprocess.Popen(
        [*command, "--scores", scores], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as watch:
        try:
            lines = []
            for _ in range(2):
                with server.running():
                    server.publish(video)
                    lines.append(watch.stdout.readline())
                lines.append(watch.stdout.readline())
            watch.send_signal(signal.SIGTERM)
            _, log = watch.communicate()
        finally:
            watch.kill()
    alerts = [json.loads(line) for line in lines]
    assert (watch.returncode, [alert["type"] for alert in alerts]) == (0, ["start", "end"] * 2)
    assert "Reconnecting" in log and PASSWORD not in log + "".join(lines)
    run = jvad.scan(video, model=yard_model())
    if not alerts[1]["dropped_frames"]:  # a machine that is busy enough may drop some
        live = np.loadtxt(scores, delimiter=",", skiprows=1)
        np.testing.assert_allclose(live[:45, 2], run.scores("v")[:45], atol=1e-4)
        assert alerts[0]["start_frame"] == run.events[0].start_frame


def test_a_fit_records_from_the_server_and_a_wrong_password_is_refused(tmp_path):
    server = RtspServer(tmp_path)
    with server.running(), ThreadPoolExecutor(1) as pool:
        with pytest.raises(jvad.InputError, match="Unauthorized") as refusal:
            jvad.fit(server.url.replace(PASSWORD, "wrong-pw"), end=3)
        pool.submit(server.publish, quiet(tmp_path / "v.mp4", duration_s=5, b_frames=2))
        model = jvad.fit(server.url, end=3, settings=SETTINGS)
    assert "wrong-pw" not in str(refusal.value)
    assert model.record.footage_s == pytest.approx(3, abs=0.5)
