"""Running real `tiercrawl` commands, each in a process of its own.

On Linux they are forked from one that has already imported Scrapy, which saves a second each.
"""

import json
import multiprocessing
import os
import runpy
import sqlite3
import subprocess
import sys
import time
from contextlib import chdir, closing
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import openpyxl
import pytest

from tests.support.inputs import ROOT
from tests.support.systems import KILL, LINUX, POSIX

_processes = multiprocessing.get_context("forkserver" if LINUX else "spawn")
_processes.set_forkserver_preload(["tests.support.preloaded"])
_numbers = count()
_OURS = "TIERCRAWL_", "GOOGLE_APPLICATION_CREDENTIALS"  # variables that no test inherits

CONTACT = "ops@shop.example"
QUICK = {
    "politeness": {"delay": 0, "concurrency": 8, "autothrottle": False},
    "ladder": {"max_tier": "get", "retries": 0},
}


def _main(module, arguments, folder, environment, log, prepare):
    if POSIX:
        os.setsid()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, suffix in ((1, ".out"), (2, ".err")):
        os.dup2(os.open(log.with_suffix(suffix), os.O_WRONLY | os.O_CREAT), descriptor)
    if not LINUX:  # a spawned process may have been given other streams, or none
        sys.stdout, sys.stderr = (os.fdopen(fd, "w", 1, "utf-8") for fd in (1, 2))
    sys.argv = ["tiercrawl", *arguments]
    if prepare:
        prepare()
    if module:
        sys.path.insert(0, str(folder))
        runpy.run_module(module, run_name="__main__", alter_sys=True)
    else:
        from crawler.cli import main

        main()


@dataclass
class Result:
    code: int
    out: str
    err: str

    def expect(self, code, *phrases):
        """Assert the exit code, that each phrase was said, and that no traceback was."""
        said = self.out + self.err
        assert self.code == code, said
        assert "Traceback" not in said, said
        for phrase in phrases:
            assert phrase in said, said
        return self


class Running:
    def __init__(self, process, log):
        self._process = process
        self._log = log
        self.pid = process.pid

    @property
    def alive(self):
        return self._process.is_alive()

    @property
    def err(self):
        """What it has written to standard error so far."""
        return self._log.with_suffix(".err").read_text("utf-8", "replace")

    def signal(self, number=KILL):
        if number != KILL and not POSIX:
            pytest.skip("needs POSIX: Windows can send another process no signal")
        if self.alive:
            os.kill(self.pid, number)
        return self

    def wait(self, seconds=120):
        self._process.join(seconds)
        late = self.alive
        self.signal()
        self._process.join()
        out, err = (self._log.with_suffix(suffix) for suffix in (".out", ".err"))
        result = Result(self._process.exitcode, out.read_text("utf-8"), err.read_text("utf-8"))
        assert not late, f"still running after {seconds} s:\n{result.err}"
        return result


class Workspace:
    """An empty folder in which to run commands."""

    def __init__(self, root):
        self.root = root
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith(_OURS)}
        self._started = []
        (root / "logs").mkdir(parents=True)

    def start(self, *arguments, env=None, prepare=None, module=None):
        """Start `tiercrawl`, or else `python -m module`.

        `prepare` is a function of `tests.support` for the process to call first.
        """
        log = self.root / "logs" / str(next(_numbers))
        for suffix in (".out", ".err"):
            log.with_suffix(suffix).touch()
        environment = self.environment | (env or {})
        process = _processes.Process(
            target=_main,
            args=(module, [*map(str, arguments)], self.root, environment, log, prepare),
        )
        with chdir(ROOT):  # from anywhere else, the fork server silently preloads nothing
            process.start()
        self._started.append(Running(process, log))
        return self._started[-1]

    def run(self, *arguments, **options):
        return self.start(*arguments, **options).wait()

    def project(self, site, /, slug="shop", **config):
        """A project on `site` that is quick: no delay, no retries, no browser."""
        project = Project(self, slug)
        project.root.mkdir(parents=True)
        required = {"project_id": slug, "domain": site.origin, "contact_email": CONTACT}
        (project.root / "project.config.json").write_text(json.dumps(required | QUICK))
        project.configure(**config)
        return project

    def close(self):
        for running in self._started:
            running.signal()


class Project:
    """Crawls a project, and reads its files as a user's script would."""

    def __init__(self, workspace, slug):
        self.workspace = workspace
        self.slug = slug
        self.root = workspace.root / "projects" / slug
        self.workbook = self.root / "master.xlsx"

    def configure(self, **changes):
        """Blocks are updated key by key."""
        config = self.json("project.config.json")
        for key, value in changes.items():
            config[key] = config.get(key, {}) | value if isinstance(value, dict) else value
        (self.root / "project.config.json").write_text(json.dumps(config))

    def start(self, spider, *flags, env=None, prepare=None, **arguments):
        named = {"project": self.slug} | arguments
        pairs = [word for name, value in named.items() for word in ("-a", f"{name}={value}")]
        return self.workspace.start("crawl", spider, *pairs, *flags, env=env, prepare=prepare)

    def crawl(self, spider, *flags, **arguments):
        return self.start(spider, *flags, **arguments).wait()

    def command(self, name, *arguments, **options):
        return self.workspace.run(name, self.slug, *arguments, **options)

    def files(self, pattern):
        return sorted(self.root.glob(pattern))

    def file(self, pattern):
        (only,) = self.files(pattern)
        return only

    def json(self, pattern):
        return json.loads(self.file(pattern).read_bytes())

    def report(self, name):
        return self.file(f"outputs/reports/*-{name}").read_text("utf-8")

    def staging(self, source="scrapling"):
        return self.json(f"_state/staging/{source}_*_{self.slug}.json")["rows"]

    def responses(self, source="scrapling"):
        parts = self.files(f"inbox/{source}/*.json")
        return [entry for part in parts for entry in json.loads(part.read_bytes())["responses"]]

    def runs(self):
        """Run records, oldest first."""
        records = (json.loads(file.read_bytes()) for file in self.files("_state/workflows/*.json"))
        return sorted(records, key=lambda record: record["started_at"])

    def events(self):
        return read_lines(self.root / "_state" / "events.jsonl")

    def sheet(self):
        with closing(openpyxl.load_workbook(self.workbook, read_only=True)) as book:
            rows = book["schema"].iter_rows(min_row=4, max_col=5, values_only=True)
            return [tuple(cell or "" for cell in row) for row in rows if any(row)]

    def sql(self, query):
        with closing(sqlite3.connect(self.root / "_state" / "state.sqlite3")) as database, database:
            return database.execute(query).fetchall()


def run_module(module, *arguments):
    """Run `python -m module` in an empty folder."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        return Workspace(Path(folder)).run(*arguments, module=module)


def start_afresh(module):
    """Replace a forked process with `python -m module`, which has nothing loaded. For `prepare`."""
    command = [sys.executable, "-m", module, *sys.argv[1:]]
    if POSIX:
        os.execv(sys.executable, command)
    sys.exit(subprocess.call(command))


def read_lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
