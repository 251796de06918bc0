import numpy as np
import pytest

from jvad.errors import InputError
from jvad.events.regularity import (
    RegularityConfig,
    regularity,
    regularity_spans,
    regularity_threshold,
)


def with_peaks(*peaks):
    scores = np.zeros(400)
    for first, last, height in peaks:
        scores[first : last + 1] = height
    return scores


def test_both_forms_of_the_curve():
    assert regularity(np.array([2, 3, 4])).tolist() == [1, 0.5, 0]
    assert regularity(np.array([2, 3, 4]), "peak").tolist() == [1, 0.75, 0.5]
    assert regularity(np.array([-4, -3, -2]), "peak").tolist() == [1, 0.5, 0]


@pytest.mark.parametrize("rule", ["adaptive", "fixed"])
@pytest.mark.parametrize("scores", [[], [3.0], [3.0] * 9])
def test_a_flat_video_has_no_event(rule, scores):
    assert regularity_spans(np.array(scores), rule, RegularityConfig()) == []


def test_thresholds():
    curve = np.array([1, 1, 0, 0])
    assert regularity_threshold(curve, "adaptive", RegularityConfig()) == 0.4
    assert (
        regularity_threshold(curve, "adaptive", RegularityConfig(factor=1, deviations=0.5)) == 0.25
    )
    assert regularity_threshold(curve, "fixed", RegularityConfig()) == 0.5


def test_the_adaptive_rule_finds_a_weaker_event_that_the_fixed_one_misses():
    scores = with_peaks((20, 39, 1.0), (200, 219, 0.4))
    assert regularity_spans(scores, "adaptive", RegularityConfig()) == [(20, 39), (200, 219)]
    assert regularity_spans(scores, "fixed", RegularityConfig()) == [(20, 39)]


def test_dips_under_fifty_frames_apart_are_one_event():
    scores = with_peaks((0, 10, 1), (59, 60, 1), (110, 111, 1), (399, 399, 1))
    assert regularity_spans(scores, "adaptive", RegularityConfig()) == [
        (0, 60),
        (110, 111),
        (399, 399),
    ]
    assert len(regularity_spans(scores, "adaptive", RegularityConfig(group_frames=1))) == 4


def test_only_the_floor_keeps_a_normal_video_quiet():
    noise = np.random.default_rng(0).normal(1, 0.01, 400)
    assert regularity_spans(noise, "adaptive", RegularityConfig(use_floor=False), floor=1.1)
    assert regularity_spans(noise, "adaptive", RegularityConfig(), floor=1.1) == []
    eventful = noise + with_peaks((100, 119, 1))
    assert regularity_spans(eventful, "adaptive", RegularityConfig(), floor=1.1) == [(100, 119)]


def test_bad_settings_are_refused():
    with pytest.raises(InputError, match="factor"):
        RegularityConfig(factor=0)
