"""A period's report is true of that period, and fit to send."""

import json
import re
from datetime import date, timedelta
from importlib.resources import files
from urllib.parse import unquote

import pytest
from jsonschema import validate
from parsel import Selector

from crawler.checks.ruleset import all_rules
from crawler.checks.traffic import Figures, Period, Traffic
from crawler.clock import now, timestamp
from crawler.config.project import load_project
from crawler.errors import BadInput
from crawler.monitor.publish import Reach
from crawler.monitor.storage.audits import AuditKind
from crawler.operations.accept import accept
from crawler.operations.report import Dates, read_period, write_all, write_report
from crawler.operations.search_console import store_traffic
from crawler.operations.status import project_status
from crawler.operations.status_formats import as_json, as_prometheus, as_text
from crawler.reports.issues import issues_of
from crawler.store.runs import RunStatus
from crawler.wording import for_clients
from tests.support.nights import (
    FIRST_NIGHT,
    GONE,
    NO_MARKUP,
    NOINDEX,
    ORIGIN,
    lacking,
    nights_in,
)

GOOD, NO_OFFERS = lacking(), lacking("offers")


@pytest.fixture
def nights(tmp_path, monkeypatch):
    """Night n, from 1, is on that day of March 2026."""
    with nights_in(tmp_path, monkeypatch) as opened:

        def tonight():
            return timestamp(FIRST_NIGHT + timedelta(days=opened.count - 1))

        monkeypatch.setattr("crawler.monitor.publish.timestamp", tonight)
        yield opened


def crawl(nights, *pages, rules="google", **audit):
    site = {f"/p/{number}": page for number, page in enumerate(pages)}
    nights.publish(site, {"rules": rules} | audit, reports="false")


def march(first, last):
    return Dates(date(2026, 3, first), date(2026, 3, last))


def read(first, last):
    return read_period(load_project("shop"), march(first, last))[0]


def written(first, last):
    return write_report(load_project("shop"), march(first, last)).path.read_text("utf-8")


def text(html, section):
    return " ".join(" ".join(Selector(html).css(f"#{section} ::text").getall()).split())


def test_it_leads_with_the_gain_and_an_earlier_period_keeps_its_own_state(nights):
    for pages in ([NO_OFFERS] * 4, [GOOD] + [NO_OFFERS] * 3, [GOOD] * 3 + [GONE]):
        crawl(nights, *pages)
    whole, early, first = read(1, 3), read(1, 2), read(1, 1)
    assert re.fullmatch("Pages eligible for .*Product snippet.* from 0 to 3", whole.summary[0])
    assert (whole.tone, whole.work.came_and_went) == ("good", [])
    assert {len(issue.pages) for issue in whole.work.fixed} == {3}  # and not the page that went
    assert re.search(r"from 0 to 1, but \d+ errors need fixing$", early.summary[0])
    assert (early.tone, len(early.steps[0].issue.pages)) == ("warning", 3)
    assert early.work.pages_left(early.work.fixed[0]) == 3
    assert (first.achievements, first.tone) == ([], "error")
    assert "nothing to compare" in first.basis
    assert "from 1 to 3" in read(3, 3).summary[0]


def test_each_episode_is_told_with_its_length_and_why_it_ended(nights):
    for page in (GOOD, NOINDEX, NOINDEX, GOOD, NOINDEX):
        crawl(nights, page, GOOD)
    report = read(1, 6)
    assert [report.course(episode) for episode in report.episodes] == [
        "Found on 5 March 2026, and still open after 2 days.",
        "Found on 2 March 2026 and ended on 4 March 2026, after 2 days: it was put right.",
    ]
    assert (report.summary[0], report.tone) == ("1 incident is still open on 1 page", "error")
    assert [episode.ended for episode in read(1, 3).episodes] == [None]
    assert read(1, 4).summary == ["1 incident was resolved"]
    assert len(read(5, 6).episodes) == 1
    accept(load_project("shop"), re.compile(""))
    today = read_period(load_project("shop"), Dates(date(2026, 3, 5)))[0]
    assert today.course(today.episodes[0]).endswith("the change was accepted as intended.")
    assert today.achievements == []
    assert read(5, 6).incidents


def test_what_came_and_went_is_told_unless_it_went_with_its_markup(nights):
    for pages in ([GOOD, GOOD], [NO_OFFERS, NO_OFFERS], [GOOD, NO_MARKUP]):
        crawl(nights, *pages)
    work = read(1, 3).work
    assert not work.fixed
    assert {url for issue in work.came_and_went for url in issue.urls} == {f"{ORIGIN}/p/0"}


def test_a_page_that_moves_while_it_is_broken_counts_once_and_its_fault_keeps_its_age(nights):
    for pages in ([GOOD], [NO_OFFERS], ["/p/1", NO_OFFERS], ["/p/1", GOOD]):
        crawl(nights, *pages)
    report = read(1, 4)
    assert [episode.incident.urls for episode in report.episodes] == [[f"{ORIGIN}/p/1"]]
    assert report.work.came_and_went
    assert not report.work.fixed
    assert read(3, 4).work.fixed


def test_other_rules_fix_nothing_and_gain_nothing(nights):
    crawl(nights, lacking("image"), GOOD, rules="baseline")
    crawl(nights, lacking("image"), GOOD)
    report = read(1, 2)
    assert any(change.now > change.was for change in report.changes)
    assert report.achievements == []
    assert "because the checks changed" in text(written(1, 2), "features")


def test_a_site_that_was_not_checked_gets_no_good_news(nights):
    assert "nothing is known" in text(written(1, 2), "checks")
    crawl(nights, NO_OFFERS)
    crawl(nights, GOOD)
    assert read(1, 3).tone == "good"
    silent, missed = read(1, 20), read(10, 20)
    assert silent.summary[0] == "The site was last checked in full on 2 March 2026"
    assert missed.summary[0] == "The site was not checked in this period"
    run = nights.begin({})
    run.state.steps["tier_escalate"] = "failed"
    run.state.status = RunStatus.FAILED
    nights.store.runs.save(run.state)
    failed = read(1, 3)
    assert failed.summary[0].startswith("The check of 3 March 2026 did not finish")
    assert "was 2 days. 1 check did not finish" in text(written(1, 4), "checks")
    assert {silent.tone, missed.tone, failed.tone} == {"error"}
    assert read(1, 2).tone == "good"


def test_a_site_without_markup_gets_no_good_news(nights):
    crawl(nights, NO_MARKUP, rules="baseline")
    assert (read(1, 1).summary, read(1, 1).tone) == (["No structured data was found"], "warning")


def test_the_next_steps_follow_the_audit_and_peoples_statuses_and_leave_out_their_notes(nights):
    pages = [lacking("image")] * 3 + [lacking("name"), NO_OFFERS]
    crawl(nights, *pages, rules="baseline")
    days = Period(date(2026, 2, 1), date(2026, 2, 28))
    traffic = Traffic({f"{ORIGIN}/p/4": Figures(7456, 9000)}, days)
    store_traffic(load_project("shop"), traffic)
    nights.type("3 URLs", "DEFERRED", "they never pay")
    nights.type("/p/3", "ONGOING")
    audited = [issue.id for issue in issues_of(nights.pages()) if not issue.finding.is_note]
    assert [step.issue.id for step in read(1, 1).steps] == audited
    html = written(1, 1)
    steps = text(html, "next")
    assert re.search(r"offers.*7,456 clicks in 28 days.*To do.*name.*In progress", steps)
    assert "image" not in steps
    assert re.search("image.*Deferred", text(html, "set-aside"))
    assert "never pay" not in html
    assert str(nights.root) not in html


def test_an_earlier_period_says_beside_its_statuses_that_they_are_todays(nights):
    crawl(nights, *[lacking("image")] * 3, NO_OFFERS, rules="baseline")
    nights.type("3 URLs", "DEFERRED")
    past = written(1, 1)
    for section in ("next", "set-aside"):
        assert re.search(rf"statuses are those of \d+ \w+ {now().year}", text(past, section))
    assert "still on the site" not in past
    current = write_report(load_project("shop"), Dates()).path.read_text("utf-8")
    assert "statuses are those of" not in current
    assert "still on the site" in current


def test_an_earlier_period_keeps_its_own_clicks_and_dates_those_of_another_time(nights):
    def imported(clicks, *end):
        days = Period(date(2026, *end) - timedelta(27), date(2026, *end))
        store_traffic(load_project("shop"), Traffic({f"{ORIGIN}/p/0": Figures(clicks, 9000)}, days))

    crawl(nights, GOOD, GOOD)
    crawl(nights, NOINDEX, GOOD)
    imported(3, 5, 31)
    assert "had 3 clicks in 28 days to 2026-05-31." in text(written(1, 31), "incidents")
    imported(1, 3, 31)  # the wrong file, which the next one replaces
    imported(7456, 4, 2)
    imported(0, 4, 30)
    html = written(1, 31)
    for section in ("incidents", "next"):
        assert "had 7,456 clicks in 28 days." in text(html, section)
    assert "6 March 2026 to 2 April 2026" in text(html, "checks")
    may = read_period(load_project("shop"), Dates(last=date(2026, 5, 31)))[0]
    assert [incident.clicks for incident in may.incidents] == [3]


def test_an_earlier_period_asks_for_no_work_that_is_done(nights):
    def statuses():
        steps = (s for s in read(1, 2).steps if s.issue.finding.is_error)
        return {s.issue.finding.subject or s.issue.finding.code: s.status for s in steps}

    no_name, no_image, done = lacking("name"), lacking("image"), "Fixed since this period ended"
    for last in (GOOD, NOINDEX):
        crawl(nights, no_name, no_image, no_image, NO_OFFERS, last, rules="baseline")
    crawl(nights, GOOD, GOOD, no_image, NO_MARKUP, GOOD, rules="baseline")
    assert statuses() == {"became_noindex": done, "name": done, "image": "To do", "offers": "To do"}
    assert "Remove noindex" not in written(1, 2)
    crawl(nights, no_name, GOOD, GOOD, NO_MARKUP, GOOD, rules="baseline")
    assert (statuses()["name"], statuses()["image"]) == ("To do", done)


def test_later_audits_change_neither_the_issues_of_a_period_nor_their_blame(nights):
    def issues():
        return [(issue.finding, issue.urls) for issue in read(1, 2).work.open]

    by_plugin = NO_OFFERS.replace("<script ", '<script class="rank-math-schema" ')
    crawl(nights, NO_OFFERS, lacking("name"))
    crawl(nights, NO_OFFERS, NO_MARKUP)
    then = issues()
    crawl(nights, by_plugin, GOOD)
    assert "Rank Math" in {issue.finding.emitter for issue in read(1, 3).work.open}
    assert issues() == then


def test_a_replay_is_dated_as_the_check_that_it_read(nights):
    for page in (NO_OFFERS, GOOD):
        crawl(nights, page)
        replay = nights.begin(reports="false")
        nights.finish(replay, Reach(AuditKind.REPLAY))
        replay.set_status(RunStatus.DONE)
    assert read(3, 4).basis.endswith("on 1 March 2026, with the check of 3 March 2026.")
    assert read(4, 4).basis.startswith("The figures are those of 3 March 2026")
    assert read(1, 4).trend is None


def test_a_site_that_broke_and_recovered_leads_with_its_incidents_the_gravest_first(nights):
    for pages in ([GOOD, GOOD], [NO_OFFERS, NOINDEX], [GOOD, GOOD]):
        crawl(nights, *pages)
    assert read(1, 3).summary == ["2 incidents were resolved", "1 new issue was found and fixed"]
    for url in (f"{ORIGIN}/p/0", f"{ORIGIN}/p/1"):
        store_traffic(load_project("shop"), Traffic({url: Figures(50, 900)}, None))
        assert read(1, 3).episodes[0].incident.urls == [url]


def test_no_fix_tells_a_client_to_run_a_command_or_edit_a_key():
    fixes = {rule.fix: for_clients(rule.fix) for rule in all_rules().values()}
    assert not [fix for fix in fixes.values() if re.search(r"tiercrawl|audit\.\w", fix)]
    assert for_clients("Open it, or shut it, or run tiercrawl accept.") == "Open it, or shut it."
    assert for_clients("Name it. If not, mute this with audit.ignore.") == "Name it."


def test_all_projects_are_worst_first_and_each_link_leads_to_a_report(nights, tmp_path):
    crawl(nights, GOOD, GOOD)
    crawl(nights, GOOD, NOINDEX)
    config = json.loads((nights.root / "project.config.json").read_text())
    for slug, content in {"a-new": json.dumps(config | {"project_id": "a-new"}), "z": "{"}.items():
        (tmp_path / "projects" / slug).mkdir()
        (tmp_path / "projects" / slug / "project.config.json").write_text(content)
    path = tmp_path / "for us" / "all.html"
    entries = write_all(["a-new", "shop", "z"], march(1, 2), path, tmp_path)
    assert [entry.slug for entry in entries] == ["z", "shop", "a-new"]
    html = path.read_text("utf-8")
    links = Selector(html).css("a::attr(href)").getall()
    assert [(path.parent / unquote(link)).is_file() for link in links] == [True, True]
    assert str(tmp_path) not in html
    assert "Last good crawl: never" in text(html, "project-a-new")
    assert re.search("1 of 2 eligible.*was 2 1 open incident", text(html, "project-shop"))

    status = [project_status("shop")]
    assert "Product snippet 1 of 2 (was 2)" in as_text(status)
    assert 'eligible_pages{feature="product-snippet",project="shop"} 1.0' in as_prometheus(status)
    schema = json.loads((files("schemas") / "status.schema.json").read_bytes())
    validate(json.loads(as_json(status)), schema)


@pytest.mark.parametrize(("stored", "linked"), [("html", "html"), ("html.zst", "md")])
def test_the_periods_last_audit_is_linked_in_a_form_that_opens(nights, stored, linked):
    crawl(nights, GOOD, GOOD)
    reports = nights.root / "outputs" / "reports"
    reports.mkdir(parents=True, exist_ok=True)
    for day, end in [(1, "html"), (2, stored), (2, "md"), (3, "html"), (3, "md")]:
        (reports / f"2026-03-0{day}-schema-audit.{end}").touch()
    row = write_report(load_project("shop"), march(1, 2))
    assert row.audit_report.name == f"2026-03-02-schema-audit.{linked}"


@pytest.mark.parametrize(
    ("first", "last", "period"),
    [
        (None, None, "2026-03-16 2026-04-15"),
        (None, "2026-02-28", "2026-02-01 2026-02-28"),
        (None, "2026-03-30", "2026-02-28 2026-03-30"),
        ("2026-04-01", "9999-12-31", "2026-04-01 2026-04-15"),
    ],
)
def test_a_period_is_a_month_by_default_and_ends_by_today(first, last, period):
    assert " ".join(map(str, Dates.parse(first, last).resolve(date(2026, 4, 15)))) == period


@pytest.mark.parametrize(
    ("first", "last", "complaint"),
    [
        ("March", None, "--from 'March' is not a date"),
        ("", None, "--from '' is not a date"),
        (None, "2026-02-30", "--to '2026-02-30' is not a date"),
        (None, "0001-01-01", "is not a date"),
        ("2026-03-02", "2026-03-01", "is after --to"),
        ("2026-04-16", None, "in the future"),
    ],
)
def test_bad_dates_are_refused(first, last, complaint):
    with pytest.raises(BadInput, match=complaint):
        Dates.parse(first, last).resolve(date(2026, 4, 15))
