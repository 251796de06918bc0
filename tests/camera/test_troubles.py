"""What happens to a camera must not flood the list."""

import cv2
import numpy as np
import pytest

import jvad
from benchmarks.altered import Altered
from jvad.video.synthetic import Planted, Street
from jvad.video.writing import write_video

QUIET = Street("street", 20, seed=5)
RUNNER = Street("street", 20, (Planted("runner", 13, 5),), seed=5)


def moved(picture, x, y):
    shift = np.float32([[1, 0, x], [0, 1, y]])
    return cv2.warpAffine(picture, shift, picture.shape[::-1], borderMode=cv2.BORDER_REFLECT)


def shaking(picture, time_s):
    return (
        moved(picture, 2.5 * np.sin(time_s * 17), 2 * np.cos(time_s * 23))
        if 5 < time_s < 10
        else picture
    )


def with_clock(picture, time_s):
    picture, seconds = picture.copy(), int(time_s) + 3535
    text = f"{seconds // 3600 + 11}:{seconds // 60 % 60:02d}:{seconds % 60:02d}"
    return cv2.putText(picture, text, (8, 60), cv2.FONT_HERSHEY_SIMPLEX, 0.6, 255, 2)


def noisy(picture, time_s, sigma):
    return picture + np.random.default_rng(round(time_s * 10)).normal(0, sigma, picture.shape)


def night(picture, time_s):
    return noisy(picture * 0.4, time_s, 2)


HARMLESS = {
    "brighter": lambda picture, time_s: picture * (1.3 if time_s > 8 else 1),
    "darker": lambda picture, time_s: picture * (0.6 if time_s > 8 else 1),
    "dusk": lambda picture, time_s: picture * (1 - time_s / 50),
    "infrared": lambda p, time_s: (
        noisy(255 * (p / 255) ** 0.6 - 20, time_s, 4) if time_s > 8 else p
    ),
    "shake": shaking,
    "nudge": lambda picture, time_s: moved(picture, 3, 2) if time_s > 8 else picture,
}


@pytest.mark.parametrize("trouble", HARMLESS)
def test_only_the_real_event_is_listed(street_model, trouble):
    (event,) = jvad.scan(Altered("street", RUNNER, HARMLESS[trouble]), model=street_model).events
    assert event.reason == "faster than usual here"
    assert 13 <= event.peak_s <= 18


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda picture, time_s: noisy(picture * 0 + 30, time_s, 2), "camera covered or dark"),
        (lambda picture, _: moved(picture, 90, 60), "camera moved, or another view"),
    ],
)
def test_a_lost_view_is_one_event_with_that_reason(street_model, change, reason):
    footage = Altered(
        "street", QUIET, lambda p, time_s: change(p, time_s) if 6 <= time_s < 14 else p
    )
    run = jvad.scan(footage, model=street_model)
    for rate in (0.01, 1):
        (event,) = run.at_rate(rate).events
        assert (event.reason, event.start_s, event.end_s) == (reason, 6, pytest.approx(13.9))


def test_a_ticking_clock_raises_nothing():
    model = jvad.fit(Altered("normal", Street("", 60, seed=1), with_clock))
    past_the_hour = Altered("street", Street("", 30, seed=5), lambda p, t: with_clock(p, t + 55))
    assert not jvad.scan(past_the_hour, model=model).events


def test_keyframes_of_a_starved_encoder_raise_nothing(street_model, tmp_path):
    pictures = (
        picture if n % 20 else cv2.GaussianBlur(picture, (0, 0), 1)
        for n, picture in enumerate(QUIET.pictures())
    )
    write_video(tmp_path / "pulsing.mp4", pictures, QUIET.fps)
    assert not jvad.scan(tmp_path / "pulsing.mp4", model=street_model).events


def test_day_and_night_share_one_fit():
    model = jvad.fit([Street("day", 60, seed=1), Altered("night", Street("", 60, seed=2), night)])
    run = jvad.scan([RUNNER, Altered("night", RUNNER, night)], model=model)
    assert sorted(event.video for event in run.events) == ["night", "street"]
    assert all(13 <= event.peak_s <= 18 for event in run.events)


def upside_down(picture, _):
    return picture[::-1]


def test_each_camera_gets_its_own_model():
    other = Altered("other", Street("", 60, seed=2, place=1), upside_down)
    model = jvad.fit([Street("one", 60, seed=1), other])
    assert len(model.views) == 2
    run = jvad.scan(
        [RUNNER, Altered("quiet", Street("", 20, seed=7, place=1), upside_down)], model=model
    )
    assert [video.view for video in run.videos] == [0, 1]
    assert [event.video for event in run.events] == ["street"]


def test_a_model_says_when_it_is_shown_another_view(street_model):
    run = jvad.scan(Altered("other", Street("", 10, place=1), upside_down), model=street_model)
    assert "does not show the view" in run.videos[0].problem
    assert [event.reason for event in run.events] == ["camera moved, or another view"]


def test_a_blank_background_is_not_taken_for_a_covered_camera():
    def square(speed, seconds):
        frames = np.full((seconds * 10, 96, 128), 90, np.uint8)
        for number, frame in enumerate(frames):
            x = number * speed % 140
            frame[40:56, max(x - 12, 0) : x] = 220
        return frames

    model = jvad.fit({"a": square(2, 20), "b": square(2, 25)[33:]}, fps=10)
    run = jvad.scan({"same": square(2, 9), "fast": square(7, 4)}, model=model, fps=10)
    assert len(model.views) == 1
    assert {event.video for event in run.events} == {"fast"}
    assert not run.evidence("same")["camera"].any()
