"""The segment network's training step and its scoring, at the default size and the paper's."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch

from benchmarks.comparison import Comparison, Setup, scoring, training
from benchmarks.twins.tsn import SegmentNetworkTwin, consensus_loss_twin, variables_of
from jvad.detectors.tsn.learning import LearningConfig, VideoBatch, segment_task
from jvad.detectors.tsn.snippets import SnippetConfig
from jvad.nets.tsn import NetworkConfig, SegmentNetwork

# Dropout is off so that the two losses can be compared. It acts on 512 or 2,048 numbers a snippet.
DEFAULT = NetworkConfig(dropout=0.0)
PAPER_SNIPPETS = SnippetConfig(segments=16, width=224, height=224)
# Half the paper's batch: neither side rematerialises here, and they share one GPU's memory.
PAPER_LEARNING = LearningConfig(4, optimizer="sgd", rate=0.005, momentum=0.8, weight_decay=1e-3)


def comparisons(setup: Setup) -> Iterator[Comparison]:
    if setup.tiny:
        snippets = SnippetConfig(segments=1, width=32, height=32)
        yield from at_size("tiny", setup, replace(DEFAULT, depth=6), snippets, LearningConfig())
        return
    yield from at_size("default", setup, DEFAULT, SnippetConfig(), LearningConfig())
    if setup.device == "cuda" and setup.precision == "bfloat16":
        network = replace(DEFAULT, depth=101)
        yield from at_size("paper", setup, network, PAPER_SNIPPETS, PAPER_LEARNING)


def at_size(
    size: str,
    setup: Setup,
    network: NetworkConfig,
    snippets: SnippetConfig,
    learning: LearningConfig,
) -> Iterator[Comparison]:
    torch.manual_seed(0)
    twin = SegmentNetworkTwin(network.depth, snippets.frames, network.dropout)
    variables = variables_of(twin, network, snippets.frames)
    twin = twin.to(memory_format=torch.channels_last)
    shape = (snippets.segments, snippets.frames, snippets.height, snippets.width, 3)
    batch = VideoBatch(
        np.random.default_rng(0).integers(
            256, size=(learning.batch_videos, *shape), dtype=np.uint8
        ),
        np.arange(learning.batch_videos) % 2,
    )

    def twin_loss(module, batch):
        return consensus_loss_twin(module(batch.snippets.flatten(0, 1)), batch.labels)

    def twin_optimizer(parameters):
        learned = [parameter for parameter in parameters if parameter.requires_grad]
        if learning.optimizer == "adam":
            return torch.optim.Adam(learned, learning.rate, fused=True)
        return torch.optim.SGD(
            learned,
            learning.rate,
            learning.momentum,
            weight_decay=learning.weight_decay,
            fused=True,
        )

    task = segment_task(network, learning, variables, steps=1000, anomalous_share=0.5)
    yield training(f"tsn train, {size}", setup, task, batch, twin, twin_loss, twin_optimizer)

    def logits(variables, snippets):
        outputs = SegmentNetwork(network, setup.dtype).apply(variables, snippets)
        return sum(output.logits for output in outputs.values())

    block = batch.snippets[:, 0]
    arguments = (variables, block)
    yield scoring(
        f"tsn score, {size}", setup, logits, arguments, twin, lambda m, x: sum(m(x)), block
    )
