"""What each run saw of pages, and how that changes what the project knows of them."""

from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from functools import cache, cached_property
from itertools import groupby
from operator import attrgetter
from typing import Any

from more_itertools import chunked
from sqlalchemy import (
    ColumnElement,
    Row,
    Select,
    Table,
    bindparam,
    exists,
    func,
    literal,
    select,
    true,
)

from crawler.checks.packing import split, unpack_shared, without_places
from crawler.checks.page_results import (
    EARLIER,
    KnownPage,
    PageResult,
    PageStatus,
    prevailing,
    updated,
)
from crawler.checks.regressions import RULE_IDS, accepted, moves, template, watched
from crawler.store import tables
from crawler.store.audits import Audits
from crawler.store.database import BATCH, Database, url_key
from crawler.store.runs import Runs, RunState
from crawler.store.shared_audits import SharedAudits
from crawler.store.tables import page_history, page_results, pages, shared_audits

STATUSES = {status.value: status for status in PageStatus}  # faster than calling the class
_FIELDS = [field.name for field in fields(PageResult)]
_AFTER_FIELDS = len(_FIELDS)
_COLUMNS = ["standing" if name == "status" else name for name in _FIELDS]
_LOOK = ("seen_at", "seen_in", "crawl", "missed")  # these change though the page does not
_values = attrgetter(*_FIELDS)
_plain_facts = attrgetter(*(name for name in _FIELDS if name not in (*_LOOK, "extracts", "audit")))
_COMPARED = [name for name in _COLUMNS if name not in ("audit", "extracts", "seen_in", "redirects")]
_SAME_PAGE = page_results.c.url_key == pages.c.url_key
_RESULTS = select(*page_results.c[*_COLUMNS])
_LOOKED = pages.update().where(
    pages.c.project == bindparam("of"), pages.c.url_key == bindparam("key")
)


@cache
def known_pages(table: Table) -> Select[Any]:
    """For `known_page`, from `pages` or `page_history`."""
    c, shared = table.c, shared_audits.c
    held = {"audit": shared.packed, "extracts": literal(None)}
    columns = (held[name] if name in held else c[name] for name in _COLUMNS)
    rest = c["own_audit", "run_id", "run_number", "since", "template", "audit", "url_key"]
    joined = (shared.project == c.project) & (shared.id == c.audit)
    return select(*columns, *rest).outerjoin_from(table, shared_audits, joined)


def known_page(row: Row[Any], earlier: PageResult | None = None) -> KnownPage:
    url, status, seen_at, note, shared, *rest = row[:_AFTER_FIELDS]
    own, run_id, run_number, since, template = row[_AFTER_FIELDS : _AFTER_FIELDS + 5]
    result = PageResult(url, STATUSES[status], seen_at, note, whole(own, shared), *rest)
    return KnownPage(result, run_id, run_number, since, earlier, template)


def _facts(result: PageResult) -> object:
    return _plain_facts(result), result.audit and without_places(result.audit)


def whole(own: bytes | None, shared: bytes | None) -> bytes | None:
    return own and shared and own + b"\n" + shared


class Pages:
    def __init__(self, database: Database, project: str) -> None:
        self._database = database
        self._project = project
        self._ours = pages.c.project == project
        self._runs, self._audits = Runs(database, project), Audits(database, project)

    def note(self, run_id: str, seen: Iterable[tuple[int, list[PageResult]]]) -> None:
        """Keep each task's results apart from the project's state until `merge`."""
        newest = self._runs.newest()
        rows = [
            _columns(result)
            | {"task_id": task_id, "number": number, "run_id": run_id}
            | {"seen_in": self._seen_in(result, newest)}
            for task_id, of_task in seen
            for number, result in enumerate(of_task)
        ]
        self._database.upsert(page_results, rows)

    def _seen_in(self, result: PageResult, newest: int) -> int:
        if result.seen_in is None:
            return newest
        if result.seen_in == EARLIER and (later := bisect(self._starts, (result.seen_at, newest))):
            return self._starts[later - 1][1]
        return result.seen_in

    @cached_property
    def _starts(self) -> list[tuple[str, int]]:
        """A copy's time is by the clock of the run that fetched it, so it finds that run."""
        return self._runs.starts()

    def results(self, run_id: str, *, confirmed: bool = True) -> Iterator[PageResult]:
        """One for each page that the run met, in an order that is arbitrary but always the same.

        Those that `confirm` has dealt with can be left out.
        """
        c, known = page_results.c, pages.c
        marked = (known.run_id == run_id) & (known.standing == PageStatus.AUDITED)
        wanted = true() if confirmed else ~exists().where(self._ours, _SAME_PAGE, marked)
        keys = select(c.url_key).where(c.run_id == run_id, wanted).distinct()
        for batch in chunked(self._database.stream(keys, c.url_key), BATCH):
            yield from self._results(run_id, wanted & c.url_key.between(batch[0][0], batch[-1][0]))

    def result(self, run_id: str, url: str) -> PageResult | None:
        return next(self._results(run_id, page_results.c.url_key == url_key(url)), None)

    def _results(self, run_id: str, which: ColumnElement[bool]) -> Iterator[PageResult]:
        c = page_results.c
        query = _RESULTS.where(c.run_id == run_id, which).order_by(c.url_key, c.task_id)
        rows = self._database.rows(query)
        seen = (PageResult(url, STATUSES[status], *rest) for url, status, *rest in rows)
        return (prevailing(of_page) for _, of_page in groupby(seen, attrgetter("url")))

    def lookup(self, urls: Iterable[str]) -> dict[str, KnownPage]:
        return {row.url: known_page(row) for row in self._rows(urls)}

    def statuses(self, run_id: str) -> Counter[PageStatus]:
        """How many pages the run met in each state."""
        c = page_results.c
        query = select(c.standing, func.count(c.url_key.distinct())).where(c.run_id == run_id)
        return Counter(
            {PageStatus(s): n for s, n in self._database.rows(query.group_by(c.standing))}
        )

    def moved(self, run_id: str) -> dict[str, PageResult]:
        """By where the run found them redirected to: audited pages, as they were known."""
        c, known = page_results.c, dict[str, PageResult]()
        query = select(c.url, c.note).where(c.run_id == run_id, c.standing == PageStatus.REDIRECTED)
        moving = query.where(c.indexable.is_(None))  # a sign-in form is no new address
        redirects = {row.url: row.note for row in self._database.rows(moving)}
        for batch in chunked(redirects, BATCH):
            known |= {url: p.result for url, p in self.lookup(batch).items() if p.result.audit}
        return {new: known[old] for new, old in moves((u, redirects[u]) for u in known).items()}

    def confirm(self, run: RunState) -> None:
        """What `merge` does with a sound page whose stored response was only met again.

        That is most of a re-crawl, and the database can do it without handing over the pages.
        """
        c, seen, shared = pages.c, page_results.c, shared_audits.c
        ours, own = seen.run_id == run.run_id, func.length(c.own_audit)
        met_once = select(seen.url_key).where(ours).group_by(seen.url_key).having(func.count() == 1)
        same = exists().where(
            ours & _SAME_PAGE & (shared.project == c.project) & (shared.id == c.audit),
            *(seen[name].is_not_distinct_from(c[name]) for name in _COMPARED),
            seen.redirects.is_(None) & c.redirects.is_(None),
            func.substr(seen.audit, 1, own) == c.own_audit,
            func.substr(seen.audit, own + 2) == shared.packed,
        )
        sound = (c.standing == PageStatus.AUDITED) & c.baseline.is_(None) & c.missed.is_(None)
        due = pages.update().where(self._ours, c.url_key.in_(met_once), c.run_number <= run.number)
        self._database.execute(due.where(sound, same).values(_by(run)))

    def merge(
        self,
        run: RunState,
        seen: Iterable[PageResult],
        formerly: Mapping[str, PageResult] | None = None,
        *,
        staging: bool = False,
    ) -> None:
        """What changes becomes part of the project's next audit.

        A page that is new to the project is held to its state in `formerly`, if it is there.
        """
        behind_redirects = []
        with self._database.transaction():
            audit = self._audits.next_number()
            for batch in chunked(seen, BATCH):
                merged = self._merge(run, audit, batch, formerly or {}, staging)
                behind_redirects += [
                    replace(attempt, url=page.result.note or "")
                    for attempt, page in zip(batch, merged, strict=True)
                    if attempt.status is PageStatus.UNSEEN
                    and page.result.status is PageStatus.REDIRECTED
                ]
            # The page that such an address used to lead to was not seen either.
            for missed in behind_redirects:
                target = self.lookup([missed.url]).get(missed.url)
                if target and target.run_id != run.run_id:
                    self._merge(run, audit, [missed], {}, staging)

    def accept(self, regressed: Iterable[PageResult]) -> None:
        """In place: it is no change of the pages, so it is no part of any audit."""
        with self._database.transaction():
            for batch in chunked(map(accepted, regressed), BATCH):
                rows = [
                    {"of": self._project, "key": url_key(page.url), "template": template(page)}
                    for page in batch
                ]
                self._database.execute_many(_LOOKED.values(baseline=None), rows)
                hidden = [row for row, page in zip(rows, batch, strict=True) if not page.audit]
                self._database.execute_many(_LOOKED.values(audit=None, own_audit=None), hidden)
                self._audits.withdraw((page.url for page in batch), RULE_IDS)

    def forget(self, before: int) -> None:
        """Every page that no run numbered above `before` has looked at. Its history stays."""
        older = pages.c.run_number <= before
        self._archive(older, self._audits.next_number())
        self._database.execute(pages.delete().where(self._ours, older))

    def _rows(self, urls: Iterable[str]) -> Sequence[Row[Any]]:
        wanted = pages.c.url_key.in_([url_key(url) for url in urls])
        return self._database.rows(known_pages(pages).where(self._ours, wanted))

    def _merge(
        self,
        run: RunState,
        audit: int,
        batch: list[PageResult],
        formerly: Mapping[str, PageResult],
        staging: bool,
    ) -> list[KnownPage]:
        """A page that is as it was gets only the mark of this look."""
        rows = {row.url: row for row in self._rows(seen.url for seen in batch)}
        merged, looks, changed = [], [], []
        for seen in batch:
            row = rows.get(seen.url)
            known = known_page(row) if row else None
            page = updated(known, seen, run.run_id, run.number)
            before = known.result if known else formerly.get(seen.url)
            if before and page is not known:
                before = self._under_rules_of(page.result, before)
                page = replace(page, result=watched(before, page.result, staging=staging))
            merged.append(page)
            if known is None or _facts(known.result) != _facts(page.result):
                changed.append((page.result, row.audit if row else None))
            elif row and page is not known:
                look = {name: getattr(page.result, name) for name in _LOOK}
                look["own_audit"] = page.result.audit and split(page.result.audit)[0]
                looks.append(look | _by(run) | {"of": self._project, "key": row.url_key})
        self._database.execute_many(_LOOKED, looks)
        if changed:
            self._change(run, audit, changed)
        return merged

    def _under_rules_of(self, now: PageResult, before: PageResult) -> PageResult:
        """A replay under another rule set must not hide what the page was eligible for."""
        if now.seen_at == before.seen_at or _rules(now) in (None, _rules(before)):
            return before
        c = page_history.c
        same = (c.url_key == url_key(before.url)) & (c.seen_at == before.seen_at)
        rows = self._database.rows(
            known_pages(page_history).where(c.project == self._project, same)
        )
        alike = (old for row in rows if _rules(old := known_page(row).result) == _rules(now))
        return replace(before, audit=next(alike, before).audit) if before.audit else before

    def _change(
        self, run: RunState, audit: int, changed: list[tuple[PageResult, bytes | None]]
    ) -> None:
        """Each with the id of its shared audit until now."""
        c, shared = shared_audits.c, SharedAudits(self._project)
        ours = select(c.id, c.findings).where(c.project == self._project)
        earlier = self._database.rows(ours.where(c.id.in_({key for _, key in changed if key})))
        ages = {row.id: row.findings for row in earlier}

        @cache
        def id_of(packed: bytes, before: bytes | None) -> Any:
            return shared.add(packed, ages.get(before, {}), run.run_id)["id"]

        rows = []
        for result, before in changed:
            own, packed = split(result.audit) if result.audit else (None, None)
            row = _columns(result) | _by(run) | {"project": self._project, "since": audit}
            row |= {"audit": packed and id_of(packed, before), "own_audit": own}
            del row["extracts"]
            rows.append(row | {"template": template(result)})
        self._archive(pages.c.url_key.in_([row["url_key"] for row in rows]), audit)
        self._database.insert_new(tables.findings, shared.finding_rows())
        self._database.insert_new(shared_audits, shared.audit_rows())
        self._database.upsert(pages, rows)

    def _archive(self, which: ColumnElement[bool], audit: int) -> None:
        """What no audit has shown yet is no history."""
        shown = select(pages, literal(audit)).where(self._ours, which, pages.c.since < audit)
        self._database.execute(page_history.insert().from_select([*pages.c.keys(), "until"], shown))


def _columns(result: PageResult) -> dict[str, Any]:
    return dict(zip(_COLUMNS, _values(result), strict=True), url_key=url_key(result.url))


def _rules(result: PageResult) -> str | None:
    return unpack_shared(split(result.audit)[1]).rules if result.audit else None


def _by(run: RunState) -> dict[str, Any]:
    return {"run_id": run.run_id, "run_number": run.number}
