"""Orbax checkpoints of arrays and history, in a local folder or under a `gs://` path."""

import dataclasses
import hashlib
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp
from etils import epath

from jvad.errors import InputError, require
from jvad.training.cluster import highest_of_all_hosts
from jvad.training.history import History


class Checkpoints:
    """Keeps the latest checkpoint, replacing it only when the next one is whole.

    Arrays are saved from and restored to the host, so any count of devices or hosts can resume.
    """

    def __init__(self, folder: epath.Path, template: Any, settings: dict[str, Any]) -> None:
        """`template` is a tree like those to be saved; `settings` must not change on resuming."""
        self.folder = folder
        self._template = template
        shapes = [(name, x.shape, str(x.dtype)) for name, x in _by_name(template).items()]
        self._signature = hashlib.sha256(repr((shapes, settings)).encode()).hexdigest()
        options = ocp.CheckpointManagerOptions(
            max_to_keep=1, enable_async_checkpointing=False, cleanup_tmp_directories=True
        )
        self._manager = ocp.CheckpointManager(folder, options=options)
        # The first host alone makes the folder and writes to it, but every host restores from it.
        step = self.latest_step or 0
        missing, highest, negated_lowest = highest_of_all_hosts(not folder.exists(), step, -step)
        require(
            not missing and highest == -negated_lowest,
            f"{folder} is not the same folder on every host. "
            "Give --checkpoints a shared folder or a gs:// path.",
        )

    @property
    def latest_step(self) -> int | None:
        return self._manager.latest_step()

    def save(self, arrays: Any, history: History) -> None:
        if history.step == self.latest_step:
            return
        notes = {"signature": self._signature, "history": dataclasses.asdict(history)}
        items = ocp.args.Composite(
            arrays=ocp.args.StandardSave(_by_name(arrays)), notes=ocp.args.JsonSave(notes)
        )
        self._manager.save(history.step, args=items, force=True)

    def restore(self) -> tuple[Any, History]:
        notes = self._read("notes", ocp.args.JsonRestore())
        require(
            notes["signature"] == self._signature,
            f"{self.folder} holds a checkpoint of another network, seed or way of training. "
            "Delete that folder to start afresh, or go back to the earlier settings.",
        )
        named = _by_name(self._template)
        saved = self._read("arrays", ocp.args.StandardRestore(named))
        leaves = [np.asarray(saved[name], like.dtype) for name, like in named.items()]
        arrays = jax.tree.unflatten(jax.tree.structure(self._template), leaves)
        return arrays, History.from_json(notes["history"])

    def close(self) -> None:
        self._manager.close()

    def _read(self, item: str, how: Any) -> Any:
        args = ocp.args.Composite(**{item: how})
        try:
            return self._manager.restore(self.latest_step, args=args)[item]
        except Exception as error:  # Orbax wraps a failed read in a bare Exception
            raise InputError(
                f"{self.folder}: the checkpoint cannot be read. Delete that folder to start afresh."
            ) from error


def _by_name(tree: Any) -> dict[str, np.ndarray]:
    """Flat, so that the stored form does not depend on the classes of Optax's states."""
    return {
        jax.tree_util.keystr(path, simple=True, separator=".").replace("/", "."): leaf
        for path, leaf in jax.tree.leaves_with_path(tree)
    }
