"""The two-stream segment network and its loss in plain PyTorch."""

import jax
import numpy as np
import torch
from torch import nn

from benchmarks.twins.resnet import ResNetTwin, tensors_of
from jvad.nets.resnet_weights import timm_name
from jvad.nets.tsn import SegmentNetwork
from jvad.nets.weights import fill_variables


class StreamTwin(nn.Module):
    def __init__(self, depth, channels, dropout):
        super().__init__()
        self.backbone = ResNetTwin(depth, cbam=True, channels=channels)
        self.dropout = nn.Dropout(dropout)
        self.head = nn.Linear(self.backbone.outputs, 2)

    def forward(self, x):
        return self.head(self.dropout(self.backbone(x)))


class SegmentNetworkTwin(nn.Module):
    """uint8 snippets [snippet, frame, row, column, 3] to the logits of both streams.

    It is built in training mode with partial batch norm.
    """

    def __init__(self, depth, snippet_frames=6, dropout=0.6):
        super().__init__()
        self.rgb = StreamTwin(depth, 3, dropout)
        self.difference = StreamTwin(depth, 3 * (snippet_frames - 1), dropout)
        self.register_buffer("mean", torch.tensor([0.485, 0.456, 0.406]), persistent=False)
        self.register_buffer("std", torch.tensor([0.229, 0.224, 0.225]), persistent=False)
        for name, module in self.named_modules():
            if isinstance(module, nn.BatchNorm2d) and ".layer" in name:
                module.eval().requires_grad_(False)

    def forward(self, snippets):
        frames = snippets.float() / 255
        rgb = (frames[:, frames.shape[1] // 2] - self.mean) / self.std
        differences = (frames[:, 1:] - frames[:, :-1]).permute(0, 2, 3, 1, 4).flatten(3)
        # These views are NCHW with the channels last in memory, PyTorch's faster layout.
        return self.rgb(rgb.permute(0, 3, 1, 2)), self.difference(differences.permute(0, 3, 1, 2))


def consensus_loss_twin(stream_logits, labels, anomalous_share=0.5, gamma=2.0):
    alpha = torch.where(labels == 1, 1 - anomalous_share, anomalous_share)
    total = 0
    for logits in stream_logits:
        consensus = logits.float().view(len(labels), -1, 2).mean(1)
        log_p = consensus.log_softmax(1).gather(1, labels[:, None])[:, 0]
        total = total + (-alpha * (1 - log_p.exp()) ** gamma * log_p).mean()
    return total


def variables_of(twin, config, snippet_frames):
    """The twin's weights as the variables of `SegmentNetwork(config)`."""
    snippets = np.zeros((1, snippet_frames, 32, 32, 3), np.uint8)
    shapes = jax.eval_shape(SegmentNetwork(config).init, jax.random.key(0), snippets)
    return fill_variables(
        shapes, tensors_of(twin), origin="twin", name_of=timm_name, unused=["*.num_batches_tracked"]
    )
