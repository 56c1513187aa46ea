"""The google rules: the vocabulary, the rich results, and the sheet's verdicts on both."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

from crawler.checks import baseline
from crawler.checks.model import Finding, Severity, Status, Verdict
from crawler.checks.rich_results.engine import check_rich_results
from crawler.checks.rich_results.query import has_content
from crawler.checks.rich_results.subjects import product_groups, with_inherited
from crawler.checks.vocabulary.checks import check_vocabulary
from crawler.checks.vocabulary.hierarchy import ancestors
from crawler.markup.graph import Entity, Graph
from crawler.markup.model import Problem, ProblemCode

# Subtypes that Google has other rules for, and that so inherit nothing from the baseline's table.
OWN_RULES = frozenset(
    {"ProductGroup", "ProfilePage", "QAPage", "SocialMediaPosting", "VacationRental"}
)

# What one node may be at once. Each type stands for its subtypes too, and order does not matter.
ACCEPTED_TYPES = {
    "Article": "Article HowTo Review WebPage MediaObject Course",
    "Course": "Event",
    "Event": "Event",
    "HowTo": "HowTo",
    "ItemList": "ItemList CreativeWork",
    "LearningResource": "CreativeWork",
    "MediaObject": "MediaObject Episode Movie MusicRecording",
    "Organization": "Organization Person Place Brand Service",
    "Person": "Person",
    "Place": "Place",
    "Product": "Product Book Course Game MediaObject Movie MusicPlaylist MusicRecording "
    "SoftwareApplication VisualArtwork Accommodation LodgingBusiness Service Trip Substance",
    "Review": "Review",
    "Service": "Service",
    "SoftwareApplication": "SoftwareApplication Game WebSite",
    "WebPage": "CreativeWork",
    "WebSite": "Blog",
}

_UNREAD = {
    ProblemCode.INVALID_JSON: Verdict(
        "(invalid JSON-LD)", Status.TODO, "Fix the JSON-LD block that does not parse"
    ),
    ProblemCode.UNREADABLE_MARKUP: Verdict(
        "(unreadable markup)", Status.TODO, "Simplify the markup that cannot be read"
    ),
}


class Judgement(NamedTuple):
    types: list[str]
    verdicts: list[Verdict]
    findings: list[Finding]
    features: list[tuple[str, bool]]  # once for each node that aims at one


def judge(graph: Graph, home: bool = False) -> Judgement:
    """A verdict on each typed top-level node, which answers for the nodes nested in it."""
    outcomes = check_rich_results(graph, home)
    errors: dict[Entity, list[Finding]] = {}
    findings: list[Finding] = []
    reported: set[tuple[str, str]] = set()
    for outcome in outcomes:
        findings += outcome.findings
        if found := [f for f in outcome.findings if f.severity is Severity.ERROR]:
            reported.update((f.code, f.path) for f in found)
            for root in _roots_of([outcome.subject]):
                errors.setdefault(root, []).extend(found)
    by_place: dict[tuple[str, str | None], list[Entity]] = {}
    for finding in dict.fromkeys(check_vocabulary(graph)):
        if (finding.code, finding.path) not in reported:
            findings.append(finding)
        if finding.severity is Severity.ERROR:
            by_place = by_place or _by_place(graph)
            for root in _roots_of(by_place.get((finding.path, finding.type), [])):
                errors.setdefault(root, []).append(finding)
    said = {finding.path for finding in findings if finding.code.startswith("missing_")}
    groups, roots = product_groups(graph), [root for root in graph.roots if root.types]
    verdicts = []
    for root in roots:
        verdict, found = _verdict(with_inherited(root, groups), errors.get(root, []))
        verdicts.append(verdict)
        findings += [finding for finding in found if finding.path not in said]
    return Judgement(
        [name for root in roots for name in root.types],
        verdicts,
        _without_echoes(findings),
        [(o.feature.id, o.eligible) for o in outcomes if o.feature.rules],
    )


def problem_verdicts(problems: Iterable[Problem]) -> list[Verdict]:
    """A block that does not parse has a row even if it was repaired: Google will not repair it."""
    return [_UNREAD[problem.code] for problem in problems if problem.code in _UNREAD]


def _verdict(root: Entity, errors: list[Finding]) -> tuple[Verdict, list[Finding]]:
    if _conflict(root.types):
        return baseline.conflict(root.types)
    name, rule = "+".join(root.types), _inherited_rule(root.types)
    required = [path for path in rule.required if _lacks(root, path)]
    recommended = [path for path in rule.recommended if _lacks(root, path)]
    findings = [_unmet(name, root.path, path) for path in (*required, *recommended)]
    to_add, to_fix = set(), set()
    for error in errors:
        if error.code != "missing_required":
            to_fix.add(error.message)
            continue
        # Adding one of several alternatives settles them all.
        what = _missing_part(error, name)
        if " on " in what or set(required).isdisjoint(what.split(" or ")):
            to_add.add(what)
    work = []
    if required or to_add:
        work.append(f"Add required: {', '.join([*required, *sorted(to_add)])}")
    if to_fix:
        work.append(f"Fix: {'; '.join(sorted(to_fix))}")
    if work:
        return Verdict(name, Status.TODO, "; ".join(work)), findings
    if recommended:
        return Verdict(
            name, Status.EXISTS, f"Add recommended: {baseline.listed(recommended)}"
        ), findings
    return Verdict(name, Status.DONE, ""), findings


def _missing_part(error: Finding, root_type: str) -> str:
    what = error.message.partition(" the required property ")[2]
    if error.type == root_type:
        return what
    holder = error.type or error.path.rsplit(".", 2)[-2].partition("[")[0]
    return f"{what} on {holder}"


@lru_cache(maxsize=1024)
def _conflict(types: tuple[str, ...]) -> bool:
    """Types that schema.org does not have conflict with nothing."""
    return not all(_compatible(*pair) for pair in combinations(filter(ancestors, types), 2))


def _compatible(one: str, other: str) -> bool:
    return any(
        b in ancestors(a)
        or any(not ancestors(b).isdisjoint(ACCEPTED_TYPES.get(k, "").split()) for k in ancestors(a))
        for a, b in ((one, other), (other, one))
    )


@lru_cache(maxsize=1024)
def _inherited_rule(types: tuple[str, ...]) -> baseline.Rule:
    """The union of the table's nearest rows: a Restaurant's is LocalBusiness, not Organization."""
    rows = {kind for name in types for kind in ancestors(name)} & {*baseline.RULES, *OWN_RULES}
    nearest = rows - {kind for row in rows for kind in ancestors(row) if kind != row}
    rules = [baseline.RULES[row] for row in sorted(nearest - OWN_RULES)]
    required = dict.fromkeys(path for rule in rules for path in rule.required)
    recommended = dict.fromkeys(p for rule in rules for p in rule.recommended if p not in required)
    return baseline.Rule(tuple(required), tuple(recommended))


def _lacks(entity: Entity, path: str) -> bool:
    name, _, inner = path.partition(".")
    values = entity.properties.get(name, ())
    if inner:
        return any(not isinstance(value, Entity) or _lacks(value, inner) for value in values)
    return not any(map(has_content, values))


@lru_cache(maxsize=1024)
def _unmet(name: str, place: str, path: str) -> Finding:
    """Only a warning, even where it makes the row TODO, because Google does not require it."""
    what = baseline.listed([path])
    return Finding(
        code="missing_recommended",
        severity=Severity.WARNING,
        feature=None,
        type=name,
        path=f"{place}.{path}",
        message=f"{name} lacks {what}, which the baseline table asks for",
        value=None,
        fix=f"Add {what}, with a value that is not empty.",
    )


def _without_echoes(findings: list[Finding]) -> list[Finding]:
    """Drops a recommendation that another rule requires, or has already made."""
    said = {finding.path for finding in findings if finding.code == "missing_required"}
    kept = []
    for finding in findings:
        if finding.code == "missing_recommended":
            if finding.path in said:
                continue
            said.add(finding.path)
        kept.append(finding)
    return kept


def _by_place(graph: Graph) -> dict[tuple[str, str | None], list[Entity]]:
    """Like top-level nodes share a path, so the type is needed to tell their parts apart."""
    places: dict[tuple[str, str | None], list[Entity]] = {}
    for entity in graph.entities:
        places.setdefault((entity.path, "+".join(entity.types) or None), []).append(entity)
    return places


def _roots_of(entities: list[Entity]) -> list[Entity]:
    """The nearest top-level nodes that hold these, or are these."""
    roots, seen, pending = [], set(entities), list(entities)
    while pending:
        entity = pending.pop()
        if entity.top_level:
            roots.append(entity)
            continue
        fresh = {holder for holder, _ in entity.holders} - seen
        seen |= fresh
        pending += fresh
    return roots
