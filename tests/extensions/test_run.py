import signal
import threading

import pytest

from tests.support.cli import read_lines, until
from tests.support.outputs import validate_outputs
from tests.support.pages import page, product
from tests.support.systems import KILL, KILLED, needs_posix

PATHS = [f"/p/{number}" for number in range(12)]


@pytest.fixture
def stalled(serve, workspace):
    """A crawl that has all its pages but the last, which the site holds back until `release`."""
    release = threading.Event()

    def hold_back(_visit):
        release.wait(60)
        return page(product())

    site = serve({"*": page(product()), PATHS[-1]: hold_back})
    project = workspace.project(site, urls=PATHS)
    running = project.start("scrapling")
    until(lambda: site.hits(PATHS[-1]))
    until(lambda: project.sql("SELECT count(*) FROM frontier WHERE done") == [(len(PATHS) - 1,)])
    yield site, project, running, release
    release.set()


@pytest.mark.parametrize(
    ("number", "code", "status"),
    [pytest.param(signal.SIGINT, 130, "paused", marks=needs_posix), (KILL, KILLED, "running")],
)
@pytest.mark.long
@pytest.mark.smoke
def test_the_same_command_resumes_and_fetches_only_what_was_in_flight(
    stalled, number, code, status
):
    site, project, running, release = stalled
    running.signal(number).wait().expect(code)
    assert project.runs()[0]["status"] == status
    release.set()

    project.crawl("scrapling", "-O", "items.jsonl", _job="7").expect(0, "Resuming")

    assert [site.hits(path) for path in PATHS] == [1] * 11 + [2]
    assert [run["status"] for run in project.runs()] == ["done"]
    assert len(project.responses()) == len(project.staging()) == len(PATHS)
    assert len(read_lines(project.workspace.root / "items.jsonl")) == len(PATHS)
    assert {row[2] for row in project.sheet()} == {"12 URLs"}
    validate_outputs(project)


def test_other_arguments_start_afresh_and_the_old_pages_stay_in_the_inbox(stalled):
    _, project, running, _ = stalled
    running.signal().wait()

    project.crawl("scrapling", urls=PATHS[0]).expect(0, "Started afresh")

    assert [run["status"] for run in project.runs()] == ["failed", "done"]
    assert len(project.responses()) == 11 + 1


def test_a_run_left_for_days_is_not_resumed(stalled):
    _, project, running, release = stalled
    running.signal().wait()
    release.set()
    project.sql("UPDATE ingest_runs SET updated_at = '2020-01-01T00:00:00.000000Z'")
    project.crawl("scrapling").expect(0, "more than 24 hours ago")


def test_a_second_run_of_the_source_exits_5_and_names_the_first(stalled):
    _, project, running, release = stalled
    project.crawl("scrapling").expect(5, project.runs()[0]["run_id"], f"process {running.pid}")
    release.set()
    running.wait().expect(0)


@pytest.mark.long
def test_a_resumed_run_appends_each_item_once(serve, workspace):
    release = threading.Event()
    site = serve({"*": page(product()), "/slow": lambda _: release.wait(60) and page()})
    project = workspace.project(site, urls=[*PATHS, "/slow"])
    feed = workspace.root / "items.jsonl"
    feed.write_text('{"url": "older"}\n')
    running = project.start("scrapling", "-o", feed.name)
    until(lambda: site.hits("/slow"))
    until(lambda: project.sql("SELECT count(*) FROM frontier WHERE done") == [(len(PATHS),)])
    running.signal(signal.SIGINT).wait().expect(130)
    release.set()

    project.crawl("scrapling", "-o", feed.name).expect(0)

    assert len(read_lines(feed)) == 1 + len(PATHS) + 1
    statuses = [event["status"] for event in project.events() if "status" in event]
    assert statuses == ["running", "paused", "running", "done"]


def test_a_feed_that_cannot_be_written_is_refused_before_any_request(serve, workspace):
    site = serve()
    (workspace.root / "taken").touch()
    project = workspace.project(site, urls=PATHS)
    project.crawl("scrapling", "-O", "taken/items.jsonl").expect(2, "cannot be written")
    assert not site.visits
