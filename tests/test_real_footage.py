"""`scene` on the public benchmarks. The bounds leave room for another processor's rounding."""

from benchmarks import scene_accuracy


def test_ped2_events_are_on_the_anomalies_and_survive_a_step_in_gain(real_data):
    figures = scene_accuracy.events_and_gain(real_data / "ped2")
    assert figures["auc"] >= 97.5
    assert figures["test clips with a box on the mask"] >= 11
    assert figures["events in Train013-016"] == 0
    for gain in ("gain 1.3", "gain 0.7"):
        reasons, auc = figures[gain]
        assert set(reasons) <= {"lighting change"}
        assert auc > figures["auc"] - 2


def test_umn_crowds_are_found_with_the_caption_cropped(real_data):
    assert scene_accuracy.umn(real_data, "lawn") >= 99
