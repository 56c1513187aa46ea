"""Every state that each page has had."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec
from more_itertools import chunked
from sqlalchemy import ColumnElement, Select, Text, bindparam, case, cast, func, null, or_, select

from crawler.checks.observation import (
    AUDITED,
    UNLISTED,
    Observation,
    PackedAudit,
    PageStatus,
    unpack_shared,
)
from crawler.monitor.storage.texts import text_id
from crawler.store.database import BATCH, AnyRow, Database, digest_id
from crawler.store.runs import RunState
from crawler.store.tables import markups, observations

c = observations.c
_STATUSES = {status.value: status for status in PageStatus}  # faster than calling the class
# What makes another state of a page, besides its audit and its links.
_FACTS = (
    *("url", "status", "note", "page_url", "http_status", "redirects", "canonical", "indexable"),
    *("blocks", "linked", "fetch_profile", "ruleset"),
)


class StoredPage(NamedTuple):
    observation: Observation
    page: int  # its id
    digest: int
    since: int  # the number of the first audit that showed it like this
    run_id: str  # of the last run that asked for it
    run_number: int
    replayed: bool  # that run read the inbox or an export
    template: str
    eligibility: dict[str, bool] | None  # None unless the page is in the audit


_PAGE_COLUMNS = [name for name in StoredPage._fields if name != "observation"]


def urls_of(page: StoredPage | None) -> tuple[str, ...]:
    """Return the forms of a page's URL that a pattern may match. The whole site has none."""
    return (page.observation.url, page.observation.served) if page else ()


def digest_of(seen: Observation) -> int:
    """Return a digest that tells a page's states apart. It ignores the lines that markup is on."""
    audit = seen.packed_audit and (seen.packed_audit.shared, seen.packed_audit.own)
    facts = [getattr(seen, name) for name in _FACTS]
    return digest_id(msgspec.msgpack.encode([facts, audit, seen.packed_links]))


class Observations:
    """A project's observations. A method's `at` is an audit's number, by default the latest."""

    def __init__(self, database: Database, project: str) -> None:
        self._database = database
        self._project = project
        self._ours = c.project == project
        self._one = observations.update().where(
            self._ours, c.page == bindparam("of_page"), c.version == bindparam("of_version")
        )

    def all(
        self, at: int | None = None, *, links: bool = False, places: bool = False
    ) -> Iterator[StoredPage]:
        """Return every page in the order of their ids, a batch at a time."""
        query = self._select(links=links, places=places).where(_held(at))
        return map(_stored, self._database.stream(query, c.page))

    def lookup(self, urls: Iterable[str]) -> dict[str, StoredPage]:
        pages = self.by_id([digest_id(url) for url in urls])
        return {page.observation.url: page for page in pages.values()}

    def by_id(self, pages: Collection[int], at: int | None = None) -> dict[int, StoredPage]:
        found = (
            page
            for batch in chunked(pages, BATCH)
            for page in self._where(c.page.in_(batch), _held(at))
        )
        return {page.page: page for page in found}

    def history(self, url: str) -> list[StoredPage]:
        """Return each state that a page has had, oldest first. `url` is normalised."""
        return self._where(c.page == digest_id(url))

    def since(self, seen: Observation) -> Iterator[Observation]:
        """Yield a stored observation, and then the earlier ones of its page as they are needed."""
        yield seen
        page = c.page == digest_id(seen.url)
        for newest in range(seen.version - 1, 0, -10):
            older = self._where(page, c.version.between(newest - 9, newest))
            yield from (stored.observation for stored in reversed(older))

    def versions(self, wanted: Collection[tuple[int, int]]) -> dict[tuple[int, int], Observation]:
        """Return observations by their page's id and their version."""
        found = {}
        for batch in chunked(sorted(wanted), BATCH):
            pages, versions = map(set, zip(*batch, strict=True))
            for stored in self._where(c.page.in_(pages), c.version.in_(versions)):
                found[stored.page, stored.observation.version] = stored.observation
        return found

    def ended_in(self, audits: Collection[int]) -> Iterator[StoredPage]:
        """Yield the states that these audits ended, each page's oldest first."""
        ended = c.until.in_(audits) & (c.since < c.until)
        pages = select(c.page).where(self._ours, ended).distinct()
        for batch in chunked(self._database.stream(pages, c.page), BATCH):
            yield from self._where(ended, c.page.between(batch[0].page, batch[-1].page))

    def changes_in(self, audit: int) -> Iterator[tuple[Observation | None, Observation]]:
        """Yield each page that the latest audit has changed, as it was before and as it is.

        A page that was accepted as it is does not count.
        """
        changed = _held(None), c.since == audit, ~c.accepted
        query = self._select(links=False, places=False).where(*changed)
        for batch in chunked(map(_stored, self._database.stream(query, c.page)), BATCH):
            before = self.by_id([p.page for p in batch if p.observation.version > 1], audit - 1)
            for page in batch:
                was = before.get(page.page)
                yield was.observation if was else None, page.observation

    def changed_in(self, audit: int) -> bool:
        query = select(c.page).where(self._ours, c.since == audit).limit(1)
        return self._database.value(query) is not None

    def missed(self, *, in_audit: bool = False) -> dict[int, str]:
        """Return why each page's last fetch failed, by its id."""
        query = select(c.page, c.missed).where(self._ours, _held(None), c.missed.is_not(None))
        if in_audit:
            query = query.where(c.eligibility.is_not(None))
        return self._database.pairs(query.order_by(c.page))

    def redirects(self) -> dict[str, str]:
        """Return where each page that redirects leads, unless it is still in the audit."""
        redirected = (c.status == PageStatus.REDIRECTED) & c.eligibility.is_(None)
        query = select(c.url, c.note).where(self._ours, _held(None), redirected)
        return self._database.pairs(query.where(c.note.is_not(None)))

    def successors(self) -> dict[str, str | None]:
        """Return every page's URL, with its canonical if it is folded, or where it redirects."""
        leads_on = c.status.in_((PageStatus.FOLDED, PageStatus.REDIRECTED))
        query = select(c.url, case((leads_on, c.note))).where(self._ours, _held(None))
        return self._database.pairs(query.where(c.status.not_in(UNLISTED)))

    def served_sample(self, size: int) -> list[str]:
        """Return pages that the site served when last asked, drawn anew each time."""
        served = c.status.in_(AUDITED) & c.missed.is_(None)
        query = select(func.coalesce(c.page_url, c.url)).where(self._ours, _held(None), served)
        return [url for (url,) in self._database.rows(query.order_by(func.random()).limit(size))]

    def count_eligibility(self) -> Counter[str]:
        """Count the pages that are in the audit, by their `eligibility` as JSON."""
        as_text = cast(c.eligibility, Text)
        query = select(as_text, func.count()).where(self._ours, _held(None))
        query = query.where(c.eligibility.is_not(None), c.status.not_in(UNLISTED))
        return Counter(self._database.pairs(query.group_by(as_text)))

    def add(self, pages: Sequence[StoredPage]) -> None:
        """Store new states, and end those that they follow.

        An ended state is written anew, since SQLite never fills the gap that a shrunk row leaves.
        """
        until = {page.page: page.since for page in pages if page.observation.version > 1}
        for batch in chunked(until, BATCH):
            latest = observations.delete().where(self._ours, _held(None), c.page.in_(batch))
            ended = [
                row._asdict() | {"until": until[row.page], "places": None}
                for row in self._database.rows(latest.returning(observations))
            ]
            self._database.execute_many(observations.insert(), ended)
        shared = {audit.shared for page in pages if (audit := page.observation.packed_audit)}
        self._database.insert_new(markups, [self._markup_row(packed) for packed in shared])
        self._database.execute_many(observations.insert(), [self._row(page) for page in pages])

    def confirm(self, seen: Iterable[Observation], run: RunState) -> None:
        """Note that the run asked for these pages, whose stored states still hold."""
        rows = [
            _key(each)
            | {"run_id": run.run_id, "run_number": run.number, "replayed": bool(each.crawl)}
            | {"seen_at": each.seen_at, "seen_in": each.seen_in, "missed": each.missed}
            | {"places": each.packed_audit and each.packed_audit.places}
            for each in seen
        ]
        self._database.execute_many(self._one, rows)

    def accept(self, page: Observation, template: str, eligibility: dict[str, bool] | None) -> None:
        changes = {"accepted": True, "template": template, "eligibility": eligibility}
        self._database.execute_many(self._one, [_key(page) | changes])

    def _select(self, *, links: bool = True, places: bool = True) -> Select[Any]:
        joined = (markups.c.project == c.project) & (markups.c.id == c.markup)
        return (
            select(*c[*_FACTS], *c["seen_at", "seen_in", "missed", "version", "accepted"])
            .add_columns(markups.c.packed, c.own_audit, c.places if places else null())
            .add_columns(c.links if links else null(), *c[*_PAGE_COLUMNS])
            .outerjoin_from(observations, markups, joined)
            .where(self._ours)
        )

    def _where(self, *conditions: ColumnElement[bool]) -> list[StoredPage]:
        query = self._select().where(*conditions).order_by(c.page, c.version)
        return [_stored(row) for row in self._database.rows(query)]

    def _row(self, page: StoredPage) -> dict[str, Any]:
        seen, audit = page.observation, page.observation.packed_audit
        row = {name: getattr(seen, name) for name in _FACTS}
        row |= {name: getattr(page, name) for name in _PAGE_COLUMNS}
        return row | {
            "project": self._project,
            "version": seen.version,
            "seen_at": seen.seen_at,
            "seen_in": seen.seen_in or 0,
            "missed": seen.missed,
            "accepted": seen.accepted,
            "markup": audit and digest_id(audit.shared),
            "own_audit": audit and audit.own,
            "places": (audit and audit.places) or None,
            "links": seen.packed_links,
        }

    def _markup_row(self, packed: bytes) -> dict[str, Any]:
        audit, numbers = unpack_shared(packed)
        placed = zip(audit.findings, numbers, strict=True)
        return {
            "project": self._project,
            "id": digest_id(packed),
            "packed": packed,
            "types": audit.types,
            "shape": audit.shape and [node._asdict() for node in audit.shape],
            "place_of": {str(text_id(finding)): n for finding, n in placed if n is not None},
        }


def _key(seen: Observation) -> dict[str, Any]:
    return {"of_page": digest_id(seen.url), "of_version": seen.version}


def _held(at: int | None) -> ColumnElement[bool]:
    if at is None:
        return c.until.is_(None)
    return (c.since <= at) & or_(c.until.is_(None), c.until > at)


def _stored(row: AnyRow) -> StoredPage:
    """Build a page from a row of `_select`. It reads by position, which is far faster."""
    (url, status, note, page_url, http_status, redirects, canonical, indexable, blocks, linked,
     fetch_profile, ruleset, seen_at, seen_in, missed, version, accepted,
     shared, own, places, links, *rest) = row  # fmt: skip
    observation = Observation(
        url,
        _STATUSES[status],
        seen_at,
        note=note,
        page_url=page_url,
        http_status=http_status,
        redirects=redirects and tuple(redirects),
        canonical=canonical,
        indexable=indexable,
        blocks=blocks,
        linked=linked,
        fetch_profile=fetch_profile,
        ruleset=ruleset,
        packed_audit=PackedAudit(shared, own, places or "") if shared else None,
        packed_links=links,
        seen_in=seen_in,
        missed=missed,
        version=version,
        accepted=accepted,
    )
    return StoredPage(observation, *rest)
