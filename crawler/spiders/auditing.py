"""The base of the spiders whose pages are audited."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from urllib.parse import urljoin
from weakref import WeakKeyDictionary

from scrapy import Request, signals
from scrapy.exceptions import StopDownload

from crawler.checks.image_files import FIRST_BYTES
from crawler.checks.model import Commerce
from crawler.checks.sampling import spread
from crawler.config.arguments import Scope
from crawler.discovery.urls import fetchable, normalise
from crawler.errors import BadInput
from crawler.formats.folder import output_file
from crawler.ladder.outcome import MAX_TIER, RAW, RENDER_WAIT, TIER
from crawler.ladder.tiers import Tier
from crawler.run import stop_rules
from crawler.run.auditing import images
from crawler.run.auditing.cross_check import check_inputs
from crawler.run.auditing.extracts import Extracts, feeds_sheet
from crawler.run.auditing.observing import observations_of
from crawler.run.auditing.publisher import AuditPublisher
from crawler.run.run import Run
from crawler.spiders.base import FETCHING, Phase, SourceSpider
from crawler.store.contexts import RenderContext
from crawler.store.tasks import Kind, Task

SAMPLE_WAIT = 5  # seconds; a tag manager fires well after the page has gone quiet
_IMAGE = "tiercrawl_image"  # a key of `Request.meta`
AUDITING = Scope(
    ("audit", "profiles", "currency", "approval", "on_refusal"),
    ("sheet", "accept_change", "junit", "reports"),
)


class AuditSpider(SourceSpider):
    skill = "spider-ops"
    steps: Sequence[str] = (
        "validate_inputs",
        "open_session",
        "tier_escalate",
        "persist_inbox",
        "transform",
        "request_approval",
        "write_staging",
        "write_excel",
        "render_report",
        "close_session",
    )
    scope = FETCHING + AUDITING
    publisher_class = AuditPublisher
    publisher: AuditPublisher

    def read_inputs(self) -> object:
        check_inputs(self.project, self.steps)
        if junit := self.project.options.junit:
            output_file(junit)
        return Extracts(self.project).fingerprint()

    def open(self, run: Run) -> None:
        super().open(run)
        if self.config.audit.check_images:
            self._received = WeakKeyDictionary[Request, int]()
            self.crawler.signals.connect(self._cut_off_image, signals.bytes_received)

    def _cut_off_image(self, data: bytes, request: Request) -> None:
        if _IMAGE in request.meta:
            self._received[request] = received = self._received.get(request, 0) + len(data)
            if received > FIRST_BYTES:
                raise StopDownload(fail=False)

    def phases(self) -> Iterable[Phase]:
        return [*super().phases(), *self.closing_phases()]

    def confirming_phases(self) -> list[Phase]:
        """Return the phases that fetch failed and changed pages again, and weigh the answers."""
        if not feeds_sheet(self.config.scenario):
            return []
        return [
            Phase("confirm", [Kind.CONFIRM], lambda: self.publisher.confirming().tasks()),
            Phase("settle", [Kind.CONFIRM], lambda: self.publisher.confirming().settle()),
        ]

    def closing_phases(self) -> list[Phase]:
        """Return the phases that run once the pages are known."""
        if not feeds_sheet(self.config.scenario):
            return []
        return [
            Phase("render", [Kind.RENDER], self._render_sample),
            Phase("home", [Kind.HOME], self._home_page),
            Phase(images.PHASE, [Kind.IMAGE], images.Images(self.run).tasks),
        ]

    def request_options(self, task: Task) -> dict[str, Any]:
        if task.kind is Kind.IMAGE:
            # A server that ignores the range is cut off, which compressed bytes would not survive.
            headers = {
                "Range": f"bytes=0-{FIRST_BYTES - 1}",
                "Accept-Encoding": "identity",
                "Accept": "image/*,*/*;q=0.5",
            }
            return {"headers": headers, "meta": {RAW: True, MAX_TIER: Tier.GET, _IMAGE: True}}
        if task.kind is not Kind.RENDER:
            return {}
        wait = self.settings["TIERCRAWL_RENDER_WAIT"]
        return {"meta": {TIER: Tier.FETCH, RENDER_WAIT: SAMPLE_WAIT if wait is None else wait}}

    def judge(self) -> None:
        """Raise Halt if most pages could not be fetched or read.

        Links are followed on trust, so dead and forbidden ones do not count against the run.
        """
        failures = [(task, why) for task, why in self.run.frontier.troubles() if task.kind.staged]
        fetched = self.run.frontier.tally().ok
        remedies = stop_rules.remedies_of(self.crawler)
        if self.project.is_temporary:
            remedies = stop_rules.SCAN_REMEDIES | remedies
        stop_rules.require_majority_of_live(fetched, (task for task, _ in failures), remedies)
        ours = ((task, why) for task, why in failures if task.context.stood_in is None)
        unread = [why for task, why in ours if task.outcome and task.outcome.ok]
        stop_rules.require_majority_read(fetched, unread)

    def judge_list(self) -> None:
        """Raise Halt if most URLs failed. Each was asked for by name, so dead ones count too."""
        ok, failures = 0, []
        for _, _, outcome in self.run.frontier.staged():
            ok += outcome.ok
            if outcome.error_message:
                failures.append(outcome.error_message)
        stop_rules.require_majority(ok, failures, stop_rules.remedies_of(self.crawler))

    def require_within_max_urls(self, what: str, size: int) -> None:
        if size > (limit := self.config.max_urls):
            raise BadInput(
                f"The {what} has {size:,} URLs, more than max_urls ({limit:,}), so none was "
                f"fetched. To fetch them all, add -a max_urls={size}, or raise max_urls in "
                f"{self.project.folder.config}."
            )

    def _render_sample(self) -> Iterator[Task]:
        size = self.config.audit.render_sample
        if size and self.settings["TIERCRAWL_MAX_TIER"] == Tier.GET:
            self.run.notice("render_sample needs a browser, which max_tier=get rules out.")
        elif size:
            audited = {seen.url for seen in observations_of(self.run) if seen.packed_audit}
            served = {
                task.url: task.outcome.fetched_at
                for task in self.run.frontier.tasks(Kind.PAGE)
                if task.outcome
                and task.outcome.tier is Tier.GET
                and normalise(task.outcome.final_url or "") in audited
            }
            for url in spread(served, size):
                yield Task(url, Kind.RENDER, context=RenderContext(raw_fetched_at=served[url]))

    def _home_page(self) -> Iterator[Task]:
        """Yield a task for the home page, if offers were seen and no organisation was.

        Shipping and returns belong on the organisation, which product pages may not show.
        """
        home = fetchable(urljoin(self.config.domain, "/")) or ""
        if self.config.checks_merchant and not self.run.frontier.find(Kind.PAGE, home):
            shown = self.publisher.publication().commerce()
            if Commerce.OFFER in shown and Commerce.ORGANISATION not in shown:
                yield Task(home, Kind.HOME)
