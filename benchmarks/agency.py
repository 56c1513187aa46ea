"""Run a month of five recorded clients from `schedule`, and leave their reports to be read."""

import argparse
import os
import random
import sys
from contextlib import ExitStack
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from textwrap import indent
from typing import NamedTuple

import openpyxl

from benchmarks.deploys import deploy
from crawler.demo.server import Site
from tests.support import saved_sites, wordpress
from tests.support.cli import Project, Workspace
from tests.support.clocks import off_by
from tests.support.search_console import Google
from tests.support.webhooks import Receiver

NIGHTS = 30
STATUSES_SET = 22  # the night before which a person edits each sheet
SCHEDULES = [
    {"cron": "@daily", "command": "crawl site"},
    {"cron": "@weekly", "command": "search-console --inspect"},
    {"cron": "@daily", "command": "notify"},
]
# The scheduler starts each job in a new Python, which reads this as it starts.
SITECUSTOMIZE = """\
import os
from tests.support.clocks import off_by
off_by(int(os.environ["DAYS_OFF"]))()
"""


class Client(NamedTuple):
    slug: str
    deploys: dict[int, str]  # the recorded state from each night on
    alerts: set[int]  # the nights on which an incident begins or ends
    config: dict[str, object] = {}


SHOP = {"profiles": ["e-commerce"], "currency": "GBP"}
CLIENTS = (
    Client("books", {0: "shop-0", 8: "shop-1", 11: "shop-2", 20: "shop-3"}, {8}, SHOP),
    Client(
        "hoodies", {0: "wordpress-before", 12: "wordpress-after", 16: "wordpress-before"}, {12, 16}
    ),
    Client("caps", {0: "wordpress-before", 25: "wordpress-after"}, {25}),
    Client("walks", {0: "blog-0", 10: "blog-r1"}, set()),
    Client(
        "guides",
        {0: "blog-0", 14: "blog-h-section404", 19: "blog-0", 27: "blog-h-markup"},
        {14, 19, 27},
    ),
)


class Account:
    """A client's site, project and Search Console property, and its channel at the agency."""

    def __init__(self, client: Client, workspace: Workspace, stack: ExitStack) -> None:
        self.client, self.site = client, stack.enter_context(Site())
        self.channel, self.heartbeat = (stack.enter_context(Receiver()) for _ in range(2))
        self.google = Google(stack.enter_context(Site()), self.site.url("/"))
        self.google.traffic = _traffic(self.site, [*client.deploys.values()])
        urls, ping = f"{client.slug.upper()}_URLS", f"{client.slug.upper()}_PING"
        workspace.environment |= {urls: self.channel.address, ping: self.heartbeat.address}
        self.project = workspace.project(
            self.site,
            client.slug,
            schedules=SCHEDULES,
            search_console=self.google.config,
            notify={"urls_env": urls, "ping_env": ping},
            **client.config,
        )

    def prepare(self, night: int) -> None:
        self.google.last_final_day = _day_of(night) - timedelta(days=3)
        if state := self.client.deploys.get(night):
            deploy(self.site, state)
        if night == STATUSES_SET:
            _set_statuses(self.project)

    def was_told_rightly(self, night: int) -> bool:
        """Print the night's messages, and judge their number and the heartbeat's pings."""
        sent, due = self.channel.take(), int(night in self.client.alerts)
        pings = [visit.path.rpartition("/")[2] for visit in self.heartbeat.visits]
        self.heartbeat.visits = []
        for message in sent:
            print(indent(f"{message['title']}\n{message['message']}", " " * 6))
        if not (right := (len(sent), pings) == (due, ["start", "0"])):
            print(f"WRONG {self.client.slug}: {len(sent)} of {due} messages, and pings {pings}")
        return right


def _day_of(night: int) -> date:
    """Return the night's date. The last is today."""
    return datetime.now(UTC).date() - timedelta(days=NIGHTS - 1 - night)


def _traffic(site: Site, states: list[str]) -> dict[str, tuple[int, int]]:
    """Make up figures for the pages that outlast the month, with a few pages far ahead."""
    paths = sorted(_pages_of(states[0]) & _pages_of(states[-1]))
    random.Random(states[0]).shuffle(paths)
    return {site.url(path): (8000 // n**2, 90_000 // n) for n, path in enumerate(paths, 1)}


def _pages_of(state: str) -> set[str]:
    name = state.removeprefix("wordpress-")
    folder = saved_sites.FOLDER if name == state else wordpress.FOLDER
    routes = saved_sites.read_state(folder, name)["routes"]
    return {path for path, route in routes.items() if route["status"] == 200 and path[-1] == "/"}


def _set_statuses(project: Project) -> None:
    """Set two statuses in the sheet, as the client's SEO would."""
    book = openpyxl.load_workbook(project.workbook)
    open_rows = [row for row in book["schema"].iter_rows(min_row=4) if row[1].value == "TODO"]
    for row, status in zip(open_rows, ("ONGOING", "DEFERRED"), strict=False):
        row[1].value = status
    book.save(project.workbook)


def month(folder: Path) -> bool:
    """Return True if each client's channel was told on the right nights, and only then."""
    workspace, right = Workspace(folder), True
    (folder / "sitecustomize.py").write_text(SITECUSTOMIZE)
    workspace.environment["PYTHONPATH"] = os.pathsep.join([str(Path.cwd()), str(folder)])
    with ExitStack() as stack:
        accounts = [Account(client, workspace, stack) for client in CLIENTS]
        for account in accounts:  # one key signs in for all
            account.google.tokens = accounts[0].google.tokens
        workspace.environment |= accounts[0].google.environment(folder)
        for night in range(NIGHTS):
            for account in accounts:
                account.prepare(night)
            days = night - NIGHTS + 1
            clock = {"env": {"DAYS_OFF": str(days)}, "prepare": off_by(days)}
            ran = workspace.start("schedule", "--once", "--max-jobs", "2", **clock).wait(1800)
            print(f"night {night}: exit {ran.code}", flush=True)
            right &= all([not ran.code, *(each.was_told_rightly(night) for each in accounts)])
    for client in CLIENTS:
        print(workspace.run("report", client.slug, "--from", _day_of(0)).expect(0).out, end="")
    print(workspace.run("report", "--all").expect(0).out, end="")
    return right


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.agency", description=__doc__)
    parser.add_argument("folder", type=Path, help="a new folder for the workspace")
    folder = parser.parse_args().folder
    if not saved_sites.FOLDER.exists():
        parser.error(f"the saved sites are not at {saved_sites.FOLDER}")
    sys.exit(not month(folder.resolve()))


if __name__ == "__main__":
    main()
