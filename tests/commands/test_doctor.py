import shutil
import subprocess

import pytest

from crawler.ladder.browsers.install import find_browser, remedy
from tests.support.faults import loop_starts_no_subprocess

NO_BROWSER = {"TIERCRAWL_BROWSER": "no-such-browser"}


def test_a_sound_setup_passes_and_no_site_is_asked(serve, workspace, postgres):
    site = serve()
    project = workspace.project(site, ladder={"max_tier": "fetch"})
    said = project.command(
        "doctor", env={"TIERCRAWL_DATABASE_URL": postgres}, prepare=loop_starts_no_subprocess
    )
    said.expect(0, "ran a script", "tables are up to date", "cannot receive mail")
    assert site.visits == []


def test_every_fault_is_shown_with_its_remedy(serve, workspace):
    workspace.project(serve(), "nameless", contact_email="nobody")
    project = workspace.project(serve())
    (project.root / "inbox").touch()
    (project.root / "_state").mkdir()
    (project.root / "_state" / "state.sqlite3").write_text("no database " * 100)
    said = workspace.run("doctor", env={"TIERCRAWL_BROWSER": shutil.which("false")})
    said.expect(1, "contact_email", "Make it a folder", "Move it away", "would not start")
    assert said.out.count("fault   ") == 4


def test_a_missing_browser_is_a_fault_only_where_one_may_be_needed(serve, workspace):
    project = workspace.project(serve())
    project.command("doctor", env=NO_BROWSER).expect(0, "warning browser")
    project.configure(ladder={"max_tier": "fetch"})
    project.command("doctor", env=NO_BROWSER).expect(1, "Correct or unset it")


def test_a_project_that_is_named_as_our_package_is_noticed(serve, workspace):
    project = workspace.project(serve())
    for name in ("scrapy.cfg", "crawler/settings.py", "templates/page.html"):
        (workspace.root / name).parent.mkdir(exist_ok=True)
        (workspace.root / name).touch()
    said = project.command("doctor", env=NO_BROWSER).expect(0, "package `crawler`")
    assert "`templates`" not in said.out


@pytest.mark.skipif(not find_browser(), reason="it would download a browser")
def test_the_command_that_gets_a_browser_runs_as_printed_and_keeps_one_that_works(tmp_path):
    (tmp_path / "crawler.py").touch()  # a user's own, which must not be taken for ours
    command = remedy().partition("run: ")[2]
    said = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True)
    assert (said.returncode, said.stdout) == (0, f"Browser: {find_browser()}\n")
