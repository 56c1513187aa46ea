"""A finding's life on one page: why it opened, why it closed, and the steps between."""

from enum import StrEnum, auto
from hashlib import blake2b
from typing import NamedTuple

from crawler.checks.model import Finding
from crawler.checks.observation import Observation


class Origin(StrEnum):
    """What makes a finding."""

    PAGE = auto()  # a page check, from one response
    SITE = auto()  # a site check, from all pages
    LOSS = auto()  # a regression rule, from two observations of the page


class Opening(StrEnum):
    NEW = auto()  # the site did it
    INITIAL = auto()  # a first look, other rules or other settings revealed it
    CONTINUED = auto()  # it is back after it was out of sight, moved or was accepted


class Closing(StrEnum):
    FIXED = auto()
    ACCEPTED = auto()
    PAGE_GONE = auto()
    MOVED = auto()  # it continues at the page's new address
    MASKED = auto()  # its node or the page's markup is out of sight, so nothing can be said
    SUPERSEDED = auto()  # another finding took its place
    RULES_CHANGED = auto()


class TrackedFinding(NamedTuple):
    """A row of the table `findings`. It is a regression if it has an incident."""

    finding: Finding
    origin: Origin
    opened_as: Opening
    incident: str | None = None
    baseline: Observation | None = None  # the last good state, for a regression
    closed_as: Closing | None = None
    page: int = 0
    number: int = 0  # counts the page's rows
    opened_in: int = 0  # an audit's number
    closed_in: int | None = None
    first_seen_run: str = ""
    muted: bool = False

    @property
    def is_open(self) -> bool:
        return self.closed_as is None


class Opened(NamedTuple):
    finding: Finding
    origin: Origin
    how: Opening
    incident: str | None = None
    baseline: Observation | None = None
    continues: TrackedFinding | None = None  # the row that it takes its age from


class Kept(NamedTuple):
    """An open finding is still there, perhaps with another value or path."""

    tracked: TrackedFinding
    finding: Finding


class Closed(NamedTuple):
    tracked: TrackedFinding
    how: Closing
    may_return: bool = False  # so that it is then neither new nor forgiven


Transition = Opened | Kept | Closed
FaultKey = tuple[str, str | None, str]


def fault_of(finding: Finding) -> FaultKey:
    """Return what one mistake's findings share, on any page and for any rich result.

    One rich result may require a property that another recommends, under another rule.
    """
    missing = finding.code in ("missing_required", "missing_recommended")
    return "missing" if missing else finding.rule, finding.type, finding.subject


def incident_id(cause: Finding, template: str) -> str:
    """Return the name of the regressions that share this cause and template."""
    rule, kind, subject = fault_of(cause)
    text = "\0".join((template, rule, kind or "", subject))
    return blake2b(text.encode(errors="replace"), digest_size=5).hexdigest()
