"""Starts JAX: once a process, before the first array."""

import os
from functools import cache

from jvad.cache import cache_folder
from jvad.progress import note

_COMPILED_BYTES = 2 << 30


@cache
def start_jax() -> None:
    """Join the cluster if there is one, keep compiled programs, and say which device is used."""
    import jax

    if not jax.config.values["jax_compilation_cache_dir"]:
        jax.config.update("jax_compilation_cache_dir", str(cache_folder("compiled")))
        jax.config.update("jax_compilation_cache_max_size", _COMPILED_BYTES)
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    if os.environ.get("JVAD_COORDINATOR"):
        from jvad.training.cluster import join_cluster

        join_cluster()
    devices = jax.devices()
    note(f"Device: {devices[0].device_kind}" + (f" x {len(devices)}" if len(devices) > 1 else ""))


def is_first_host() -> bool:
    """In a cluster, only this one writes."""
    import jax

    return jax.process_index() == 0
