"""Monitor a changing shop for a month, which must give no alert. Then break it in each way."""

import argparse
import json
import random
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from statistics import mean
from textwrap import indent

from benchmarks.changing_shop import Shop
from benchmarks.deploys import describe
from benchmarks.shop_faults import FAULTS, Fault
from crawler.demo.server import Reply, Site, Visit
from tests.support.cli import Workspace
from tests.support.mail import mail_server
from tests.support.monitored import Monitored, Night

FAILING = 0.01  # of a night's URLs, at their first request
MOST_OF_A_FULL_CRAWL = 0.25
_FAILURES = (Reply("Bad Gateway", 502), Reply("Service Unavailable", 503), None)


class Server:
    """Answers one night's requests, with ETags that follow the body alone."""

    def __init__(self, shop: Shop, fault: Fault | None, failing: float) -> None:
        self._shop, self._fault, self._failing = shop, fault, failing
        self._asked: set[str] = set()

    def __call__(self, visit: Visit) -> Reply | None:
        path, fault = visit.path, self._fault
        if path not in self._asked:
            self._asked.add(path)
            luck = random.Random(f"{self._shop.day} {path}")
            if luck.random() < self._failing:
                return luck.choice(_FAILURES)
        reply: Reply | None = self._shop.reply(path)
        if reply and reply.status == 200 and fault and re.match(fault.paths, path):
            reply = fault.change(reply)
        if not reply or reply.status != 200:
            return reply
        etag = f'"{zlib.crc32(repr(reply.body).encode())}"'
        reply = replace(reply, headers={**reply.headers, "ETag": etag})
        unchanged = visit.headers.get("If-None-Match") == etag
        return replace(reply, body=b"", status=304) if unchanged else reply


class Trial:
    def __init__(self, monitored: Monitored, shop: Shop, options: argparse.Namespace) -> None:
        self._monitored, self._shop, self._options = monitored, shop, options

    @contextmanager
    def branch(self, name: str) -> Iterator["Trial"]:
        """Yield a copy of the shop and of its workspace, so that the month is crawled once."""
        folder = self._monitored.project.workspace.root.with_name(name)
        yield Trial(self._monitored.copy(folder), deepcopy(self._shop), self._options)
        if not self._options.keep:
            shutil.rmtree(folder)

    def night(self, fault: Fault | None = None, *, routine: bool = True) -> Night:
        if routine:
            self._shop.pass_day()
        self._monitored.site.routes["*"] = Server(self._shop, fault, FAILING * routine)
        return self._monitored.night()

    def report(self, right: bool, headline: str, *nights: Night) -> bool:
        print(f"{'ok' if right else 'WRONG':5} {headline}", flush=True)
        verbose = self._options.verbose
        for night in nights if verbose or not right else ():
            print(indent(describe(night, verbose=verbose), " " * 6), flush=True)
        return right

    def month(self) -> bool:
        """Crawl the shop whole, then for the routine nights, then once more with no change."""
        nights, right = [], True
        for number in range(1 + self._options.nights):
            nights.append(night := self.night(routine=number > 0))
            headline = f"night {number}: {len(night.mails)} mails, {night.requests:,} requests"
            right &= self.report(_is_quiet(night), headline, night)
        full = nights[0].requests
        if routine := [night.requests for night in nights[1:]]:
            print(f"      A routine night makes {mean(routine) / full:.1%} of night 0's requests.")
        with self.branch("unchanged") as unchanged:
            night = unchanged.night(routine=False)
        share = night.requests / full
        headline = f"unchanged night: {night.requests:,} of {full:,} requests, {share:.1%}"
        return (
            self.report(_is_quiet(night) and share <= MOST_OF_A_FULL_CRAWL, headline, night)
            and right
        )

    def fault(self, name: str) -> bool:
        """Deploy a fault until it is told, leave it for some nights, and take it back."""
        fault, until_told = FAULTS[name], list[Night]()
        while len(until_told) < fault.within and not any(night.mails for night in until_told):
            until_told.append(self.night(fault))
        told = until_told[-1]
        if not told.mails:
            return self.report(False, f"{name}: no alert by night {fault.within}", told)
        held = [self.night(fault) for _ in range(self._options.held)]
        restored = self.night()
        right = (
            (len(told.mails), told.check, not told.began) == (1, 4, fault.halts)
            and all(night.check == 4 and not night.mails for night in held)
            and (len(restored.mails), restored.check) == (1, 0)
        )
        codes = ", ".join(incident["code"] for incident in told.began) or "the crawl halted"
        headline = (
            f"{name}: {len(told.mails)} mails on night {len(until_told)} ({codes}), "
            f"{sum(len(night.mails) for night in held)} while it lasts, "
            f"{len(restored.mails)} when restored"
        )
        return self.report(right, headline, told, *held, restored)


def _is_quiet(night: Night) -> bool:
    return not night.mails and night.check == 0


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.month", description=__doc__)
    add = parser.add_argument
    add("--pages", type=int, default=2000, help="the shop's size (default: %(default)s)")
    add("--nights", type=int, default=30, help="of routine change (default: %(default)s)")
    add("--faults", nargs="*", choices=FAULTS, default=[*FAULTS], help="by default, all of them")
    add("--held", type=int, default=1, help="nights that a fault stays after its alert")
    add("--seed", type=int, default=0, help="chooses the products and their changes")
    add("-v", "--verbose", action="store_true", help="print summaries and mails")
    add("--keep", type=Path, help="a new folder in which to leave the workspaces")
    options = parser.parse_args()
    if options.pages < 50 or min(options.nights, options.held) < 0:
        parser.error("--pages must be at least 50, and --nights and --held at least 0")
    return options


def main() -> None:
    options = _options()
    with (
        tempfile.TemporaryDirectory(prefix="month-") as work,
        Site() as site,
        mail_server() as mail,
    ):
        workspace = Workspace((options.keep or Path(work)).resolve() / "month")
        # A second worker would not share the shifted clock, so its pages would seem overdue.
        project = workspace.project(site, profiles=["e-commerce"], currency="EUR", workers=1)
        # The tests' projects never retry, and users' do.
        config = project.json("project.config.json") | {"ladder": {"max_tier": "get"}}
        project.file("project.config.json").write_text(json.dumps(config))
        shop = Shop(site.origin, options.pages, options.seed)
        trial = Trial(Monitored(project, site, mail), shop, options)
        right = trial.month()
        for name in dict.fromkeys(options.faults):
            with trial.branch(name) as broken:
                right &= broken.fault(name)
    sys.exit(not right)


if __name__ == "__main__":
    main()
