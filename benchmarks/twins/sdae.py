"""The stacked denoising autoencoder in PyTorch, with sigmoid units as published."""

import numpy as np
import torch
from torch import nn


class SdaeTwin(nn.Module):
    def __init__(self, params):
        """Takes its shapes and weights from the Flax parameters."""
        super().__init__()
        layers = range(len(params) // 2)
        self.encoder = nn.ModuleList(_linear(params[f"encoder_{layer}"]) for layer in layers)
        self.decoder = nn.ModuleList(_linear(params[f"decoder_{layer}"]) for layer in layers)

    def encode(self, inputs, start=0, stop=None):
        for layer in self.encoder[start:stop]:
            inputs = torch.sigmoid(layer(inputs))
        return inputs

    def loss(self, patches, layers, objective):
        span = slice(layers.start, layers.stop)
        with torch.no_grad():
            clean = self.encode(patches, 0, layers.start)
        noisy = clean + objective.noise * torch.randn_like(clean)
        code = hidden = self.encode(noisy, layers.start, layers.stop)
        for layer in list(self.decoder[span])[::-1]:
            hidden = torch.sigmoid(layer(hidden))
        loss = nn.functional.mse_loss(hidden.float(), clean.float(), reduction="sum") / len(clean)
        for layer in [*self.encoder[span], *self.decoder[span]]:
            loss = loss + objective.weight_decay * layer.weight.square().sum()
        if objective.sparsity:
            wanted = torch.distributions.Bernoulli(objective.sparsity_target)
            actual = torch.distributions.Bernoulli(code.float().mean(0))
            loss = (
                loss + objective.sparsity * torch.distributions.kl_divergence(wanted, actual).sum()
            )
        return loss


def _linear(params):
    layer = nn.Linear(*params["kernel"].shape)
    tensors = {"weight": params["kernel"].T, "bias": params["bias"]}
    layer.load_state_dict({name: torch.tensor(np.array(value)) for name, value in tensors.items()})
    return layer
