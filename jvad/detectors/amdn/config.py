"""AMDN's settings. The defaults suit a laptop; `configs/paper/amdn.toml` is the paper's."""

from dataclasses import dataclass
from typing import Literal

from jvad.detectors.contract import MethodConfig
from jvad.detectors.motion_fields import MotionConfig
from jvad.errors import require
from jvad.nets.sdae import Activation, Objective
from jvad.training.config import LoopConfig

Stream = Literal["appearance", "motion", "joint"]
STREAMS: tuple[Stream, ...] = ("appearance", "motion", "joint")
# Early fusion stacks grey and flow in one patch; late fusion adds up the streams' scores.
_STREAMS_OF: dict[str, tuple[Stream, ...]] = {
    "both": STREAMS,
    "early": ("joint",),
    "late": ("appearance", "motion"),
}


@dataclass(frozen=True)
class PatchConfig:
    shrink: int = 3  # the sizes below are in pixels of a picture this many times smaller
    size_px: int = 8
    stride_px: int = 3
    appearance_sizes_px: tuple[int, ...] = (8, 10, 11)  # cut for training, and resized to size_px
    perspective: bool = True  # measure flow against the usual speed at each place, not overall
    flow_bound: float = 2.0  # flow is clipped at this many times the usual speed

    def __post_init__(self) -> None:
        require(self.shrink >= 1, "patches.shrink must be at least 1.")
        require(1 <= self.stride_px <= self.size_px, "patches.stride_px must be from 1 to size_px.")
        require(
            min(self.appearance_sizes_px, default=0) >= 1,
            "patches.appearance_sizes_px must list sizes of at least 1.",
        )
        require(self.flow_bound > 0, "patches.flow_bound must be positive.")


@dataclass(frozen=True)
class AutoencoderConfig:
    widths: tuple[int, ...] = (192, 96, 48, 24)
    joint_widths: tuple[int, ...] = (256, 128, 64, 32)
    activation: Activation = "tanh"
    objective: Objective = Objective(noise=0.3)  # its sparsity applies to pretraining alone
    pretraining_steps: int = 100  # for each layer; 0 skips it. Fine-tuning takes `training.steps`
    batch_patches: int = 128
    learning_rate: float = 1e-3

    def __post_init__(self) -> None:
        require(
            len(self.widths) == len(self.joint_widths) >= 1
            and min(*self.widths, *self.joint_widths) >= 1,
            "autoencoder.widths and joint_widths must list equally many positive widths.",
        )
        require(
            self.activation == "sigmoid" or not self.objective.sparsity,
            'autoencoder.objective.sparsity needs autoencoder.activation = "sigmoid".',
        )
        require(self.pretraining_steps >= 0, "autoencoder.pretraining_steps must not be negative.")
        require(self.batch_patches >= 1, "autoencoder.batch_patches must be at least 1.")
        require(self.learning_rate > 0, "autoencoder.learning_rate must be positive.")


@dataclass(frozen=True)
class SvmConfig:
    patches: int = 8000
    nu: float = 0.03  # the share of normal patches left outside, and of support vectors
    sharpness: float = 0.25  # the kernel's gamma, times the total variance of the features
    log_score: bool = True  # the plain score levels off far from normal

    def __post_init__(self) -> None:
        require(self.patches >= 2, "svm.patches must be at least 2.")
        require(0 < self.nu < 1, "svm.nu must be between 0 and 1.")
        require(self.sharpness > 0, "svm.sharpness must be positive.")


@dataclass(frozen=True)
class FusionConfig:
    kind: Literal["both", "early", "late"] = "both"
    weights: Literal["learned", "uniform"] = "learned"
    dimensions: int = 4  # principal components that count towards a stream's energy
    regularisation: float = 0.3  # more makes the learned weights more alike

    def __post_init__(self) -> None:
        require(self.dimensions >= 1, "fusion.dimensions must be at least 1.")
        require(self.regularisation > 0, "fusion.regularisation must be positive.")


@dataclass(frozen=True)
class AmdnConfig(MethodConfig):
    smooth_s: float = 0.4
    sample_s: float = 600.0  # at most this much of the footage is read
    sample_frames: int = 1200  # and this many of its frames are held in memory
    sample_patches: int = 60_000
    motion: MotionConfig = MotionConfig()
    patches: PatchConfig = PatchConfig()
    autoencoder: AutoencoderConfig = AutoencoderConfig()
    training: LoopConfig = LoopConfig(steps=400)
    svm: SvmConfig = SvmConfig()
    fusion: FusionConfig = FusionConfig()

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.sample_s > 0, "sample_s must be positive.")
        require(self.sample_frames >= 1, "sample_frames must be at least 1.")
        require(self.sample_patches >= 2, "sample_patches must be at least 2.")

    @property
    def streams(self) -> tuple[Stream, ...]:
        return _STREAMS_OF[self.fusion.kind]
