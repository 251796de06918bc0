import numpy as np
import pytest
from sklearn import metrics

from jvad.errors import InputError
from jvad.evaluation import bootstrap, frames, splits
from jvad.evaluation.curves import auc, curve
from jvad.evaluation.frames import LabelledScores


def video(scores, truth, name="video", label=None):
    return LabelledScores(name, np.array(scores, float), np.array(truth, np.int8), label)


def random_videos(count):
    rng = np.random.default_rng(0)
    truths = [rng.choice([-1, 0, 0, i % 3 > 0], rng.integers(20, 60)) for i in range(count)]
    return [video((t + rng.normal(size=len(t))).round(1), t, f"v{i}") for i, t in enumerate(truths)]


def test_hand_worked_curve():
    result = curve(np.array([0.1, 0.4, 0.35, 0.8]), np.array([False, False, True, True]))
    assert result.auc == 0.75
    assert result.average_precision == pytest.approx(0.5 * 1 + 0.5 * 2 / 3)
    assert result.equal_error_rate == 0.5


def test_equal_error_rate_is_interpolated_inside_a_tie():
    # The curve runs straight from (0, 1/2) to (1/2, 1), and meets 1 - x at 1/4.
    result = curve(np.array([3.0, 2, 2, 1]), np.array([True, True, False, False]))
    assert (result.auc, result.equal_error_rate) == (0.875, 0.25)


@pytest.mark.parametrize(("sign", "expected"), [(1, (1, 0)), (-1, (0, 1)), (0, (0.5, 0.5))])
def test_perfect_reversed_and_constant_scores(sign, expected):
    truth = np.array([False, False, False, True])
    result = curve(sign * truth.astype(float), truth)
    assert (result.auc, result.equal_error_rate) == expected


@pytest.mark.parametrize("decimals", [0, 1, 9])
def test_agrees_with_scikit_learn(decimals):
    rng = np.random.default_rng(decimals)
    truth = rng.random(3000) < 0.2
    scores = (truth + rng.normal(size=3000)).round(decimals)
    result = curve(scores, truth)
    rate, recall, _ = metrics.roc_curve(truth, scores, drop_intermediate=False)
    assert result.auc == pytest.approx(metrics.roc_auc_score(truth, scores))
    assert result.average_precision == pytest.approx(metrics.average_precision_score(truth, scores))
    assert result.false_positive_rate == pytest.approx(rate)
    assert result.recall == pytest.approx(recall)


def test_one_class_has_no_auc():
    assert auc(np.arange(3.0), np.ones(3, bool)) is None
    assert frames.micro_auc([]) is None


def test_micro_macro_and_anomalous_videos_differ_as_worked_by_hand():
    videos = [video([1, 2], [0, 1]), video([5, 4, 3], [1, 0, 1]), video([0, 6], [0, 0])]
    assert frames.micro_auc(videos) == pytest.approx(7 / 12)
    assert frames.macro_auc(videos) == (1 + 0.5) / 2
    assert frames.micro_auc(frames.anomalous_videos(videos)) == pytest.approx(4 / 6)
    assert frames.video_auc(videos) == 0


def test_rescaling_changes_micro_but_not_macro():
    videos = [video([0, 1], [0, 1]), video([10, 20], [0, 1])]
    rescaled = [v.rescaled() for v in videos]
    assert (frames.micro_auc(videos), frames.micro_auc(rescaled)) == (0.75, 1)
    assert frames.macro_auc(videos) == frames.macro_auc(rescaled) == 1


def test_unknown_frames_are_never_normal():
    reviewed = [video([9, 2, 1], [-1, 1, 0]), video([8, 0], [-1, 0])]
    assert frames.micro_auc(reviewed) == 1
    assert [v.anomalous for v in reviewed] == [True, None]
    assert frames.video_auc(reviewed) is None


def test_false_alarm_rate_needs_scores_from_zero_to_one():
    normal = video([0.5, 0.1, 0.2, 0.3], [0, 0, 0, 0])
    assert frames.false_alarm_rate([normal, video([0.9, 0.9], [0, 1])]) == 0.25
    assert frames.false_alarm_rate([normal, video([0.9, 7], [0, 1])]) is None


def test_each_resample_equals_the_auc_of_the_repeated_videos():
    videos = random_videos(7)
    counts = bootstrap.resample_counts(7, seed=1)[:20]
    repeated = [frames.micro_auc(list(np.repeat(np.array(videos), row))) for row in counts]
    expected = [value for value in repeated if value is not None]
    assert bootstrap.resampled_micro_aucs(videos, counts) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("interval", "metric"),
    [
        (bootstrap.micro_auc_interval, frames.micro_auc),
        (bootstrap.macro_auc_interval, frames.macro_auc),
    ],
)
def test_intervals_hold_the_value_and_narrow_with_more_videos(interval, metric):
    few, many = random_videos(6), random_videos(90)
    (low, high), (wide_low, wide_high) = interval(many, 0), interval(few, 0)
    assert low < metric(many) < high
    assert high - low < (wide_high - wide_low) / 2
    assert interval(few[1:2], 0) is None


def test_folds_take_every_third_video_in_natural_order():
    folds = splits.video_folds(["t10", "t2", "t1", "t3"], 3)
    assert [fold.test for fold in folds] == [("t1", "t10"), ("t2",), ("t3",)]
    assert folds[0].train == ("t2", "t3")
    assert [fold.train for fold in splits.leave_one_out("ab")] == [("b",), ("a",)]
    with pytest.raises(InputError, match="2 videos into 3 folds"):
        splits.video_folds("ab", 3)


def test_cross_validation_skips_a_fold_with_one_class():
    videos = [video([0, 1], [0, 1], "a"), video([1, 1], [0, 1], "b"), video([0], [0], "c")]
    result = splits.cross_validation(videos, 3)
    assert (result.aucs, result.mean) == ((1, 0.5, None), 0.75)
    assert result.standard_deviation == pytest.approx(0.125**0.5)
