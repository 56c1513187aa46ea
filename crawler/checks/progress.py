"""Which of a page's findings are new, and which were put right."""

from functools import cache

from crawler.checks.facts import place_of
from crawler.checks.model import Finding, NodeShape, PageAudit
from crawler.checks.regressions import SOFT_404, lost_types
from crawler.checks.ruleset import all_rules, page_checks
from crawler.checks.vocabulary.hierarchy import is_a

# An audit of version 1 does not list its checks, and it had no others.
_FIRST_CHECKS = ("syntax", "baseline", "google", "merchant", "price_parity", "rendering")
_RETYPING = ("unknown_type", "superseded_term", "conflicting_types")  # their fix renames the node


def is_new(finding: Finding, before: PageAudit, now: PageAudit) -> bool:
    """Other rules or settings on the same markup are no news about the page."""
    if _has(before, finding) or not _comparable(before, now):
        return False
    checks = _FIRST_CHECKS if before.checks is None else before.checks
    check = _check_of().get(finding.rule)
    # Rendering joins a page's checks with the sample, which the fingerprint knows nothing of.
    same_checks = before.fingerprint == now.fingerprint and check != "rendering"
    return same_checks or check in (None, *checks)


def is_fixed(finding: Finding, before: PageAudit, now: PageAudit, lost_block: bool = False) -> bool:
    """Its check ran, its rule exists, its node is still there, and the finding is gone.

    A fault in a block's syntax has no node, so it needs the page not to have `lost_block`.
    """
    check = _check_of().get(finding.rule)  # None for a site check's
    if _has(now, finding) or finding.rule not in all_rules() or not _comparable(before, now):
        return False
    if (check and check not in (now.checks or ())) or any(f.code == SOFT_404 for f in now.findings):
        return False
    if finding.feature in dict(before.features).keys() - dict(now.features):
        return False  # the page no longer aims at that rich result, so it was not judged for it
    if check == "syntax":
        return bool(now.shape) and not lost_block and not lost_types(before, now)
    added = (f.path for f in now.findings if f.code == "js_only_markup")
    if check == "rendering" and any(map(place_of(finding.path).startswith, added)):
        return True  # its node is in no shape, since a script writes it
    return _node_remains(finding, before, now)


@cache
def _check_of() -> dict[str, str]:
    return {rule.id: name for name, check in page_checks().items() for rule in check.rules}


def _has(audit: PageAudit, finding: Finding) -> bool:
    """A node may list one that the page leaves out, for only repeating another."""
    lists = (audit.findings, *(node.findings for node in audit.nodes))
    return any(each.cause == finding.cause for found in lists for each in found)


def _comparable(before: PageAudit, now: PageAudit) -> bool:
    changed = (before.shape, before.entities) != (now.shape, now.entities)
    alike = (before.rules, before.fetched_as) == (now.rules, now.fetched_as)
    return alike and (changed or before.fingerprint == now.fingerprint)


def _node_remains(finding: Finding, before: PageAudit, now: PageAudit) -> bool:
    place, shape = place_of(finding.path), now.shape or ()
    holders = [
        node
        for node in before.shape or ()
        if place.startswith(f"{node.path}.") or (place == node.path and node.type == finding.type)
    ]
    if not holders:  # it is about the page itself, or the earlier shape is unknown
        return not finding.type or any(_is_like(node.type, finding.type) for node in shape)
    node = max(holders, key=lambda node: (len(node.path), node.type == finding.type))
    if node in shape and before.fingerprint != now.fingerprint:
        return False  # the node is as it was, so the other rules may be why the finding went
    retyped = set(shape).difference(before.shape or ()) if finding.code in _RETYPING else set()
    return any(_is_same_node(other, node, other in retyped) for other in shape)


def _is_same_node(now: NodeShape, before: NodeShape, retyped: bool) -> bool:
    (root, _, below), (old_root, _, old_below) = now.path.partition("."), before.path.partition(".")
    return below == old_below and (_is_like(root, old_root) or (retyped and not below))


def _is_like(types: str, earlier: str) -> bool:
    names = types.split("+")
    return any(name in names or is_a(names, name) for name in earlier.split("+"))
