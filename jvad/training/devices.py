"""Data parallelism: every device holds the whole state and a share of each batch's rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jax.typing import DTypeLike

from jvad.errors import require
from jvad.progress import warn
from jvad.training.config import LoopConfig, Precision
from jvad.training.step import Batch

AXIS = "data"


def compute_dtype(precision: Precision) -> DTypeLike:
    """The type to do a network's arithmetic in. Most CPUs only emulate bfloat16."""
    if precision == "auto":
        precision = "float32" if jax.default_backend() == "cpu" else "bfloat16"
    return jnp.dtype(precision)


@dataclass(frozen=True)
class MeshLayout:
    """`jit` over a device mesh: the step sees the whole batch, and XLA adds the collectives."""

    mesh: Mesh

    @property
    def axis_name(self) -> str | None:
        return None

    def replicate(self, tree: Any) -> Any:
        return self._place(to_host(tree), PartitionSpec())

    def spread(self, batch: Batch) -> Batch:
        """Put this process's rows of a batch on its devices."""
        return self._place(batch, PartitionSpec(AXIS))

    def compile(self, function: Callable, *, donate_state: bool = False) -> Callable:
        """Compile a function of state, batch and constants."""
        return jax.jit(
            function,
            out_shardings=NamedSharding(self.mesh, PartitionSpec()),
            donate_argnums=(0,) if donate_state else (),
        )

    def _place(self, tree: Any, spec: PartitionSpec) -> Any:
        sharding = NamedSharding(self.mesh, spec)
        if jax.process_count() == 1:
            return jax.device_put(tree, sharding)
        return jax.tree.map(lambda x: jax.make_array_from_process_local_data(sharding, x), tree)


@dataclass(frozen=True)
class PmapLayout:
    """`pmap`: the step sees one device's rows, and names its collectives."""

    devices: tuple[jax.Device, ...]

    @property
    def axis_name(self) -> str | None:
        return AXIS

    def replicate(self, tree: Any) -> Any:
        return jax.device_put(to_host(tree), self._local_sharding())

    def spread(self, batch: Batch) -> Batch:
        """Put this process's rows of a batch on its devices, under a new leading device axis."""
        sharding = self._local_sharding(AXIS)
        stacked = jax.tree.map(lambda x: x.reshape(sharding.num_devices, -1, *x.shape[1:]), batch)
        return jax.device_put(stacked, sharding)

    def compile(self, function: Callable, *, donate_state: bool = False) -> Callable:
        """Compile a function of state, batch and constants."""
        return jax.pmap(
            function,
            AXIS,
            in_axes=(None, 0, None),
            out_axes=None,
            devices=self.devices,
            donate_argnums=(0,) if donate_state else (),
        )

    def _local_sharding(self, *spec: str) -> NamedSharding:
        local = [device for device in self.devices if device.process_index == jax.process_index()]
        return NamedSharding(Mesh(np.array(local), (AXIS,)), PartitionSpec(*spec))


Layout = MeshLayout | PmapLayout


def lay_out(config: LoopConfig, local_rows: int) -> Layout:
    """Choose the devices for batches of which each process holds `local_rows` rows."""
    # In process order, so that a row has the same number however many processes there are.
    devices = sorted(jax.devices(), key=lambda device: (device.process_index, device.id))
    if jax.process_count() > 1:
        require(not config.max_devices, "training.max_devices cannot be used on several hosts.")
        require(
            local_rows % jax.local_device_count() == 0,
            f"A batch of {local_rows * jax.process_count()} cannot be shared among "
            f"{len(devices)} devices. Set the batch size to a multiple of {len(devices)}.",
        )
    else:
        allowed = min(config.max_devices or len(devices), len(devices))
        used = max(count for count in range(1, allowed + 1) if local_rows % count == 0)
        if used < allowed:
            warn(
                f"Training on {used} of {allowed} devices: to use all, "
                f"change the batch size from {local_rows} to a multiple of {allowed}."
            )
        devices = devices[:used]
    if config.parallel == "pmap":
        return PmapLayout(tuple(devices))
    return MeshLayout(Mesh(np.array(devices), (AXIS,)))


def to_host(tree: Any) -> Any:
    """NumPy arrays from a replicated tree. Copies, since the next step reuses a state's memory."""
    return jax.tree.map(
        lambda x: np.array(x.addressable_data(0)) if isinstance(x, jax.Array) else np.asarray(x),
        tree,
    )
