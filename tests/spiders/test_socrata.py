import json
import threading
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qs, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.clock import now
from crawler.config.sources import Feed
from crawler.demo.server import Reply
from crawler.errors import Refusal
from crawler.heartbeat import PING_VARIABLE
from crawler.spiders import socrata
from tests.support.cli import until
from tests.support.outputs import validate, validate_outputs
from tests.support.portal import Dataset, calls_feed, error, portal_routes
from tests.support.webhooks import Receiver

PATH = "/resource/abcd-1234.json"
TOKEN = "t0ken-of-the-test"
BRISK = ("-s", "TIERCRAWL_BACKOFF=0.01")


def rows(count):
    return [{"n": f"{n:04}", "kind": "dog"} for n in range(count)]


def feed(site, **keys):
    return {"portal": site.origin, "dataset": "abcd-1234", "key": "n"} | keys


def spec(**keys):
    return Feed(**{"portal": "https://data.example", "dataset": "abcd-1234", "key": "n"} | keys)


def ids(project, source="calls"):
    return [record["id"] for record in project.json(f"data/{source}/current.json")["records"]]


def published(project):
    return {file: file.read_bytes() for file in project.files("data/*/*")}


def days_ago(days):
    return f"{now() - timedelta(days=days):%Y-%m-%dT%H:%M:%S}.000"


def test_the_demo_feed_is_paged_filtered_and_windowed(serve, workspace):
    site = serve(portal_routes())
    project = workspace.project(site, feeds={"calls": calls_feed(site.origin)})

    project.crawl("socrata").expect(0)

    snapshot = project.json("data/calls/current.json")
    assert 1195 <= snapshot["count"] <= 1200
    assert {record["fields"]["category"] for record in snapshot["records"]} == {"animal"}
    assert [int(v.query["$offset"]) for v in site.visits] == [0, 1000, snapshot["count"]]
    assert {event["source"]["kind"] for event in project.events() if "source" in event} == {
        "socrata"
    }
    validate(snapshot, "snapshot")
    validate_outputs(project)


def test_short_pages_repeats_and_keyless_rows_lose_nothing_else(serve, workspace):
    data = Dataset([*rows(20), {"n": "0003", "kind": "cat"}, {"kind": "?"}, {"n": 7.0}], most=6)
    site = serve({PATH: data})
    project = workspace.project(site, feeds={"calls": feed(site, select="kind")})

    project.crawl("socrata").expect(0, "21 records", "Left out 1 row", "1 row repeated")
    assert project.json("data/calls/current.json")["records"][3]["fields"]["kind"] == "cat"

    def losing_a_row_a_page(visit):
        reply, data.rows = data(visit), data.rows[1:]
        stamp = {"Last-Modified": f"Mon, 01 Jun 2026 10:00:{59 - len(data.rows)} GMT"}
        return Reply(reply.body, content_type=reply.content_type, headers=stamp)

    site.routes[PATH] = losing_a_row_a_page
    project.crawl("socrata", dry_run="true").expect(0, "changed while it was read", "0 removed")
    site.routes[PATH] = data

    before, data.rows = published(project), [*rows(20), {"n": "new"}]
    project.crawl("socrata", dry_run="true").expect(0, "1 added, 1 updated, 1 removed")
    assert published(project) == before
    project.crawl("socrata").expect(0)
    latest = project.json("data/calls/changelog.json")[-3:]
    assert [(e["event"], e["id"]) for e in latest] == [
        ("updated", "0003"),
        ("removed", "7"),
        ("added", "new"),
    ]


@pytest.mark.long
def test_broken_feeds_keep_their_files_and_do_not_stop_a_sound_one(serve, workspace):
    release, good = threading.Event(), Dataset(rows(60))
    breaks = {
        "bad": (error(400, "query", "No such column: x"), 'said: "No such column: x"'),
        "html": ("<h1>Maintenance</h1>", "not a JSON array"),
        "object": (error(200, "internal", "Out of order"), "Out of order"),
        "empty": (Dataset([]), "gave 0 rows where 60"),
        "renamed": (Dataset([{"number": "1"}]), "have no 'n'"),
        "stuck": (Reply('[{"n": "1"}]', content_type="application/json"), "ignores $offset"),
        "late": (lambda v: good(v) if v.query["$offset"] == "0" else Reply(status=500), "60 fail"),
        "pending": (error(202, "accepted", "Working"), "still preparing"),
        "limited": (error(429, "throttled", "Slow down"), "limiting requests"),
        "slow": (lambda _: release.wait(30) and None, "time box of 0.5 seconds"),
    }
    names = [*breaks, "sound"]
    site = serve({f"/resource/{name}.json": good for name in names})
    project = workspace.project(site, feeds={n: feed(site, dataset=n, patience=2) for n in names})
    project.crawl("socrata").expect(0)
    before = published(project)
    site.routes |= {f"/resource/{name}.json": route for name, (route, _) in breaks.items()}
    site.routes["/resource/sound.json"] = Dataset(rows(61))
    project.configure(feeds={"slow": feed(site, dataset="slow", time_box_seconds=0.5)})
    site.visits.clear()

    result = project.crawl("socrata", *BRISK)
    release.set()

    result.expect(0, *(phrase for _, phrase in breaks.values()))
    changed = {file.parent.name for file, was in before.items() if file.read_bytes() != was}
    assert changed == {"sound"}
    assert site.hits("/resource/pending.json") == site.hits("/resource/limited.json") == 3
    project.crawl("socrata", source="empty", on_refusal="fail").expect(3, "refused")
    project.crawl("socrata", source="empty", accept_shrink="true").expect(0, "Let through")
    assert "where 60" in project.runs()[-1]["outputs"]["accepted_shrink"]
    assert ids(project, "empty") == []


def test_202_and_429_are_waited_out_and_a_fresh_feed_is_left_alone(serve, workspace):
    data = Dataset(rows(3))
    data.delays = [202, 429, 202]
    site = serve({PATH: data})
    project = workspace.project(site, feeds={"calls": feed(site, min_refresh_minutes=30)})

    project.crawl("socrata", *BRISK).expect(0, "3 records")
    project.crawl("socrata").expect(0, "not due")
    assert len(site.visits) == 5
    project.crawl("socrata", min_refresh_minutes=0).expect(0, "3 records")


def test_a_token_reaches_its_portal_and_nothing_else(serve, workspace):
    other = serve({PATH: Dataset(rows(2))})
    site = serve(
        {
            PATH: lambda v: Reply(status=302, headers={"Location": other.url(v.target)}),
            "/resource/echo.json": error(403, "permission_denied", f"{TOKEN} is not valid"),
        }
    )
    feeds = {
        "calls": feed(site),
        "echo": feed(site, dataset="echo"),
        "own": feed(other, token_env="OTHER_TOKEN"),
    }
    project = workspace.project(site, feeds=feeds)

    result = project.crawl("socrata", "-L", "DEBUG", env={"SOCRATA_APP_TOKEN": TOKEN})

    result.expect(0, "[app token] is not valid", "OTHER_TOKEN is not set")
    assert ids(project) == ["0000", "0001"]
    assert {visit.headers["X-App-Token"] for visit in site.visits} == {TOKEN}
    assert {visit.headers["X-App-Token"] for visit in other.visits} == {None}
    files = (file for file in workspace.root.rglob("*") if file.is_file())
    assert not [file for file in files if TOKEN.encode() in file.read_bytes()]


def test_rows_that_age_out_of_the_window_are_no_shrinkage(serve, workspace):
    data = Dataset([row | {"at": days_ago(5 if n else 1)} for n, row in enumerate(rows(80))])
    site = serve({PATH: data})
    project = workspace.project(site, feeds={"calls": feed(site, date_field="at", window_days=9)})
    project.crawl("socrata").expect(0, "80 records")

    project.crawl("socrata", window_days=3).expect(0, "79 removed")
    data.rows = []
    with Receiver() as monitor:
        project.workspace.environment[PING_VARIABLE] = monitor.address
        project.crawl("socrata", "-L", "ERROR", window_days=3).expect(0, "refused")
        assert monitor.pings() == ["start", "3"]
    assert ids(project) == ["0000"]


def test_a_killed_run_resumes_at_its_page_with_the_same_window(serve, workspace):
    data, release = Dataset([row | {"at": days_ago(1)} for row in rows(9)]), threading.Event()
    site = serve({PATH: lambda v: (v.query["$offset"] == "0" or release.wait(30)) and data(v)})
    keys = feed(site, date_field="at", window_days=9, page_size=3)
    project = workspace.project(site, feeds={"calls": keys})
    running = project.start("socrata")
    until(lambda: len(site.visits) == 2)
    running.signal().wait()
    release.set()
    second = now().second
    until(lambda: now().second != second)

    project.crawl("socrata").expect(0, "Resuming", "9 records")

    assert [visit.query["$offset"] for visit in site.visits] == ["0", "3", "3", "6", "9"]
    assert len({visit.query["$where"] for visit in site.visits}) == 1


def test_a_wrong_feed_is_named_before_any_request(serve, workspace):
    site = serve()
    wrong = feed(site, window_days=3, timezone="Mars/Base", dataset="../x")
    project = workspace.project(site, feeds={"calls": wrong})

    project.crawl("socrata").expect(2, "needs date_field", "not a time zone", "calls.dataset")
    assert not site.visits


@pytest.mark.parametrize(
    ("expected", "found", "refused"),
    [(100, 50, False), (100, 49, True), (49, 1, False), (50, 1, True), (1, 0, True), (0, 0, False)],
)
def test_shrinkage_is_refused_below_half_and_emptiness_always(expected, found, refused):
    if refused:
        with pytest.raises(Refusal, match="accept_shrink"):
            socrata.check_size(spec(), expected, found)
    else:
        socrata.check_size(spec(), expected, found)
    socrata.check_size(spec(min_row_share=0), expected, found)


def test_a_tenth_of_the_rows_may_lack_the_key():
    socrata.check_keys(spec(), 100, 10)
    with pytest.raises(Refusal, match="11 of 100"):
        socrata.check_keys(spec(), 100, 11)


@pytest.mark.parametrize(
    ("keys", "sent"),
    [
        ({}, None),
        ({"key": ":id"}, "*,:id"),
        ({"select": "a, `n`"}, "a, `n`"),
        ({"select": "a || 'x' AS n"}, "a || 'x' AS n"),
        ({"select": "coalesce(a, n, b) AS c", "date_field": "at"}, "coalesce(a, n, b) AS c,n,at"),
    ],
)
def test_the_key_is_selected_once(keys, sent):
    query = parse_qs(urlsplit(socrata.page_url(spec(**keys), None, 0)).query)
    assert query.get("$select", [None]) == [sent]


def test_the_window_is_local_time_and_binds_the_whole_condition():
    keys = spec(where="a='&#+' OR b", date_field="at", window_days=1, timezone="America/Chicago")
    since = socrata.window_start(keys, datetime(2026, 7, 2, 12, tzinfo=UTC))
    query = parse_qs(urlsplit(socrata.page_url(keys, since, 0)).query)
    assert query["$where"] == ["(a='&#+' OR b) AND at >= '2026-07-01T07:00:00'"]


@given(st.binary() | st.text('[]{}",:1n').map(str.encode))
def test_any_body_is_rows_or_nothing(body):
    assert all(isinstance(row, dict) for row in socrata.read_rows(body) or ())
    assert isinstance(socrata.complaint(body), str | None)


def test_soda3_posts_its_query_page_by_page_and_needs_a_token(serve, workspace):
    def query(visit):
        asked = json.loads(visit.body)
        assert visit.headers["X-App-Token"] == TOKEN
        assert asked["query"] == "SELECT * WHERE kind = 'dog' ORDER BY :id"
        number, size = asked["page"]["pageNumber"], asked["page"]["pageSize"]
        return Reply(json.dumps(rows(5)[(number - 1) * size :][:size]), 200, "application/json")

    site = serve({"/api/v3/views/abcd-1234/query.json": query})
    calls = feed(site, api="soda3", page_size=2, where="kind = 'dog'")
    project = workspace.project(site, feeds={"calls": calls})
    workspace.environment.pop("SOCRATA_APP_TOKEN", None)
    project.crawl("socrata").expect(2, "needs an app token")
    workspace.run("crawl", "socrata", "shop", env={"SOCRATA_APP_TOKEN": TOKEN}).expect(0)
    assert ids(project) == [row["n"] for row in rows(5)]
