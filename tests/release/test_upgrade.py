"""What version 0.1 stored opens whole, on SQLite and on PostgreSQL.

scripts/freeze_release.py tells what happened in the workspace before the upgrade.
"""

import json
from collections import Counter
from functools import partial

import pytest

from crawler.formats.compressed import open_stored
from tests.release import kills
from tests.release.frozen import identities, path_of
from tests.release.shop import (
    ORIGIN,
    PAUSED,
    PETS,
    WAITING,
    WITHOUT_LASTMOD,
    lamp,
    noindex,
    page,
    product,
)
from tests.support.inputs import FULL_SIZE
from tests.support.systems import KILLED

CRAWL = "crawl site -a project=shop"
PAUSED_LIST = f"crawl scrapling -a project=shop -a urls={','.join(PAUSED)}"
LAMP_ERROR = ("/p/lamp", "missing_required")
DONE_DESPITE_A_WARNING = {("Organization", "/"), ("WebPage", "/blog/news")}


@pytest.fixture
def frozen(restore):
    return restore("0.1")


def every_page(frozen):
    return sorted([*frozen.site.lastmods, "/p/jug", WITHOUT_LASTMOD])


def assert_nothing_changed(frozen):
    """Later checks may add findings and rows, but none of those is news about the site."""
    regressions = {(path_of(f["url"]), f["code"]) for f in frozen.findings() if f["regression"]}
    assert frozen.latest("schema-findings.jsonl").name.startswith("2026-03-05")
    assert (frozen.new(), frozen.fixed()) == (set(), set())
    assert regressions == {LAMP_ERROR}  # it came with the last crawl
    assert identities(frozen.released_findings) - identities(frozen.findings()) == set()
    expected = Counter(
        (kind, "EXISTS" if (kind, place) in DONE_DESPITE_A_WARNING else status, place, *rest)
        for kind, status, place, *rest in frozen.released_sheet
    )
    assert expected - Counter(frozen.sheet()) == Counter()
    book = frozen.book()
    assert [cell.value for cell in book["schema"][3][5:7]] == ["note", "owner"]
    assert list(book["budget"].values)[-1] == ("total", "=SUM(B2:B3)")


def notes(rows):
    return {(status, note, owner) for _, status, _, _, note, owner in rows if note}


def test_the_first_crawl_fetches_every_page_reports_no_change_and_mails_nobody(frozen):
    assert len(notes(frozen.released_sheet)) == 5
    inbox = {file: file.read_bytes() for file in frozen.shop.files("inbox/**/*.json*")}
    records = {file: file.read_bytes() for file in frozen.shop.files("outputs/records/*/*")}
    events = frozen.shop.events()

    frozen.run(CRAWL).expect(0)

    assert frozen.site.hits("/sitemap.xml") == 1
    assert frozen.site.pages_sent() == every_page(frozen)
    assert_nothing_changed(frozen)
    assert frozen.mail_due() == []
    for file, content in inbox.items():
        with open_stored(file) as stored:
            assert stored.read() == content
    assert frozen.shop.files("outputs/records/*/*") == list(records)
    for file, released in records.items():
        assert json.loads(released).items() <= json.loads(file.read_bytes()).items()
    assert frozen.shop.events()[: len(events)] == events


@pytest.mark.long
def test_an_offline_audit_reports_no_change_even_after_pruning(frozen):
    superseded = frozen.shop.file("inbox/site/2026-03-02-*")
    frozen.run("prune shop --older-than 1d").expect(0)
    assert not superseded.exists()

    frozen.run("audit shop").expect(0)

    assert frozen.site.visits == []
    assert_nothing_changed(frozen)
    assert frozen.mail_due() == []


def test_what_really_changed_across_the_upgrade_is_reported_and_a_hidden_status_returns(frozen):
    assert ("Product", "TODO", "/p/lamp", "page-level", None, None) in frozen.released_sheet
    frozen.site.change("/p/lamp", lamp(), "2026-03-05")
    frozen.site.change("/p/mug", product("Mug", without=["offers"]), "2026-03-05")

    frozen.run(CRAWL).expect(0)

    assert ("/p/mug", "missing_required") in frozen.new()
    assert LAMP_ERROR in frozen.fixed()
    assert {path for path, _ in frozen.new() | frozen.fixed()} == {"/p/lamp", "/p/mug"}
    assert ("Product", "CANCELED", "/p/lamp", "page-level", None, None) in frozen.sheet()
    assert notes(frozen.sheet()) == notes(frozen.released_sheet)
    (mail,) = frozen.mail_due()
    assert ("/p/mug" in mail, "/p/stool" in mail) == (True, False)


@pytest.mark.parametrize("restore", ["sqlite"], indirect=True)
@pytest.mark.parametrize("first", ["audit", "compare", "status", "notify", "accept", "approve"])
@pytest.mark.long
def test_no_first_command_leads_to_a_regression_or_a_mail_for_an_unchanged_site(frozen, first):
    expected = {
        "accept": set(),
        "approve": {LAMP_ERROR, ("/p/shelf", "missing_required")},  # the waiting run's new page
    }.get(first, {LAMP_ERROR})

    frozen.run(f"{first} shop").expect(4 if first == "compare" else 0)  # the last run is paused
    frozen.run(CRAWL).expect(0)

    assert frozen.regressions() == expected
    frozen.run("compare shop").expect(0)
    assert [mail.split()[0] for mail in frozen.mail_due()] == ([] if expected else ["Over:"])


@pytest.mark.long
def test_a_bad_deploy_that_changes_no_lastmod_is_caught_on_the_night_of_the_upgrade(frozen):
    elsewhere = f'<link rel="canonical" href="{ORIGIN}/">'
    frozen.site.routes |= {
        "/p/mug": page("Mug"),
        "/p/teapot": noindex("Teapot"),
        "/p/jug": product("Jug", head=elsewhere),
        "/p/vase": product("Vase", without=["name"]),
    }

    frozen.run(f"{CRAWL} -a fail_on=regression").expect(4)

    assert frozen.regressions() == {
        LAMP_ERROR,
        ("/p/mug", "markup_lost"),
        ("/p/mug", "eligibility_lost"),
        ("/p/teapot", "became_noindex"),
        ("/p/jug", "canonical_changed"),
        ("/p/vase", "missing_required"),
        ("/p/vase", "eligibility_lost"),
    }


def test_the_waiting_run_is_approved_without_a_request(frozen):
    (waiting,) = frozen.runs(frozen.shop, "awaiting_approval")

    frozen.run("approve shop").expect(0)

    assert frozen.site.visits == []
    assert waiting in frozen.runs(frozen.shop, "done")
    assert [row["status"] for row in frozen.shop.staging()] == ["ok", "ok"]
    assert {path for path, _ in frozen.new()} == set(WAITING)
    assert ("/p/shelf", "missing_required") in frozen.new()
    assert frozen.fixed() == set()
    assert identities(frozen.released_findings) <= identities(frozen.findings())
    assert notes(frozen.sheet()) == notes(frozen.released_sheet)
    # It is judged by today's rules, which record a page's shape.
    shapes = {path_of(row["url"]): row["shape"] for row in frozen.view("mart_pages")}
    assert all(shapes[path] for path in WAITING)
    assert frozen.shop.json("outputs/records/product/*bench*")["fields"]["name"] == "Bench"


@pytest.mark.long
def test_the_waiting_run_is_rejected_and_the_paused_list_starts_again(frozen):
    (waiting,) = frozen.runs(frozen.shop, "awaiting_approval")
    (paused,) = frozen.runs(frozen.shop, "paused")

    frozen.run(f"reject shop {waiting}").expect(0)
    frozen.run(PAUSED_LIST).expect(0, "Started afresh")

    assert frozen.runs(frozen.shop, "failed") == [waiting, paused]
    assert frozen.site.pages_sent() == sorted(PAUSED)
    staged = frozen.shop.json("_state/staging/scrapling_2026-03-05_shop.json")["rows"]
    assert [(path_of(row["url"]), row["status"]) for row in staged] == [(p, "ok") for p in PAUSED]
    stored = [path_of(response["url"]) for response in frozen.shop.responses()]
    assert sorted(stored) == sorted(WAITING + PAUSED[:-1] + PAUSED)
    assert {path for path, _ in frozen.new()} == set(PAUSED)
    assert ("/p/plate", "missing_required") in frozen.new()
    assert notes(frozen.sheet()) == notes(frozen.released_sheet)


@pytest.mark.long
def test_the_paused_site_crawl_starts_again_and_finds_what_a_whole_crawl_did(frozen):
    (paused,) = frozen.runs(frozen.outlet, "paused")

    frozen.run("crawl site -a project=outlet").expect(0, "Started afresh")

    assert frozen.runs(frozen.outlet, "failed") == [paused]
    missing = identities(frozen.released_findings) - identities(frozen.findings(frozen.outlet))
    assert missing == set()
    names = [file.name for file in frozen.outlet.files("outputs/records/*/*")]
    assert names == [
        f.name for f in frozen.shop.files("outputs/records/*/*") if "clock" not in f.name
    ]


def test_a_sweep_carries_on_from_the_snapshot(frozen):
    released = frozen.shop.json("data/pets/current.json")["records"]
    changelog = frozen.shop.json("data/pets/changelog.json")
    del frozen.site.shelter.pets["a102"]

    frozen.run("crawl sweep -a project=shop").expect(0)

    def lasting(records):
        return {each["id"]: (each["fields"], each["first_seen_at"]) for each in records}

    now = frozen.shop.json("data/pets/current.json")["records"]
    assert lasting(now) == lasting(each for each in released if each["id"] != "a102")
    *earlier, last = frozen.shop.json("data/pets/changelog.json")
    assert (earlier, last["event"], last["id"]) == (changelog, "removed", "a102")
    assert frozen.site.hits("/shelter/photo") == 0


def test_status_exports_and_the_health_view_show_the_past_before_any_new_run(frozen):
    projects = json.loads(frozen.run("status --json").expect(0).out)["projects"]
    assert {
        (project["project"], source["source_id"], run["condition"], run["urls_done"])
        for project in projects
        for source in project["sources"]
        for run in source["open_runs"]
    } == {
        ("shop", "scrapling", "awaiting_approval", 2),
        ("shop", "scrapling", "paused", 3),
        ("outlet", "site", "paused", 14),
    }
    health = "SELECT source_id, last_status FROM {marts}mart_ingest_health WHERE project = 'shop'"
    assert sorted(frozen.sql(health)) == [("pets", "ok"), ("site", "ok")]

    assert identities(frozen.exported("findings")) == identities(frozen.released_findings)
    records = {path_of(record["id"]): record for record in frozen.exported("records")}
    assert records["/p/creme"]["fields"] == {"name": "Crème “brûlée” dish", "price": 19.9}
    assert [name for name, record in records.items() if not record["is_active"]] == ["/p/clock"]
    assert len(records) == len(frozen.shop.files("outputs/records/*/*")) + len(PETS)
    assert frozen.mail_due() == []


def state_in(status):
    """Without the disk use, which counts whatever a killed process left in SQLite's journal."""
    [project] = json.loads(status.out)["projects"]
    del project["disk_bytes"]
    return project


@pytest.mark.long
def test_kills_while_the_database_is_first_opened_lose_nothing(restore, tmp_path):
    version = "SELECT version_num FROM {raw}alembic_version"
    undisturbed, log = restore("0.1"), tmp_path / "steps"
    status = undisturbed.run("status shop --json", prepare=partial(kills.trace, log)).expect(0)
    steps = log.read_text().split()
    assert kills.is_one_transaction(steps)

    frozen = restore("0.1")
    moments = range(len(steps)) if FULL_SIZE else kills.telling_moments(steps)
    codes = [frozen.run("status shop", prepare=partial(kills.kill_before, n)).code for n in moments]
    # Once the migration is committed, a later command has fewer steps and may outlive its moment.
    assert codes[0] == KILLED
    assert set(codes) <= {KILLED, 0}

    assert state_in(frozen.run("status shop --json").expect(0)) == state_in(status)
    frozen.run(CRAWL).expect(0)
    assert frozen.sql(version) == undisturbed.sql(version), "`status` no longer migrates"
    assert_nothing_changed(frozen)
    frozen.run(PAUSED_LIST).expect(0)
    assert len(frozen.shop.responses()) == len(WAITING + PAUSED[:-1] + PAUSED)


@pytest.mark.parametrize("restore", ["sqlite"], indirect=True)
def test_the_releases_sqlite_file_moves_to_postgres_whole(frozen, postgres):
    moved = {"TIERCRAWL_DATABASE_URL": postgres}

    frozen.run("migrate shop", env=moved).expect(0)
    frozen.run(CRAWL, env=moved).expect(0)

    assert_nothing_changed(frozen)
