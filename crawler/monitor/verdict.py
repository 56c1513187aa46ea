"""What fails a gate. An open regression fails every gate, and `status --check` as well."""

from crawler.checks.model import Finding, Severity
from crawler.checks.product_feed.rules import RULES as FEED_RULES
from crawler.monitor.result import Coverage, PageView

FAILING = {"error": {Severity.ERROR}, "warning": {Severity.ERROR, Severity.WARNING}}


def failing_findings(page: PageView, level: str | None, *, feed: str | None) -> list[Finding]:
    """Return the page's findings that fail a gate with this `fail_on`.

    Apart from regressions, a run answers only for what it looked at: the pages that it saw, and
    the product feed that it read. With no level, JUnit output still shows regressions and errors.
    """
    severities = FAILING.get(level or "error", ())
    seen = page.in_run and page.coverage not in (Coverage.NOT_RECHECKED, Coverage.NOT_SEEN)

    def fails(finding: Finding) -> bool:
        looked_at = feed in finding.node.split() if finding.rule in FEED_RULES else seen
        return finding in page.regressions or (looked_at and finding.severity in severities)

    return list(filter(fails, page.audit.findings if page.audit else ()))
