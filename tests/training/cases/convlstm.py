import numpy as np
import optax

from jvad.detectors.convlstm.learning import NetworkConfig, make_task
from tests.training.harness import Case


def case():
    network = NetworkConfig(window_frames=4, conv_widths=(4, 4), cell_widths=(2,))
    task = make_task(network, np.full((16, 16), 128, np.float32), optax.adam(1e-2), seed=0)
    return Case(task, lambda generator: generator.integers(256, size=(4, 4, 16, 16), dtype="u1"))
