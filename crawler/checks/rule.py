"""A rule: one thing that can be wrong, with the words for it."""

from dataclasses import dataclass, field
from enum import StrEnum, auto

from crawler.checks.model import Finding, Severity
from crawler.checks.repair import Repair

ADD = "Add {wanted}, with a value that is not empty."  # the fix for a missing property
GTIN = "gtin/gtin8/gtin12/gtin13/gtin14/isbn"
_IDENTIFIERS = {f"{GTIN}/mpn": "a GTIN or MPN", f"sku/{GTIN}/mpn/productID": "a SKU, GTIN or MPN"}


class OnSheet(StrEnum):
    """Where a rule's findings stand in sheet `schema`."""

    OWN_ROW = auto()
    # These share the row of each top-level node that lists the finding.
    CONFLICT = auto()
    REQUIRED = auto()
    FIX = auto()
    RECOMMENDED = auto()
    CHECK = auto()  # a warning about what is there; so is a FIX that was in doubt
    NOWHERE = auto()


@dataclass(frozen=True, slots=True)
class Rule:
    """One thing that can be wrong. Findings and statuses hang on its `id`, which never changes.

    The templates can use `{type}`, `{subject}`, `{wanted}`, which is the subject in words, and
    `{named}`, which is "property" and those words.
    `message` and `fix` can also use whatever else the check passes to `finding`.
    """

    id: str
    code: str
    severity: Severity
    message: str
    fix: str
    source: str  # the address of what it rests on, or "tiercrawl" for our own advice
    sheet: OnSheet = OnSheet.OWN_ROW
    row_type: str = ""  # the `schema_type` of its own row, where that is not the finding's type
    row_work: str = ""  # the `remaining_work` of its own row, where that is not the message
    cost: str = ""  # what it does in search, as a sentence that fits one page or many
    disqualifies: bool = False  # it rules its finding's feature out, even as a warning
    revision: int = 1  # raise it when the check comes to judge differently
    repair: Repair | None = field(default=None, compare=False, repr=False)

    def finding(
        self,
        type: str | None,
        path: str,
        subject: str = "",
        value: str | None = None,
        *,
        feature: str | None = None,
        severity: Severity | None = None,
        fix: str | None = None,
        **words: str,
    ) -> Finding:
        message = worded(self.message, type, subject, **words)
        fix = fix or worded(self.fix, type, subject, **words)
        severity = severity or self.severity
        return Finding(
            self.code, severity, feature, type, path, message, value, fix, self.id, subject
        )


def worded(template: str, type: str | None, subject: str, **words: str) -> str:
    wanted = spoken(subject)
    named = f"identifier, {wanted}" if subject in _IDENTIFIERS else f"property {wanted}"
    return template.format(
        type=type or "A node", subject=subject, wanted=wanted, named=named, **words
    )


def spoken(subject: str) -> str:
    """Put a subject in words: `a/b` is a or b, `a+b` is a with b, and `a[].b` is b on each a."""
    either = _IDENTIFIERS.get(subject, subject).replace("/", " or ").replace("+", " with ")
    return " on each ".join(reversed(either.split("[]."))) or "this name"
