"""What the site checks know besides pages: the site's robots.txt, its sitemaps and its images."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache

from crawler import limits
from crawler.checks.image_files import ImageFile
from crawler.errors import Fault
from crawler.ladder.politeness.addresses import Origin, origin_of
from crawler.ladder.politeness.robots import Robots, rules_for
from crawler.run.run import Run
from crawler.store.tasks import Kind, Task

_USER_INFO = re.compile(r"(?<=//)[^\s/@]*@")
_MEMO = "site/files"
IMAGES = "images"  # by URL: when it was checked, then the fields of an `ImageFile`

Closed = Callable[[str, tuple[str, ...]], bool]


def is_doubtful_entry(task: Task) -> bool:
    """A sitemap lists it, and it gave no plain page."""
    outcome = task.outcome
    served = outcome and outcome.ok and outcome.final_url in (None, task.url)
    return "listed" in task.context and (not served or "noindex" in task.context)


def remember_site_files(run: Run, tasks: Iterable[Task], number: int) -> None:
    """From the tasks of the site's crawl of that number. A robots.txt that is down is as it was."""
    last = run.store.key_value.get(_MEMO) or {"number": 0, "robots": {}}
    robots, listed = last["robots"], {}
    for task in tasks:
        outcome = task.outcome
        assert outcome is not None
        if task.kind is Kind.ROBOTS and (outcome.ok or outcome.gone):
            with suppress(Fault):  # it was pruned from the inbox
                capture = run.capture(task)
                text = capture.document.text[: limits.ROBOTS_BYTES] if capture else ""
                # A sitemap's address may hold a password.
                robots[str(origin_of(task.url))] = _USER_INFO.sub("", text)
        if is_doubtful_entry(task):
            listed[task.url] = outcome.final_url or task.url
    if number >= last["number"]:
        run.store.key_value.set(_MEMO, {"number": number, "robots": robots, "listed": listed})


def site_files(run: Run) -> tuple[dict[str, str], dict[str, str]]:
    """`Site.listed`, and each origin's robots.txt."""
    known = run.store.key_value.get(_MEMO) or {"robots": {}, "listed": {}}
    return known["listed"], known["robots"]


def closed_by(robots: dict[str, str]) -> Closed | None:
    """As `Site.closed`."""

    @cache
    def rules(origin: Origin | None, agents: tuple[str, ...]) -> Robots:
        return rules_for(robots.get(str(origin), ""), *agents)

    def closed(url: str, agents: tuple[str, ...]) -> bool:
        return rules(origin_of(url), agents).refusal(url) is not None

    return closed if any(robots.values()) else None


def known_images(run: Run) -> dict[str, ImageFile] | None:
    if not run.project.config.audit.check_images:
        return None
    known = run.store.key_value.get(IMAGES) or {}
    return {url: ImageFile(*file) for url, (_, *file) in known.items()}
