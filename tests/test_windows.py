"""Launchers, files that are open elsewhere, code pages and shells, as Windows has them."""

import os
import subprocess
import sys

import pytest

from crawler import processes
from crawler.errors import plain
from crawler.formats.files import write_atomically
from crawler.mcp_server.crawls import Crawls
from tests.support import windows
from tests.support.pages import page, product
from tests.support.systems import POSIX


@pytest.mark.programs
def test_a_crawl_that_a_launcher_started_is_found(serve, workspace, monkeypatch, tmp_path):
    workspace.project(serve({"/": page(product())}))
    monkeypatch.setenv("TIERCRAWL_WORKSPACE", str(workspace.root))
    monkeypatch.setattr(sys, "executable", windows.launcher(tmp_path))
    crawls = Crawls({})
    run_id = crawls.start_crawl("shop")["run_id"]
    assert crawls.follow_crawl("shop", run_id, 50)["published"]


@pytest.mark.programs
def test_a_worker_knows_its_leader_through_a_launcher_and_is_killed_with_it(tmp_path):
    code = (
        "import os, sys; from crawler.processes import descends_from as d; "
        f"print(d({os.getpid()}), d(int(input())), flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    line = [windows.launcher(tmp_path), "-c", code]
    with processes.start(line, **pipes) as worker, processes.start(line, **pipes) as stranger:
        worker.stdin.write(b"%d\n" % stranger.pid)
        worker.stdin.flush()
        assert worker.stdout.readline().split() == [b"True", b"False"]
        for each in (worker, stranger):
            processes.wait_or_kill(each, 0)
        assert worker.stdout.read() == b""  # which ends only once the launcher's child is gone


@pytest.mark.parametrize(
    ("word", "spelt"),
    [
        ("project=shop", "project=shop"),
        (r"urls_file=C:\lists\a.txt", r"urls_file=C:\lists\a.txt"),
        ("urls=/a,/b?c=1&d=2", '"urls=/a,/b?c=1&d=2"'),
        ("C:\\My lists\\", '"C:\\My lists\\\\"'),
        ("/p/$", '"/p/$"'),
        ('/$(a)"&`b', '"/`$(a)""&``b"'),
        ("", '""'),
    ],
)
def test_a_command_is_quoted_for_cmd_and_powershell(word, spelt):
    assert processes.command_line(["tiercrawl", word], "win32") == f"tiercrawl {spelt}"


@pytest.mark.parametrize("refusals", [2, 99])
def test_a_brief_hold_is_waited_out_and_a_long_one_is_named(tmp_path, monkeypatch, refusals):
    (path := tmp_path / "report.html").write_bytes(b"old")
    replace, pauses = os.replace, []

    def held(partial, target):
        if len(pauses) < refusals:
            raise windows.sharing_violation(partial, str(target))
        replace(partial, target)

    monkeypatch.setattr(os, "replace", held)
    monkeypatch.setattr("time.sleep", pauses.append)
    if refusals == 2:
        write_atomically(path, b"new")
    else:
        with pytest.raises(PermissionError) as refused:
            write_atomically(path, b"new")
        assert f"{path}. If it is open in a program" in str(plain(refused.value))
    assert path.read_bytes() == (b"new" if refusals == 2 else b"old")
    assert os.listdir(tmp_path) == [path.name]  # noqa: PTH208


def test_a_findings_workbook_that_is_open_costs_a_crawl_nothing(serve, workspace):
    project = workspace.project(serve({"/": page(product())}), urls=["/"])
    project.crawl("scrapling").expect(0)
    before = (held := project.file("outputs/reports/*-findings.xlsx")).read_bytes()
    holding = {"env": {windows.HELD: "*-findings.xlsx"}, "prepare": windows.holding}
    with held.open("rb"):
        said = project.crawl("scrapling", **(holding if POSIX else {}))
    said.expect(0, f"{held.name} is open in another program")
    first, second = (project.root / run["outputs"]["findings_workbook"] for run in project.runs())
    assert (first, first.read_bytes()) == (held, before)
    assert second.is_file()
    assert second != held


@pytest.mark.programs
@pytest.mark.parametrize(("program", "code_page"), [("crawler.cli", "cp437"), ("scrapy", "cp932")])
def test_a_pipe_gets_utf8_whatever_the_code_page(tmp_path, program, code_page):
    environment = os.environ | {
        "PYTHONIOENCODING": code_page,
        "SCRAPY_SETTINGS_MODULE": "crawler.settings",
        "TIERCRAWL_WORKSPACE": str(tmp_path / "Łódź €"),
    }
    line = [sys.executable, "-m", program, "init", "shop", "--domain", "https://shop.example"]
    ran = subprocess.run([*line, "--contact", "a@b.org"], env=environment, capture_output=True)
    assert ran.returncode == 0, ran.stderr
    assert "Łódź €" in ran.stdout.decode()
