"""Page checks. Each module here defines `CHECK`, and nothing else needs to know of it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Any, TypeVar, cast

from crawler.checks.merchant import offers_of, products_of
from crawler.checks.model import (
    AuditOptions,
    Commerce,
    Eligibility,
    Fact,
    Finding,
    Found,
    Placed,
    TopNode,
    Written,
)
from crawler.checks.page_kind import page_titles
from crawler.checks.rich_results.tiles import main_products, tiles_among
from crawler.checks.rule import Rule
from crawler.checks.shown import Shown, shown_in
from crawler.discovery import directives
from crawler.markup.document import Document
from crawler.markup.graph import Entity, Graph
from crawler.markup.keywords import KeywordFault, find_faults
from crawler.markup.model import Block, Markup, Node, ProblemCode

T = TypeVar("T")
# A bare `Finding` is about the whole page, and has no node and no place.
Output = Finding | Found | Written | Placed | TopNode | Eligibility | Commerce | Fact


@dataclass
class Part:
    """Nodes that link to no others on their page, and so can be judged alone."""

    nodes: Sequence[Node]
    positions: Sequence[int]  # of those nodes, among the page's top-level nodes
    url: str
    home: bool  # the page is the root of its host
    results: dict[Callable[["Part"], Any], Any] = field(default_factory=dict)

    @cached_property
    def graph(self) -> Graph:
        return Graph(self.nodes, self.url)

    def once(self, judge: Callable[["Part"], T]) -> T:
        """Return `judge(self)`, cached for pages that repeat the block. `judge` must be pure."""
        if judge not in self.results:
            self.results[judge] = judge(self)
        return cast("T", self.results[judge])

    def on_page(self, found: Iterable[Found]) -> Iterator[Found]:
        """Tie findings about this part's graph to its nodes on this page."""
        return (Found(finding, entity, self.positions) for finding, entity, _ in found)


@dataclass
class PageInput:
    """Everything that a page check may read of one page."""

    url: str  # as served
    markup: Markup
    options: AuditOptions
    parts: Sequence[Part]
    # An export or a JSON file has none of these.
    document: Document | None = None
    status: int | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    rendered: Markup | None = None  # after scripts ran, for the few pages that were rendered too

    @property
    def is_html(self) -> bool:
        return self.document is not None and self.document.is_html

    @cached_property
    def graph(self) -> Graph:
        whole = len(self.parts) == 1 and self.parts[0].url
        return self.parts[0].graph if whole else Graph(self.markup.nodes, self.url)

    @cached_property
    def faults(self) -> list[tuple[Block, KeywordFault]]:
        """Return the JSON-LD faults of the blocks that are valid JSON."""
        broken = {p.block for p in self.markup.problems if p.code is ProblemCode.INVALID_JSON}
        sound = (b for b in self.markup.blocks if b.index not in broken)
        return [
            (b, f) for b in sound if b.source and b.source.strip() for f in find_faults(b.source)
        ]

    @property
    def unparsable(self) -> set[int]:
        """Return the `id` of each top-level node that the audit read, but Google would not."""
        faulty = {id(block) for block, _ in self.faults}
        blocks = (b for b in self.markup.blocks if b.repaired or id(b) in faulty)
        return {id(node) for block in blocks for node in block.nodes}

    @cached_property
    def starts(self) -> dict[int, int]:
        """Return the position of each block's first node among the page's, by the block's `id`."""
        blocks = self.markup.blocks
        sizes = (len(block.nodes) for block in blocks)
        return dict(zip(map(id, blocks), accumulate(sizes, initial=0), strict=False))

    @cached_property
    def tiles(self) -> set[Entity]:
        """Return the products in `graph` that belong to other pages, such as related ones."""
        if sum(part.once(_count_products) for part in self.parts) < 2:
            return set()
        urls, titles = [self.url], []
        if self.document and self.document.is_html:
            urls += directives.canonicals(self.document, self.headers)
            titles = page_titles(self.document)
        return tiles_among(main_products(self.graph), urls, titles)

    @cached_property
    def products(self) -> list[Entity]:
        """Return the products that the page is about, with their variants."""
        sells = any(part.once(_sells) for part in self.parts)
        return products_of(self.graph, self.tiles) if sells else []

    @cached_property
    def offers(self) -> list[Entity]:
        """Return the offers of the products that the page is about."""
        return list(dict.fromkeys(o for product in self.products for o in offers_of(product)))

    @cached_property
    def shown(self) -> Shown:
        """Return the page's visible text. This builds its tree, which most pages never need."""
        return shown_in(self.document.tree) if self.document else Shown()


def _count_products(part: Part) -> int:
    return len(main_products(part.graph))


def _sells(part: Part) -> bool:
    return bool(products_of(part.graph))


@dataclass(frozen=True)
class PageCheck:
    """A check of one page. `run` is pure, and yields findings and any facts that it learns."""

    run: Callable[[PageInput], Iterable[Output]]
    rules: Sequence[Rule]
    applies: Callable[[PageInput], object] = lambda page: True
    order: int = 50  # of its findings among a page's
    tables: Callable[[], object] = tuple  # the data that it judges by, for the fingerprint
    settings: Callable[[AuditOptions], object] = lambda options: None  # likewise
