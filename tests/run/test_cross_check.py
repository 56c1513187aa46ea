import csv
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.demo.server import Reply
from crawler.services.dataforseo import Answer
from tests.support import dataforseo
from tests.support.dataforseo import CREDENTIALS, PASSWORD, PRICE, TOKEN, DataForSeo
from tests.support.outputs import validate_outputs
from tests.support.pages import page, product
from tests.support.systems import KILLED

PATHS = ["/p/1/", "/p/2"]
ON = ("-a", "cross_validate_dfs=true")
CONFIRMED = "(DFS confirmed live)"
NOT_ECHOED = "(DFS did not echo live — verify rendering)"


@pytest.fixture
def service(serve):
    return DataForSeo(serve)


@pytest.fixture
def project(serve, workspace, service):
    for name in CREDENTIALS:
        workspace.environment.pop(name, None)
    site = serve({"*": page(product()), "/bare": page()})
    block = {"base_url": service.site.origin}
    project = workspace.project(site, urls=[*PATHS, "/bare"], dataforseo=block)
    project.crawl("scrapling").expect(0)
    return project


def check(project, env=CREDENTIALS, **options):
    return project.command("audit", *ON, env=env, **options)


def costs(project):
    return [event["cost"] for event in project.events() if "cost" in event]


def notes(project):
    return [note for row in project.sheet() for note in (CONFIRMED, NOT_ECHOED) if note in row[4]]


def step(project):
    steps = {step["name"]: step["status"] for step in project.runs()[-1]["steps"]}
    return steps["optional_dfs_cross_check"]


def test_a_check_adds_notes_and_logs_its_cost_and_changes_nothing_else(project, service):
    before = project.sheet()
    service.types["/p/2"] = []
    result = check(project).expect(0, "2 of 2 pages checked")

    assert project.sheet() == [
        (*row[:4], f"{row[4]} {note}".strip())
        for row, note in zip(before, (CONFIRMED, NOT_ECHOED), strict=True)
    ]
    assert service.charged == PATHS
    assert [(c["credits"], c["usd"]) for c in costs(project)] == [(3, PRICE), (0, 0)] * 2
    kept = project.json("inbox/dfs/*-instant_pages-schema-shop.json")
    assert json.loads(kept["body"])["cost"] == PRICE
    validate_outputs(project)
    written = b"".join(f.read_bytes() for f in project.files("**/*") if f.is_file())
    for secret in (PASSWORD, TOKEN):
        assert secret.encode() not in written + result.err.encode()

    project.command("audit").expect(0)
    assert (project.sheet(), step(project), service.charged) == (before, "skipped", PATHS)


def test_over_budget_waits_and_approval_skips_or_runs_the_check(project, service):
    project.configure(dataforseo={"budget_credits_per_day": 6})
    check(project).expect(0)
    check(project).expect(3, "awaiting approval", "6 were spent", "tiercrawl approve")
    assert project.runs()[-1]["status"] == step(project) == "awaiting_approval"
    project.command("approve").expect(0, "cross-check was skipped")
    assert "cross-check was skipped" in project.report("schema-audit.md")
    assert (service.charged, step(project), notes(project)) == (PATHS, "skipped", [])

    check(project).expect(3)
    project.configure(dataforseo={"budget_credits_per_day": 12})
    project.command("approve").expect(2, "DATAFORSEO_LOGIN")
    project.command("approve", env=CREDENTIALS).expect(0)
    assert (service.charged, step(project), notes(project)) == (PATHS * 2, "done", [CONFIRMED] * 2)


def test_an_export_is_checked_on_approval_and_each_of_several_types_must_be_seen(project, service):
    url = project.json("project.config.json")["domain"] + "/exported"
    markup = json.dumps({"@context": "https://schema.org", "@type": ["Product", "Car"]})
    export = project.root / "sf-exports" / "2026-01-05" / "raw" / "structured_data_all.csv"
    export.parent.mkdir(parents=True)
    with export.open("w", newline="") as file:
        csv.writer(file).writerows([("Address", "JSON-LD"), (url, markup)])
    project.configure(dataforseo={"budget_credits_per_day": 2})
    project.command("audit", "--sf", *ON, env=CREDENTIALS).expect(3, "3 credits")
    project.configure(dataforseo={"budget_credits_per_day": 3})
    project.command("approve", env=CREDENTIALS).expect(0, "1 of 1 page checked")
    assert (service.charged, notes(project)) == (["/exported"], [NOT_ECHOED])


def test_a_check_that_cannot_be_made_is_refused_before_any_work(project, service):
    check(project, env={"DATAFORSEO_LOGIN": "a"}).expect(2, "no DATAFORSEO_PASSWORD")
    project.crawl("scrapling", cross_validate_dfs="true").expect(2, "tiercrawl audit shop")
    assert (len(project.runs()), service.site.visits) == (1, [])


def test_failed_calls_are_told_and_what_was_paid_for_is_kept(project, service):
    check(project, env=CREDENTIALS | {"DATAFORSEO_PASSWORD": "wrong"}).expect(3, "40100")
    service.errors["/p/2"] = (40200, "Payment Required.")
    check(project).expect(3, "40200 Payment Required")
    service.errors["/p/2"] = (40503, "POST Data Is Invalid.")
    service.busy = 1  # for the first page, which is then asked for again
    check(project).expect(0, "did not check 1 page", "40503")
    assert (service.charged, notes(project)) == (PATHS[:1], [CONFIRMED])
    assert sum(cost["credits"] for cost in costs(project)) == 3


def test_a_redirect_is_not_followed_and_an_echoed_password_is_not_kept(project, service, serve):
    elsewhere = serve()
    moved = Reply(f"{PASSWORD} {TOKEN}", 302, headers={"Location": elsewhere.url("/")})
    service.site.routes = {"*": moved}
    check(project).expect(3, "HTTP 302")
    assert (elsewhere.visits, project.json("inbox/dfs/*")["body"]) == ([], "[hidden] [hidden]")


def test_a_run_killed_between_a_reply_and_its_event_pays_once(project, service):
    killed = check(project, prepare=dataforseo.die_before_the_first_cost_is_logged)
    assert (killed.code, costs(project)) == (KILLED, [])
    check(project).expect(0, "Resuming")
    assert (service.charged, notes(project)) == (PATHS, [CONFIRMED] * 2)
    assert sum(cost["usd"] for cost in costs(project)) == 2 * PRICE


def test_a_run_killed_while_it_waits_for_a_reply_does_not_ask_again(project, service):
    service.on_charge = lambda: running.signal()
    running = project.workspace.start("audit", "shop", *ON, env=CREDENTIALS)
    assert running.wait().code == KILLED
    service.on_charge = lambda: None
    check(project).expect(0, "the reply never came")
    assert service.charged == PATHS
    assert sum(cost["credits"] for cost in costs(project)) == 6


ANY_JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["types", "fields", "status_code"]), inner)
    ),
)


@given(ANY_JSON)
def test_a_type_is_read_whatever_stands_beside_it(junk):
    info = {"types": ["https://schema.org/Product"], "fields": [junk, {"types": ["Offer"]}]}
    result = {"items": [{"inspection_info": info}, junk, {"inspection_info": junk}]}
    body = {"status_code": 20000, "tasks": [{"status_code": 20000, "result": [result]}]}
    assert {"Product", "Offer"} <= set(Answer(200, json.dumps(body)).types())
    assert Answer(200, json.dumps(junk)).problem
