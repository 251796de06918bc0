"""Which pieces of work get threads of their own."""

import pytest

from jvad import threads
from jvad.video.background import in_background


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(threads, "cores", lambda: 2)


@pytest.mark.parametrize(
    ("sizes", "crowded"),
    [({"a": 60}, ""), ({"a": 60, "b": 60, "c": 60}, "ab"), ({"a": 3600, "b": 60, "c": 60}, "b")],
)
def test_work_that_would_end_alone_is_not_crowded(sizes, crowded):
    assert threads.crowded_items(sizes) == set(crowded)


def test_crowding_reaches_the_decoding_thread_of_its_own_item_alone():
    def ask(item, advance):
        (spare,) = in_background(threads.has_spare_cores() for _ in range(1))
        return spare

    assert threads.in_threads(ask, "abcd", print, crowded="ab") == [False, False, True, True]
    assert threads.has_spare_cores()
