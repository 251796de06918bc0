import jax
import numpy as np
import pytest

from jvad.errors import InputError
from jvad.nets.weights import fill_variables, torch_name


def shaped(*shape):
    return jax.ShapeDtypeStruct(shape, np.float32)


TEMPLATE = {
    "params": {"conv": {"kernel": shaped(1, 2, 3, 4)}, "bn": {"scale": shaped(4)}},
    "batch_stats": {"bn": {"mean": shaped(4), "var": shaped(4)}},
}


def checkpoint():
    return {
        "conv.weight": np.arange(24, dtype=np.float16).reshape(4, 3, 1, 2),
        "bn.weight": np.full(4, 2.0),
        "bn.running_mean": np.full(4, 3.0),
        "bn.running_var": np.full(4, 4.0),
    }


def test_tensors_are_renamed_transposed_and_cast():
    variables = fill_variables(TEMPLATE, checkpoint(), origin="file")
    kernel = variables["params"]["conv"]["kernel"]
    assert kernel.dtype == np.float32
    assert kernel[0, 1, 2, 3] == checkpoint()["conv.weight"][3, 2, 0, 1]
    assert variables["params"]["bn"]["scale"][0] == 2
    assert variables["batch_stats"]["bn"]["var"][0] == 4


def test_every_fault_is_reported_at_once():
    tensors = checkpoint() | {"bn.weight": np.ones(5), "stray": np.ones(1), "fc.bias": np.ones(1)}
    tensors["bn.running_mean"][1] = np.nan
    del tensors["bn.running_var"]
    with pytest.raises(InputError, match=r"^file: ") as refusal:
        fill_variables(TEMPLATE, tensors, origin="file", unused=["fc.*"])
    assert str(refusal.value).splitlines()[1] == (
        "Tensors: 1 missing (bn.running_var); 1 of the wrong shape (bn.weight is (5,) for (4,)); "
        "1 not finite (bn.running_mean); 1 unexpected (stray)."
    )


def test_a_variable_with_no_name_keeps_its_value():
    template = {"params": {"old": {"bias": shaped(2)}, "new": {"bias": np.full(2, 7.0)}}}
    variables = fill_variables(
        template,
        {"old.bias": np.ones(2)},
        origin="file",
        name_of=lambda path: None if "new" in path else torch_name(path),
    )
    assert variables["params"]["new"]["bias"].tolist() == [7, 7]
    assert variables["params"]["old"]["bias"].tolist() == [1, 1]
