import pytest

from crawler.ladder.politeness.streak import Streak, may_be_outage, probe_times


@pytest.mark.parametrize(
    ("failures", "seconds", "outage"),
    [(19, 59, False), (20, 0, True), (4, 999, False), (5, 60, True)],
)
def test_an_outage_is_many_failures_or_a_few_slow_ones(failures, seconds, outage):
    streak = Streak(began=1000)
    for _ in range(failures):
        streak.add("http_503", 1000)
    assert streak.is_outage(1000 + seconds) is outage


def test_the_latest_time_that_a_host_asked_for_holds():
    streak = Streak(began=0)
    streak.add("http_429", 1, retry_after=90)
    streak.add("http_429", 2, retry_after=5)
    assert streak.not_before == 91


def test_what_is_wrong_with_one_page_or_with_our_browser_is_no_outage():
    assert all(map(may_be_outage, ["http_403", "http_522", "timeout", "challenge"]))
    assert not any(map(may_be_outage, ["http_404", "robots_disallowed", "browser_error"]))


def test_probes_thin_out_and_the_last_comes_when_patience_ends():
    assert list(probe_times(120)) == [0, 5, 15, 35, 75, 120]
    assert list(probe_times(0)) == [0]
