"""Find pretrained weights: in a local file or folder, or on the Hugging Face hub by name.

A model is downloaded once. After that it is read from the hub's cache with no network traffic.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from jvad.errors import InputError, require
from jvad.progress import note

WEIGHTS_FILE = "model.safetensors"
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


class _Checkpoint(Mapping[str, np.ndarray]):
    """Reads each tensor when it is asked for: a third of X-CLIP's file is never used."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with self._opened() as file:
            self._names = dict.fromkeys(file.keys())

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._names:
            raise KeyError(name)
        with self._opened() as file:
            return file.get_tensor(name)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        """Afresh each time, since what has been read of an open file counts as our memory."""
        try:
            with safe_open(self._path, "numpy") as file:
                yield file
        except (SafetensorError, OSError, TypeError) as error:
            raise InputError(
                f"{self._path}: cannot be read as safetensors ({error}). "
                "Download or convert it again."
            ) from error


def load_tensors(source: str, *, setting: str) -> Mapping[str, np.ndarray]:
    """The tensors of a checkpoint, by name. See `locate_weights` for the arguments."""
    return _Checkpoint(locate_weights(source, setting=setting))


def locate_weights(source: str, *, setting: str) -> Path:
    """The local file for `source`, which is downloaded first if need be.

    Args:
        source: a safetensors file, a folder that holds `model.safetensors`, or a hub name such as
            `timm/resnet18.a1_in1k`.
        setting: how the user gives a local path, for error messages: `--set weights=PATH`.
    """
    path = Path(source).expanduser()
    if path.is_dir():
        path /= WEIGHTS_FILE
    elif not path.exists() and path.suffix != ".safetensors" and _HUB_NAME.fullmatch(source):
        return _from_hub(source, setting)
    require(
        path.is_file(),
        f"{path}: no such file. Give a safetensors file, its folder or a hub name with {setting}.",
    )
    return path


def _from_hub(name: str, setting: str) -> Path:
    import huggingface_hub as hub

    try:
        cached = hub.try_to_load_from_cache(name, WEIGHTS_FILE)
        if isinstance(cached, str):
            return Path(cached)
        size_bytes = hub.get_hf_file_metadata(hub.hf_hub_url(name, WEIGHTS_FILE)).size
        size = f"{size_bytes / 1e6:.0f} MB" if size_bytes else "size unknown"
        note(f"Downloading the pretrained weights {name} ({size}) from Hugging Face, once.")
        return Path(hub.hf_hub_download(name, WEIGHTS_FILE))
    # The hub lets the errors of its HTTP library through, and which one that is depends on its
    # version. They share no base class, and all have the same cure.
    except Exception as error:
        raise InputError(
            f"{name}: not a local path, and could not be downloaded ({type(error).__name__}).\n"
            f"Copy {WEIGHTS_FILE} from https://huggingface.co/{name} to this machine and give its "
            f"path with {setting}."
        ) from error
