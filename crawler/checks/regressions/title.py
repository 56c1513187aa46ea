"""A page has lost its title."""

from collections.abc import Iterator

from crawler.checks.model import Finding
from crawler.checks.observation import Observation
from crawler.checks.regressions import Loss, indexed_audit, loss_rule

TITLE_LOST = loss_rule(
    "title",
    "title_lost",
    "The page lost its title",
    "Restore it",
    cost="Google must make up a title for such a page.",
)


def _read(page: Observation) -> str | None:
    return audit.facts.get("title") if (audit := indexed_audit(page)) else None


def _lost(before: str, now: str) -> Iterator[Finding]:
    if _has_words(before) and not _has_words(now):
        yield TITLE_LOST.finding(None, "title", value=f"was {before}")


def _has_words(title: str) -> bool:
    """Return False for an empty title, and for the separator that is left of an empty template."""
    return any(map(str.isalnum, title))


LOSS = Loss(
    [TITLE_LOST], _read, _lost, site_wide=[TITLE_LOST], phrases={TITLE_LOST: "lost the title"}
)
