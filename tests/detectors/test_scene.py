from dataclasses import replace

import cv2
import numpy as np
import pytest

import jvad
from jvad.data.labels import Labels, Span, VideoLabels
from jvad.detectors.scene.flow import flow, pyramid
from jvad.detectors.scene.usual import Episodes, perspective, recurring
from jvad.video.synthetic import Planted, Street


def touches(box, other):
    return all(box[i] < other[i] + other[i + 2] and other[i] < box[i] + box[i + 2] for i in (0, 1))


@pytest.mark.parametrize(
    ("kind", "reason"),
    [
        ("runner", "faster than usual here"),
        ("wrong way", "moving in an unusual direction"),
        ("van", "larger than usual here"),
        ("bright coat", "looks unlike what passes here"),
        ("trespasser", "movement where there is usually none"),
        ("bag", "something stopped and stayed"),
    ],
)
def test_each_cue_finds_its_planted_event(street_model, kind, reason):
    planted = Planted(kind, 8, 12 if kind == "bag" else 6)
    street = Street("street", 24, (planted,), seed=2)
    (event,) = jvad.scan(street, model=street_model).events
    assert event.reason == reason
    assert 8 <= event.peak_s <= 8 + planted.duration_s
    assert touches(event.box, street.box(planted, event.peak_s))


def test_no_event_is_forced_on_ordinary_or_still_footage(street_model):
    ordinary = Street("ordinary", 40, seed=5)
    still = np.repeat(next(ordinary.pictures())[None], 60, axis=0)
    assert not jvad.scan([ordinary, still], model=street_model, fps=10).events
    assert not jvad.scan(still, fps=10).events


def test_anomalies_in_unlabelled_footage_are_not_learnt_as_usual():
    planted = (Planted("runner", 20), Planted("runner", 70), Planted("trespasser", 100))
    events = jvad.scan(Street("street", 130, planted, seed=3)).events_of("street")
    assert len(events) == 3
    for event, (_, start_s, duration_s) in zip(events, planted, strict=True):
        assert start_s <= event.peak_s <= start_s + duration_s


@pytest.mark.parametrize("other", [{"fps": 25.0}, {"width": 768, "height": 512}])
def test_a_model_serves_another_rate_or_resolution_of_its_view(street_model, other):
    street = replace(Street("street", 12, (Planted("runner", 4, 4),), seed=2), **other)
    (event,) = jvad.scan(street, model=street_model).events
    assert 4 <= event.peak_s <= 8


def test_a_harmless_verdict_excuses_the_like_and_nothing_else():
    reviewed = Street("reviewed", 100, (Planted("runner", 40), Planted("trespasser", 70)), seed=1)
    verdicts = VideoLabels((Span(39, 47, 0, "s"), Span(69, 77, 1, "s")))
    model = jvad.fit(reviewed, labels=Labels("review", {"reviewed": verdicts}, None))
    tomorrow = Street("tomorrow", 30, (Planted("runner", 4), Planted("trespasser", 18)), seed=2)
    (event,) = jvad.scan(tomorrow, model=model).events
    assert event.reason == "movement where there is usually none"


def test_an_ignored_area_raises_nothing(street_model):
    street = Street("street", 14, (Planted("trespasser", 4),), seed=2)
    assert jvad.scan(street, model=street_model).events
    assert not jvad.scan(street, model=street_model, ignore="120,20,150,60").events


def test_a_score_waits_at_most_a_second_and_a_half(street_model):
    street = Street("street", 9, (Planted("runner", 4),), seed=2)
    whole, cut = (jvad.scan(street, model=street_model, end=end).scores("street") for end in (9, 7))
    assert cut[:55] == pytest.approx(whole[:55], abs=1e-5)


@pytest.mark.parametrize("shift", [(0.25, 0), (-1, 0.5), (3, -2), (6, 0)])
def test_flow_measures_a_known_shift(shift):
    rng = np.random.default_rng(0)
    texture = sum(
        cv2.resize(rng.normal(0, 25, (n, n)), (128, 128), interpolation=cv2.INTER_CUBIC)
        for n in (8, 32)
    )
    moved = [
        cv2.warpAffine(
            texture + 128, np.float32([[1, 0, i * shift[0]], [0, 1, i * shift[1]]]), (128, 128)
        )
        for i in (-1, 0, 1)
    ]
    across, down = flow(pyramid(np.stack(moved).clip(0, 255).astype(np.uint8)))
    found = [np.median(part[16:-16, 16:-16]) / 2 for part in (across, down)]
    assert found == pytest.approx(shift, rel=0.1, abs=0.05)


def test_one_episode_cannot_make_a_level_usual():
    peaks = np.float32([1, 9, 2, 1]).reshape(4, 1, 1, 1)
    assert (
        recurring(Episodes(peaks, np.ones((4, 1, 1), bool), np.arange(4)), share=0, reach=1).item()
        == 2
    )


def test_perspective_follows_the_lanes_and_passes_over_outliers():
    peaks = np.zeros((20, 1, 30, 4), np.float32)
    peaks[:, :, 5], peaks[:, :, 25] = 2, 6
    peaks[:2, :, 5] = 50
    line = perspective(Episodes(peaks, peaks[:, 0] > 0, np.arange(20)), least=0.1)[0, :, 0]
    assert line[[5, 15, 25]] == pytest.approx([2, 4, 6], abs=0.3)
