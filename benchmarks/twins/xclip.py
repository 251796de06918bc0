"""X-CLIP's video side, as `transformers` runs it."""

import torch
from torch import nn
from transformers import XCLIPConfig, XCLIPModel


class XClipTwin(nn.Module):
    """uint8 RGB [clip, frame, height, width, 3] to [clip, width]."""

    def __init__(self, model):
        super().__init__()
        self.model = model.eval()
        self.register_buffer("mean", torch.tensor([0.485, 0.456, 0.406]))
        self.register_buffer("deviation", torch.tensor([0.229, 0.224, 0.225]))

    @classmethod
    def random(cls, shape):
        """With the sizes of an `XClipShape`, and next to no text side."""
        vision = {
            "num_frames": shape.frames,
            "image_size": shape.size,
            "patch_size": shape.patch,
            "hidden_size": shape.width,
            "intermediate_size": 4 * shape.width,
            "num_hidden_layers": shape.layers,
            "num_attention_heads": shape.heads,
            "mit_hidden_size": shape.output_width,
            "mit_intermediate_size": 4 * shape.output_width,
            "mit_num_attention_heads": shape.output_heads,
        }
        text = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1}
        config = XCLIPConfig(
            text_config=text, vision_config=vision, projection_dim=shape.output_width
        )
        model = XCLIPModel(config)
        with torch.no_grad():  # biases start at 0 and norms at 1, where a mix-up would not show
            for parameter in model.parameters():
                if parameter.ndim == 1:
                    parameter += 0.1 * torch.randn_like(parameter)
        return cls(model)

    def forward(self, pictures):
        pixels = ((pictures / 255 - self.mean) / self.deviation).permute(0, 1, 4, 2, 3)
        return self.model.get_video_features(pixels).pooler_output
