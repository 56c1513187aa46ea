"""A spider of the user's own: its run, its exceptions, and which arguments are its own."""

import inspect
import logging
import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings
from twisted.python.failure import Failure

from crawler.config.arguments import Scope, significant
from crawler.config.project import Project, load_project, ping_variable
from crawler.errors import BadInput, Halt
from crawler.heartbeat import expect_run
from crawler.run import stop_rules
from crawler.run.run import Run
from crawler.spiders.auditing import AUDITING, AuditSpider
from crawler.spiders.base import Phase
from crawler.store.tasks import Kind, Outcome
from crawler.wording import counted

# In `Request.meta`: the URL that the spider asked for, and what tells two forms to it apart.
ASKED = "tiercrawl_asked"
_FOLDER_NAME = re.compile(r"[^\W_][\w. -]*")
logger = logging.getLogger(__name__)

_PROJECT = "TIERCRAWL_PROJECT"  # a setting, and an environment variable
# Spiders often mean something else by these, and ignoring one lifts no safeguard.
_COMMON_WORDS = ("currency", "profiles", "reports", "retries", "scenario", "sheet", "timeout")
_START, _PIPELINES = "The spider's start()", "An item pipeline"


class RecordedSpider(AuditSpider):
    """Stands for a user's spider in its run. It requests nothing itself."""

    scope = AUDITING + Scope(("contact_email", "scenario", "politeness", "ladder"))

    def __init__(
        self, project: Project, crawler: Crawler, source: str, arguments: Mapping[str, object]
    ) -> None:
        super().__init__(project, source)
        self.crawler, self.settings = crawler, crawler.settings
        self._arguments = {k: v for k, v in significant(arguments).items() if isinstance(v, str)}
        self.handled: set[str] = set()  # URLs whose error status the spider asked to see

    def read_inputs(self) -> object:
        if not _FOLDER_NAME.fullmatch(self.name):
            raise BadInput(
                f"The spider's name {self.name!r} cannot name a folder of the inbox. "
                "Use letters, digits, dots and hyphens."
            )
        if self.name in ("sf", "dfs", *self.config.mirrors):
            raise BadInput(f"{self.name!r} is the name of another source. Rename the spider.")
        return [self._arguments, super().read_inputs()]

    def open(self, run: Run) -> None:
        super().open(run)
        if self.config.audit.check_images:
            run.notice("check_images needs one of tiercrawl's spiders, so no image was checked.")

    def phases(self) -> Sequence[Phase]:
        """Return one phase, to finish what an earlier process captured and left unfinished."""
        return [Phase("pages", [Kind.PAGE, Kind.FORM])]

    def judge(self) -> None:
        """Halt if nothing was fetched, or if more than half of the URLs failed."""
        tally = self.run.frontier.tally()
        if not tally.total:
            raise Halt(
                "The spider fetched no page, so there is nothing to audit. Check its start "
                "requests, and that a JOBDIR does not hold them as already seen.",
                code="too_few_urls",
            )
        failures = [
            task.outcome.error_message
            for task, _ in self.run.frontier.troubles()
            if task.outcome
            and task.outcome.error_message
            and not (tally.ok and self._is_excused(task.url, task.outcome))
        ]
        stop_rules.require_majority(tally.ok, failures, stop_rules.remedies_of(self.crawler))
        super().judge()

    def _is_excused(self, url: str, outcome: Outcome) -> bool:
        """Return True for a forbidden URL, and for a dead one that the spider handles."""
        return outcome.disallowed or (outcome.gone and url in self.handled)


class SpiderErrors:
    """Counts each callback's exceptions apart, so that a sound one hides no broken one."""

    def __init__(self, crawler: Crawler) -> None:
        self._calls = Counter({_START: 1})
        self._raised = Counter[str]()
        self._first: dict[str, str] = {}  # the name of each one's first exception
        crawler.signals.connect(self._response_received, signals.response_received)
        crawler.signals.connect(self._spider_error, signals.spider_error)
        crawler.signals.connect(self._item_error, signals.item_error)
        for signal in (signals.item_scraped, signals.item_dropped, signals.item_error):
            crawler.signals.connect(self._item_processed, signal)

    def judge(self, run: Run) -> None:
        """Give the run a notice for each part that raised. Raise Halt if one mostly did."""
        halt = None
        for part, raised in self._raised.items():
            calls = self._calls[part]
            times = f"in {raised:,} of {counted(calls, 'call')}" if calls else "after a failure"
            message = f"{part} raised {self._first[part]} {times}. The log has the tracebacks."
            if calls and raised * 2 > calls and not halt:
                halt = Halt(f"{message} Mend it, and crawl again.", code="spider_error")
            else:
                run.notice(message)
        if halt:
            raise halt

    def _response_received(self, request: Request) -> None:
        if ASKED in request.meta:  # robots.txt and media reach no callback
            self._calls[_callback(request)] += 1

    def _item_processed(self) -> None:
        self._calls[_PIPELINES] += 1

    def _spider_error(self, failure: Failure, response: Response | Failure | None) -> None:
        if response is None:
            self._count(_START, failure)
        elif isinstance(response, Response) and response.request:
            self._count(_callback(response.request), failure)
        else:
            self._count("An errback", failure)

    def _item_error(self, failure: Failure) -> None:
        self._count(_PIPELINES, failure)

    def _count(self, part: str, failure: Failure) -> None:
        self._raised[part] += 1
        self._first.setdefault(part, type(failure.value).__name__)


def _callback(request: Request) -> str:
    """Name the request's callback. Those of a CrawlSpider's rules all pass through one method."""
    if isinstance(rule := request.meta.get("rule"), int):
        return f"The callback of rule {rule + 1}"
    return f"The callback {getattr(request.callback, '__name__', 'parse')}"


def is_only_ours(spider_class: type[Spider], name: str) -> bool:
    """Return True if the argument is tiercrawl's, and the spider's constructor would refuse it."""
    if name not in ("project", "project_slug", *RecordedSpider.scope.targets()):
        return False
    for parameters in _constructors(spider_class):
        if name in parameters:
            return False
        if not any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
            return True
    return False


def project_for(
    spider_class: type[Spider], given: Mapping[str, Any], settings: BaseSettings
) -> Project | None:
    """Load the project that the crawl names, if any, with the arguments that are tiercrawl's."""
    ours = {}
    for name in sorted(given.keys() & RecordedSpider.scope.targets()):
        if _is_the_spiders(spider_class, name):
            logger.info("The spider uses the argument %s, so tiercrawl leaves it alone.", name)
        else:
            ours[name] = given[name]
    if not (slug := _slug(spider_class, given, settings)):
        remedy = f"Add -a project=NAME, or set {_PROJECT}."
        if "fail_on" in ours:
            raise BadInput(f"fail_on needs an audit, and so a project. {remedy}")
        logger.warning(
            "No project is named, so this crawl gets the ladder but is not kept or audited. %s",
            remedy,
        )
        return None
    expect_run(ping_variable(slug), ours)
    for name in _COMMON_WORDS:
        if name in ours and not is_only_ours(spider_class, name):
            try:
                load_project(slug, {name: ours[name]}, RecordedSpider.scope)
            except BadInput:
                load_project(slug)  # raises if the fault is in the project itself
                logger.warning("%s=%s is left to the spider.", name, ours.pop(name))
    return load_project(slug, ours, RecordedSpider.scope)


def _slug(spider_class: type[Spider], given: Mapping[str, Any], settings: BaseSettings) -> Any:
    """Return the project's name. The variable wins over settings.py, and over nothing else."""
    named = settings[_PROJECT]
    if (settings.getpriority(_PROJECT) or 0) <= SETTINGS_PRIORITIES["project"]:
        named = os.environ.get(_PROJECT) or named
    if named and _is_the_spiders(spider_class, "project"):
        return given.get("project_slug") or named
    return given.get("project_slug") or given.get("project") or named


def _is_the_spiders(spider_class: type[Spider], name: str) -> bool:
    """Return True if the spider declares the argument, or reads one that is a plain word."""
    if is_only_ours(spider_class, name):
        return False
    if hasattr(spider_class, name) or any(name in each for each in _constructors(spider_class)):
        return True
    if "_" in name or name == "project":
        return False
    # self.name, getattr(self, "name"), kwargs["name"] or kwargs.get("name")
    read = re.compile(rf"""\bself\.{name}\b|(\(self,|\bkw\w*(\[|\.\w+\())\s*["']{name}["']""")
    for each in spider_class.__mro__:
        with suppress(OSError, TypeError):  # it has no source
            if not each.__module__.startswith("scrapy.") and read.search(inspect.getsource(each)):
                return True
    return False


def _constructors(spider_class: type[Spider]) -> list[Mapping[str, inspect.Parameter]]:
    """Return the parameters of each method that builds the spider, in the order of their calls."""
    return [
        inspect.signature(getattr(each, method)).parameters
        for method in ("from_crawler", "__init__")
        for each in spider_class.__mro__
        if method in vars(each)
    ]
