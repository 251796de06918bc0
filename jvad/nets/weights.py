"""Fill a Linen variable tree from a checkpoint with PyTorch's names and layouts.

Every tensor is accounted for in both directions: a port that skips one still runs, and is wrong.
"""

from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

import jax
import numpy as np
from flax import traverse_util

from jvad.errors import require

Variables = dict[str, Any]
Tensors = Mapping[str, np.ndarray]
# The collection, the modules from the outside in, and the leaf: ("params", "conv1", "kernel").
VariablePath = tuple[str, ...]

_TORCH_LEAVES = {
    "kernel": "weight",
    "scale": "weight",
    "embedding": "weight",
    "mean": "running_mean",
    "var": "running_var",
}
_EXAMPLES_SHOWN = 3


def torch_name(path: VariablePath) -> str:
    """What PyTorch calls a variable, if the modules have the same names in both libraries."""
    _, *modules, leaf = path
    return ".".join([*modules, _TORCH_LEAVES.get(leaf, leaf)])


def from_torch_layout(path: VariablePath, tensor: np.ndarray) -> np.ndarray:
    """Kernels of dense and convolution layers go from [out, in, *window] to [*window, in, out]."""
    if path[-1] == "kernel" and tensor.ndim >= 2:
        return np.moveaxis(tensor, (0, 1), (-1, -2))
    return tensor


def fill_variables(
    template: Mapping[str, Any],
    tensors: Tensors,
    *,
    origin: str,
    name_of: Callable[[VariablePath], str | None] = torch_name,
    convert: Callable[[VariablePath, np.ndarray], np.ndarray] = from_torch_layout,
    unused: Sequence[str] = (),
) -> Variables:
    """A tree like `template` with NumPy leaves from `tensors`, or one error with all that is wrong.

    Args:
        template: variables, or only their shapes from `jax.eval_shape(net.init, ...)`.
        origin: names the checkpoint in the error.
        name_of: the checkpoint's name for a variable. None keeps the template's own leaf.
        convert: turns a tensor into the variable's layout.
        unused: glob patterns of the tensors that the network has no use for, such as a classifier.
    """
    filled, taken = {}, set()
    missing, misshapen, not_finite = [], [], []
    for path, wanted in traverse_util.flatten_dict(template).items():
        name = name_of(path)
        if name is None:
            filled[path] = wanted
        elif name not in tensors:
            missing.append(name)
        else:
            taken.add(name)
            value = convert(path, np.asarray(tensors[name])).astype(wanted.dtype, copy=False)
            value = np.asarray(jax.device_put(value))  # which transposes far quicker than NumPy
            if value.shape != wanted.shape:
                misshapen.append(f"{name} is {value.shape} for {wanted.shape}")
            elif not np.isfinite(value).all():
                not_finite.append(name)
            filled[path] = value
    left_over = [
        name
        for name in tensors
        if name not in taken and not any(fnmatchcase(name, pattern) for pattern in unused)
    ]
    faults = {
        "missing": missing,
        "of the wrong shape": misshapen,
        "not finite": not_finite,
        "unexpected": left_over,
    }
    found = "; ".join(_describe(fault, names) for fault, names in faults.items() if names)
    require(
        not found,
        f"{origin}: these are not weights for this network. Use a checkpoint of the same "
        f"architecture.\nTensors: {found}.",
    )
    return traverse_util.unflatten_dict(filled)


def _describe(fault: str, names: list[str]) -> str:
    more = ", ..." if len(names) > _EXAMPLES_SHOWN else ""
    return f"{len(names)} {fault} ({', '.join(names[:_EXAMPLES_SHOWN])}{more})"
