import pickle
from fractions import Fraction

import numpy as np
import pytest

from jvad.errors import InputError
from jvad.nets.torch_files import read_state_dict

torch = pytest.importorskip("torch")


@pytest.mark.parametrize("zipped", [True, False])
def test_tensors_come_back_as_they_were_saved(tmp_path, zipped):
    state = torch.nn.Sequential(torch.nn.Conv3d(2, 3, 2), torch.nn.BatchNorm3d(3)).state_dict()
    whole = torch.arange(24.0).reshape(4, 6)
    state.update(whole=whole, view=whole[1:, ::2].T, half=whole.half())
    torch.save(state, tmp_path / "w.pt", _use_new_zipfile_serialization=zipped)
    found = read_state_dict(tmp_path / "w.pt")
    assert list(found) == list(state)
    for name, tensor in state.items():
        np.testing.assert_array_equal(found[name], tensor.numpy(), strict=True)


def test_a_training_checkpoint_is_unwrapped(tmp_path):
    torch.save({"epoch": 3, "state_dict": {"module.bias": torch.ones(2)}}, tmp_path / "w.pth")
    assert read_state_dict(tmp_path / "w.pth")["bias"].tolist() == [1, 1]


def test_nothing_but_tensors_is_rebuilt(tmp_path):
    torch.save({"weight": Fraction(1, 2)}, tmp_path / "w.pt")
    with pytest.raises(InputError, match=r"w\.pt.*fractions\.Fraction"):
        read_state_dict(tmp_path / "w.pt")


def test_damaged_files_are_refused(tmp_path):
    path = tmp_path / "w.pt"
    torch.save({"weight": torch.ones(100)}, path, _use_new_zipfile_serialization=False)
    for content in (path.read_bytes()[:-8], b"", b"version https://git-lfs", pickle.dumps([1])):
        path.write_bytes(content)
        with pytest.raises(InputError, match="cannot be read as a PyTorch state dict"):
            read_state_dict(path)
