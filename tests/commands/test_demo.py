import pytest

from crawler.ladder.browsers.install import find_browser
from tests.support.cli import Project
from tests.support.outputs import validate_outputs
from tests.support.webhooks import Receiver


@pytest.mark.smoke
@pytest.mark.skipif(not find_browser(), reason="needs Chromium")
def test_the_demo_uses_all_three_tiers_and_names_the_files_to_open(workspace):
    with Receiver() as monitor:
        result = workspace.run("demo", env={"TIERCRAWL_PING_URL": monitor.address})
    result.expect(0, "projects/demo/master.xlsx")
    assert monitor.pings() == []

    project = Project(workspace, "demo")
    rows = project.staging()
    assert {row["tier_used"] for row in rows} == {"get", "fetch", "stealthy_fetch", None}
    assert [row["url"][-6:] for row in rows if row["status"] == "durur"] == ["/trade"]
    assert {"BLOCKED", "TODO", "EXISTS", "DONE"} == {row[1] for row in project.sheet()}
    assert len(result.err.partition("Run demo-")[2].partition("corrected")[0].splitlines()) < 16
    result.expect(
        0, "clicks are made up", "This page had 1,242 clicks in 28 days", '"dateModified": null,'
    )
    steps = {step["name"]: step["status"] for step in project.runs()[0]["steps"]}
    assert steps["open_session"] == steps["close_session"] == "done"
    validate_outputs(project)
    assert "3 pages worse: projects/demo/outputs/bad-deploy.html" in result.err
    assert "3 pages got worse" in (project.root / "outputs/bad-deploy.html").read_text("utf-8")
    assert len(project.runs()) == 1


@pytest.mark.smoke
@pytest.mark.long
def test_the_demo_gives_its_audits_on_a_machine_with_no_browser(workspace):
    result = workspace.run("demo", env={"TIERCRAWL_BROWSER": str(workspace.root / "none")})
    result.expect(0, "master.xlsx", "3 pages worse")
    project = Project(workspace, "demo")
    assert {row["tier_used"] for row in project.staging()} == {"get", None}
    validate_outputs(project)


def test_the_demo_leaves_a_project_of_the_same_name_alone(serve, workspace):
    project = workspace.project(serve(), slug="demo")
    workspace.run("demo").expect(2, "left alone")
    assert project.json("project.config.json")["contact_email"] == "ops@shop.example"


@pytest.mark.long
def test_the_outlet_shows_each_kind_of_fault_that_no_single_node_shows(workspace):
    workspace.run("demo", "--site").expect(0)
    found = Project(workspace, "demo").sql("SELECT code, url FROM mart_findings")
    assert {(code, url.partition("/outlet")[2]) for code, url in found if url} >= {
        ("conflicting_entities", "/bench"),
        ("merchant_m7", "/stool"),
        ("not_visible", "/chair"),
        ("broken_image", "/desk"),
        ("bad_canonical", "/shelf"),
        ("blocked_for_google", "/private/chest"),
        ("soft_404", "/lamp"),
        ("bad_sitemap_entry", "/sold"),
        ("broken_link", ""),
        ("redirect_chain", ""),
    }
