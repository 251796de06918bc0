import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import jvad
from jvad.video.synthetic import Street

os.environ.setdefault("NO_GCE_CHECK", "true")
# Idle threads of these two spin, and starve the other test processes.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
# The same examples in every run, however busy the machine is.
settings.register_profile(
    "steady", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("steady")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """Never the user's cache; one for all workers, so that each program is compiled once."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JVAD_CACHE", str(shared / "cache"))
        yield


@pytest.fixture(scope="session")
def real_data():
    if "JVAD_TEST_DATA" not in os.environ:
        pytest.skip("set JVAD_TEST_DATA to a folder of the public benchmarks")
    return Path(os.environ["JVAD_TEST_DATA"])


@pytest.fixture(scope="session")
def street_model():
    """`scene` with its defaults, fitted on two minutes of the synthetic street."""
    return jvad.fit(Street("normal", 120, seed=1))
