"""Checks that this machine can run a workspace's projects. No site is contacted."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import NamedTuple

from rich.filesize import decimal
from scrapy.settings import BaseSettings
from scrapy.utils.conf import closest_scrapy_cfg
from sqlalchemy import text

from crawler import trust
from crawler.config.project import CONTACT_VARIABLE, Project, is_example, load_project
from crawler.config.schedules import call_of
from crawler.config.validation import unknown_keys
from crawler.errors import PACKAGES, BadInput, Fault, plain
from crawler.formats.folder import Folder, find_workspace, project_slugs
from crawler.formats.text_files import read_json
from crawler.heartbeat import ping_address
from crawler.ladder.browsers.tier import try_browser
from crawler.ladder.tiers import Tier
from crawler.operations.notify import senders
from crawler.run.project_state import open_existing
from crawler.store.database import REBUILD, Database
from crawler.store.dialects import URL_VARIABLE, Postgres
from crawler.wording import listed

_LITTLE_ROOM = 10**9
_NO_MAILBOX = re.compile(r"[@.](example(\.(com|net|org))?|invalid|test|localhost)$", re.IGNORECASE)


class Health(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAULT = "fault"


class Diagnosis(NamedTuple):
    subject: str
    health: Health
    message: str


Result = tuple[Health, str]


def examine(slug: str | None, settings: BaseSettings) -> Iterator[Diagnosis]:
    root = find_workspace()
    own = [name for name in project_slugs(root) if not is_example(name)]
    slugs = own if slug is None else [Folder.existing(slug).slug]
    yield _check("workspace", partial(_workspace, root, slugs))
    yield from _clashes(Path(closest_scrapy_cfg()).parent)
    yield _check("certificates", _certificates)
    if url := os.environ.get(URL_VARIABLE):
        yield _check("database", partial(_server, url))
    needs_browser = not slugs
    for name in slugs:
        yield _check(f"{name}: folder", partial(_folder, Folder(root / "projects" / name)))
        try:
            project = load_project(name)
        except Exception as error:
            needs_browser = True
            yield Diagnosis(f"{name}: configuration", Health.FAULT, str(plain(error)))
            continue
        needs_browser |= project.config.ladder.max_tier is not Tier.GET
        yield _check(f"{name}: configuration", partial(_configuration, project))
        yield _check(f"{name}: contact address", partial(_contact, project))
        yield _check(f"{name}: alerts", partial(_alerts, project))
        yield _check(f"{name}: heartbeat", partial(_heartbeat, project))
        yield _check(f"{name}: database", partial(_database, project))
    browser = _check("browser", partial(_browser, settings))
    if browser.health is Health.FAULT and not needs_browser:
        spared = f"{browser.message} While max_tier is get, no page needs one."
        browser = Diagnosis("browser", Health.WARNING, spared)
    yield browser


def _check(subject: str, diagnose: Callable[[], Result]) -> Diagnosis:
    try:
        return Diagnosis(subject, *diagnose())
    except Exception as error:
        return Diagnosis(subject, Health.FAULT, str(plain(error)))


def _workspace(root: Path, slugs: list[str]) -> Result:
    if not root.is_dir():
        raise Fault(f"{root} is not a folder. Create it, or correct TIERCRAWL_WORKSPACE.")
    if not slugs:
        _probe(root)
        return Health.WARNING, (
            f"{root} has no projects of yours. Set TIERCRAWL_WORKSPACE, or run: "
            "tiercrawl init NAME --domain URL --contact EMAIL"
        )
    free = shutil.disk_usage(root).free
    if free < _LITTLE_ROOM:
        return Health.WARNING, f"{root} has only {decimal(free)} free. See: tiercrawl prune -h"
    return Health.OK, f"{root} has {decimal(free)} free."


def _clashes(project: Path) -> Iterator[Diagnosis]:
    """Warn of user modules named like our packages, since Scrapy puts theirs last on the path."""
    if (project / "crawler/ladder/addon.py").is_file():  # a checkout of ours
        return
    for name in PACKAGES:
        if any((project / name).glob("*.py")) or (project / f"{name}.py").is_file():
            yield Diagnosis(
                "package names",
                Health.WARNING,
                f"Your {project.absolute() / name} clashes with tiercrawl's package `{name}`, "
                "which `scrapy` imports in its place. Rename yours, or give tiercrawl an "
                "environment of its own.",
            )


def _certificates() -> Result:
    if problems := trust.roots().problems:
        raise Fault(" ".join(problems))
    count = trust.client_context("http").cert_store_stats()["x509"]
    return Health.OK, f"HTTPS and mail trust {count:,} root certificates."


def _folder(folder: Folder) -> Result:
    for place in (folder.root, folder.inbox, folder.state, folder.reports.parent):
        if os.path.lexists(place):
            _probe(place)
    return Health.OK, "It is writable."


def _probe(place: Path) -> None:
    try:
        tempfile.TemporaryFile(dir=place).close()
    except OSError as error:
        raise Fault(
            f"{place} is not writable ({error.strerror}). "
            "Make it a folder that this user can write to."
        ) from None


def _configuration(project: Project) -> Result:
    if doubts := list(unknown_keys(read_json(project.folder.config))):
        return Health.WARNING, "\n".join(doubts)
    return Health.OK, "It is valid."


def _contact(project: Project) -> Result:
    address = project.config.contact_email
    if _NO_MAILBOX.search(address):
        return Health.WARNING, (
            f"{address} cannot receive mail, so a site's owner cannot reach you. "
            f"Set contact_email or {CONTACT_VARIABLE} to an address that you read."
        )
    return Health.OK, f"Requests carry {address}."


def _alerts(project: Project) -> Result:
    problems: list[BadInput] = []
    mailer, channels = senders(project, problems.append)
    notify, schedules = project.config.notify, project.config.schedules
    names = [*(["mail"] if mailer else []), *(channel.name for channel in channels.values())]
    if problems:
        return Health.FAULT, "\n".join(map(str, problems))
    if not names:
        wanted = notify.to or any(call_of(each).command == "notify" for each in schedules)
        return Health.WARNING if wanted else Health.OK, (
            f"They are only printed. To send them, set {notify.urls_env} or TIERCRAWL_SMTP_*."
        )
    trial = f"tiercrawl notify {project.slug} --test"
    return Health.OK, f"They go to {listed(names)}. To try that, run: {trial}"


def _heartbeat(project: Project) -> Result:
    variable = project.config.notify.ping_env
    if ping_address(variable):
        return Health.OK, f"Runs ping the address in {variable}."
    return Health.OK, f"There is none. To hear of a dead machine, set {variable}."


def _server(url: str) -> Result:
    with closing(Database(Postgres(url, ""))) as database:
        if database.value(text("SHOW transaction_read_only")) == "on":
            raise Fault(f"{database.name} is read-only. Point {URL_VARIABLE} at the primary.")
        return Health.OK, f"{database.name} answers, and its tables are up to date."


def _database(project: Project) -> Result:
    with open_existing(project) as store:
        if not store:
            return Health.OK, "The first run will create it."
        database = store.database
        if isinstance(database.dialect, Postgres):
            return Health.OK, f"Its state is in {database.name}."
        if database.value(text("PRAGMA quick_check")) != "ok":
            raise Fault(f"{database.name} is corrupt. {REBUILD}")
        return Health.OK, f"{database.name} is sound."


def _browser(settings: BaseSettings) -> Result:
    name = "TIERCRAWL_BROWSER_ENDPOINT"
    settings = settings.copy()
    settings.set(name, settings.get(name) or os.environ.get(name), "cmdline")
    return Health.OK, try_browser(settings)
