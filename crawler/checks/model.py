"""What an audit says about a page."""

from dataclasses import dataclass
from enum import Flag, StrEnum, auto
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


Cause = tuple[str, str | None, str | None, str]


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

    @property
    def cause(self) -> Cause:
        """What like findings share, on any page and in any run."""
        return self.code, self.feature, self.type, self.message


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


class Commerce(Flag):
    """What a page shows of the facts that are judged for a whole shop."""

    NONE = 0
    OFFER = auto()
    ORGANISATION = auto()
    SHIPPING = auto()  # on an offer or on the organisation
    RETURNS = auto()  # likewise
    PRICE_COMPARED = auto()  # its marked-up price was looked for in its visible text


@dataclass(frozen=True, slots=True)
class PageAudit:
    types: tuple[str, ...] = ()  # of the top-level nodes
    verdicts: tuple[Verdict, ...] = ()
    findings: tuple[Finding, ...] = ()
    features: tuple[
        tuple[str, bool], ...
    ] = ()  # each rich result it aims at, and if it is eligible
    commerce: Commerce = Commerce.NONE
    rules: str = ""
