"""Whether a finding that has gone was put right, or only went with its markup."""

from crawler.checks.facts import place_of
from crawler.checks.model import Finding, NodeShape, PageAudit
from crawler.checks.observation import Observation
from crawler.checks.page.soft_404 import soft_404_of
from crawler.checks.regressions.markup import lost_types
from crawler.checks.vocabulary.hierarchy import is_a

_RETYPING = ("unknown_type", "superseded_term", "conflicting_types")  # their fix renames the node


def was_fixed(finding: Finding, before: Observation, now: Observation) -> bool:
    """Return True if what the finding was about is still on the page. Both have an audit."""
    was, audit = before.shared_audit, now.shared_audit
    assert was is not None
    assert audit is not None
    if soft_404_of(audit):
        return False
    if finding.feature in dict(was.features).keys() - dict(audit.features):
        return False  # the page no longer aims at that rich result, so it was not judged for it
    if finding.node and finding.node not in audit.like_nodes:
        return False
    if holder := _holder(finding, was):
        return _remains(holder, was, audit, may_be_retyped=finding.code in _RETYPING)
    if finding.type:
        return _has_like_node(finding, audit)
    # It is about the page, or about a block that could not be read.
    return (now.blocks or 0) >= (before.blocks or 0) and not lost_types(was, audit)


def _holder(finding: Finding, audit: PageAudit) -> NodeShape | None:
    """Return the innermost node on the finding's path."""
    place = place_of(finding.path)
    holders = (
        node
        for node in audit.shape or ()
        if place.startswith(f"{node.path}.") or (place == node.path and node.type == finding.type)
    )
    return max(holders, key=lambda node: (len(node.path), node.type == finding.type), default=None)


def _remains(node: NodeShape, was: PageAudit, audit: PageAudit, *, may_be_retyped: bool) -> bool:
    old_root, _, old_rest = node.path.partition(".")
    for other in audit.shape or ():
        root, _, rest = other.path.partition(".")
        retyped = may_be_retyped and not rest and other not in (was.shape or ())
        emptied = node.properties and not other.properties
        if not emptied and rest == old_rest and (retyped or _is_like(root, old_root)):
            return True
    return False


def _has_like_node(finding: Finding, audit: PageAudit) -> bool:
    """Return True if the page has a node of the finding's type.

    One that a script writes is in no shape, and shows only in the paths of other findings.
    """
    if any(_is_like(node.type, finding.type or "") for node in audit.shape or ()):
        return True
    root = finding.path.partition(".")[0]
    return any(other.path == root and other.type == root for other in audit.findings)


def _is_like(types: str, earlier: str) -> bool:
    names = types.split("+")
    return any(name in names or is_a(names, name) for name in earlier.split("+"))
