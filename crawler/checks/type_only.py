"""The audit of a page of which only the type names are known."""

from collections.abc import Iterable
from functools import cache

from crawler.checks import baseline
from crawler.checks.model import PageAudit, Status, Verdict
from crawler.checks.rich_results.features import FEATURES
from crawler.checks.vocabulary.hierarchy import ancestors, table
from crawler.markup.terms import bare

# No rule set of a full audit, so that the first real check is not reported as a change.
RULES = "types"
# A rich result names these, or a parent of theirs, yet they stand inside another node.
PARTS = frozenset(
    {
        "AggregateRating",
        "CourseInstance",
        "HowToSection",
        "HowToStep",
        "ImageObject",
        "MemberProgram",
        "MerchantReturnPolicy",
        "OfferCatalog",
        "ShippingService",
    }
)
_TOO_GENERAL = "CreativeWork"  # its one rule is for paywalled content


def audit_types(names: Iterable[str], rules: str, status: Status) -> PageAudit:
    spelt = _spellings()
    types = sorted({spelt.get(name.lower(), name) for name in map(bare, names)} - {""})
    verdicts = (
        Verdict(name, status, "Verify required properties (the export has only the type's name)")
        for name in types
        if name in (baseline.RULES if rules == "baseline" else _with_google_rules())
    )
    return PageAudit(types=tuple(types), verdicts=tuple(verdicts), rules=RULES)


@cache
def _spellings() -> dict[str, str]:
    return {name.lower(): name for name in table().types}


@cache
def _with_google_rules() -> frozenset[str]:
    featured = {name for f in FEATURES.values() if f.rules for name in f.types.split()}
    ruled = {*featured, *baseline.RULES} - PARTS - {_TOO_GENERAL}
    return frozenset(name for name in table().types if ancestors(name) & ruled) - PARTS
