"""Regressions that only the whole site shows, on a real store and without a crawl."""

from urllib.parse import urljoin

import pytest
from more_itertools import flatten

from crawler import clock
from crawler.checks.observation import PageStatus
from crawler.checks.site import Changes, Site
from crawler.checks.sitemap_hreflang import by_page, changed_hreflang, pack_file, to_compare
from crawler.monitor.evidence import read_evidence
from crawler.monitor.publish import Reach
from crawler.monitor.storage import findings as rows
from crawler.run.auditing.site_files import closed_by, newly_closed
from tests.support.clocks import off_by
from tests.support.observations import GOOGLE, SHOP, AuditedShop, absent, noindex, redirect, seen
from tests.support.pages import job, page, product

PRODUCTS = [f"/p/{n}" for n in range(1, 13)]
GUIDES = [f"/guides/{n}" for n in range(1, 7)]
LISTED = ["/", "/c/chairs", *PRODUCTS, *GUIDES]
UNLISTED = ["/cart", "/tags/oak", "/tags/elm", "/tags/ash"]
OPEN = "User-agent: *\nDisallow: /admin"


def served(path, name=None, price=None, title=None, translation=None, **facts):
    nodes = [product(name or path, price or f"{path[3:]}.00")] if path.startswith("/p/") else []
    head = f'<link rel="alternate" hreflang="de" href="{translation}">' if translation else ""
    return seen(path, html=page(*nodes, title=title or path, head=head), **facts)


def retired(paths):
    return [absent(path, linked=False) for path in paths]


def without(paths):
    return [path for path in LISTED if path not in paths]


class Shop(AuditedShop):
    """Each night reads every page. What a night does not name is as it was on the first."""

    def __init__(self, store):
        super().__init__(store)
        self.sound = {SHOP + path: served(path) for path in LISTED + UNLISTED}
        self.listed, self.robots, self.hreflang = frozenset(), {}, {}

    def night(self, *changed, listed=LISTED, robots=OPEN, only=False, hreflang=(), **more):
        """Return the open incidents, each as its code and its number of pages."""
        urls, files = frozenset(SHOP + path for path in listed), {SHOP: robots}
        had, failed = self.hreflang, hreflang is None  # which stands for a sitemap that is down
        has = self.hreflang = had if failed else by_page([pack_file(hreflang)])
        changes = Changes(
            closed=newly_closed(self.robots, files),
            were_in_sitemaps=self.listed,
            had_hreflang=None if failed else changed_hreflang(had, has, urls),
        )
        site = Site(
            GOOGLE,
            closed=closed_by(files),
            listed=dict(zip(urls, urls, strict=True)),
            sitemap_urls=lambda: urls,
            sitemap_hreflang=lambda: has,
            changes=changes,
            inputs=(listed, robots, hreflang),
        )
        self.listed, self.robots = urls, files
        pages = ({} if only else self.sound) | {each.url: each for each in changed}
        at = absent("/").seen_at
        self.publish(*(each.but(seen_at=at) for each in pages.values()), site=site, **more)
        return [(each.cause.code, len(each.urls)) for each in self.result.incidents()]


pytestmark = pytest.mark.parametrize("connect", ["sqlite"], indirect=True)


@pytest.fixture
def shop(store):
    shop = Shop(store)
    assert shop.night() == []
    return shop


def harm(code, pages, *changed, **files):
    return (code, pages), changed, files


HARMFUL = {
    "robots.txt closes the site to Google": lambda: harm(
        "became_disallowed", 23, robots="User-agent: Googlebot\nDisallow: /"
    ),
    "robots.txt closes a section to us as well": lambda: harm(
        "became_disallowed",
        6,
        *(absent(path, PageStatus.UNSEEN, "get=robots_disallowed") for path in GUIDES),
        robots="User-agent: *\nDisallow: /guides/",
    ),
    "a listed page is gone": lambda: harm("page_lost", 1, absent("/p/3")),
    "a section is unpublished": lambda: harm(
        "page_lost", 6, *retired(GUIDES), listed=without(GUIDES)
    ),
    "a section redirects to one page": lambda: harm(
        "page_lost", 5, *(redirect(p, "/c/chairs") for p in GUIDES[1:]), listed=without(GUIDES[1:])
    ),
    "a section redirects to other pages, as to another language": lambda: harm(
        "page_lost", 6, *map(redirect, GUIDES, PRODUCTS)
    ),
    "a page redirects home": lambda: harm("page_lost", 1, redirect("/p/3", "/")),
    "a page redirects to a language's home": lambda: harm(
        "page_lost", 1, redirect("/p/3", "/de-at/index.html"), listed=without(["/p/3"])
    ),
    "the sitemap vanishes": lambda: harm("left_sitemap", 20, listed=[]),
    "the sitemap drops a section": lambda: harm("left_sitemap", 6, listed=without(GUIDES)),
    "the sitemap lists dead addresses in place of a section's": lambda: harm(
        "left_sitemap",
        6,
        *(absent(f"{path}0") for path in GUIDES),
        listed=without(GUIDES) + [f"{path}0" for path in GUIDES],
    ),
    "every title is the shop's name": lambda: harm(
        "values_collapsed", 18, *(served(path, title="Shop") for path in PRODUCTS + GUIDES)
    ),
    "every product has one name": lambda: harm(
        "values_collapsed", 12, *(served(path, name="Shop") for path in PRODUCTS)
    ),
    "hreflang names a page that never was": lambda: harm(
        "dead_hreflang", 2, absent("/de"), *(served(p, translation="/de") for p in GUIDES[:2])
    ),
}


@pytest.mark.parametrize("deploy", HARMFUL)
def test_a_harmful_deploy_is_one_incident_until_it_is_undone_or_accepted(shop, deploy):
    incident, changed, files = HARMFUL[deploy]()
    # That the crawl is wider tonight hides nothing.
    assert shop.night(*changed, **files, reach=Reach(scope="wider")) == [incident]
    assert shop.compare().regressions == incident[1]
    assert shop.night(*changed, served("/cart", title="Basket"), **files) == [incident]
    assert shop.compare().regressions == 0
    assert shop.night() == []

    assert shop.night(*changed, **files) == [incident]
    shop.accept()
    assert shop.night(*changed, served("/cart", title="Basket"), **files) == []
    assert not [line for line in shop.compare().lines if line.change.code == "finding_fixed"]


@pytest.mark.parametrize(
    ("deploy", "warning"),
    [
        ("robots.txt closes the site to Google", "robots.page"),
        ("a listed page is gone", "sitemap.gone"),
        ("a page redirects home", "sitemap.redirects"),
    ],
)
def test_a_warning_does_not_repeat_a_regression_but_outlives_its_acceptance(shop, deploy, warning):
    _, changed, files = HARMFUL[deploy]()

    def is_warned_of():
        shop.night(*changed, **files)
        tracked = flatten(shop.state.findings.all(rows.OPEN).values())
        return warning in {row.finding.rule for row in tracked}

    assert [is_warned_of() for _ in range(3)] == [False] * 3
    shop.accept()
    assert is_warned_of()


def test_an_incident_says_all_that_has_happened_to_its_pages(shop):
    alike = (served(path, name="Shop", title="Shop") for path in PRODUCTS)
    shop.night(*alike, absent("/guides/1"), redirect("/guides/2", "/"))
    collapsed, lost = shop.result.incidents()
    assert "the same Product.name and title as" in collapsed.headline
    assert lost.headline == (
        "The page now redirects to the home page, "
        "or the page is gone, though a sitemap still lists it"
    )
    assert "its successor" in lost.fix
    assert "out of the sitemap" in lost.fix


def test_a_first_look_finds_no_regression(store):
    changed = [page for deploy in HARMFUL.values() for page in deploy()[1]]
    assert Shop(store).night(*changed, robots="User-agent: Googlebot\nDisallow: /") == []


def test_an_incident_is_named_after_all_of_its_pages(shop):
    def templates():
        return [incident.template for incident in shop.result.incidents()]

    shop.night(served("/guides"))
    assert shop.night(*retired(["/guides", *GUIDES]), listed=without(GUIDES)) == [("page_lost", 7)]
    assert templates() == ["/guides/*"]
    shop.night(served("/guides"), robots="User-agent: Googlebot\nDisallow: /")
    assert templates() == ["/**"]


ROUTINE = {
    "products are retired in every way": lambda: (
        [*retired(PRODUCTS[:3]), redirect("/p/4", "/tv"), redirect("/p/5", "/p/6")],
        {"listed": without(PRODUCTS[:5])},
    ),
    "a section moves": lambda: (
        [each for p in GUIDES for each in (redirect(p, f"/help{p}"), served(f"/help{p}"))],
        {"listed": without(GUIDES) + [f"/help{path}" for path in GUIDES]},
    ),
    "tags go with their posts": lambda: (retired(UNLISTED[1:]), {}),
    "robots.txt closes the cart": lambda: ([], {"robots": f"{OPEN}\nDisallow: /cart"}),
    "robots.txt closes the site to another bot": lambda: (
        [],
        {"robots": f"{OPEN}\n\nUser-agent: GPTBot\nDisallow: /"},
    ),
    "a sitemap keeps only the latest": lambda: (
        [served(f"{path}0") for path in GUIDES],
        {"listed": without(GUIDES) + [f"{path}0" for path in GUIDES]},
    ),
    "a few pages leave the sitemap": lambda: ([], {"listed": without(PRODUCTS[:4])}),
    "a sale gives most products one price": lambda: (
        [served(path, price="9.99") for path in PRODUCTS[1:]],
        {},
    ),
}


@pytest.mark.parametrize("change", ROUTINE)
def test_routine_change_is_no_incident(shop, change):
    changed, files = ROUTINE[change]()
    assert shop.night(*changed, **files) == []


def test_a_lost_page_is_settled_by_leaving_the_sitemap_or_by_a_successor(shop):
    assert shop.night(absent("/p/1"), redirect("/p/2", "/")) == [("page_lost", 2)]
    assert shop.night(absent("/p/1"), redirect("/p/2", "/p/3")) == [("page_lost", 1)]
    assert shop.night(absent("/p/1"), listed=without(["/p/1"])) == []


def test_a_recheck_of_other_pages_or_a_failed_fetch_closes_nothing(shop):
    shop.night(absent("/p/1"))
    assert shop.night(served("/p/2", name="Bench"), only=True) == [("page_lost", 1)]
    assert shop.night(absent("/p/1", PageStatus.UNSEEN, "timeout")) == [("page_lost", 1)]


def test_pages_that_leave_the_sitemap_for_being_noindex_are_that_incident_alone(shop):
    assert shop.night(*map(noindex, GUIDES), listed=without(GUIDES)) == [("became_noindex", 6)]


def test_prices_that_are_all_wrong_alike_are_one_incident(shop):
    def showing(path, price):
        return seen(path, html=page(product(path, price), title=path, body=f"€{path[3:]}.00"))

    shop.night(*(showing(path, f"{path[3:]}.00") for path in PRODUCTS))
    assert shop.night(*(showing(path, "77.00") for path in PRODUCTS)) == [("merchant_m7", 12)]


def test_a_recheck_reads_no_sitemap_entry(shop):
    site = Site(GOOGLE, sitemap_urls=lambda: pytest.fail("They may be 100,000."))
    assert shop.publish(served("/p/1", name="Bench"), site=site).totals.pages == 24


def test_soft_404s_have_not_lost_their_titles_too(shop):
    lost = (seen(path, html=page(title="Page not found")) for path in PRODUCTS)
    assert shop.night(*lost) == [("soft_404", 12)]


def test_only_a_page_that_was_read_tonight_is_accused_of_naming_a_retired_translation(shop):
    naming = [served(path, translation="/p/1") for path in GUIDES[:2]]
    shop.night(*naming)
    found = shop.night(naming[0], *retired(["/p/1"]), listed=without(["/p/1"]), only=True)
    assert found == [("dead_hreflang", 1)]


def test_a_lost_translation_is_one_incident(shop):
    naming = served("/guides/1", translation="/p/1")
    shop.night(naming)
    assert shop.night(naming, absent("/p/1")) == [("page_lost", 1)]


def translated(targets):
    return [served(path, translation=to) for path, to in zip(GUIDES, targets, strict=False)]


def entries(targets, code="de"):
    """Return the sitemap's entries that give the guides these translations."""
    pairs = zip(GUIDES, targets, strict=False)
    return [f"{SHOP}{path} {code} {urljoin(SHOP, to)}" for path, to in pairs]


ABROAD = [f"https://shop.example.org{path}" for path in GUIDES]


@pytest.mark.parametrize("targets", [PRODUCTS, ABROAD])
def test_hreflang_that_is_lost_is_one_incident_until_it_is_restored(shop, targets):
    assert shop.night(*translated(targets)) == []
    assert shop.night() == shop.night() == [("hreflang_lost", 6)]
    assert shop.night(*translated(targets)) == []


@pytest.mark.parametrize("targets", [PRODUCTS, ABROAD])
def test_hreflang_that_moves_to_the_sitemaps_is_not_lost(shop, targets):
    shop.night(*translated(targets))
    assert shop.night(hreflang=entries(targets)[1:]) == [("hreflang_lost", 1)]
    assert shop.night(hreflang=entries(targets)) == []
    assert shop.night(*translated(targets)) == []


@pytest.mark.parametrize("targets", [PRODUCTS, ABROAD])
def test_hreflang_that_only_the_sitemaps_had_is_lost_though_no_page_is_read(shop, targets):
    assert shop.night(hreflang=entries(targets)) == shop.night(hreflang=None) == []
    assert shop.night(only=True) == shop.night(hreflang=None) == [("hreflang_lost", 6)]
    assert shop.night(hreflang=entries(targets), only=True) == []


def test_a_sitemap_may_not_name_a_translation_that_is_gone(shop):
    named, files = entries(PRODUCTS), {"listed": without(["/p/1"]), "only": True}
    shop.night(hreflang=named)
    assert shop.night(*retired(["/p/1"]), hreflang=named, **files) == [("dead_hreflang", 1)]
    assert shop.night(hreflang=None, **files) == [("dead_hreflang", 1)]
    assert shop.night(hreflang=named[1:], **files) == []
    assert shop.night(hreflang=named, **files) == [("dead_hreflang", 1)]


def test_a_sitemap_may_not_gain_a_code_that_google_ignores(shop):
    shop.night(hreflang=entries(PRODUCTS, "en-GB"))
    assert shop.night(hreflang=entries(PRODUCTS, "en-UK")) == [("invalid_hreflang", 6)]
    assert shop.night(hreflang=None) == [("invalid_hreflang", 6)]
    assert shop.night(hreflang=entries(PRODUCTS, "en-gb")) == []


SOUND_SITEMAPS = {
    "a translation is retired": (["/p/1"], ["/p/1"], entries(PRODUCTS)[1:]),
    "a translation is retired while the sitemap is down": (["/p/1"], ["/p/1"], None),
    "a translation is replaced": ([], [], entries(["/p/12", *PRODUCTS[1:]])),
    "a page rolls out of the sitemap": ([], GUIDES[:1], entries(PRODUCTS)[1:]),
    "the code gains a region": ([], [], entries(PRODUCTS, "de-AT")),
    "the entries are reordered, with slashes": ([], [], [f"{e}/" for e in entries(PRODUCTS)[::-1]]),
    "a second sitemap repeats the pages": ([], [], entries(PRODUCTS) + entries(GUIDES, "en")),
}


@pytest.mark.parametrize("change", SOUND_SITEMAPS)
def test_a_routine_change_to_the_sitemaps_hreflang_is_no_regression(shop, change):
    gone, unlisted, hreflang = SOUND_SITEMAPS[change]
    shop.night(hreflang=entries(PRODUCTS))
    assert shop.night(*retired(gone), listed=without(unlisted), hreflang=hreflang) == []


def test_only_a_failure_that_may_hide_hreflang_stops_its_comparison(store):
    stored = {"de": b"old"}
    assert to_compare(stored, {"de": b""}, ["de"]) is None
    assert to_compare(stored, {"index": b""}, ["index"]) is None
    assert to_compare(stored, {"blog": b""}, ["de", "blog"]) == stored
    assert to_compare(stored, {}, ["index"]) == stored
    back = {"de": b"new", "fr": b"unknown so far"}
    assert to_compare(stored | {"fr": b""}, back, back) == back | stored


def test_a_translation_that_is_retired_or_replaced_is_no_loss(shop):
    shop.night(*translated(PRODUCTS[:2]))
    replaced = served(GUIDES[1], translation="/p/3")
    assert shop.night(replaced, *retired(["/p/1"]), listed=without(["/p/1"])) == []


def test_one_page_does_not_replace_several_translations(shop):
    shop.night(*translated(PRODUCTS))
    assert shop.night(*translated(["/c/chairs"] * 6)) == [("hreflang_lost", 6)]


def test_a_page_that_comes_to_name_itself_has_lost_no_translation(shop):
    shop.night(*translated(["/c/chairs"] * 6))
    assert shop.night(*translated(GUIDES)) == []


def test_copies_may_come_to_redirect_to_their_originals(shop):
    copies = {f"/copy{path}": path for path in GUIDES}
    shop.night(*(served(copy, title=path) for copy, path in copies.items()))
    assert shop.night(*map(redirect, copies, copies.values())) == []


def test_some_translations_on_another_site_may_be_retired(shop):
    shop.night(*translated(ABROAD))
    assert shop.night(*translated(ABROAD[:2])) == []


def test_titles_that_every_template_has_lost_are_one_incident(shop):
    assert shop.night(*(served(path, title="|") for path in LISTED[1:])) == [("title_lost", 19)]


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [("JobPosting", "title", "undefined"), ("Event", "startDate", "1970")],
)
def test_the_titles_of_jobs_and_the_dates_of_events_can_become_one(shop, kind, name, value):
    def pages(same=None):
        nodes = ({"@type": kind, name: same or f"203{path[-1]}"} for path in GUIDES)
        return map(seen, GUIDES, nodes)

    shop.night(*pages())
    shop.accept()
    assert shop.night(*pages(value)) == [("values_collapsed", len(GUIDES))]
    assert shop.result.incidents()[0].cause.subject == f"{kind}.{name}"


def jobs(numbers, title="Cook {}", posted="2025-12-01", at="/jobs/{}"):
    return [seen(at.format(n), job(title.format(n), posted)) for n in numbers]


OLD, NEW, LATER = range(10), range(10, 20), "2026-01-01"
TURNOVER = {
    "new jobs": lambda: (jobs(OLD), jobs(NEW, posted=LATER), False),
    "somewhat fewer new jobs": lambda: (jobs(OLD), jobs(NEW[:6], posted=LATER), False),
    "new jobs of one title": lambda: (jobs(OLD, "Cook"), jobs(NEW, "Cook", LATER), False),
    "nothing": lambda: (jobs(OLD), [], True),
    "a few new jobs": lambda: (jobs(OLD), jobs(NEW[:2], posted=LATER), True),
    "older jobs": lambda: (jobs(OLD), jobs(NEW, posted="2024-01-01"), True),
    "another section": lambda: (jobs(OLD), jobs(NEW, posted=LATER, at="/work/{}"), True),
    "themselves": lambda: (jobs(OLD), jobs(OLD, at="/jobs/x{}"), True),
    "themselves, of one title": lambda: (jobs(OLD, "Cook"), jobs(NEW, "Cook"), True),
    "themselves, redated": lambda: (jobs(OLD), jobs(OLD, posted=LATER, at="/jobs/x{}"), True),
    "other products": lambda: (
        [seen(f"/q/{n}", product(f"Stool {n}")) for n in OLD],
        [seen(f"/q/{n}", product(f"Sample {n}")) for n in NEW],
        True,
    ),
}


@pytest.mark.parametrize("successors", TURNOVER)
def test_a_section_is_lost_unless_it_gives_way_to_new_jobs(shop, successors):
    old, new, is_lost = TURNOVER[successors]()
    shop.night(*old)
    gone = retired(each.url.removeprefix(SHOP) for each in old)
    assert shop.night(*gone, *new) == [("page_lost", 10)] * is_lost


FUTURE, EPOCH = [f"203{n}-01-01" for n in range(10)], "1970-01-01T00:00:00Z"


@pytest.mark.parametrize(
    ("kind", "name"),
    [("JobPosting", "validThrough"), ("Event", "endDate"), ("Product", "priceValidUntil")],
)
@pytest.mark.parametrize(
    ("before", "now", "is_told"),
    [
        (FUTURE, [EPOCH] * 10, True),
        (FUTURE[:1] * 10, ["2020-05-01"] * 10, True),
        ([None] * 10, [EPOCH] * 10, True),
        (FUTURE, FUTURE[:1] * 10, False),
        (FUTURE, ["2025-12-31"] * 10, False),
        (FUTURE, [EPOCH] * 3 + FUTURE[3:], False),
        ([EPOCH] * 36 + FUTURE[:6], [EPOCH] * 39 + FUTURE[3:6], False),
    ],
)
def test_end_dates_may_become_one_unless_it_is_long_past(shop, kind, name, before, now, is_told):
    def pages(days):
        for n, day in enumerate(days):
            end = {name: day} if day else {}
            values = {"offers": {"@type": "Offer"} | end} if kind == "Product" else end
            yield seen(f"/things/{n}", job(f"Cook {n}") | {"@type": kind} | values)

    shop.night(*pages(before))
    shop.accept()
    assert shop.night(*pages(now)) == [("values_collapsed", 10)] * is_told
    assert shop.night(*pages(before)) == []


def test_what_robots_txt_allowed_is_dated_by_the_crawl_before_it_closed(shop, monkeypatch):
    before = shop.result.audit.audited_at[:10]
    monkeypatch.setattr(clock, "datetime", clock.datetime)  # so that the shift is undone
    off_by(2)()
    shop.night(robots="User-agent: *\nDisallow: /guides")
    (incident,) = shop.result.incidents()
    found = read_evidence(shop.state, lambda _: None, incident.urls[0], incident.cause)
    assert found.before_at == before
