import numpy as np
import pytest

from jvad.data.labels import NORMAL, Span, VideoLabels
from jvad.detectors.examples import labelled_examples
from jvad.detectors.footage import Footage
from jvad.errors import InputError
from jvad.video.chunks import Clip
from jvad.video.stills import ArrayVideo


def footage(**labels):
    """Videos of 10 s at 10 frames a second."""
    pictures = np.zeros((100, 16, 16), np.uint8)
    return Footage([Clip(ArrayVideo(name, pictures, 10.0)) for name in labels], labels)


def spans(part):
    return [(clip.name, *span) for clip in part.clips for span in clip.bounded_spans]


def test_a_video_with_one_label_is_one_example():
    anomalous, normal = labelled_examples(
        footage(a=VideoLabels.of_whole(1), b=VideoLabels.of_whole(0)), "tsn"
    )
    assert (spans(anomalous), spans(normal)) == ([("a", 0, 10)], [("b", 0, 10)])


def test_each_span_is_an_example_and_slivers_are_left_out():
    labels = VideoLabels((Span(20, 39), Span(60, 98)), rest=NORMAL)
    anomalous, normal = labelled_examples(footage(a=labels), "tsn", shortest_s=0.2)
    assert spans(anomalous) == [("a", 2, 4), ("a", 6, 9.9)]
    assert spans(normal) == [("a", 0, 2), ("a", 4, 6)]
    assert len(anomalous.clips) == len(normal.clips) == 2


def test_what_a_review_left_unjudged_is_no_example():
    labels = VideoLabels((Span(20, 39), Span(60, 69, NORMAL)))
    anomalous, normal = labelled_examples(footage(a=labels, b=VideoLabels()), "tsn")
    assert (spans(anomalous), spans(normal)) == ([("a", 2, 4)], [("a", 6, 7)])


@pytest.mark.parametrize(("label", "lacking"), [(0, "anomalous"), (1, "normal")])
def test_one_class_is_refused_by_name(label, lacking):
    with pytest.raises(InputError, match=f"nothing in .*yard.* is labelled {lacking}"):
        labelled_examples(footage(yard=VideoLabels.of_whole(label)), "tsn")
