"""The shapes in which a rich result's rules are written. `query` explains their notation."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from crawler.checks.model import Severity
from crawler.checks.repair import Repair
from crawler.checks.rule import OnSheet, Rule
from crawler.markup.graph import Entity

DOCS = "https://developers.google.com/search/docs/appearance/"
GALLERY = f"{DOCS}structured-data/search-gallery"  # leads to each feature's own page


class Limit(NamedTuple):
    """A limit on the values of one property."""

    name: str
    offenders: Callable[[Entity], Iterable[object]]
    kind: str  # with `name`, it makes the id of its rule
    expected: str  # completes "must be …"
    error: bool = False
    disqualifies: bool = False  # without being an error
    bounds: object = None  # what `offenders` goes by, for the rule set's fingerprint
    repair: Repair | None = None
    source: str = GALLERY
    message: str = ""  # where "must be …" would say too little
    fix: str | None = None  # for one feature, in place of that of the rule that features share

    @property
    def rule(self) -> Rule:
        expected = self.expected.replace("{", "{{").replace("}", "}}")
        return Rule(
            f"limit.{self.name}.{self.kind}",
            "invalid_value",
            Severity.ERROR if self.error else Severity.WARNING,
            self.message or f"{self.name} must be {expected}",
            f"Make {self.name} {expected}.",
            self.source,
            OnSheet.FIX if self.error else OnSheet.CHECK,
            disqualifies=self.disqualifies,
            repair=self.repair,
        )


class Needs(NamedTuple):
    """The requirements on each node that `at` leads to from the subject, where `when` holds."""

    required: str = ""
    recommended: str = ""
    at: str = ""  # paths; the subject itself if there is none
    when: str = ""
    checks: tuple[Limit, ...] = ()
    extra: str = ""  # the enhancement that a breach costs, if the result stays eligible without it
    but_last: bool = False  # spares the node with the highest position


class Feature(NamedTuple):
    """A rich result. Its subjects are the main entities of `types` for which `when` holds."""

    id: str
    title: str
    types: str
    rules: tuple[Needs, ...] = ()
    when: str = ""
    via: str = ""  # paths from a main entity to further subjects; `*` for any node of the page
    # Where this fails the page may not aim at the feature, so errors are warnings.
    certain: str = ""
    beta: bool = False  # Google shows it in few countries, so no page is certain to aim at it
    home_only: bool = False
    retired: str = ""  # what became of it
    page: str = ""  # below DOCS, where that is not structured-data/{id}
    as_of: str = "2026-07"

    @property
    def url(self) -> str:
        return DOCS + (self.page or f"structured-data/{self.id}")
