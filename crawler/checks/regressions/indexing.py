"""A page that Google could index has become noindex, or has gone behind a sign-in."""

from collections.abc import Iterator
from enum import Enum, auto

from crawler.checks.model import Finding
from crawler.checks.observation import READ, Observation
from crawler.checks.regressions import Loss, loss_rule

BECAME_NOINDEX = loss_rule(
    "noindex",
    "became_noindex",
    "The page became noindex",
    "Remove noindex from its tag or header",
    cost="Google drops such a page from its results.",
)
BEHIND_SIGN_IN = loss_rule(
    "sign-in",
    "behind_sign_in",
    "The page now redirects to a sign-in form",
    "Open it to visitors again",
    cost="Google drops such a page from its results.",
)


class Access(Enum):
    INDEXABLE = auto()
    COPY = auto()  # it names another page as its canonical
    NOINDEX = auto()
    SIGN_IN = auto()


def _read(page: Observation) -> Access | None:
    if page.behind_sign_in:
        return Access.SIGN_IN
    if page.status not in READ or page.indexable is None or page.expired_at:
        return None
    if not page.indexable:
        return Access.NOINDEX
    return Access.INDEXABLE if page.packed_audit else Access.COPY


def _lost(before: Access, now: Access) -> Iterator[Finding]:
    if before is Access.INDEXABLE and now is Access.NOINDEX:
        yield BECAME_NOINDEX.finding(None, "robots")
    elif before is Access.INDEXABLE and now is Access.SIGN_IN:
        yield BEHIND_SIGN_IN.finding(None, "redirects")


LOSS = Loss(
    [BECAME_NOINDEX, BEHIND_SIGN_IN],
    _read,
    _lost,
    is_good=lambda access: access is not Access.COPY,
    deindexes=lambda page: True,
    site_wide=[BECAME_NOINDEX, BEHIND_SIGN_IN],
    phrases={
        BECAME_NOINDEX: "became noindex",
        BEHIND_SIGN_IN: "began to redirect to a sign-in form",
    },
)
