"""The shapes in which a rich result's rules are written. `query` explains their notation."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from crawler.markup.graph import Entity

DOCS = "https://developers.google.com/search/docs/appearance/"


class Check(NamedTuple):
    """A limit on the values of one property."""

    name: str
    offenders: Callable[[Entity], Iterable[object]]
    expected: str  # completes "must be …"
    error: bool = False
    disqualifies: bool = False  # without being an error


class Rule(NamedTuple):
    """What is asked of each node that `at` leads to from the subject, if `when` holds for it."""

    required: str = ""
    recommended: str = ""
    at: str = ""  # paths; the subject itself if there is none
    when: str = ""
    checks: tuple[Check, ...] = ()
    extra: bool = False  # a breach costs an enhancement, and the result stays eligible
    but_last: bool = False  # spares the node with the highest position


class Feature(NamedTuple):
    """A rich result. Its subjects are the main entities of `types` for which `when` holds."""

    id: str
    title: str
    types: str
    rules: tuple[Rule, ...] = ()
    when: str = ""
    via: str = ""  # paths from a main entity to further subjects; `*` for any node of the page
    certain: str = (
        ""  # where this fails the page may not aim at the feature, so errors are warnings
    )
    home_only: bool = False
    retired: str = ""  # what became of it
    page: str = ""  # below DOCS, where that is not structured-data/{id}
    as_of: str = "2026-07"

    @property
    def url(self) -> str:
        return DOCS + (self.page or f"structured-data/{self.id}")
