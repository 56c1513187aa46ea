"""The errors that a Screaming Frog export counts on a page. It does not say what they are."""

from dataclasses import replace

from crawler.checks.model import PageAudit, Severity
from crawler.checks.page import PageCheck
from crawler.checks.rule import Rule

_SOURCE = "https://www.screamingfrog.co.uk/guides/structured-data/"
_FIX = "Run tiercrawl inspect on the page, or audit the export with --fetch, to see the cause."
_UNPARSED = Rule(
    "export.unparsed",
    "invalid_json",
    Severity.ERROR,
    "Screaming Frog could not parse the page's structured data",
    _FIX,
    _SOURCE,
    row_type="(invalid JSON-LD)",
    row_work="Fix the JSON-LD block that does not parse",
)
_COUNTED = Rule(
    "export.errors",
    "export_errors",
    Severity.ERROR,
    "Screaming Frog counts errors in the page's structured data",
    _FIX,
    _SOURCE,
)


def with_export_errors(audit: PageAudit, errors: bool | None, *, whole: bool = False) -> PageAudit:
    """Add a finding if the export counts errors on the page and the audit found none.

    `errors` is None if the export has no such column. `whole` says that we read the blocks
    themselves.
    """
    if errors is None:
        return audit
    audit = replace(audit, checks=(*audit.checks, ("export_errors", "1")))
    if not errors or any(finding.severity is Severity.ERROR for finding in audit.findings):
        return audit
    if audit.nodes:
        found = _COUNTED.finding(None, "export", severity=Severity.WARNING if whole else None)
    else:  # with no type to validate, only parsing can have failed
        found = _UNPARSED.finding(None, "export")
    return replace(audit, findings=(*audit.findings, found))


# It never runs on a page, and is here so that its rules are known.
CHECK = PageCheck(lambda page: (), [_UNPARSED, _COUNTED], applies=lambda page: False)
