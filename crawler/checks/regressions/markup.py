"""A page has lost a type of markup or a rich result, or has become an error page."""

from collections.abc import Iterator, Sequence

from crawler.checks.model import Finding, PageAudit, Severity
from crawler.checks.observation import AUDITED, Observation
from crawler.checks.page.google import was_noindex
from crawler.checks.page.soft_404 import SOFT_404, soft_404_of
from crawler.checks.regressions import Loss, loss_rule
from crawler.checks.rich_results.features import FEATURES
from crawler.checks.ruleset import disqualifies
from crawler.checks.templates import ON_ANY_PAGE
from crawler.checks.vocabulary.hierarchy import is_a, table

MARKUP_LOST = loss_rule(
    "markup",
    "markup_lost",
    "The page lost its {type} markup",
    "Restore it",
    cost="Search engines no longer learn what that markup told them.",
)
ELIGIBILITY_LOST = loss_rule(
    "eligibility",
    "eligibility_lost",
    "The page is no longer eligible for: {title}",
    "Restore what that rich result requires",
    row_type="(rich result)",
)
_TOO_WIDE = {"CreativeWork", "WebPage"}  # a rich result that takes these makes no two types alike


def _read(page: Observation) -> PageAudit | None:
    """Return None for an export's type names too, which are not those of top-level nodes."""
    return page.shared_audit if page.status in AUDITED else None


def _lost(before: PageAudit, now: PageAudit) -> Iterator[Finding]:
    if soft_404_of(before):
        return
    types = lost_types(before, now)
    if (soft_404 := soft_404_of(now)) and (types or "soft_404" in dict(before.checks)):
        yield soft_404._replace(severity=Severity.ERROR)
        return
    for name in types:
        emitter = next((node.emitter for node in before.nodes if name in node.types), None)
        yield MARKUP_LOST.finding(name, name)._replace(emitter=emitter)
    for name, eligible in before.features:
        if eligible and name in FEATURES and (name, True) not in now.features:
            own = [finding for finding in now.findings if finding.feature == name]
            reasons = [finding for finding in own if finding.is_error]
            reasons = reasons or [*filter(disqualifies, own)]
            if not reasons and (name, False) in now.features and was_noindex(now):
                continue  # becoming noindex is a regression of its own
            why = "; ".join(dict.fromkeys(reason.message for reason in reasons)) or None
            title = FEATURES[name].title
            yield ELIGIBILITY_LOST.finding(None, name, name, why, feature=name, title=title)


def lost_types(before: PageAudit, now: PageAudit) -> list[str]:
    """Return the main types that the page no longer has.

    A narrower type is no loss, nor is dropping a misspelt type or one side of a conflict, nor is
    a move into another node, or a change to a type that serves as well.
    """
    has = _main_types(now)
    in_conflict = {
        name
        for node in before.nodes
        if has.intersection(node.types)
        and any(finding.code == "conflicting_types" for finding in node.findings)
        for name in node.types
    }
    known = sorted(_main_types(before).intersection(table().types) - in_conflict)
    gone = (name for name in known if not (is_a(has, name) or _was_nested(name, before, now)))
    return [name for name in gone if not _was_retyped(name, before, now)]


def _served(name: str, audit: PageAudit) -> dict[str, str]:
    """Return the page's rich results that take this type, each with the type that it asks for."""
    features = (FEATURES[feature] for feature, _ in audit.features if feature in FEATURES)
    return {f.id: kind for f in features for kind in f.types.split() if is_a([name], kind)}


def _was_retyped(name: str, before: PageAudit, now: PageAudit) -> bool:
    """Return True if a type that is new to the page has kept all of this one's rich results."""
    served, arrived = _served(name, before), _main_types(now) - _main_types(before)
    return bool(set(served.values()) - _TOO_WIDE) and all(
        is_a(arrived, kind) and (feature, True) in now.features for feature, kind in served.items()
    )


def _was_nested(name: str, before: PageAudit, now: PageAudit) -> bool:
    """Return True if the node has moved whole into another, and gave up no rich result by that."""
    if _served(name, before).keys() - dict(now.features).keys():
        return False
    held = {node.path.partition(".")[2] for node in before.shape or () if node.type == name}
    arrived = [node for node in now.shape or () if node.path.partition(".")[2] not in held]
    return any(
        new.type == name and set(new.properties).issuperset(old.properties)
        for old in before.shape or ()
        if old.path == name
        for new in arrived
    )


def _main_types(audit: PageAudit) -> set[str]:
    main = (node.type for node in audit.shape or () if node.path.partition(".")[2] == "mainEntity")
    return {*audit.types, *(name for names in main for name in names.split("+"))}


def cause_of(finding: Finding, others: Sequence[Finding]) -> Finding:
    """Return the error or the lost type that explains a lost rich result, or else the finding."""
    if finding.rule != ELIGIBILITY_LOST.id:
        return finding
    errors = [other for other in others if not other.rule.startswith("regression.")]
    lost = [other for other in others if other.rule == MARKUP_LOST.id]
    if own := [error for error in errors if error.feature == finding.feature]:
        return own[0]
    if finding.value or not (lost or errors):  # a value names older errors that explain it
        return finding._replace(subject="")
    if not lost:
        return errors[0]
    feature = FEATURES.get(finding.feature or "")
    wanted = feature.types.split() if feature else ()
    # A rich result that no lost type aims at, such as stars, was nested, and never in breadcrumbs.
    return max(
        lost, key=lambda f: (any(is_a([f.path], t) for t in wanted), f.type != "BreadcrumbList")
    )


def main_loss(finding: Finding, others: Sequence[Finding]) -> Finding:
    """Return what stands for the types that a page lost, or that lost their context, together.

    That is the block that held them, if it broke, or else the type that says most about the page.
    """
    alike = [other for other in others if other.rule == finding.rule]
    if finding.code not in (MARKUP_LOST.code, "missing_context") or finding not in alike:
        return finding
    for other in others if finding.rule == MARKUP_LOST.id else ():
        if other.code == "invalid_json" and other.emitter in (None, finding.emitter):
            return other
    return min(alike, key=lambda other: (other.type in ON_ANY_PAGE, other.type or ""))


LOSS = Loss(
    [MARKUP_LOST, ELIGIBILITY_LOST, SOFT_404],
    _read,
    _lost,
    deindexes=lambda page: soft_404_of(page.shared_audit) is not None,
    rest_on_checks=[ELIGIBILITY_LOST],
    cause=cause_of,
    phrases={
        MARKUP_LOST: "lost the {type} markup",
        ELIGIBILITY_LOST: "lost eligibility for {feature}",
        SOFT_404: "became a soft 404",
    },
)
