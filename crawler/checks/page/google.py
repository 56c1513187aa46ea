"""The google rules: the context, the vocabulary, the rich results and the baseline's table."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

from more_itertools import collapse

from crawler.checks.facts import place_of
from crawler.checks.model import Eligibility, Finding, Found, PageAudit, Severity, TopNode, Written
from crawler.checks.page import Output, PageCheck, PageInput, Part, baseline
from crawler.checks.repair import Flaw
from crawler.checks.rich_results import engine, remedies
from crawler.checks.rich_results.definitions import DOCS
from crawler.checks.rich_results.query import has_content
from crawler.checks.rich_results.subjects import is_business, product_groups, with_inherited
from crawler.checks.rich_results.tiles import main_products
from crawler.checks.rule import ADD, OnSheet, Rule
from crawler.checks.vocabulary import checks as vocabulary
from crawler.checks.vocabulary.hierarchy import ancestors, table
from crawler.discovery.directives import directives
from crawler.markup import json_text
from crawler.markup.edits import Rewrite
from crawler.markup.graph import Entity, Graph, Top
from crawler.markup.model import SCHEMA_ORG, Markup, Node, as_list

_USUAL_CONTEXTS = (
    "https://schema.org",
    "http://schema.org",
    "https://schema.org/",
    "http://schema.org/",
)
_SCHEMA_ORG = re.compile(r"\bschema\.org(?![\w.])", re.I)
_CONTEXT = '"@context": "https://schema.org"'
_CONTEXT_SPEC = "https://www.w3.org/TR/json-ld11/#the-context"
_SHOWN = 200


def _add_context(flaw: Flaw) -> Iterator[Rewrite]:
    if (source := flaw.block.source) and not flaw.block.repaired:
        value = json_text.load(source)
        for node in collapse([value], base_type=dict):
            if isinstance(node, dict) and not node.get("@context"):
                pairs = {"@context": None, **node} | {"@context": SCHEMA_ORG}
                node.clear()
                node.update(pairs)
        yield Rewrite(flaw.block, json_text.rewrite(source, value), f"Add {_CONTEXT}")


_MISSING_CONTEXT = Rule(
    "context.missing",
    "missing_context",
    Severity.ERROR,
    "{type} has no @context, so Google does not read it as schema.org",
    f"Add {_CONTEXT} to the block's outermost object, or to each one if the block is a list.",
    _CONTEXT_SPEC,
    row_type="(no @context)",
    row_work="Add schema.org's @context to the JSON-LD block",
    repair=_add_context,
)
_FOREIGN_CONTEXT = Rule(
    "context.foreign",
    "missing_context",
    Severity.WARNING,
    "{type} has a @context that is not schema.org",
    f"If the block is meant for search engines, write {_CONTEXT}.",
    _CONTEXT_SPEC,
    OnSheet.NOWHERE,
)
NOINDEX = Rule(
    "google.noindex",
    "blocked_for_google",
    Severity.WARNING,
    "The page is noindex, so Google shows no rich result for it",
    "Remove noindex from its robots tag or X-Robots-Tag header, if the page should be in search.",
    f"{DOCS}structured-data/sd-policies",
    OnSheet.NOWHERE,
)
LISTING = Rule(
    "google.product-listing",
    "other_products",
    Severity.WARNING,
    "The page lists products, and Google shows product results only for a page about one",
    "On a category page, mark up an ItemList of links instead. On a product's page, add its own.",
    f"{DOCS}structured-data/product-snippet",
    OnSheet.CHECK,
)
_TILES = Rule(
    "google.product-tiles",
    "other_products",
    Severity.INFO,
    "Other pages' products are marked up here too, and were not judged for rich results",
    "Remove the markup from related products. It earns nothing, and Search Console lists its gaps.",
    f"{DOCS}structured-data/product-snippet",
    OnSheet.NOWHERE,
)
_RULES = (_MISSING_CONTEXT, _FOREIGN_CONTEXT, NOINDEX, LISTING, _TILES, *remedies.RULES)

# Subtypes that inherit nothing from the baseline's table: Google has other rules for them, or they
# are kinds of their parent only in name.
OWN_RULES = frozenset(
    {"ProductGroup", "ProfilePage", "QAPage", "SocialMediaPosting", "VacationRental"}
    | {"CourseInstance", "DeliveryEvent", "EventSeries", "PublicationEvent", "UserInteraction"}
    | {"DietarySupplement", "Drug", "ProductModel", "Vehicle"}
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

# Only warnings, even where they make the row TODO, because Google does not require them.
_FROM_TABLE = [
    Rule(
        f"table.{sheet.name.lower()}",
        "missing_recommended",
        Severity.WARNING,
        "{type} lacks {wanted}, which is usual for its type",
        ADD,
        "tiercrawl",
        sheet,
        revision=2,
    )
    for sheet in (OnSheet.REQUIRED, OnSheet.RECOMMENDED)
]
_GENERAL = {rule.id for rule in (*_FROM_TABLE, *engine.RECOMMENDING)}


def _context_faults(markup: Markup) -> Iterator[Written]:
    """Yield a finding for each top-level node whose `@context` is not schema.org's."""
    nodes = ((block, node) for block in markup.blocks for node in block.nodes)
    for position, (block, node) in enumerate(nodes):
        context = node.get("@context")
        if not block.source or context in _USUAL_CONTEXTS or _SCHEMA_ORG.search(str(context)):
            continue
        if not isinstance(context, str | dict | list | None):
            continue  # the whole block is unparsable, which another check says
        if kind := _bare_types(node):
            yield Written(
                _context_finding(kind, context, markup.of_a_page), position, node, "@context"
            )


def _bare_types(node: Node) -> str:
    """Return the node's schema.org types that are not full IRIs, and so need a context."""
    names = as_list(node.get("@type"))
    return "+".join(sorted({name for name in names if isinstance(name, str) and ancestors(name)}))


def _context_finding(kind: str, context: object, in_page: bool) -> Finding:
    """Return the finding for a missing or foreign context.

    It is only a warning for JSON without its page, which may be an excerpt, and for another
    context, which may build on schema.org.
    """
    path = f"{kind}.@context"
    if context:
        return _FOREIGN_CONTEXT.finding(kind, path, value=str(context)[:_SHOWN])
    return _MISSING_CONTEXT.finding(kind, path, severity=None if in_page else Severity.WARNING)


class Judgement(NamedTuple):
    nodes: list[TopNode]
    found: list[Found]
    features: list[Eligibility]  # once for each node that aims at one
    rates_a_business: bool  # so the verdict depends on whose site it is


def _run(page: PageInput) -> Iterator[Output]:
    faults = list(_context_faults(page.markup))
    yield from faults
    unread = {id(fault.node) for fault in faults if fault.finding.severity is Severity.ERROR}
    unread |= page.unparsable
    features: list[Eligibility] = []
    for judgement in _judgements(page):
        yield from judgement.nodes
        yield from judgement.found
        features += judgement.features
    readable = features
    if features and _is_noindex(page):
        yield NOINDEX.finding(None, "robots")
        readable = []
    elif unread:
        nodes = [node for node in page.markup.nodes if id(node) not in unread]
        graph, theirs = Graph(nodes, page.url), {id(tile.sources[0].node) for tile in page.tiles}
        tiles = {p for p in main_products(graph) if id(p.sources[0].node) in theirs}
        readable = judge(graph, page.parts[0].home, page.url, tiles).features
    for seen in features:
        yield seen if seen in readable else seen._replace(eligible=False)


def _judgements(page: PageInput) -> Iterator[Judgement]:
    if page.tiles:  # no part shows by itself whose product it holds
        yield judge(page.graph, page.parts[0].home, page.url, page.tiles)
        return
    for part in page.parts:
        judgement = part.once(_judge_part)
        if judgement.rates_a_business and not part.url:
            judgement = judge(part.graph, part.home, page.url)
        yield judgement._replace(found=list(part.on_page(judgement.found)))


def _is_noindex(page: PageInput) -> bool:
    document = None if page.options.staging else page.document
    return bool(document and document.is_html and directives(document, page.headers).noindex)


def was_noindex(audit: PageAudit) -> bool:
    """Return True if noindex ruled out all of the page's rich results."""
    return any(finding.rule == NOINDEX.id for finding in audit.findings)


def _judge_part(part: Part) -> Judgement:
    return judge(part.graph, part.home, part.url)


def judge(
    graph: Graph, home: bool = False, url: str = "", tiles: Collection[Entity] = ()
) -> Judgement:
    """Apply all the google rules to a graph. A top-level node gets its nested nodes' findings."""
    outcomes = engine.check_rich_results(graph, home, url, tiles)
    placed = [(outcome.subject, outcome.findings) for outcome in outcomes]
    empty = list(remedies.empty_nodes([f for _, found in placed for f in found]))
    placed += [(found.entity, [found]) for found in empty]
    reported = {(f.finding.code, _where(f)) for _, found in placed for f in found}
    for entity in graph.entities:
        found = [
            f for f in vocabulary.check_node(entity) if (f.finding.code, _where(f)) not in reported
        ]
        placed.append((entity, found))
    features = [
        Eligibility(o.feature.id, o.eligible and all(f.entity is not o.subject for f in empty))
        for o in outcomes
        if o.feature.rules and o.eligible is not None
    ]
    if tiles:
        products = main_products(graph)
        first, listing = next(p for p in products if p in tiles), len(products) == len(tiles)
        finding = (LISTING if listing else _TILES).finding("Product", first.path)
        placed.append((first, [Found(finding, first)]))
        if listing:
            features += [Eligibility(f, False) for f in ("product-snippet", "merchant-listing")]
    findings = [f for _, found in placed for f in found]
    held: dict[Entity, dict[Finding, Found]] = {}
    for entity, found in placed:
        if faults := {f.finding: f for f in found if f.finding.severity is not Severity.INFO}:
            for root in entity.roots():
                held.setdefault(root, {}).update(faults)
    missing = (_where(f) for f in findings if f.finding.code.startswith("missing_"))
    reported_missing = {(top, place_of(path)) for top, path in missing}
    groups = product_groups(graph)
    roots = [root for root in graph.roots if root.types and (root in held or root not in tiles)]
    nodes = []
    for root in roots:
        asked = () if root in tiles else _by_table(with_inherited(root, groups))
        found = [Found(finding, root) for finding in asked]
        listed = [*found, *_without_duplicates(list(held.get(root, {}).values()))]
        if all(f.entity is not root for f in empty):  # an empty node's row says what it would need
            listed = remedies.without_consequences(listed)
        nodes.append(TopNode(root.types, tuple(f.finding for f in listed)))
        findings += [f for f in found if _where(f) not in reported_missing]
    findings = remedies.without_consequences(_without_duplicates(findings, engine.IF_AIMED))
    findings = list(map(remedies.with_remedy, findings))
    rated = any(f.feature == "review-snippet" for f in features)
    return Judgement(nodes, findings, features, rated and any(map(is_business, graph.entities)))


def _where(found: Found) -> tuple[Top, str]:
    """Return the finding's top-level node and path, since like nodes share their paths."""
    return found.entity.top, found.finding.path


def _by_table(root: Entity) -> list[Finding]:
    if _are_incompatible(root.types):
        return [baseline.conflict(root.types)]
    asked = _asked_by_table(root.types, root.path)
    return [finding for finding in asked if _lacks(root, finding.subject)]


def _are_incompatible(types: tuple[str, ...]) -> bool:
    """Return True if two of the types cannot be combined. Unknown types conflict with nothing."""
    return not all(_compatible(*pair) for pair in combinations(filter(ancestors, types), 2))


def _compatible(one: str, other: str) -> bool:
    return any(
        b in ancestors(a)
        or any(not ancestors(b).isdisjoint(ACCEPTED_TYPES.get(k, "").split()) for k in ancestors(a))
        for a, b in ((one, other), (other, one))
    )


@lru_cache(maxsize=1024)  # a site has few types
def _asked_by_table(types: tuple[str, ...], place: str) -> list[Finding]:
    """Return a finding for each property that the table's nearest rows ask of these types.

    A Restaurant's nearest row is LocalBusiness, not Organization.
    """
    rows = {kind for name in types for kind in ancestors(name)} & {*baseline.TABLE, *OWN_RULES}
    nearest = rows - {kind for row in rows for kind in ancestors(row) if kind != row}
    if types != ("Organization",):  # a band, or a person who publishes a site, needs no URL
        nearest.discard("Organization")
    rules = [baseline.TABLE[row] for row in sorted(nearest - OWN_RULES)]
    required = dict.fromkeys(path for rule in rules for path in rule.required)
    recommended = dict.fromkeys(p for rule in rules for p in rule.recommended if p not in required)
    return [
        rule.finding("+".join(types), f"{place}.{path.replace('[]', '')}", path)
        for rule, paths in zip(_FROM_TABLE, (required, recommended), strict=True)
        for path in paths
    ]


def _lacks(entity: Entity, path: str) -> bool:
    name, _, inner = path.partition("[].")
    values = entity.properties.get(name, ())
    if inner:
        return any(not isinstance(value, Entity) or _lacks(value, inner) for value in values)
    return not any(map(has_content, values))


def _without_duplicates(findings: list[Found], spared: Rule | None = None) -> list[Found]:
    """Drop each recommendation that another rule requires or has already made.

    Findings of the rule `spared` stay: each rules a feature out, which no other may name.
    """
    missing = (f for f in findings if f.finding.code.startswith("missing_"))
    reported_missing = {_where(f) for f in missing if f.finding.rule not in _GENERAL}
    kept = []
    for found in findings:
        if (rule := found.finding.rule) in _GENERAL:
            if _where(found) in reported_missing and not (spared and rule == spared.id):
                continue
            reported_missing.add(_where(found))
        kept.append(found)
    return kept


CHECK = PageCheck(
    _run,
    [*_RULES, *vocabulary.RULES, *engine.RULES, *_FROM_TABLE, baseline.CONFLICT],
    applies=lambda page: page.options.rules == "google",
    order=20,
    tables=lambda: (engine.tables(), table(), baseline.TABLE, sorted(OWN_RULES), ACCEPTED_TYPES),
)
