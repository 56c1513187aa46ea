"""A page has come to contradict its marked-up stock."""

from collections.abc import Iterator

from crawler.checks.model import Commerce, Finding, Severity
from crawler.checks.observation import Observation
from crawler.checks.page.stock_parity import BUYABLE, SOLD_OUT
from crawler.checks.regressions import Loss, indexed_audit


def _read(page: Observation) -> dict[str, Finding] | None:
    """Return the contradictions, by rule."""
    audit = indexed_audit(page)
    if audit is None or Commerce.STOCK_COMPARED not in audit.commerce:
        return None
    return {
        found.rule: found for found in audit.findings if found.rule in (BUYABLE.id, SOLD_OUT.id)
    }


def _lost(before: dict[str, Finding], now: dict[str, Finding]) -> Iterator[Finding]:
    return (now[rule]._replace(severity=Severity.ERROR) for rule in now.keys() - before.keys())


LOSS = Loss(
    [BUYABLE, SOLD_OUT],
    _read,
    _lost,
    rest_on_checks=[BUYABLE, SOLD_OUT],
    phrases={
        BUYABLE: "began to mark up goods on sale as out of stock",
        SOLD_OUT: "began to mark up sold-out goods as in stock",
    },
)
