import pytest

from crawler.ladder.tiers import Tier
from crawler.store.frontier import Frontier
from crawler.store.tasks import Kind, Outcome, Task

OK = Outcome(Tier.GET, "/a", 200, "sha256:0", 1, "2026-01-01T00:00:00.000000Z", None)


@pytest.fixture
def frontier(store):
    return Frontier(store.database, "run")


def claim(frontier, limit=10):
    return frontier.claim([Kind.PAGE], limit, "me")


def test_a_url_is_queued_once_and_claimed_once_in_order(frontier):
    assert frontier.add(map(Task, ["/a", "/b", "/a", "/a/"])) == 3
    assert [task.url for task in claim(frontier, 2)] == ["/a", "/b"]
    assert [task.url for task in claim(frontier)] == ["/a/"]


def test_a_repeat_gets_a_staging_row_but_no_fetch(frontier):
    frontier.add([Task("/a"), Task("/a", supplied="A")], keep_repeats=True)
    (task,) = claim(frontier)
    frontier.record([(task, OK)])
    assert list(frontier.staged()) == [(1, "/a", OK), (2, "A", OK)]


def test_a_captured_row_comes_back_with_its_outcome_and_a_done_one_does_not(frontier):
    frontier.add(map(Task, ["/done", "/captured", "/pending"]))
    done, captured, _ = claim(frontier)
    frontier.record([(done, OK), (captured, OK)])
    frontier.finish([(done, None)])
    frontier.release("me", blameless=False)
    assert [(t.url, t.outcome, t.attempts) for t in claim(frontier)] == [
        ("/captured", OK, 2),
        ("/pending", None, 2),
    ]


def test_a_clean_stop_counts_as_no_attempt(frontier):
    frontier.add([Task("/a")])
    claim(frontier)
    frontier.release("me", blameless=True)
    assert claim(frontier)[0].attempts == 1
