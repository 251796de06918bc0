import numpy as np
import pytest


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("JVAD_CACHE", str(tmp_path_factory.getbasetemp() / "data-cache"))


@pytest.fixture(scope="session")
def numbered():
    """Makes grey frames whose brightness tells their number, even after lossy coding."""

    def make(count, height=16, width=32, step=8):
        levels = (np.arange(count) * step % 256).astype(np.uint8)
        return np.broadcast_to(levels[:, None, None], (count, height, width)).copy()

    return make
