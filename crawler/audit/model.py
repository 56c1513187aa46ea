"""What an audit says about a page."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    INFO = "info"


class Status(StrEnum):
    """The statuses of the sheet, in the order that its rows sort."""

    BLOCKED = "BLOCKED"
    TODO = "TODO"
    ONGOING = "ONGOING"
    EXISTS = "EXISTS"
    DONE = "DONE"
    DEFERRED = "DEFERRED"
    CANCELED = "CANCELED"


class Finding(NamedTuple):
    """One thing to know about a page's markup.

    It names no URL, so that markup repeated across pages is audited once. `message` and `fix`
    hold none of the page's own values, so that like findings group; `value` has those.
    """

    code: str
    severity: Severity
    feature: str | None
    type: str | None
    path: str
    message: str
    value: str | None
    fix: str


class Verdict(NamedTuple):
    """One page's share of a sheet row."""

    schema_type: str
    status: Status
    remaining_work: str


class SheetRow(NamedTuple):
    schema_type: str
    status: Status
    location: str
    scope: str
    remaining_work: str


@dataclass(frozen=True, slots=True)
class PageAudit:
    types: tuple[str, ...] = ()  # of the top-level nodes
    verdicts: tuple[Verdict, ...] = ()
    findings: tuple[Finding, ...] = ()
