"""Crawl saved states of real sites, each after its predecessor, and judge the answers."""

import argparse
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from textwrap import indent
from typing import NamedTuple

from crawler.demo.server import Site
from tests.support import saved_sites, wordpress
from tests.support.cli import Workspace
from tests.support.inputs import read_json
from tests.support.mail import mail_server
from tests.support.monitored import Monitored, Night


class State(NamedTuple):
    name: str  # its site, a hyphen, and more
    after: str | None
    harmful: bool
    right: str  # the answer, in words

    def is_answered_by(self, night: Night) -> bool:
        if self.harmful:
            return bool(night.began) and night.alerts == 1 and night.check == 4
        return not night.began and night.alerts == 0


def corpus_states() -> dict[str, State]:
    states = [
        State(name, each["after"], each["kind"] in ("harmful", "deploy"), each["right"])
        for name, each in read_json(saved_sites.FOLDER / "index.json")["states"].items()
    ]
    states += [
        State("wordpress-before", None, False, "no alert"),
        State("wordpress-after", "wordpress-before", True, "an alert on the first crawl"),
        State("wordpress-noindex", "wordpress-before", True, "an alert on the first crawl"),
        State("wordpress-staging", "wordpress-before", True, "an alert, if it is deployed"),
    ]
    return {state.name: state for state in states}


def answers(names: Iterable[str], folder: Path) -> Iterator[tuple[State, Night]]:
    """Yield the night of each named state and of its predecessors, which are crawled once."""
    states = corpus_states()
    done: dict[str, Monitored] = {}

    def crawl(state: State) -> Iterator[tuple[State, Night]]:
        if state.name in done:
            return
        if state.after:
            yield from crawl(states[state.after])
            monitored = done[state.after].copy(folder / state.name)
        else:
            site = stack.enter_context(Site())
            shop = {"profiles": ["e-commerce"], "currency": "GBP"} if state.name == "shop-0" else {}
            project = Workspace(folder / state.name).project(site, **shop)
            monitored = Monitored(project, site, mailbox)
        deploy(monitored.site, state.name)
        done[state.name] = monitored
        yield state, monitored.night()

    with ExitStack() as stack:
        mailbox = stack.enter_context(mail_server())
        for name in names:
            yield from crawl(states[name])


def deploy(site: Site, name: str) -> None:
    if name.startswith("wordpress-"):
        wordpress.deploy(site, name.removeprefix("wordpress-"), production=site.origin)
    else:
        saved_sites.deploy(site, name)


def describe(night: Night, *, verbose: bool) -> str:
    lines = [
        f"{night.alerts} alerts, status --check exits with {night.check}, {night.requests} requests"
    ]
    for verb, incidents in (("began", night.began), ("ended", night.ended)):
        lines += [
            f"{verb}: {each['code']}, {len(each['urls'])} of {each['template']}: {each['message']}"
            for each in incidents
        ]
    return "\n".join([*lines, night.summary, *night.mails] if verbose else lines)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.deploys", description=__doc__)
    parser.add_argument("states", nargs="*", help="by default, all of them")
    parser.add_argument("-v", "--verbose", action="store_true", help="print summaries and mails")
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the workspaces")
    options = parser.parse_args()
    if not saved_sites.FOLDER.exists():
        parser.error(f"the saved sites are not at {saved_sites.FOLDER}")
    known = corpus_states()
    if unknown := [name for name in options.states if name not in known]:
        parser.error(f"there is no state {unknown[0]}. Choose from: {', '.join(known)}")
    wrong = 0
    with tempfile.TemporaryDirectory(prefix="deploys-") as work:
        for state, night in answers(
            options.states or known, (options.keep or Path(work)).resolve()
        ):
            right = state.is_answered_by(night)
            wrong += not right
            print(f"{'ok' if right else 'WRONG':5} {state.name}. Expected: {state.right}.")
            print(indent(describe(night, verbose=options.verbose), " " * 6), flush=True)
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
