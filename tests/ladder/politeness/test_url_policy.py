"""robots.txt and pacing in one real crawl. Each site has a host name, and so a pace, of its own."""

import threading
import time
from contextlib import ExitStack
from itertools import pairwise
from types import SimpleNamespace

import pytest

from crawler.demo.server import NOT_FOUND, Reply, Site
from tests.support.probe import PAGE, crawl

DELAY = 0.3
PAUSE = 3
SLACK = 0.02
AT_ONCE, PEAKS, OVERLAPPED = [], [], threading.Event()


def slow_rules(visit):
    time.sleep(0.3)
    return "User-agent: *\nDisallow: /\n\nUser-agent: tiercrawl\nDisallow: /no\nSitemap: /map.xml"


def busy_once():
    replies = [Reply(status=429, headers={"Retry-After": str(PAUSE)})]
    return lambda visit: replies.pop() if replies else PAGE


def crowded(visit):
    AT_ONCE.append(visit)
    PEAKS.append(len(AT_ONCE))
    if len(PEAKS) == 1:
        OVERLAPPED.wait(20)  # however late the second request comes
    OVERLAPPED.set()
    time.sleep(0.05)
    AT_ONCE.remove(visit)
    return PAGE


def moved(location):
    return Reply(status=301, headers={"Location": location})


# name: (routes, the outcome for /no)
SITES = {
    "slow": ({"/robots.txt": slow_rules, "*": crowded}, "get=robots_disallowed"),
    "absent": ({"/robots.txt": NOT_FOUND}, "get=ok"),
    "forbidden": ({"/robots.txt": Reply("User-agent: *\nDisallow: /", 403)}, "get=ok"),
    "broken": ({"/robots.txt": Reply(status=503)}, "get=robots_unreachable"),
    "limited": ({"/robots.txt": Reply(status=429)}, "get=robots_unreachable"),
    "mute": ({"/robots.txt": lambda visit: None}, "get=robots_unreachable"),
    "moved": (
        {"/robots.txt": moved("/rules"), "/rules": "\ufeffUser-agent: *\nDisallow: /no"},
        "get=robots_disallowed",
    ),
    "astray": ({"/robots.txt": moved("http://gone.invalid/")}, "get=robots_unreachable"),
    "looping": ({"/robots.txt": moved("/robots.txt")}, "get=ok"),
    "glacial": ({"/robots.txt": "User-agent: *\nCrawl-delay: 86400"}, "get=robots_disallowed"),
    "delayed": ({"/robots.txt": f"User-agent: *\nCrawl-delay: {DELAY}"}, "get=ok"),
}


@pytest.fixture(scope="module")
def run():
    with ExitStack() as stack:
        sites = {
            name: stack.enter_context(Site({"*": PAGE, **routes}))
            for name, (routes, _) in SITES.items()
        }
        origins = {name: f"http://{name}.test:{site.port}" for name, site in sites.items()}
        urls = [f"{origins['slow']}/{path}{n}" for n in range(30) for path in ("no", "yes")]
        urls += [f"{origin}/no" for origin in origins.values()]
        urls += [f"{origins['delayed']}/{n}" for n in range(6)]
        settings = {
            "AUTOTHROTTLE_ENABLED": True,
            "CONCURRENT_REQUESTS": 64,
            "CONCURRENT_REQUESTS_PER_DOMAIN": 3,
            "TIERCRAWL_NAMED_URLS": list(origins.values()),
        }
        unnamed = f"http://other.test:{sites['absent'].port}/found-link"
        found = crawl([*urls, unnamed], settings)
        yield SimpleNamespace(**vars(found), sites=sites, origins=origins, unnamed=unnamed)


@pytest.mark.parametrize("name", SITES)
def test_each_kind_of_robots_answer_is_obeyed(run, name):
    outcome = SITES[name][1]
    assert run.results[f"{run.origins[name]}/no"].outcome == outcome
    assert run.sites[name].hits("/no") == (outcome == "get=ok")


def test_requests_that_wait_for_robots_txt_together_all_obey_it(run):
    paths = sorted(visit.path for visit in run.sites["slow"].visits)
    assert paths == sorted(["/robots.txt", *(f"/yes{n}" for n in range(30))])


def test_a_host_never_has_more_requests_at_once_than_its_concurrency(run):
    assert 1 < max(PEAKS) <= 3


def test_an_unreachable_robots_txt_is_retried(run):
    assert run.sites["broken"].hits("/robots.txt") == 3


def test_neither_jitter_nor_autothrottle_goes_under_the_crawl_delay(run):
    paths = [visit.path for visit in run.sites["delayed"].visits if visit.path != "/robots.txt"]
    times = sorted(run.sent_at[run.origins["delayed"] + path] for path in paths)
    assert len(times) == 7
    assert min(later - earlier for earlier, later in pairwise(times)) > DELAY - SLACK


def test_with_a_list_of_named_urls_a_start_request_names_nothing(run):
    assert run.results[run.unnamed].outcome == "get=refused_address"


def test_robots_txt_is_fetched_once(run):
    assert run.sites["absent"].hits("/robots.txt") == 1


def test_retry_after_pauses_its_own_host_and_no_other(serve):
    """Also shows that robots.txt can be ignored."""
    rules = "User-agent: *\nDisallow: /\nSitemap: /map.xml"
    busy, calm = serve({"*": busy_once()}), serve({"*": PAGE, "/robots.txt": rules})
    busy_urls = [f"http://busy.test:{busy.port}/{n}" for n in range(20)]
    calm_urls = [calm.url(f"/{n}") for n in range(5)]
    settings = {
        "ROBOTSTXT_OBEY": False,
        "CONCURRENT_REQUESTS": 4,
        "CONCURRENT_REQUESTS_PER_DOMAIN": 1,
        "TIERCRAWL_NAMED_URLS": [busy_urls[0], calm.origin],
    }
    run = crawl(busy_urls + calm_urls, settings)

    assert {result.outcome for result in run.results.values()} == {"get=ok"}
    refused, resumed = (visit.at for visit in busy.visits[:2])
    assert resumed - refused > PAUSE - SLACK
    assert calm.visits[-1].at < resumed
