"""A page's states as version 0.2 stored them, and as the observations that replace them.

What is written here is a copy of format 6's definitions, which later code may change.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from hashlib import blake2b
from typing import Any, NamedTuple, Self

import msgspec
import orjson
import zstandard

from crawler.store.migrations.v2_audits import Finding, reworded, split, template_of

Row = dict[str, Any]
Cause = tuple[str, str | None, str | None, str]

READ = ("rendered", "audited", "folded", "noindex")
HIDDEN = ("folded", "noindex", "redirected")  # a regression let these keep their last audit
SOFT_404 = "page.soft-404"
_UNKNOWN_RULES = "unknown"  # as a fingerprint, which no version's rules have
_NEVER = "1970-01-01T00:00:00.000000Z"  # as `seen_at`, so that no stored response matches it
_CHECKS_OF_0_1 = ("syntax", "baseline", "google", "merchant", "price_parity")
_ESCAPE = re.compile(r"%[0-9a-fA-F]{2}")
_PLACE = ("syntax", "block", "line", "excerpt")
_AS_THEY_WERE = ["url", "seen_at", "seen_in", "note", "missed", "page_url", "http_status"]
_AS_THEY_WERE += ["redirects", "canonical", "indexable", "blocks"]


def respelled(url: Any) -> Any:
    """Return a normalised URL with upper-case escapes, which may sort its query differently."""
    if not (url and "%" in url and url.startswith(("http://", "https://"))):
        return url
    page, mark, query = upper_escapes(url).partition("?")
    return page + mark + "&".join(sorted(query.split("&")))


def upper_escapes(text: str) -> str:
    return _ESCAPE.sub(lambda escape: escape[0].upper(), text)


def digest_id(value: str | bytes) -> int:
    raw = value.encode(errors="replace") if isinstance(value, str) else value
    return int.from_bytes(blake2b(raw, digest_size=8).digest(), signed=True)


def text_id(finding: Finding) -> int:
    return digest_id(msgspec.msgpack.encode(_with_node(finding)))


@lru_cache(maxsize=4096)
def old_id(finding: Finding) -> str:
    """Return the finding's key in version 0.2. Its first 12 characters stand for its cause."""
    return finding.id


def cause(finding: Finding) -> Cause:
    return finding.rule, finding.feature, finding.type, finding.subject


def _with_node(finding: Finding) -> tuple[Any, ...]:
    """Return the finding's fields in format 6, which also names its node among like ones."""
    return *finding, ""


@dataclass(frozen=True, eq=False)
class Markup:
    """The part of an audit that a template's pages share."""

    original: bytes
    row: Row  # for the table `markups`
    findings: tuple[Finding, ...]
    causes: frozenset[Cause]  # with those that only a node lists
    features: dict[str, bool]
    rules: str
    fingerprint: str | None
    checks: tuple[str, ...]

    @property
    def types(self) -> set[str]:
        return set(self.row["types"])

    @property
    def is_soft_404(self) -> bool:
        return any(finding.rule == SOFT_404 for finding in self.findings)


@lru_cache(maxsize=512)
def read_markup(original: bytes, place_numbers: tuple[int | None, ...] | None = None) -> Markup:
    data = orjson.loads(zstandard.decompress(original))
    listed = [*map(_page_finding, data["findings"])]
    placed = dict(zip(listed, place_numbers or [None] * len(listed), strict=True))
    nodes = [(types, [*map(_page_finding, found)], as_) for types, found, as_ in data["nodes"]]
    checks = data["checks"]
    if checks is None:
        checks = () if data["rules"] in ("types", "") else _CHECKS_OF_0_1
    audit = {name: data.get(name) for name in ("features", "commerce", "rules", "fingerprint")}
    audit |= {
        "nodes": [(types, [*map(_with_node, found)], as_) for types, found, as_ in nodes],
        "findings": [*map(_with_node, placed)],
        "checks": [(name, data["fingerprint"] or _UNKNOWN_RULES) for name in checks],
        "shape": data["shape"],
        "emitters": data.get("emitters"),
    }
    packed = _packed([audit, [*placed.values()]])
    shape = data["shape"] and [
        {"path": path, "type": kind, "properties": names} for path, kind, names in data["shape"]
    ]
    row = {
        "id": digest_id(packed),
        "packed": packed,
        "types": [*dict.fromkeys(name for types, _, _ in nodes for name in types)],
        "shape": shape,
        "place_of": {str(text_id(found)): n for found, n in placed.items() if n is not None},
    }
    of_nodes = (finding for _, found, _ in nodes for finding in found)
    return Markup(
        original,
        row,
        tuple(placed),
        frozenset(map(cause, (*placed, *of_nodes))),
        dict(data["features"]),
        data["rules"],
        data["fingerprint"],
        tuple(checks),
    )


def _packed(value: list[Any]) -> bytes:
    return zstandard.compress(msgspec.msgpack.encode(value), 1)


def _page_finding(fields: list[Any]) -> Finding:
    """Return a page check's finding. Version 0.2 made a regressed soft 404's own one an error."""
    finding = reworded(Finding(*fields))
    return finding._replace(severity="warning") if finding.rule == SOFT_404 else finding


class Audit(NamedTuple):
    markup: Markup
    own: bytes
    places: str

    @classmethod
    def read(cls, own: bytes, shared: bytes) -> Self:
        url, entities, mentions, places, numbers = orjson.loads(own)
        return cls(
            read_markup(shared, tuple(numbers)),
            _packed([url, entities, mentions, {}]),
            orjson.dumps([dict(zip(_PLACE, place, strict=True)) for place in places]).decode(),
        )


@dataclass
class State:
    """One state of a page."""

    facts: Row  # the fields of an observation, without its audit and its links
    audit: Audit | None = None
    links: bytes | None = None
    stale: Audit | None = None  # what a hidden page kept of its last audit
    # Its open regressions, and the canonical and the markup that they were judged by.
    regressions: tuple[Finding, ...] = ()
    good_canonical: str | None = None
    good_markup: bytes = b""
    # The rest is known only for a published state.
    stored: Row = field(default_factory=dict)  # its row in `pages` or `page_history`
    since: int = 0
    template: str = ""
    eligibility: dict[str, bool] | None = None
    version: int = 0
    accepted: bool = False

    @classmethod
    def read(cls, row: Mapping[str, Any], audit: Audit | None, *, fetched: bool = True) -> Self:
        """Read a row. `fetched` is False if its run may have had only an export of the page."""
        status = row["standing"]
        facts = {name: row.get(name) for name in _AS_THEY_WERE} | {
            "status": status,
            "linked": status != "orphaned",
            "fetch_profile": row.get("fetched_as") or "",
            "ruleset": None,
        }
        state = cls(facts, audit, row.get("links"))
        if row.get("baseline"):
            line, state.good_markup = split(row["baseline"])
            found, state.good_canonical = orjson.loads(line)
            state.regressions = tuple(Finding(*fields) for fields in found)
            if status in HIDDEN:
                state.audit, state.stale = None, audit
        fingerprint = state.markup and state.markup.fingerprint
        if status in READ and facts["http_status"]:  # which an export lacks
            facts["ruleset"] = fingerprint or _UNKNOWN_RULES
        elif status in READ and status != "rendered" and fetched and not facts["page_url"]:
            # Version 0.1 read no tags. Called indexable, the page would seem to name no canonical.
            facts |= {"ruleset": _UNKNOWN_RULES, "indexable": None}
        state.template = row.get("template") or template_of(row["url"], None)
        return state

    @property
    def status(self) -> str:
        return str(self.facts["status"])

    @property
    def markup(self) -> Markup | None:
        return self.audit.markup if self.audit else None

    @property
    def is_reconstructed(self) -> bool:
        """Return True for a state that `last_good` made."""
        return bool(self.facts["seen_at"] == _NEVER)

    def last_good(self) -> "State":
        """Return a state against which this one has its regressions, from what they kept."""
        kept = self.audit or self.stale
        markup = read_markup(self.good_markup) if self.good_markup or not kept else kept.markup
        facts = self.facts | dict.fromkeys(("note", "missed", "redirects", "blocks"))
        facts |= {
            "status": "audited",
            "seen_at": _NEVER,
            "seen_in": 0,
            "http_status": 200,
            "canonical": self.good_canonical or self.facts["canonical"],
            "indexable": True,
            "ruleset": markup.fingerprint or _UNKNOWN_RULES,
        }
        audit = Audit(markup, _packed([None, None, None, {}]), "")
        return State(facts, audit, stored=self.stored, since=self.since, template=self.template)

    def before_hiding(self) -> "State":
        """Return this hidden page as it was when it was last audited."""
        return replace(self.last_good(), audit=self.stale)

    def forgotten(self, since: int) -> "State":
        """Return the state that follows this one if `sheet=replace` took the page out."""
        facts = dict.fromkeys(self.facts) | {
            n: self.facts[n] for n in ("url", "seen_at", "seen_in")
        }
        facts |= {"status": "forgotten", "linked": False, "fetch_profile": ""}
        template = template_of(self.facts["url"], None)
        return State(facts, stored=self.stored, since=since, template=template)

    def observation(self) -> Row:
        """Return it as MessagePack holds an observation."""
        audit = self.audit and (self.audit.markup.row["packed"], self.audit.own, self.audit.places)
        return self.facts | {"packed_audit": audit, "packed_links": self.links}
