import numpy as np
import pytest

from jvad.evaluation.localisation import (
    MappedVideo,
    detection_area,
    localisation,
    pixel_level_score,
)
from jvad.evaluation.regions import TrackLinker

WHOLE = (0, 0, 40, 40)


def painted(size, *boxes, dtype=float):
    picture = np.zeros((size, size), dtype)
    for x, y, side, value in boxes:
        picture[y : y + side, x : x + side] = value
    return picture


def mask(*boxes):
    return painted(40, *((*box, True) for box in boxes), dtype=bool)


def measured(frames, extent=WHOLE):
    return localisation([MappedVideo(lambda: frames, extent)])


def test_pixel_level_takes_the_value_that_covers_forty_percent():
    cells = np.arange(10.0).reshape(1, 10)
    truth = np.zeros((1, 10), bool)
    truth[0, :5] = True
    assert pixel_level_score(cells, truth, (0, 0, 10, 1)) == 3  # the 2nd highest of 0..4
    truth[0, 5] = True
    assert pixel_level_score(cells, truth, (0, 0, 10, 1)) == 3  # the 3rd highest of 0..5
    assert pixel_level_score(cells, None, (0, 0, 10, 1)) == 9


def test_a_mask_outside_the_crop_is_never_hit():
    assert pixel_level_score(np.ones((2, 2)), mask((0, 0, 8)), (20, 20, 20, 20)) == -np.inf


def test_right_frame_in_the_wrong_place_scores_nothing():
    normal = [(painted(10, (0, 8, 1, 1.0)), None)] * 4
    right = measured([(painted(10, (1, 1, 2, 5.0)), mask((4, 4, 8)))] * 4 + normal)
    wrong = measured([(painted(10, (7, 7, 2, 5.0)), mask((4, 4, 8)))] * 4 + normal)
    assert (right.pixel_auc, right.rbdc, right.tbdc) == (1, 1, 1)
    assert (wrong.pixel_auc, wrong.rbdc, wrong.tbdc) == (0, 0, 0)
    assert (right.regions, right.tracks) == (4, 1)


def test_maps_are_placed_by_their_crop():
    frames = [(painted(5, (0, 0, 1, 5.0)), mask((20, 20, 4)))]
    assert measured(frames, (20, 20, 20, 20)).rbdc == 1
    assert measured(frames).rbdc == 0


@pytest.mark.parametrize(("length", "tbdc"), [(10, 1), (11, 0), (300, 0)])
def test_a_track_is_found_with_a_tenth_of_its_regions(length, tbdc):
    blank = (painted(10), mask((4, 4, 8)))
    result = measured([blank] * (length - 1) + [(painted(10, (1, 1, 2, 5.0)), blank[1])])
    assert (result.rbdc, result.tbdc) == pytest.approx((1 / length, tbdc))
    assert result.pixel_auc is None


def test_a_stronger_false_region_costs_its_share_of_the_area():
    found = (painted(10, (1, 1, 2, 2.0)), mask((4, 4, 8)))
    false = (painted(10, (7, 7, 1, 9.0)), None)
    # Nothing is found until one false region in four frames is allowed.
    assert measured([found, found, found, false]).rbdc == pytest.approx(0.75)


def test_repeat_matches_are_not_false_regions():
    twice = painted(10, (0, 0, 1, 5.0), (2, 2, 1, 5.0))
    assert measured([(twice, mask((0, 0, 12)))]).rbdc == 1


def test_area_is_cut_at_one_and_extended_flat():
    assert detection_area(np.array([0.5]), np.array([0.8])) == pytest.approx(0.2 + 0.4)
    assert detection_area(np.array([0.0, 2.0]), np.array([0.0, 1.0])) == pytest.approx(0.25)
    assert detection_area(np.array([0.0, 0.5]), np.array([0.6, 0.1])) == pytest.approx(0.6)


def test_regions_that_overlap_in_successive_frames_are_one_track():
    linker = TrackLinker()
    boxes = linker.add(mask((0, 0, 4), (20, 20, 4)))
    for following in (mask((22, 22, 4)), None, mask((22, 22, 4))):
        linker.add(following)
    assert boxes.tolist() == [[0, 0, 4, 4], [20, 20, 24, 24]]
    assert linker.tracks().tolist() == [0, 1, 1, 2]
