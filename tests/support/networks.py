"""What lies between the machines of one crawl, its site and its database.

A test asks for a `prepare` function for each machine, and may then cut that machine off.
"""

import ctypes
import os
import secrets
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import pytest

from crawler.demo.server import Site
from tests.support.inputs import FULL_SIZE
from tests.support.postgres import cluster, sql
from tests.support.systems import KILLED

_HUB = "10.0.0.1"


class Loopback:
    """Every machine is this one, and is cut off by being killed."""

    exit_when_cut = KILLED

    def __init__(self, serve, database):
        self.serve, self.database = serve, database

    def sql(self, query):
        return sql(self.database, query)

    def machine(self, name):
        return None

    def cut(self, name, running):
        running.signal()


class Namespaces:
    """Each machine has a network stack of its own and one cable, to the site and the database.

    No cable leads to the host's network.
    """

    exit_when_cut = 1

    def __init__(self, stack):
        self._stack = stack
        self._prefix = f"tiercrawl-{secrets.token_hex(4)}-"
        self._machines = {}
        self._hub = self._add("hub")
        # A bridge with no address of its own takes a port's, which changes as machines come and go.
        switch = "link add name switch address 02:00:00:00:00:01 up type bridge"
        _ip(self._hub, switch, f"address add {_HUB}/24 dev switch")
        with _inside(self._hub):
            self.database = stack.enter_context(cluster(_HUB)).new_database()

    def serve(self, routes):
        with _inside(self._hub):
            return self._stack.enter_context(Site(routes, host=_HUB))

    def sql(self, query):
        with _inside(self._hub):
            return sql(self.database, query)

    def machine(self, name):
        if name not in self._machines:
            self._machines[name] = own = self._add(name)
            cable = f"type veth peer name eth0 netns {own}"
            _ip(self._hub, f"link add name {name} up master switch {cable}")
            address = f"10.0.0.{len(self._machines) + 1}/24"
            _ip(own, f"address add {address} dev eth0", "link set dev eth0 up")
        return partial(_enter, f"/run/netns/{self._machines[name]}")

    def cut(self, name, running):
        """Both ends of the cable stay up, so packets vanish and neither side is told."""
        _ip(self._hub, f"link set dev {name} nomaster")

    def _add(self, name):
        whole = self._prefix + name
        made = subprocess.run(["ip", "netns", "add", whole], capture_output=True, text=True)
        if made.returncode:
            pytest.skip(f"This machine allows no network namespaces: {made.stderr.strip()}")
        self._stack.callback(subprocess.run, ["ip", "netns", "delete", whole], check=True)
        _ip(whole, "link set dev lo up")
        return whole


@contextmanager
def namespaces():
    if not FULL_SIZE:
        pytest.skip("`make proof` runs it")
    if os.geteuid() or not shutil.which("ip"):
        pytest.skip("Network namespaces need root, and `ip` from iproute2.")
    with ExitStack() as stack:
        yield Namespaces(stack)


def _ip(namespace, *commands):
    script = "\n".join(commands)
    subprocess.run(["ip", "-n", namespace, "-batch", "-"], input=script, text=True, check=True)


def _enter(path):
    """It moves the calling thread alone. What that starts or opens afterwards stays there."""
    with Path(path).open() as file:
        assert ctypes.CDLL(None).setns(file.fileno(), 0) == 0


@contextmanager
def _inside(namespace):
    with Path("/proc/thread-self/ns/net").open() as home:
        _enter(f"/run/netns/{namespace}")
        try:
            yield
        finally:
            _enter(f"/proc/self/fd/{home.fileno()}")


def take_loopback_for_public():
    from crawler.ladder.politeness import url_policy

    url_policy.is_public = lambda address: True
