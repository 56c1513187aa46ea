"""Handing an issue over: its ticket, and the crawl that verifies it."""

import random
import re

import pytest
from markdown_it import MarkdownIt

from crawler.config.project import load_project
from crawler.demo.server import NOT_FOUND
from crawler.errors import BadInput
from crawler.mcp_server.audits import audit_summary, list_issues
from crawler.monitor.evidence import Evidence
from crawler.monitor.result import latest_result
from crawler.monitor.storage import SiteState
from crawler.operations.ticket import ticket_for
from crawler.reports.issues import issues_of
from crawler.reports.ticket import MOST_BYTES, ticket
from crawler.reports.topics import Topics, topic_of
from crawler.run.auditing.recheck import Recheck
from crawler.spiders.scrapling import ScraplingSpider
from tests.support.audit_views import BAD_PRICE, page
from tests.support.nights import GONE, NO_MARKUP, UNSEEN, lacking, nights_in
from tests.support.pages import links
from tests.support.pages import page as html
from tests.support.sites import Catalogue

ODD = ["@all", "#12", "`", "```", "\n```\n", "[a](//b.example)", "![a](b)", "<img src=a>", "*a*"]
ODD += ["www.b.example", "ABC-12", ":smile:", "\n# a", "\r", "\\", "&lt;", " ", "word", "\ud800"]


def test_a_sites_text_stays_text_and_the_ticket_within_its_limit():
    for seed in range(20):
        chance = random.Random(seed)
        text = "".join(chance.choices(ODD, k=chance.choice([3, 12, 3000])))
        finding = BAD_PRICE._replace(message=f"Bad {text}", emitter=f"The {text}")
        topic = topic_of(issues_of([page("/p/a", BAD_PRICE)])[0])._replace(
            title=finding.message,
            finding=finding,
            urls=[f"https://shop.example/{n}{text[:40]}" for n in range(seed % 2 * 900 + 1)],
        )
        evidence = Evidence(topic.urls[0], (text,), "2026-03-01", (text,), text, (text,))
        written = ticket(topic, "shop", evidence)
        assert len(written.encode()) <= MOST_BYTES
        assert len(written.partition("\n")[0]) <= 255
        blocks = MarkdownIt().parse(written)
        assert sum(block.type == "heading_open" for block in blocks) == 6
        assert blocks[-4].content == f"{topic.command('shop')}\n"
        for token in (token for block in blocks for token in block.children or ()):
            assert token.type in ("text", "code_inline")
            assert token.type != "text" or not re.search(r"[@#/<]|www|ABC-|:\w+:", token.content)


def test_a_ticket_lists_urls_as_they_are_spelt_with_their_clicks():
    pages = [page("/p/a_b", BAD_PRICE), page("/p/%C3%A9/?x=1&y=*", BAD_PRICE, clicks=1200)]
    listed = "- `https://shop.example/p/%C3%A9/?x=1&y=*` (1,200 clicks)\n"
    listed += "- `https://shop.example/p/a_b`\n"
    assert listed in ticket(topic_of(issues_of(pages)[0]), "shop")


@pytest.fixture
def nights(tmp_path, monkeypatch):
    with nights_in(tmp_path, monkeypatch) as opened:
        opened.publish({"/a": lacking("name"), "/b": lacking("name")})
        yield opened


def latest(nights):
    return latest_result(SiteState(nights.store), load_project("shop").config)


def test_an_id_that_fits_none_or_several_gets_the_candidates(nights):
    first = Topics("shop", latest(nights)).issues[0]
    assert f"issue={first.id}" in ticket_for(load_project("shop"), first.id[:5].upper())
    for given in (first.id[:1], f"{first.id[:-1]}z", "NAME", "nothing of the kind"):
        with pytest.raises(BadInput, match=f"\n  {first.id}  issue"):
            ticket_for(load_project("shop"), given)


@pytest.mark.parametrize(
    ("second", "verdict"),
    [
        (lacking(), "is GONE"),
        (lacking("name"), "is STILL THERE, on 1 of 2 pages"),
        (UNSEEN, "is NOT SHOWN TO BE GONE"),
        (GONE, "is NOT SHOWN TO BE GONE"),
        (NO_MARKUP, "is NOT SHOWN TO BE GONE"),
    ],
    ids=["mended", "broken", "unseen", "gone", "without markup"],
)
def test_an_issue_is_gone_only_if_every_page_shows_it(nights, second, verdict):
    topics = Topics("shop", latest(nights))
    recheck = Recheck(topics, topics.issues[0].id)
    nights.publish({"/a": lacking(), "/b": second}, reports="false")
    is_gone, lines = recheck.verdict(SiteState(nights.store), latest(nights))
    assert verdict in lines[0]
    assert is_gone == (verdict == "is GONE")


def test_an_issue_that_other_rules_do_not_see_is_not_gone(nights):
    topics = Topics("shop", latest(nights))
    recheck = Recheck(topics, topics.issues[0].id)
    nights.publish({"/a": lacking("name"), "/b": lacking("name")}, {"rules": "baseline"})
    assert not recheck.verdict(SiteState(nights.store), latest(nights)).is_gone


def test_mcp_shows_a_note_and_does_not_recommend_what_is_deferred(nights):
    first = audit_summary("shop")["fix_first"][0]["id"]
    for place in ("/a", "/b"):
        nights.type(place, "DEFERRED", "After the sale")
    assert first not in [issue["id"] for issue in audit_summary("shop")["fix_first"]]
    [issue] = [each for each in list_issues("shop")["issues"]["items"] if each["id"] == first]
    assert (issue["status"], issue["notes"]) == ("DEFERRED", ["After the sale"])


def test_the_tickets_command_fetches_every_page_and_says_when_it_is_gone(workspace, serve):
    shop = Catalogue(serve, 4)
    paths = ["/p/1", "/p/2", "/p/3"]
    shop.site.routes |= dict.fromkeys(paths, lacking("name"))
    project = workspace.project(shop.site, max_urls=2, cache="read-write")
    summary = project.crawl("site").expect(0).err
    written = project.command("ticket", re.search(r"Fix first: .* \[(\w+)\]", summary)[1]).out
    verify = re.search("^tiercrawl (crawl .*)", written, re.M)[1].split()
    shop.fetched()
    assert "is STILL THERE, on 3 of 3 pages" in workspace.run(*verify).expect(4).err
    assert shop.fetched() == paths
    shop.site.routes |= dict.fromkeys(paths, lacking("image"))  # another error fails nothing
    assert "is GONE, on 3 pages" in workspace.run(*verify).expect(0).err


def test_failing_on_an_issue_needs_one_to_be_named(nights):
    with pytest.raises(BadInput, match="-a issue=ID"):
        load_project("shop", {"fail_on": "issue"}, ScraplingSpider.scope)


@pytest.mark.long
def test_a_link_that_was_removed_is_gone_and_stays_gone_in_a_replay(workspace, serve):
    site = serve({"/": html(body=links("/dead"))})
    project = workspace.project(site)

    def link_issues():
        report = project.file("outputs/reports/*-schema-audit.md").read_text("utf-8")
        return re.findall(r"links to a page that is gone .* `(\w+)` \|", report)

    project.crawl("site").expect(0)
    [issue] = link_issues()
    site.routes["/"] = html()
    assert "is GONE" in project.crawl("scrapling", issue=issue).expect(0).err
    project.command("audit").expect(0)
    assert not link_issues()


@pytest.mark.long
def test_pages_that_are_still_down_are_the_verdict_and_halt_nothing(workspace, serve):
    shop = Catalogue(serve, 6)
    project = workspace.project(shop.site)
    project.crawl("site").expect(0)
    shop.site.routes["/p/2"] = NOT_FOUND
    incident = re.search(r"ticket shop (\w+)", project.crawl("site", full="true").err)[1]
    assert "HTTP 404" in project.command("ticket", incident).expect(0).out
    assert "is STILL THERE" in project.crawl("scrapling", issue=incident).expect(0).err
    del shop.site.routes["/p/2"]
    assert "is GONE" in project.crawl("scrapling", issue=incident).expect(0).err
