"""A real PostgreSQL in a temporary folder, on loopback."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import psycopg
import pytest

from tests.support.cli import until
from tests.support.ports import reserved_port
from tests.support.systems import LINUX


def programs():
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    assert found[-1], "The tests need PostgreSQL. Run: make programs"
    return Path(found[-1]).parent


class Cluster:
    def __init__(self, folder, host, port):
        self.host, self.port = host, port
        self._folder = folder
        self._numbers = count()
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(folder, self._user)
        self._run("initdb", "--no-sync", "--auth=trust", "--username=tiercrawl", "--encoding=UTF8")
        Path(folder, "data", "pg_hba.conf").write_text("host all all samenet trust")

    def start(self):
        options = f"-p {self.port} -c listen_addresses={self.host} -k {self._folder} -c fsync=off"
        self._run("pg_ctl", "start", "--wait", "-l", f"{self._folder}/log", "-o", options)

    def restart(self):
        """As an administrator would: sessions are ended in good order."""
        self._run("pg_ctl", "restart", "--mode=fast", "--wait", "-l", f"{self._folder}/log")

    def stop(self):
        self._run("pg_ctl", "stop", "--mode=immediate")

    def new_database(self):
        """Its URL."""
        name = f"test{next(self._numbers)}"
        server = f"postgresql://tiercrawl@{self.host}:{self.port}"
        sql(f"{server}/postgres", f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def _run(self, program, *arguments):
        command = [programs() / program, "-D", f"{self._folder}/data", *arguments]
        subprocess.run(command, check=True, user=self._user, cwd="/", stdout=subprocess.DEVNULL)


@contextmanager
def cluster(host="127.0.0.1"):
    if not LINUX:
        pytest.skip("needs Linux: the tests start PostgreSQL from its packages")
    with tempfile.TemporaryDirectory() as folder, reserved_port() as port:
        running = Cluster(folder, host, port)
        running.start()
        try:
            yield running
        finally:
            running.stop()


@contextmanager
def pgbouncer(server):
    """Run PgBouncer in session mode before a cluster, and yield its port."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    assert program, "The tests need PgBouncer. Run: make programs"
    with tempfile.TemporaryDirectory() as folder, reserved_port() as port:
        Path(folder).chmod(0o755)
        Path(folder, "users").write_text('"tiercrawl" ""\n')
        Path(folder, "ini").write_text(
            f"[databases]\n* = host={server.host} port={server.port}\n"
            f"[pgbouncer]\nlisten_addr = {server.host}\nlisten_port = {port}\nunix_socket_dir =\n"
            f"pool_mode = session\nauth_type = trust\nauth_file = {folder}/users\n"
        )
        user = "nobody" if os.geteuid() == 0 else None
        with subprocess.Popen([program, "--quiet", f"{folder}/ini"], user=user, cwd="/") as process:
            try:
                ready = [programs() / "pg_isready", "-q", "-h", server.host, "-p", str(port)]
                until(lambda: subprocess.run(ready, check=False).returncode == 0)
                yield port
            finally:
                process.kill()


def sql(url, query):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(query)
        return cursor.fetchall() if cursor.description else None
