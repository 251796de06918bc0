import logging
import os
import subprocess
import sys
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import pytest
from safetensors.numpy import save_file

from jvad.detectors.pretrained import load_tensors, locate_weights
from jvad.errors import InputError

SETTING = "--set weights=PATH"


@pytest.fixture
def checkpoint(tmp_path):
    save_file({"a": np.arange(3.0)}, tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


def test_weights_come_from_a_file_or_its_folder(checkpoint):
    for source in (checkpoint, checkpoint.parent):
        assert load_tensors(str(source), setting=SETTING)["a"].tolist() == [0, 1, 2]


def test_a_cut_off_file_is_named(checkpoint):
    checkpoint.write_bytes(checkpoint.read_bytes()[:-4])
    with pytest.raises(InputError, match=r"model\.safetensors: cannot be read"):
        load_tensors(str(checkpoint), setting=SETTING)


@pytest.mark.parametrize("source", ["weights/resnet.safetensors", "./a/b", "resnet", "."])
def test_a_missing_path_is_not_taken_for_a_hub_name(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=f"no such file.*{SETTING}"):
        locate_weights(source, setting=SETTING)


def test_a_download_says_what_and_how_large_and_happens_once(checkpoint, monkeypatch, caplog):
    cache = {}
    hub = {
        "try_to_load_from_cache": lambda name, _: cache.get(name),
        "get_hf_file_metadata": lambda _: SimpleNamespace(size=46_800_000),
        "hf_hub_download": lambda name, _: cache.setdefault(name, str(checkpoint)),
    }
    for name, function in hub.items():
        monkeypatch.setattr(huggingface_hub, name, function)
    with caplog.at_level(logging.INFO, "jvad"):
        assert [locate_weights("some/net", setting=SETTING) for _ in range(2)] == [checkpoint] * 2
    assert caplog.text.count("some/net (47 MB)") == 1


def test_with_no_network_the_message_says_how_to_use_local_weights(tmp_path):
    # The hub reads its settings on import, so this takes a process of its own.
    code = f"import jvad.detectors.pretrained as p; p.locate_weights('a/net', setting={SETTING!r})"
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    run = subprocess.run([sys.executable, "-c", code], env=offline, capture_output=True, text=True)
    cause, cure = run.stderr.splitlines()[-2:]
    assert "InputError: a/net: not a local path, and could not be downloaded" in cause
    assert cure.endswith(f"give its path with {SETTING}.")
