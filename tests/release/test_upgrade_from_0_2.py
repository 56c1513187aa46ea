"""An upgrade from version 0.2 neither invents nor hides a change, on SQLite and on PostgreSQL.

scripts/freeze_release.py tells what happened in the workspace, and recorded that version's outputs.
These tests read only public outputs, so they hold for any design of the tables.
"""

import json
import re
from collections import Counter
from functools import partial
from urllib.parse import unquote

import pytest

from crawler.formats.compressed import compress
from tests.release import kills
from tests.release.frozen import path_of
from tests.release.shop import ORIGIN, PAUSED, WAITING, page, product, two_products
from tests.support.inputs import FULL_SIZE
from tests.support.systems import KILLED

CRAWL = "crawl site -a project=shop"
OPEN = {
    ("/p/chair", "markup_lost"),
    ("/p/chair", "eligibility_lost"),
    ("/p/table", "became_noindex"),
    ("/p/desk", "canonical_changed"),
    ("/p/lamp", "eligibility_lost"),
    ("/p/lamp", "missing_required"),  # it came with the last crawl, unlike that of /p/hook
}
ACCEPTED = {"/p/sofa", "/p/bed"}
HIDDEN = {"/p/table", "/p/desk"}  # version 0.2 went on listing what they had before
WITHOUT_CONTEXT = '<script type="application/ld+json">{"@type": "WebPage", "name": "Tea"}</script>'
NOT_YET_MAILED = {"/p/desk", "/p/lamp"}
OFF_THE_SHEET = "The name comes on Tuesday"


@pytest.fixture
def frozen(restore):
    return restore("0.2")


def place(url):
    """Return the path without escapes, whose letter case a later version may normalise."""
    return unquote(path_of(url))


def pick(rows, *columns):
    return Counter((place(row["url"]), *map(row.get, columns)) for row in rows)


def open_findings(rows):
    """Without the path, which a later version may make more exact."""
    return pick(rows, "rule", "severity", "feature", "type", "first_seen_run")


def released_findings(frozen):
    rows = frozen.released("views")["mart_findings"]
    return open_findings(
        row
        for row in rows
        if place(row["url"]) not in HIDDEN or not row["rule"].startswith("google.")
    )


def pages_of(status):
    (project,) = status["projects"]
    return {place(url) for each in project["regressions"] for url in each["urls"]}


def regressed_pages(frozen):
    return pages_of(json.loads(frozen.run("status shop --json --check").expect(4).out))


def regressed(comparison):
    return {
        (place(each["url"]), change["code"])
        for change in comparison["changes"]
        if change["group"] == "regression"
        for each in change["pages"]
    }


def changes(comparison):
    return Counter(
        (place(each["url"]), change["group"], change["code"])
        for change in comparison["changes"]
        for each in change["pages"]
    )


def typed(rows):
    """Return what people typed on the sheet, with the type and place of its row."""
    return Counter(
        (kind, status, re.sub(r"\d+ URLs", "N URLs", unquote(location)), note, owner)
        for kind, status, location, _, note, owner in rows
        if note or status in ("ONGOING", "DEFERRED", "CANCELED")
    )


def pages_in(mails):
    without_values = re.sub("(Seen on one of them|Before, on .{10}): .*", "", "\n".join(mails))
    return set(re.findall(rf"{re.escape(ORIGIN)}(/[\w/%-]*)", without_values))


def assert_notes_are_kept(frozen):
    assert typed(frozen.released_sheet).total() == 8
    assert typed(frozen.sheet()) == typed(frozen.released_sheet)
    assert list(frozen.book()["budget"].values)[-1] == ("total", "=SUM(B2:B3)")
    frozen.run("notes shop").expect(0, OFF_THE_SHEET)


def test_the_views_status_and_compare_show_the_past_before_any_new_run(frozen):
    assert regressed_pages(frozen) == pages_of(frozen.released("status"))
    assert frozen.regressions() == OPEN

    views = frozen.released("views")
    assert open_findings(frozen.view("mart_findings")) == released_findings(frozen)
    for name, columns in {
        "mart_pages": ("status", "http_status", "canonical", "indexable"),
        "mart_records": ("concept", "fields", "is_active"),
        "mart_record_changes": ("event", "run_id"),
    }.items():
        assert pick(as_text(frozen.view(name)), *columns) == pick(as_text(views[name]), *columns)
    totals = ("audit", "run_id", "source", "pages", "errors", "warnings", "new", "fixed")
    now, then = (
        sorted(tuple(map(audit.get, totals)) for audit in history)
        for history in (frozen.view("mart_audit_history"), views["mart_audit_history"])
    )
    assert (len(now), now) == (4, then)

    for name, options in (("compare", ""), ("compare_from_first_day", "--from 2026-03-02")):
        compared = json.loads(frozen.run(f"compare shop --json {options}").expect(4).out)
        assert regressed(compared) == regressed(frozen.released(name)) != set()
        now, then = changes(compared), changes(frozen.released(name))
        assert now >= then
        # Site checks warn of these two since they were accepted.
        assert {change[:2] for change in now - then} <= {(p, "finding") for p in ACCEPTED}
    frozen.run("notes shop").expect(0, OFF_THE_SHEET)
    assert frozen.site.visits == []


def as_text(rows):
    return [{name: str(value) for name, value in row.items()} for row in rows]


def test_what_was_not_yet_mailed_is_mailed_once_and_the_rest_is_not_repeated(frozen):
    assert pages_in([frozen.released("mail_due")]) == NOT_YET_MAILED
    assert pages_in(frozen.released("mail_sent")) > {"/p/chair", "/p/table", "/p/hook", "/p/stool"}

    (mail,) = frozen.mail_due()
    assert pages_in([mail]) == NOT_YET_MAILED
    assert frozen.mail_due() == []


@pytest.mark.parametrize("restore", ["postgres"], indirect=True)
@pytest.mark.parametrize(
    ("failed_run", "told", "due"),
    [("first", True, 0), ("first", False, 0), ("last", True, 0), ("last", False, 1)],
)
@pytest.mark.long
def test_a_failure_is_mailed_only_if_it_lasts_and_was_not_told(frozen, failed_run, told, due):
    sweeps = "SELECT number, finished_at FROM {raw}ingest_runs WHERE project = 'shop'"
    (first, first_ended), (last, _) = frozen.sql(f"{sweeps} AND source = 'pets' ORDER BY 1")
    number, since = (first, "never") if failed_run == "first" else (last, first_ended)
    frozen.sql(
        "UPDATE {raw}ingest_runs SET status = 'failed', published = false, exit_code = 3, failure ="
        " json_build_object('code', 'halted', 'message', 'The shelter is down.', 'step', 'fetch')"
        f" WHERE project = 'shop' AND number = {number}"
    )
    if told:
        topic = "mail/failed/pets/ops@shop.example"
        frozen.sql(f"""INSERT INTO {{raw}}memos VALUES ('shop', '{topic}', '"{since}"')""")

    assert len([mail for mail in frozen.mail_due() if "/p/lamp" not in mail]) == due


@pytest.mark.parametrize("command", [CRAWL, "audit shop"])
def test_the_first_audit_of_an_unchanged_site_reports_no_change(frozen, command):
    for file in frozen.shop.files("inbox/site/**/*.json*"):
        compress(file)
    # An audit of the inbox judges the last crawl again, so it repeats what that crawl reported.
    new, fixed = (set(), set()) if command == CRAWL else (frozen.new(), frozen.fixed())

    frozen.run(command).expect(0)

    assert frozen.latest("schema-findings.jsonl").name.startswith("2026-03-05")
    assert (frozen.new(), frozen.fixed()) == (new, fixed)
    assert released_findings(frozen) - open_findings(frozen.view("mart_findings")) == Counter()
    assert ("/p/seconds", "missing_required") not in pick(frozen.findings(), "code")
    assert frozen.regressions() == OPEN
    assert regressed(json.loads(frozen.run("compare shop --json").out)) <= new
    assert pages_in(frozen.mail_due()) == NOT_YET_MAILED
    assert_notes_are_kept(frozen)


@pytest.mark.parametrize("restore", ["sqlite"], indirect=True)
@pytest.mark.parametrize("first", ["audit", "compare", "status", "notify", "accept", "approve"])
@pytest.mark.long
def test_no_first_command_leads_to_another_regression_or_a_repeated_mail(frozen, first):
    mails = frozen.mail_due() if first == "notify" else []
    options = " --match /p/desk" if first == "accept" else ""
    frozen.run(f"{first} shop{options}").expect(4 if first == "compare" else 0)
    frozen.run(CRAWL).expect(0)

    accepted = {("/p/desk", "canonical_changed")} if first == "accept" else set()
    assert frozen.regressions() == OPEN - accepted
    assert (frozen.new(), frozen.fixed()) == (set(), set())
    (mail,) = mails + frozen.mail_due()
    assert pages_in([mail]) == NOT_YET_MAILED - {path for path, _ in accepted}


def test_a_bad_deploy_that_changes_no_lastmod_is_caught_and_a_restored_page_has_nothing_new(frozen):
    frozen.site.routes |= {
        "/p/chair": product("Chair"),
        "/p/table": product("Table"),
        "/p/mug": page("Mug"),
        "/p/pair": two_products(faulty_first=True),
        "/p/teapot": product("Teapot", head=WITHOUT_CONTEXT),
    }
    broken = {"/p/mug", "/p/teapot"}

    frozen.run(CRAWL).expect(0)

    assert {path for path, _ in frozen.new()} == broken
    assert {path for path, _ in frozen.fixed()} == {"/p/chair", "/p/table"}
    assert regressed_pages(frozen) == broken | NOT_YET_MAILED
    compared = json.loads(frozen.run("compare shop --json").expect(4).out)
    assert {path for path, _ in regressed(compared)} == broken
    assert pages_in(frozen.mail_due()) >= NOT_YET_MAILED | {"/p/teapot"}
    assert_notes_are_kept(frozen)


@pytest.mark.parametrize("restore", ["sqlite"], indirect=True)
def test_open_regressions_outlive_a_database_that_is_lost_at_the_upgrade(frozen):
    for file in frozen.shop.files("_state/state.sqlite3*"):
        file.unlink()

    frozen.run("audit shop").expect(0)

    assert frozen.regressions() == OPEN


@pytest.mark.parametrize("restore", ["postgres"], indirect=True)
def test_a_users_grants_and_views_survive(frozen):
    frozen.sql("CREATE VIEW public.mine AS SELECT url, code FROM {marts}mart_findings")
    frozen.sql("GRANT SELECT ON {marts}mart_pages TO PUBLIC")

    frozen.run("status shop").expect(0)

    assert (f"{ORIGIN}/p/chair", "markup_lost") in frozen.sql("SELECT * FROM public.mine")
    granted = "SELECT has_table_privilege('public', '{marts}mart_pages', 'SELECT')"
    assert frozen.sql(granted) == [(True,)]


@pytest.mark.long
def test_kills_during_the_upgrade_lose_nothing(restore, tmp_path):
    undisturbed, frozen, log = restore("0.2"), restore("0.2"), tmp_path / "steps"
    undisturbed.run("status shop", prepare=partial(kills.trace, log)).expect(0)
    steps = log.read_text().split()
    assert kills.is_one_transaction(steps)

    moments = range(len(steps)) if FULL_SIZE else kills.telling_moments(steps)
    codes = [frozen.run("status shop", prepare=partial(kills.kill_before, n)).code for n in moments]

    assert codes[0] == KILLED
    assert pages_in(frozen.mail_due()) == NOT_YET_MAILED
    for view in ("mart_findings", "mart_pages", "mart_audit_history"):
        assert sorted(map(str, frozen.view(view))) == sorted(map(str, undisturbed.view(view)))


def test_the_waiting_run_is_approved_without_a_request(frozen):
    (waiting,) = frozen.runs(frozen.shop, "awaiting_approval")

    frozen.run("approve shop").expect(0)

    assert frozen.site.visits == []
    assert waiting in frozen.runs(frozen.shop, "done")
    assert set(WAITING) <= {path for (path,) in pick(frozen.view("mart_pages"))}
    assert ("/p/shelf", "missing_required") in pick(frozen.findings(), "code")
    assert frozen.fixed() == set()
    assert frozen.regressions() == OPEN
    assert_notes_are_kept(frozen)


def test_a_paused_run_starts_again_and_keeps_the_responses_that_it_had(frozen):
    (paused,) = frozen.runs(frozen.shop, "paused")

    frozen.run(f"crawl scrapling shop -a urls={','.join(PAUSED)}").expect(0, "Started afresh")

    assert frozen.runs(frozen.shop, "failed") == [paused]
    stored = Counter(path_of(response["url"]) for response in frozen.shop.responses())
    assert [stored[path] for path in PAUSED] == [2, 2, 2, 1]
    assert set(PAUSED) <= {path for (path,) in pick(frozen.view("mart_pages"))}
    assert_notes_are_kept(frozen)


@pytest.mark.parametrize("restore", ["sqlite"], indirect=True)
def test_a_workbook_that_is_missing_at_the_upgrade_returns_with_its_notes(frozen):
    frozen.shop.workbook.unlink()

    frozen.run("audit shop").expect(0, "master.xlsx was missing")

    assert_notes_are_kept(frozen)
    assert len(frozen.sheet()) == len(frozen.released_sheet)
