"""Which incidents and failures a recipient is told of."""

import pytest

from crawler.checks.regressions.markup import ELIGIBILITY_LOST, MARKUP_LOST
from crawler.monitor.alerts import SPREAD, ToldOfSource, after_telling, incident_news, source_news
from crawler.monitor.incidents import Incident
from crawler.monitor.model import Closing
from crawler.store.runs import RunState
from tests.support.observations import AuditedShop, seen
from tests.support.pages import product

THROUGH = 5  # the latest audit at the last message


def incident(pages=1, opened_in=THROUGH + 1, closed_as=None):
    urls = [f"https://shop.example/p/{n}" for n in range(pages)]
    cause = MARKUP_LOST.finding("Product", "Product")
    return Incident("i", cause, "/p/*", 1, urls=urls, last_opened_in=opened_in, closed_as=closed_as)


@pytest.mark.parametrize(
    ("found", "told", "expected", "told_after"),
    [
        pytest.param(incident(3), None, "began", 3, id="new"),
        pytest.param(incident(3, 1), None, "began", 3, id="older, and never told"),
        pytest.param(incident(3, 1), 3, None, 3, id="told"),
        pytest.param(incident(1, 1), 3, None, 3, id="shrunk"),
        pytest.param(incident(2 + SPREAD, 1), 3, None, 3, id="grown a little"),
        pytest.param(incident(3 + SPREAD, 1), 3, "spread", 3 + SPREAD, id="spread"),
        pytest.param(incident(199, 1), 100, None, 100, id="not yet doubled"),
        pytest.param(incident(3, 1, Closing.FIXED), 3, "ended", None, id="fixed"),
        pytest.param(incident(3, 1, Closing.ACCEPTED), 3, "ended", None, id="accepted"),
        pytest.param(incident(closed_as=Closing.FIXED), None, "ended", None, id="came and went"),
        pytest.param(incident(1, THROUGH, Closing.FIXED), None, None, None, id="its end was told"),
    ],
)
def test_an_incident_is_told_once_when_it_begins_spreads_or_ends(found, told, expected, told_after):
    news = incident_news([found], {"i": told} if told else {}, THROUGH)
    sections = [name for name in ("began", "spread", "ended") if getattr(news, name) == [found]]
    assert sections == ([expected] if expected else [])
    assert news.is_due is (expected is not None)
    assert news.told.get("i") == told_after


def test_an_incident_of_the_whole_site_is_told_again_when_it_reaches_another_template():
    found = incident(20)
    found.templates = {"/blog/*"}
    told = incident_news([found], {}, THROUGH).told
    found.templates.add("/p/*")
    news = incident_news([found], told, THROUGH)
    assert news.spread == [found]
    assert not incident_news([found], news.told, THROUGH).is_due
    assert not incident_news([found], news.told, THROUGH + 1).is_due


def test_the_loss_of_one_rich_result_does_not_silence_that_of_another():
    found = incident()
    found.costs = {"review-snippet"}
    told = incident_news([found], {}, THROUGH).told
    found.cause = ELIGIBILITY_LOST.finding(None, "review-snippet", title="Review snippet")
    assert not incident_news([found], told, THROUGH).is_due
    found.costs.add("video")
    news = incident_news([found], told, THROUGH)
    assert news.spread == [found]
    assert not incident_news([found], news.told, THROUGH).is_due


def run(number, how):
    at = f"2026-03-{number:02}T00:00:00.000000Z"
    state = RunState(str(number), "shop", "site", "site", "", "", "", {}, at, at, {})
    state.number, state.finished_at, state.published = (
        number,
        at,
        how in ("ok", "resumed", "partly"),
    )
    failure = {"code": how, "message": how}
    if how == "resumed":
        state.notes.last_failure = failure
    elif how == "partly":
        state.notes.unexplained = True
    elif how != "ok":
        state.failure = failure
    if how == "refused":
        state.notes.refused = True
    return state


@pytest.mark.parametrize(
    ("history", "expected"),
    [
        ("ok | ok |", ["", ""]),
        ("ok halted | halted | ok | ok |", ["failed 2", "", "recovered", ""]),
        ("ok halted ok | ok |", ["recovered 2", ""]),
        ("halted | ok halted |", ["failed 1", "failed 3"]),
        ("halted | ok | halted ok |", ["failed 1", "recovered", "recovered 3"]),
        ("halted | halted ok |", ["failed 1", "recovered"]),
        ("halted | ok halted ok |", ["failed 1", "recovered 3"]),
        ("ok halted ok halted | ok |", ["recovered 2, failed 4", "recovered"]),
        ("ok resumed |", ["recovered 2"]),
        ("ok rejected | superseded | ok |", ["", "", ""]),
        ("refused | halted |", ["refused 1", "failed 2"]),
        ("ok stale | halted | ok |", ["stale", "failed 2", "recovered"]),
        ("ok stale | ok stale |", ["stale", "stale"]),
        ("ok stale | halted ok |", ["stale", "recovered 2"]),
        ("ok halted ok stale |", ["recovered 2, stale"]),
        ("ok partly | partly | ok | partly |", ["incomplete 2", "", "recovered", "incomplete 5"]),
        ("partly halted | partly | halted |", ["failed 2", "incomplete 3", "failed 4"]),
        ("ok partly ok |", [""]),
        ("ok killed | ok |", ["killed 2", "recovered"]),
        ("ok killed | halted ok |", ["killed 2", "recovered 3"]),
    ],
)
def test_a_failure_is_told_once_when_it_begins_and_once_when_it_ends(history, expected):
    """A word is a run or the source's going stale, and a bar is a call of `notify`."""
    runs, killed, stale, number = [], None, False, 0
    told, said = ToldOfSource(), []
    for word in history.split():
        if word == "|":
            due = source_news(runs, killed, stale, told)
            said.append(", ".join(f"{n.kind} {n.run.number}" if n.run else n.kind for n in due))
            for news in due:
                told = after_telling(news, runs, told)
            assert source_news(runs, killed, stale, told) == []
        elif word == "stale":
            stale = True
        elif word == "killed":
            killed = run(number := number + 1, word)
        else:
            runs.insert(0, run(number := number + 1, word))
            killed, stale = None, stale and word != "ok"
    assert said == expected


@pytest.mark.parametrize(("pages", "is_due"), [(2, False), (500, True)])
def test_an_intermittent_fault_is_news_again_only_in_a_larger_template(pages, is_due):
    known, other = incident(3 * SPREAD, 1), incident(pages)
    known.intermittent, other.intermittent, other.id = True, True, "other"
    news = incident_news([known, other], {"i": 3}, THROUGH)
    assert (news.is_due, news.told) == (is_due, {"i": 3, "other": pages})


def test_an_incident_names_all_that_was_lost_and_all_that_a_new_error_rules_out(store):
    shop = AuditedShop(store)
    shop.publish(
        seen("/p/1", product(), {"@context": "https://schema.org", "@type": "WebSite"}),
        seen("/q/1"),
    )
    shop.publish(seen("/p/1"), seen("/q/1", product(without=["name"])))
    features = "Merchant listing and Product snippet."
    assert {(each.headline, each.cost) for each in shop.result.incidents()} == {
        (
            "The page lost its Product and WebSite markup",
            f"Google can no longer show such a page as: {features}",
        ),
        (
            "Product lacks the required property name",
            "Google cannot show this markup as: Product snippet.",
        ),
    }


@pytest.mark.parametrize("accepted", [False, True])
def test_an_incident_that_is_over_has_all_its_pages_and_none_of_an_earlier_time(store, accepted):
    shop = AuditedShop(store)

    def night(*bare):
        pages = (seen(f"/p/{n}") if n in bare else seen(f"/p/{n}", product()) for n in range(4))
        return shop.publish(*pages).number

    night(), night(0), night()
    began = night(1)
    night(1, 2, 3)
    if accepted:
        shop.accept("/p/1")
    left = [1] if accepted else []
    told, ended = night(*left, 3), night(*left)
    (over,) = shop.result.incidents(since=told)
    assert [url[-1] for url in over.urls] == ["1", "2", "3"]
    assert (over.opened_in, over.closed_in, over.closed_as) == (began, ended, Closing.FIXED)
    assert over.excused is accepted
    assert shop.result.incidents(since=ended) == []
