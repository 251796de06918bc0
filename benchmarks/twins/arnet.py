"""AR-Net and its losses in plain PyTorch: batched, with no loop over videos."""

import torch
from torch import nn
from torch.nn import functional


class ArNetTwin(nn.Module):
    def __init__(self, params, dropout):
        """Starts from the weights of a `ClipScorer`."""
        super().__init__()
        self.hidden, self.output = (_linear(params[name]) for name in ("hidden", "output"))
        self.dropout = nn.Dropout(dropout)

    def forward(self, features):
        return self.output(self.dropout(self.hidden(features).relu()))[..., 0].float()


def _linear(params):
    layer = nn.Linear(*params["kernel"].shape)
    layer.weight.data = torch.tensor(params["kernel"].T.copy())
    layer.bias.data = torch.tensor(params["bias"].copy())
    return layer


def paper_loss(twin, features, lengths, alpha=4, center_weight=20):
    """`features` is [pair, (anomalous, normal), clip, width] and `lengths` is [pair, 2]."""
    logits = twin(features)
    positions = torch.arange(logits.shape[-1], device=logits.device)
    valid = positions < lengths[..., None]
    top = logits.masked_fill(~valid, -1e4).topk(-(-len(positions) // alpha)).values
    counted = positions[: top.shape[-1]] < torch.ceil(lengths / alpha)[..., None]
    labels = (torch.arange(2, device=top.device) == 0).float()[:, None].expand_as(top)
    entropies = functional.binary_cross_entropy_with_logits(top, labels, reduction="none")

    scores, real, length = logits[:, 1].sigmoid(), valid[:, 1], lengths[:, 1, None]
    center = (scores * real).sum(dim=-1, keepdim=True) / length
    spread = ((scores - center) ** 2 * real / length).sum(dim=-1).mean()
    return (entropies * counted).sum() / counted.sum() + center_weight * spread
