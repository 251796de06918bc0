"""The segment network's difference stream with CBAM, dropout, rematerialisation and partial BN."""

import numpy as np

from jvad.detectors.tsn.learning import LearningConfig, VideoBatch, segment_task
from jvad.nets.tsn import NetworkConfig
from jvad.nets.tsn_weights import initial_variables
from tests.training.harness import Case


def draw(generator):
    snippets = generator.integers(256, size=(4, 2, 2, 16, 16, 3), dtype=np.uint8)
    return VideoBatch(snippets, np.array([0, 1, 1, 0], np.int32))


def case():
    network = NetworkConfig(depth=6, rgb=False, rematerialize=True)
    variables = initial_variables(network, snippet_frames=2, seed=0, imagenet=None)
    return Case(
        segment_task(network, LearningConfig(), variables, steps=4, anomalous_share=0.5), draw
    )
