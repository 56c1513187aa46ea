import os
import subprocess
import sys
from importlib import import_module
from pkgutil import iter_modules

import pytest

from crawler import commands
from crawler.cli import summary
from tests.support.systems import needs_posix


def test_the_overview_gives_each_command_the_summary_that_scrapy_gives_it():
    for module in iter_modules(commands.__path__):
        command = import_module(f"crawler.commands.{module.name}").Command()
        assert summary(module.name) == command.short_desc()


@pytest.mark.programs
@pytest.mark.parametrize(
    ("words", "slow"),
    [("--help", {"scrapy"}), ("crawl --help", {"crawler.config.project", "sqlalchemy"})],
)
def test_help_imports_none_of_the_work(words, slow):
    command = [sys.executable, "-X", "importtime", "-m", "crawler.cli", *words.split()]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert imported & {"crawler.errors", *slow} == {"crawler.errors"}


def test_the_bare_command_lists_our_commands_and_not_scrapys(workspace):
    result = workspace.run().expect(0, "Usage: tiercrawl COMMAND", "Create a project")
    assert "genspider" not in result.out


def test_a_mistyped_command_gets_the_nearest_one(workspace):
    workspace.run("crwal", "site").expect(2, "no command 'crwal'. Did you mean 'crawl'?")


def test_scrapys_commands_still_run(workspace):
    workspace.run("list").expect(0, "scrapling")


def test_a_forgotten_dash_a_is_named(workspace):
    workspace.run("crawl", "site", "project=shop").expect(2, "Put -a before each: -a project=shop")


@needs_posix
@pytest.mark.programs
@pytest.mark.parametrize(("words", "code"), [("--help", 0), ("status --check", 4)])
def test_a_command_keeps_its_exit_code_when_its_reader_has_gone(workspace, serve, words, code):
    workspace.project(serve({}), urls=["/gone"]).crawl("scrapling").expect(3)
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "crawler.cli", *words.split()]
    with os.fdopen(writing, "wb") as pipe:
        ended = subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE, cwd=workspace.root)
    assert ended.returncode == code
    assert b"pipe" not in ended.stderr
