import numpy as np
import pytest

from jvad.events.calibration import Curve, ScoreScale, calibrate, peaks

ANY = ScoreScale()


def noise(seconds, seed, draw="normal"):
    scores = getattr(np.random.default_rng(seed), draw)(size=int(seconds))
    return Curve(np.arange(len(scores), dtype=float), scores)


def test_a_passing_gives_one_peak():
    scores = np.array([0, 1, 5, 4, 3, 2, 0, 0, 2, 1], float)
    assert peaks(Curve(np.arange(10) / 2, scores)).tolist() == [5, 2]


@pytest.mark.parametrize("draw", ["normal", "logistic"])
@pytest.mark.parametrize("rate", [1, 10, 100])
def test_the_rate_asked_for_is_met_on_unseen_scores(draw, rate):
    unseen = peaks(noise(200 * 3600, 99, draw))
    thresholds = [calibrate([noise(1200, seed, draw)], ANY).threshold(rate) for seed in range(15)]
    assert rate / 3 < np.median([(unseen > level).sum() / 200 for level in thresholds]) < rate * 3


@pytest.mark.parametrize("share", [0.002, 0.02, 0.08])
def test_anomalies_do_not_drag_the_threshold_up(share):
    clean = noise(1200, 0)
    scores = clean.scores.copy()
    scores[:: round(1 / share)] += np.random.default_rng(1).uniform(
        9, 30, len(scores[:: round(1 / share)])
    )
    dragged = calibrate([Curve(clean.times, scores)], ANY).threshold(1)
    assert dragged == pytest.approx(calibrate([clean], ANY).threshold(1), abs=0.4)


def test_an_empty_scene_does_not_make_passers_by_outliers():
    scores = np.abs(noise(3600, 0).scores) / 100
    scores[::100] = np.random.default_rng(1).normal(1, 0.05, 36)
    calibration = calibrate([Curve(np.arange(3600.0), scores)], ScoreScale(idle_below=0.3))
    assert 1.05 < calibration.threshold(1) < 1.3


def test_the_caveat_follows_the_amount_of_footage():
    assert "Uncalibrated" in calibrate([noise(20, 0)], ANY).caveat(1)
    assert "extrapolated" in calibrate([noise(600, 0)], ANY).caveat(1)
    assert calibrate([noise(600, 0)], ANY).caveat(60) is None


def test_uncalibrated_falls_back_on_the_methods_own_threshold():
    assert calibrate([], ANY).threshold(1) is None
    assert calibrate([], ScoreScale(own_threshold=0.5)).threshold(1) == 0.5


def test_constant_scores_stay_under_their_threshold():
    assert calibrate([Curve(np.arange(100.0), np.full(100, 3.0))], ANY).threshold(1) > 3


def test_a_threshold_held_down_by_the_ceiling_says_so():
    calibration = calibrate([noise(600, 0)], ScoreScale(ceiling=2))
    assert calibration.threshold(1) == 2
    assert "more false alarms" in calibration.caveat(1)


def probabilities(seconds, seed):
    times, scores = noise(seconds, seed)
    return Curve(times, (1 / (1 + np.exp(12 - 4 * scores))).astype(np.float32))


@pytest.mark.parametrize("rate", [1, 10])
def test_the_rate_is_met_on_probabilities_that_bunch_at_zero(rate):
    unseen, scale = peaks(probabilities(200 * 3600, 99)), ScoreScale(tail_in_log_odds=True)
    thresholds = [calibrate([probabilities(1200, n)], scale).threshold(rate) for n in range(15)]
    assert rate / 3 < np.median([(unseen > level).sum() / 200 for level in thresholds]) < rate * 3


@pytest.mark.parametrize("score", [0, 1])
def test_saturated_probabilities_give_levels_that_are_probabilities(score):
    curve = Curve(np.arange(100.0), np.full(100, score, np.float32))
    levels = calibrate([curve], ScoreScale(0.5, ceiling=0.95, tail_in_log_odds=True)).levels(1, 0.5)
    assert levels.threshold == pytest.approx(0.95 if score else 0.5)
    assert 0 < levels.release <= levels.threshold
