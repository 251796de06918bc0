"""From each cue's strength to one score. Works on NumPy and JAX arrays alike."""

from typing import Any

from jvad.detectors.scene.cues import CUES


def fused(strengths: Any) -> tuple[Any, Any]:
    """The score and the strongest cue, from strengths [cue, ...] that are 1 at the alarm level.

    Below its alarm level a rare cue is pressed down, or its noise would hide a slight excess of
    a common one.
    """
    xp = strengths.__array_namespace__()
    pairs = zip(CUES, strengths, strict=True)
    voiced = xp.stack([x if cue.common else xp.minimum(x**3, x) for cue, x in pairs])
    return squashed(voiced.max(axis=0)), voiced.argmax(axis=0)


def squashed(strength: Any) -> Any:
    """0 where nothing happens, 1 at the alarm level, and 1 more for about each doubling."""
    return strength.__array_namespace__().log2(1 + strength)
