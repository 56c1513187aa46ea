"""A real Scrapyd on loopback, in an environment without tiercrawl, so that the egg is what runs.

with scrapyd(tmp_path / "node", TIERCRAWL_WORKSPACE=workspace.root) as node:
    node.schedule("site", project_slug="shop").wait().expect(0, "5 of 5")
"""

import atexit
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from tests.support.cli import Result, until
from tests.support.installs import clean_environment, copy_checkout, dependencies_only, run
from tests.support.ports import reserved_port
from tests.support.systems import KILL

PROJECT = "tiercrawl"
DEPLOY = (sys.executable, "-m", "scrapyd_client.deploy")
_CONFIG = "[scrapyd]\nbind_address = 127.0.0.1\nhttp_port = {}\npoll_interval = 0.1\n"
_direct = build_opener(ProxyHandler({}))


@cache
def _scratch():
    folder = Path(tempfile.mkdtemp(prefix="tiercrawl-scrapyd-"))
    atexit.register(shutil.rmtree, folder)
    return folder


@cache
def _python():
    return dependencies_only(_scratch() / "venv", "scrapyd", "postgres")


@cache
def _egg():
    egg = _scratch() / "1.egg"
    run(*DEPLOY, "--debug", "--build-egg", egg, cwd=copy_checkout(_scratch() / "source")).expect(0)
    return egg


@contextmanager
def scrapyd(folder, *, deployed=True, **environment):
    """Unless `deployed` is false, the daemon already has the egg as the project `tiercrawl`."""
    (folder / "eggs").mkdir(parents=True)
    if deployed:
        (folder / "eggs" / PROJECT).mkdir()
        shutil.copy(_egg(), folder / "eggs" / PROJECT)
    # Scrapyd takes port 0 to mean no port.
    with reserved_port() as port, _daemon(folder, port, environment) as node:
        yield node


@contextmanager
def _daemon(folder, port, environment):
    (folder / "scrapyd.conf").write_text(_CONFIG.format(port))
    log = folder / "daemon.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            [_python(), "-m", "scrapyd"],
            cwd=folder,
            env=clean_environment() | {name: str(value) for name, value in environment.items()},
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    node = Node(f"http://127.0.0.1:{port}", folder, process)
    try:
        until(lambda: f"starting on {port}" in log.read_text() or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        yield node
    finally:
        node.kill()


class Node:
    def __init__(self, url, folder, process):
        self.url = url
        self.folder = folder
        self._process = process

    def get(self, endpoint, **query):
        return self._call(f"{endpoint}.json?{urlencode(query)}", None)

    def post(self, endpoint, **form):
        return self._call(f"{endpoint}.json", urlencode(form, doseq=True).encode())

    def _call(self, path, body):
        with _direct.open(f"{self.url}/{path}", body, timeout=90) as response:
            answer = json.load(response)
        assert answer["status"] == "ok", answer
        return answer

    def schedule(self, spider, **arguments):
        answer = self.post("schedule", project=PROJECT, spider=spider, **arguments)
        return Job(self, spider, answer["jobid"])

    def kill(self):
        """The daemon and its jobs at once, as when a machine loses power."""
        if self._process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, KILL)
            self._process.wait()


class Job:
    def __init__(self, node, spider, job_id):
        self._node = node
        self._log = node.folder / "logs" / PROJECT / spider / f"{job_id}.log"
        self.id = job_id

    def cancel(self):
        self._node.post("cancel", project=PROJECT, job=self.id)
        return self

    def wait(self):
        """The job's log, and the exit code that its last line gives."""
        until(self._finished, 150)
        log = self._log.read_text() if self._log.exists() else ""
        ending = re.search(r"Exit code (\d+) \(.+\)\.\n\Z", log)
        assert ending, log + (self._node.folder / "daemon.log").read_text()[-3000:]
        return Result(int(ending[1]), "", log)

    def _finished(self):
        time.sleep(0.1)
        return self._node.get("status", job=self.id)["currstate"] == "finished"
