"""An audit as its reports see it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from crawler.checks.model import Cause, Finding, PageAudit, SheetRow


class Coverage(StrEnum):
    CHECKED = "checked"  # audited in this run, or confirmed unchanged
    KEPT = "kept"  # audited earlier, and no part of this run
    NOT_RECHECKED = "not_rechecked"  # this run could not see it, so its findings are older
    NOT_SEEN = "not_seen"  # no run has seen it
    # The rest have no audit.
    REDIRECTED = "redirected"
    FOLDED = "folded"  # into its canonical
    NOINDEX = "noindex"
    GONE = "gone"
    ORPHANED = "orphaned"


@dataclass(frozen=True, slots=True)
class PageView:
    url: str  # normalised
    coverage: Coverage
    seen_at: str
    note: str | None = None  # where it leads, or why it was not seen
    audit: PageAudit | None = None
    new: frozenset[Cause] = frozenset()  # of its findings, since the audit before this one
    fixed: tuple[Finding, ...] = ()


@dataclass(frozen=True)
class AuditView:
    domain: str
    run_id: str
    started_at: str
    rules: str
    first: bool  # there is no earlier audit to compare with
    pages: Callable[[], Iterator[PageView]]  # in no useful order, and too many to hold
    site_findings: Sequence[Finding]  # about the organisation, not a page
    rows: Sequence[SheetRow]  # the sheet
    behind: Sequence[tuple[SheetRow, Sequence[str]]]  # its `N URLs` rows, with their pages
    notices: Sequence[str]
