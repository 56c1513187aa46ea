"""The types of a page's audit: findings, places, facts and options."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from enum import Flag, StrEnum, auto
from typing import Annotated, Any, NamedTuple

from crawler.config_keys import Regex, Text, about
from crawler.markup.graph import Entity
from crawler.markup.model import Node


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    INFO = "info"


class Status(StrEnum):
    """The statuses of the sheet, in the order that its rows sort."""

    BLOCKED = "BLOCKED"
    TODO = "TODO"
    ONGOING = "ONGOING"
    EXISTS = "EXISTS"
    DONE = "DONE"
    DEFERRED = "DEFERRED"
    CANCELED = "CANCELED"


# The `rules` of an audit of type names alone, so that the first full one is not seen as a change.
TYPES_ONLY = "types"
# The code of a finding about markup that a page could have, and has none of.
OPPORTUNITY = "opportunity"

Cause = tuple[str, str | None, str | None, str]


class Finding(NamedTuple):
    """One thing to know about a page's markup.

    It names no URL, so that markup repeated across pages is audited once. `message` and `fix`
    hold none of the page's own values, so that like findings group; `value` has those.
    """

    code: str
    severity: Severity
    feature: str | None
    type: str | None
    path: str
    message: str
    value: str | None
    fix: str
    rule: str  # its id
    subject: str = ""  # the property or term that it is about, where the rule covers many
    emitter: str | None = None  # what wrote the block
    # The name of its top-level node, if the page has others of that type, or those of its feeds.
    node: str = ""

    @property
    def cause(self) -> Cause:
        """Return the key that like findings share, on any page and however they are worded."""
        return self.rule, self.feature, self.type, self.subject

    @property
    def is_error(self) -> bool:
        return self.severity is Severity.ERROR

    @property
    def is_note(self) -> bool:
        """Return True if there is nothing to gain by acting on it."""
        return self.severity is Severity.INFO and self.code != OPPORTUNITY


class Place(NamedTuple):
    """The location of a finding in its page, which differs between pages that share it."""

    syntax: str | None = None
    block: int | None = None  # from 1, within its syntax
    line: int | None = None
    excerpt: str | None = None  # the page's own markup there

    @property
    def block_key(self) -> tuple[str | None, int | None]:
        """Return what tells its block from the page's others."""
        return self.syntax, self.block


class Found(NamedTuple):
    """A finding and the entity that it is about, at which its path starts."""

    finding: Finding
    entity: Entity
    # Those of its graph's nodes among the page's top-level nodes, unless that is the page's graph.
    positions: Sequence[int] = ()


class Written(NamedTuple):
    """A finding about a node as it is written, from a check that reads no graph."""

    finding: Finding
    position: int  # of the top-level node that holds it, among the page's
    node: Node
    focus: str  # the key to show
    blamed: bool = True  # the fault is known to be that of the node's emitter


class Placed(NamedTuple):
    """A finding and its place."""

    finding: Finding
    place: Place


class Fact(NamedTuple):
    """Something that a check records about a page, for a regression rule to watch."""

    name: str
    value: Any  # plain data, as JSON has it


def finding_json(
    finding: Finding, url: str, page_url: str | None, place: Place | None = None
) -> dict[str, Any]:
    """Return the finding as in schemas/finding.schema.json.

    `url` is normalised, and `page_url` is as served.
    """
    public = {"url": url, **finding._asdict(), "page_url": page_url, **(place or Place())._asdict()}
    del public["subject"], public["node"]
    return public | {"severity": finding.severity.value}


class SheetRow(NamedTuple):
    schema_type: str
    status: Status
    location: str
    scope: str
    remaining_work: str


class Commerce(Flag):
    """The facts on a page that the shop-wide checks and the regressions need."""

    NONE = 0
    OFFER = auto()
    ORGANISATION = auto()
    SHIPPING = auto()  # on an offer or on the organisation
    RETURNS = auto()  # likewise
    PRICE_COMPARED = auto()  # its marked-up price was looked for in its visible text
    PRICE_SHOWN = auto()  # and was found there
    CURRENCY_SHOWN = auto()  # with the marked-up currency beside it
    STOCK_COMPARED = auto()


class TopNode(NamedTuple):
    """A typed top-level node. It has a row in the sheet, which is DONE if it has no findings."""

    types: tuple[str, ...]
    # Those that its row is made of, nested nodes' included. The page's own list leaves out one
    # that only repeats another.
    findings: tuple[Finding, ...] = ()
    assumed: Status | None = None  # its row's status, where only its type is known
    emitter: str | None = None  # what wrote the first block with a node of these types


class Eligibility(NamedTuple):
    feature: str  # a rich result that the page aims at
    eligible: bool


class NodeShape(NamedTuple):
    """The nodes of one type at one place, without their values."""

    path: str  # `Product.offers`, with no positions in lists; a top-level node's is its type
    type: str  # empty for an untyped node
    properties: tuple[str, ...]


class EntityFacts(NamedTuple):
    """A node that the page is about, or that has an id."""

    id: str | None
    type: str
    name: str | None
    sku: str | None
    gtin: str | None
    subject: bool  # it is top-level, a main entity or a variant
    values: tuple[tuple[str, str], ...]  # a subject's dates, prices and availability, by property


class ImageUse(NamedTuple):
    url: str
    type: str  # of the node that names it
    property: str
    top_level: bool


class Mentions(NamedTuple):
    """A page's references to things beyond it, which only site checks can judge."""

    language: str = ""  # the page's, since a translated name is no other name
    images: tuple[ImageUse, ...] = ()
    references: tuple[str, ...] = ()  # the ids that it refers to and does not describe
    owners: tuple[str, ...] = ()  # the names of organisations whose address is the site's


@dataclass(frozen=True, slots=True)
class PageAudit:
    """A page's facts and findings. None means unknown, which is not the same as empty."""

    nodes: tuple[TopNode, ...] = ()
    findings: tuple[Finding, ...] = ()
    features: tuple[Eligibility, ...] = ()
    commerce: Commerce = Commerce.NONE
    rules: str = ""  # the rule set's name
    fingerprint: str | None = None  # of the rules and the options
    checks: tuple[tuple[str, str], ...] = ()  # each page check that ran, with its fingerprint
    shape: tuple[NodeShape, ...] | None = None
    emitters: tuple[str, ...] | None = None  # of its blocks, with or without findings
    # The rest differs between pages of one template.
    entities: tuple[EntityFacts, ...] | None = None
    url: str | None = None  # as served
    mentions: Mentions | None = None
    places: Mapping[Finding, Place] = field(default_factory=dict, compare=False)
    like_nodes: tuple[str, ...] = ()  # every name that `Finding.node` may have here, sorted
    facts: Mapping[str, Any] = field(default_factory=dict, hash=False)  # each `Fact`, by name

    @property
    def types(self) -> tuple[str, ...]:
        """Return the types of the top-level nodes."""
        return tuple({name: None for node in self.nodes for name in node.types})

    def without(self, unwanted: Callable[[Finding], object]) -> "PageAudit":
        """Return the audit without these findings, on the page and on its nodes."""

        def kept(findings: tuple[Finding, ...]) -> tuple[Finding, ...]:
            return tuple(finding for finding in findings if not unwanted(finding))

        nodes = tuple(node._replace(findings=kept(node.findings)) for node in self.nodes)
        return replace(self, nodes=nodes, findings=kept(self.findings))


@dataclass(frozen=True, slots=True)
class MerchantOptions:
    today: date
    currency: str | None = None


@dataclass(frozen=True)
class Expect:
    """A house rule for the pages whose URL has `match`."""

    type: Annotated[Text, about("The schema.org type that the page must have, or a subtype.")]
    match: Annotated[Regex, about("A regular expression for URLs. Empty means all.")] = ""
    require: Annotated[
        tuple[Annotated[str, about(pattern=r"^[\w@-]+(\.[\w@-]+)*$")], ...],
        about("Properties that it must have, such as `gtin` or `offers.price`."),
    ] = ()
    severity: Annotated[str, about("How grave a breach is.", enum=["error", "warning", "info"])] = (
        "error"
    )
    schema: Annotated[
        dict[str, Any] | None, about("A JSON Schema that each node of the type must meet.")
    ] = field(default=None, hash=False)


@dataclass(frozen=True, slots=True)
class AuditOptions:
    rules: str = "google"
    merchant: MerchantOptions | None = None
    expect: tuple[Expect, ...] = ()
    # Whether a product's price and stock are compared with what its page shows.
    price_parity: bool = True
    stock_parity: bool = True
    staging: bool = False  # the site is a copy, which is noindex throughout
