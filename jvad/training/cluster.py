"""Several hosts as one machine, through `jax.distributed`. Never entered unless the user asks."""

import os
from collections.abc import Mapping

import jax
import numpy as np
from jax.experimental import multihost_utils

from jvad.errors import require


def join_cluster(environment: Mapping[str, str] = os.environ) -> None:
    """Join the cluster that the environment names, if any. Call it before the first JAX array.

    `JVAD_COORDINATOR` is `HOST:PORT` of process 0, with `JVAD_PROCESSES` and `JVAD_PROCESS`; or it
    is `auto`, which lets JAX ask Cloud TPU, Slurm or Open MPI for all three.
    """
    coordinator = environment.get("JVAD_COORDINATOR")
    if not coordinator or jax.distributed.is_initialized():
        return
    if coordinator == "auto":
        jax.distributed.initialize()
        return
    count, index = environment.get("JVAD_PROCESSES", ""), environment.get("JVAD_PROCESS", "")
    require(
        coordinator.rpartition(":")[2].isdecimal(),
        f"JVAD_COORDINATOR is {coordinator!r}. Set it to HOST:PORT of process 0, or to auto.",
    )
    require(
        count.isdecimal() and index.isdecimal() and int(index) < int(count),
        "With JVAD_COORDINATOR, set JVAD_PROCESSES to the number of processes "
        "and JVAD_PROCESS to this one's, counting from 0.",
    )
    # Left to itself, JAX would probe for a cluster and listen on every interface.
    jax.distributed.initialize(
        coordinator,
        int(count),
        int(index),
        coordinator_bind_address=coordinator,
        cluster_detection_method="deactivate",
    )


def highest_of_all_hosts(*values: int) -> list[int]:
    """Agree on decisions that each host would otherwise take at a different step."""
    if jax.process_count() == 1:
        return list(values)
    return np.max(multihost_utils.process_allgather(np.array(values, np.int32)), axis=0).tolist()
