from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from jvad.events.rules import hysteresis


def test_an_event_lasts_while_above_the_release_and_joins_its_neighbour():
    scores = np.array([0, 2, 5, 2, 0, 5, 0, 0, 0, 2, 2, 0, 0, 0, 6], float)
    spans = hysteresis(np.arange(15.0), scores, threshold=4, release=1, gap_s=3)
    assert spans.tolist() == [[1, 5], [14, 14]]


@given(
    st.lists(st.tuples(st.floats(0.01, 3), st.floats(0, 10)), min_size=1, max_size=60),
    st.floats(1, 9),
    st.floats(0, 1),
    st.floats(0, 5),
)
def test_events_cover_just_the_alarms_and_keep_apart(frames, threshold, share, gap_s):
    steps, scores = np.array(frames).T
    times, release = np.cumsum(steps), threshold * share
    spans = hysteresis(times, scores, threshold, release, gap_s)
    covered = np.zeros(len(scores), bool)
    for first, last in spans:
        covered[first : last + 1] = True
        assert scores[first : last + 1].max() > threshold
        assert min(scores[first], scores[last]) > release
    assert covered[scores > threshold].all()
    assert all(times[later[0]] - times[earlier[1]] >= gap_s for earlier, later in pairwise(spans))
