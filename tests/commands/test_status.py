import json
import shlex
import signal
import threading

import pytest

from crawler.formats.json_schemas import check
from tests.support.cli import until
from tests.support.pages import page, product
from tests.support.systems import KILL


def status(workspace, *arguments, code=0):
    printed = json.loads(workspace.run("status", *arguments, "--json").expect(code).out)
    check(printed, "status")
    return printed["projects"]


def only_source(workspace):
    ((source,),) = (project["sources"] for project in status(workspace))
    return source


def follow(workspace, command):
    return workspace.run(*shlex.split(command)[1:])


def test_a_source_is_ok_only_while_its_last_run_published(serve, workspace):
    project = workspace.project(serve({"/a": page(product()), "/b": page(product())}))
    project.crawl("scrapling", urls="/a,/b,/a,/gone").expect(0)
    source = only_source(workspace)
    assert source["last_status"] == "ok"
    counts = {"scraped": 2, "parsed": 2, "skipped": 0, "errors": 1}
    assert source["last_run"]["counts"] == counts | {"warnings": len(source["last_run"]["notices"])}

    project.crawl("scrapling", urls="/gone").expect(3)
    said = project.command("status").expect(0).out
    for phrase in ("scrapling: fail at", "exit code 3", "The only URL could not be fetched"):
        assert phrase in said


def test_a_waiting_run_comes_with_the_command_that_publishes_it(serve, workspace):
    project = workspace.project(serve({"*": page(product())}), approval="manual")
    project.crawl("scrapling", urls="/a").expect(0)
    project.command("status").expect(0, "no finished run", "is waiting for approval")

    follow(workspace, only_source(workspace)["open_runs"][0]["commands"]["approve"]).expect(0)

    source = only_source(workspace)
    assert (source["last_status"], source["open_runs"]) == ("ok", [])


@pytest.mark.parametrize(("number", "condition"), [(signal.SIGINT, "paused"), (KILL, "killed")])
@pytest.mark.long
def test_a_stopped_run_comes_with_the_command_that_resumes_it(serve, workspace, number, condition):
    release = threading.Event()

    def hold_back(_visit):
        release.wait(60)
        return page(product())

    site = serve({"*": page(product()), "/slow": hold_back})
    running = workspace.project(site).start("scrapling", urls="/a?b=1&c='2',/slow")
    try:
        until(lambda: site.hits("/slow"))
        (run,) = only_source(workspace)["open_runs"]
        assert (run["condition"], run["urls_known"], run["commands"]) == ("running", 2, {})
        running.signal(number).wait()
    finally:
        release.set()

    (run,) = only_source(workspace)["open_runs"]
    assert run["condition"] == condition
    follow(workspace, run["commands"]["resume"]).expect(0, f"Resuming run {run['run_id']}")


def test_broken_projects_hide_no_other_and_a_new_one_gets_no_database(serve, workspace):
    site = serve()
    corrupt, misspelt, new = (workspace.project(site, slug) for slug in ("a", "b", "c"))
    (corrupt.root / "_state").mkdir()
    (corrupt.root / "_state" / "state.sqlite3").write_text("not a database" * 100)
    misspelt.configure(approval="sometimes")

    workspace.run("status").expect(1, "is corrupt", "approval must be one of", "No runs yet")

    assert [bool(each["problem"]) for each in status(workspace, code=1)] == [True, True, False]
    assert new.files("*") == [new.root / "project.config.json"]


def test_an_empty_workspace_and_an_unknown_project_are_explained(workspace):
    workspace.run("status").expect(0, "There are no projects")
    assert status(workspace) == []
    assert workspace.run("status", "shop").expect(2, "There is no project 'shop'").out == ""
