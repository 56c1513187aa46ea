import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.records.guards import Guards


@pytest.mark.parametrize(
    ("guard", "passes", "trips"),
    [
        ("list_errors", (2, 26), (3, 26)),
        ("list_errors", (3, 30), (4, 30)),
        ("shrinkage", (25, 50), (24, 50)),
        ("shrinkage", (0, 49), (0, 50)),
        ("names_warning", (7, 10), (6, 10)),
        ("names_warning", (70, 100), (69, 100)),
        ("names_warning", (0, 9), (0, 10)),
        ("photos_warning", (5, 10), (4, 10)),
        ("photos_warning", (0, 9), (0, 10)),
        ("names_refusal", (60, 100), (59, 100)),
        ("names_refusal", (0, 99), (0, 100)),
        ("prune", (5, 10), (6, 11)),
    ],
)
def test_each_guard_turns_at_its_boundary_and_gives_the_figures(guard, passes, trips):
    check = getattr(Guards(), guard)
    assert check(*passes) is None
    assert check(*trips).startswith("{} of {} ".format(*trips))


def test_a_small_roster_may_turn_over_but_may_not_halve_from_twenty_or_vanish():
    check = Guards().small_collapse
    assert check(9, 20) == "The roster fell from 20 records to 9."
    assert check(0, 3)
    assert not check(0, 3, marks_empty=True)
    assert not any([check(10, 20), check(1, 19), check(0, 0), check(0, 50)])
    assert not Guards(min_seen=0).small_collapse(0, 30)


def test_limits_can_be_moved_and_nothing_of_nothing_passes():
    guards = Guards(max_failed_queries=0, min_seen=0.9, shrink_from=0)
    assert guards.list_errors(1, 26) == "1 of 26 queries failed, more than 0%."
    assert guards.shrinkage(8, 9)
    assert [guards.shrinkage(0, 0), guards.list_errors(0, 0), guards.prune(0, 0)] == [None] * 3


@given(st.lists(st.integers(0, 120) | st.integers(0, 10**6), min_size=2, max_size=2).map(sorted))
def test_a_guard_trips_exactly_when_whole_number_arithmetic_says_so(counts):
    guards, (part, whole) = Guards(), counts
    assert bool(guards.list_errors(part, whole)) == (part * 10 > whole)
    assert bool(guards.prune(part, whole)) == (part * 2 > whole)
    assert bool(guards.shrinkage(part, whole)) == (whole >= 50 and part * 2 < whole)
    assert bool(guards.names_refusal(part, whole)) == (whole >= 100 and part * 5 < whole * 3)
    assert not guards.names_refusal(part, whole) or guards.names_warning(part, whole)
