"""The checks that a run applies to its pages, and the results that it keeps of them."""

from collections.abc import Iterable, Iterator
from datetime import date

from crawler import __version__
from crawler.checks.auditor import AuditOptions, Auditor
from crawler.checks.corrections import Correction
from crawler.checks.ignoring import Ignoring
from crawler.checks.model import Finding, MerchantOptions, PageAudit
from crawler.checks.observation import Observation, PackedAudit, PageStatus
from crawler.checks.pipeline_findings import carried_over
from crawler.checks.site.closed_pages import CLOSED
from crawler.config.model import Config
from crawler.config.project import Project
from crawler.discovery.rehosting import to_staging
from crawler.discovery.urls import normalise
from crawler.errors import Halt
from crawler.formats.envelope import Capture
from crawler.items import Page, rehosted
from crawler.markup.extract import extract_markup
from crawler.markup.model import Markup, Syntax
from crawler.monitor.evidence import MOST_LINES, Evidence, EvidenceReader, read_evidence
from crawler.monitor.model import FaultKey, fault_of
from crawler.monitor.observing import Rereader, audit_of
from crawler.monitor.page_history import Context
from crawler.monitor.precedence import of_one_run
from crawler.monitor.storage import SiteState
from crawler.reports.corrections import Corrector
from crawler.run.auditing.observing import observation_of, observe
from crawler.run.auditing.site_files import closing_rules, stored_robots
from crawler.run.run import Run
from crawler.store.contexts import RenderContext
from crawler.store.tasks import Kind
from crawler.wording import counted


def audit_options(run: Run) -> AuditOptions:
    return options_on(date.fromisoformat(run.state.date), run.project.config)


def options_on(today: date, config: Config) -> AuditOptions:
    audit = config.audit
    merchant = MerchantOptions(today, config.currency) if config.checks_merchant else None
    stock_parity = audit.merchant_checks is not False
    price_parity = stock_parity and audit.parity_pages != 0
    staging = bool(config.staging_of)
    return AuditOptions(audit.rules, merchant, audit.expect, price_parity, stock_parity, staging)


def corrector(project: Project, state: SiteState, auditor: Auditor) -> Corrector:
    """Return a function that corrects findings in the latest stored response of their page."""
    rereader = _rereader(project, auditor)
    made: dict[tuple[str, Syntax], tuple[Correction, ...]] = {}  # a page has several issues

    def corrections(url: str, findings: Iterable[Finding]) -> Iterator[Correction]:
        faults = set(map(fault_of, findings))
        for page in state.observations.lookup([normalise(url)]).values():
            for syntax in _syntaxes_with(faults, page.observation.packed_audit):
                if (url, syntax) not in made:
                    made[url, syntax] = rereader.corrections(page.observation, syntax)
                yield from (c for c in made[url, syntax] if faults & {*map(fault_of, c.mends)})

    return corrections


def _syntaxes_with(faults: set[FaultKey], packed: PackedAudit | None) -> list[Syntax]:
    """Return where a page has these faults. What the whole page lacks is added as JSON-LD."""
    if not (packed and packed.places):  # version 0.2 kept none
        return list(Syntax)
    placed = zip(packed.unpack().findings, packed.unpack_places(), strict=True)
    named = {(at and at.syntax) or Syntax.JSON_LD for f, at in placed if fault_of(f) in faults}
    return [syntax for syntax in Syntax if syntax in named]


def evidence_reader(project: Project, state: SiteState, auditor: Auditor) -> EvidenceReader:
    """Return a function that gives the evidence of a finding on the page at a URL."""
    rereader = _rereader(project, auditor)

    def evidence(url: str, finding: Finding) -> Evidence | None:
        found = read_evidence(state, rereader.response, url, finding)
        if found and finding.rule == CLOSED.id:
            rules = closing_rules(stored_robots(state.store, url), url)
            return found._replace(now=rules[:MOST_LINES] or found.now)
        return found

    return evidence


def _rereader(project: Project, auditor: Auditor) -> Rereader:
    config = project.config
    return Rereader(project.folder, auditor, to_staging(config.domain, config.staging_of))


def ignoring(run: Run) -> Ignoring:
    return Ignoring.on(date.fromisoformat(run.state.date), run.project.config.audit.ignore)


class RunAudit:
    def __init__(self, run: Run) -> None:
        self._run = run
        self.auditor = Auditor(audit_options(run))
        self.ignoring = ignoring(run)
        self.pipelines = ""  # the fingerprint of the user's item pipelines, if there are any

    @property
    def fingerprint(self) -> object:
        """Return, as JSON, whatever must be unchanged for an earlier result to stand."""
        return [__version__, self.auditor.fingerprint + self.pipelines]

    def context(self) -> Context:
        project = self._run.project
        return Context(_rereader(project, self.auditor), staging=bool(project.config.staging_of))

    def check(self, capture: Capture, markup: Markup) -> PageAudit:
        return audit_of(self.auditor, capture, markup)

    def results(self, page: Page) -> list[Observation]:
        special = {Kind.RENDER: self._observe_rendering, Kind.HOME: self._observe_home}
        observer = special.get(page.task.kind, observe)
        context, chosen = page.task.context, self._run.project.config.ladder.fetched_as
        if chosen and context.source is None:  # a replay's tasks say how they were fetched
            context.fetched_as = chosen
        crawl = page.task.context.crawl
        return [seen.but(crawl=crawl) if crawl else seen for seen in observer(page)]

    def _observe_rendering(self, rendered: Page) -> Iterator[Observation]:
        """Yield the page's observation again, audited with what JavaScript changes."""
        task = self._run.frontier.find(Kind.PAGE, rendered.task.url)
        context = rendered.task.context_as(RenderContext)
        raw = task and self._run.capture(task)
        if raw and raw.fetched_at == context.raw_fetched_at and rendered.markup is not None:
            config = self._run.project.config
            raw = rehosted(raw, to_staging(config.domain, config.staging_of))
            document = raw.document
            audit = audit_of(self.auditor, raw, extract_markup(document), rendered.markup)
            if seen := observation_of(self._run, normalise(document.url)):
                whole = PackedAudit.of(carried_over(audit, seen.shared_audit))
                yield seen.but(status=PageStatus.RENDERED, note=None, packed_audit=whole)

    def _observe_home(self, page: Page) -> Iterator[Observation]:
        if page.audit:
            facts = PackedAudit.of(PageAudit(commerce=page.audit.commerce))
            name = f"{normalise(page.task.url)}#organisation"
            yield Observation(
                name, PageStatus.CONSULTED, page.outcome.fetched_at, packed_audit=facts
            )

    def require_valid_json(self) -> None:
        broken = [
            f"{seen.url} ({finding.path})"
            for seen in map(of_one_run, self._run.pages.by_page())
            if (audit := seen.shared_audit)
            for finding in audit.findings
            if finding.code == "invalid_json"
        ]
        if broken:
            halt = Halt(
                f"strict_parse is on, and {counted(len(broken), 'JSON-LD block')} would not parse: "
                f"{'; '.join(sorted(broken)[:5])}. Mend the markup, or pass -a strict_parse=false.",
                code="invalid_json",
            )
            self._run.note_failure(halt, "transform")
            raise halt
