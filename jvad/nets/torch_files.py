"""Read a PyTorch state dict (`.pt`, `.pth`) with NumPy alone, in the zip or the older format.

Such a file is a pickle. Only dicts and tensors are rebuilt from it, so it cannot run code.
"""

import pickle
import zipfile
from collections import OrderedDict
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from jvad.errors import InputError

_OLD_FORMAT_MAGIC = 0x1950A86A20F9469CFC6C
_STORAGE_TYPES = {
    "FloatStorage": "<f4",
    "DoubleStorage": "<f8",
    "HalfStorage": "<f2",
    "LongStorage": "<i8",
    "IntStorage": "<i4",
}


class _View(NamedTuple):
    """A tensor, before the bytes of its storage are known."""

    key: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file, encoding="latin1")  # the published files come from Python 2
        self.dtypes: dict[str, str] = {}

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("collections", "OrderedDict"):
            return OrderedDict
        if module == "torch._utils" and name in ("_rebuild_tensor", "_rebuild_tensor_v2"):
            return lambda storage, offset, shape, strides, *_: _View(
                storage[0], storage[1] + offset, tuple(shape), tuple(strides)
            )
        if module in ("torch", "torch.cuda") and name in _STORAGE_TYPES:
            return _STORAGE_TYPES[name]
        raise pickle.UnpicklingError(f"it holds a {module}.{name}")

    def persistent_load(self, pid: Any) -> tuple[str, int]:
        _, dtype, key, _, _, *view = pid
        self.dtypes[key] = dtype
        return key, view[0][1] if view and view[0] else 0


def read_state_dict(path: Path) -> dict[str, np.ndarray]:
    """The tensors by name, from a file written by `torch.save(module.state_dict(), path)`."""
    read: Callable = _read_zip if zipfile.is_zipfile(path) else _read_stream
    try:
        views, storages = read(path)
        views = views.get("state_dict", views)
        # A network trained under `DataParallel` has "module." before every name.
        return {name.removeprefix("module."): _array(v, storages) for name, v in views.items()}
    # A broken pickle can fail in nearly any way, and all have the same cure.
    except Exception as error:
        raise InputError(
            f"{path}: cannot be read as a PyTorch state dict ({error}). "
            "Download it again, or save it as safetensors."
        ) from error


def _read_zip(path: Path) -> tuple[dict, dict[str, np.ndarray]]:
    with zipfile.ZipFile(path) as archive:
        root = archive.namelist()[0].split("/")[0]
        with archive.open(f"{root}/data.pkl") as file:
            unpickler = _Unpickler(file)
            views = unpickler.load()
        return views, {
            key: np.frombuffer(archive.read(f"{root}/data/{key}"), dtype)
            for key, dtype in unpickler.dtypes.items()
        }


def _read_stream(path: Path) -> tuple[dict, dict[str, np.ndarray]]:
    """Pickles of a magic number, a version, the host, the dict and its keys; then the bytes."""
    with path.open("rb") as file:
        if _Unpickler(file).load() != _OLD_FORMAT_MAGIC:
            raise pickle.UnpicklingError("it does not start like one")
        for _ in ("version", "host"):
            _Unpickler(file).load()
        unpickler = _Unpickler(file)
        views, storages = unpickler.load(), {}
        for key in _Unpickler(file).load():
            dtype, count = np.dtype(unpickler.dtypes[key]), int.from_bytes(file.read(8), "little")
            storages[key] = np.frombuffer(file.read(count * dtype.itemsize), dtype, count)
        return views, storages


def _array(view: _View, storages: dict[str, np.ndarray]) -> np.ndarray:
    storage = storages[view.key]
    strides = [stride * storage.itemsize for stride in view.strides]
    # Unlike `as_strided`, this constructor refuses a view that leaves its buffer.
    return np.ndarray(view.shape, storage.dtype, storage, view.offset * storage.itemsize, strides)
