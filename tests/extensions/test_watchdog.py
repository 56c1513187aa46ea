import pytest

from crawler.extensions.leases import Silence
from crawler.extensions.watchdog import TICK_SECONDS, Activity, idle_after
from crawler.ladder.politeness.downloader import PacedSlot


@pytest.mark.parametrize(
    ("activity", "used_cpu", "idle"),
    [
        (Activity.FETCHING, True, 60),
        (Activity.WAITING, False, 0),
        (Activity.COMPUTING, True, 0),
        (Activity.COMPUTING, False, 10),
        (Activity.QUERYING, False, 10),
    ],
)
def test_a_stated_wait_and_a_busy_publication_are_no_stall(activity, used_cpu, idle):
    seconds = 0
    for _ in range(int(60 / TICK_SECONDS)):
        seconds = idle_after(seconds, activity, used_cpu=used_cpu)
    assert seconds == pytest.approx(idle)


def test_a_hosts_pace_is_a_stated_wait_only_until_it_has_passed():
    slot = PacedSlot(1, 0.25, 0.5)
    slot.floor, slot.lastseen, slot.paused_until = 300, 1000, 1030
    assert slot.stated_wait(1010) is None
    slot.queue.append("a request")
    waits = [slot.stated_wait(at) for at in (1010, 1200, 1301)]
    assert waits == ["the Retry-After", "the Crawl-delay", None]


def test_a_worker_is_not_blamed_for_time_in_which_nobody_watched():
    silence = Silence()
    looks = [("a", 100), ("a", 101), ("a", 900), ("b", 901)]
    assert [silence.seconds(*look) for look in looks] == [0, 1, 2, 0]
