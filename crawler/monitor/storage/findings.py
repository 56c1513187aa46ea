"""Each finding's life on each page, as the transitions that `reconcile` decides have left it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Self

from more_itertools import chunked
from sqlalchemy import ColumnElement, Select, bindparam, case, false, func, or_, select, true

from crawler.checks.ignoring import Ignoring
from crawler.checks.model import Finding, Severity
from crawler.checks.observation import Observation
from crawler.monitor.model import (
    Closed,
    Closing,
    FaultKey,
    Kept,
    Opened,
    Opening,
    Origin,
    TrackedFinding,
    Transition,
    fault_of,
)
from crawler.monitor.storage.observations import Observations
from crawler.monitor.storage.texts import Texts, text_id
from crawler.store.database import BATCH, Database, digest_id
from crawler.store.tables import finding_texts, findings

WHOLE_SITE = 0  # as a page's id

c = findings.c
OPEN = c.closed_in.is_(None)
SHOWN = ~c.muted
REGRESSION = c.incident.is_not(None)
LOSS = REGRESSION & (c.origin == Origin.LOSS)
OF_SITE_CHECKS = c.origin == Origin.SITE
OF_PAGES = c.origin != Origin.SITE

Query = Select[*tuple[Any, ...]]
Condition = ColumnElement[bool]
ByPage = dict[int, list[TrackedFinding]]
_NAMED: dict[str | None, Any] = {each.value: each for each in (*Origin, *Opening, *Closing)}


def new_since(audit: int) -> Condition:
    return OPEN & (c.opened_in > audit) & (c.opened_as == Opening.NEW)


def fixed_since(audit: int) -> Condition:
    return (c.closed_in > audit) & (c.closed_as == Closing.FIXED)


def ruled_out_since(audit: int) -> Condition:
    """Select the rows that other rules or settings have closed after this audit."""
    return (c.closed_in > audit) & (c.closed_as == Closing.RULES_CHANGED)


def changed_since(audit: int) -> Condition:
    """Select the rows that are open, or that closed after this audit."""
    return OPEN | (c.closed_in > audit)


def opened_from(audits: Mapping[str, int]) -> Condition:
    """Select the rows of these incidents, each from its own audit on."""
    return c.opened_in >= case(audits, value=c.incident) if audits else false()


def open_at(audit: int) -> Condition:
    return (c.opened_in <= audit) & changed_since(audit)


def unsettled(at: int | None = None) -> Condition:
    """Select the rows that are open or may return, now or at an audit."""
    if at is None:
        return c.settled_in.is_(None)
    return (c.opened_in <= at) & or_(c.settled_in.is_(None), c.settled_in > at)


def masked() -> Condition:
    """Select the rows that are out of sight for now."""
    return unsettled() & (c.closed_as == Closing.MASKED)


def beyond_markup() -> Condition:
    """Select the open rows that say more than that their page's audit has the finding."""
    return OPEN & or_(c.origin != Origin.PAGE, REGRESSION, c.muted)


class _Row(NamedTuple):
    project: str
    page: int
    number: int
    text: int
    origin: str
    first_seen_run: str
    opened_in: int
    opened_as: str
    muted: bool
    url: str | None
    incident: str | None
    baseline_page: int | None
    baseline_version: int | None
    closed_in: int | None = None
    closed_as: str | None = None


class Span(NamedTuple):
    """The life that some of an incident's rows share."""

    incident: str
    opened_in: int
    opened_as: str
    first_seen_run: str
    closed_in: int | None
    closed_as: str | None


class PageTransitions(NamedTuple):
    """The transitions of one page, or of the whole site."""

    page: int
    url: str  # normalised, or the domain
    transitions: Sequence[Transition]
    is_muted: Callable[[Finding], bool]

    @classmethod
    def of(cls, seen: Observation, steps: Iterable[Transition], ignoring: Ignoring) -> Self:
        is_muted = partial(ignoring.mutes, urls=(seen.url, seen.page_url))
        return cls(digest_id(seen.url), seen.url, list(steps), is_muted)


class Findings:
    def __init__(self, database: Database, project: str, observations: Observations) -> None:
        self._database = database
        self._project = project
        self._ours = c.project == project
        self._observations = observations
        self._texts = Texts(database, project)
        self._one = findings.update().where(
            self._ours, c.page == bindparam("of_page"), c.number == bindparam("of_number")
        )

    def of_pages(
        self,
        pages: Collection[int],
        which: Condition,
        at: int | None = None,
        *,
        baselines: bool = True,
    ) -> ByPage:
        """Return these pages' rows, as they are now or were at an audit."""
        found: ByPage = defaultdict(list)
        for batch in chunked(pages, BATCH):
            found |= self._where(c.page.in_(batch), which, at=at, baselines=baselines)
        return found

    def between(self, first: int, last: int, which: Condition) -> ByPage:
        """Return the rows of the pages whose ids lie in this range, without their baselines."""
        return self._where(c.page.between(first, last), which)

    def all(self, which: Condition) -> ByPage:
        """Return every page's rows at once, without their baselines."""
        return self._where(true(), which)

    def pages(self, which: Condition) -> list[int]:
        """Return the ids of the pages that have such a row."""
        query = select(c.page).where(self._ours, which).distinct()
        return sorted(page for (page,) in self._database.rows(query))

    def spans(self, which: Condition) -> list[Span]:
        query = select(*c[*Span._fields]).where(self._ours, which).distinct()
        return [Span._make(row) for row in self._database.rows(query.order_by(c.opened_in))]

    def count(self, which: Condition) -> int:
        query = select(func.count()).select_from(findings).where(self._ours, which)
        return int(self._database.value(query))

    def count_on(self, pages: Collection[int], which: Condition) -> int:
        return sum(self.count(c.page.in_(batch) & which) for batch in chunked(pages, BATCH))

    def severities(self, which: Condition) -> Counter[str]:
        severity = finding_texts.c.severity
        query = self._with_texts(select(severity, func.count()), which).group_by(severity)
        return Counter(self._database.pairs(query))

    def known_faults(self, at: int | None = None) -> set[FaultKey]:
        """Return the errors that some page has, or may have again, and that are no regression."""
        errors = finding_texts.c.severity == Severity.ERROR
        query = self._with_texts(select(c.text), unsettled(at) & ~REGRESSION & errors).distinct()
        ids = [id_ for (id_,) in self._database.rows(query)]
        texts = self._texts.lookup(ids)
        return {fault_of(texts[id_]) for id_ in ids}

    def apply(self, changes: Sequence[PageTransitions], audit: int, run_id: str) -> None:
        """Store transitions as part of an audit."""
        opening = {each.page for each in changes if any(map(_opens, each.transitions))}
        numbers = self._last_numbers(opening)
        opened: list[_Row] = []
        reworded, closed, settled, texts = [], [], [], set()
        for page, url, transitions, is_muted in changes:
            for step in transitions:
                if isinstance(step, Closed):
                    closed.append(_key(step.tracked) | _closing(step, audit))
                elif isinstance(step, Opened):
                    texts.add(step.finding)
                    numbers[page] = number = numbers.get(page, 0) + 1
                    baseline = step.baseline
                    row = _Row(
                        project=self._project,
                        page=page,
                        number=number,
                        text=text_id(step.finding),
                        origin=step.origin.value,
                        first_seen_run=step.continues.first_seen_run if step.continues else run_id,
                        opened_in=audit,
                        opened_as=step.how.value,
                        muted=is_muted(step.finding),
                        url=url if page == WHOLE_SITE else None,
                        incident=step.incident,
                        baseline_page=digest_id(baseline.url) if baseline else None,
                        baseline_version=baseline.version if baseline else None,
                    )
                    opened.append(row)
                    if (old := step.continues) and old.page == page and not old.is_open:
                        settled.append(_key(old) | {"settled_in": audit})
                elif step.finding != step.tracked.finding:
                    texts.add(step.finding)
                    reworded.append(_key(step.tracked) | _text(step, is_muted))
        self._texts.add(texts)
        for rows in (reworded, closed, settled):
            self._database.execute_many(self._one, rows)
        self._database.insert_plain(findings, _Row._fields, opened)

    def mute(self, rows: Iterable[tuple[TrackedFinding, bool]]) -> None:
        changed = [_key(row) | {"muted": muted} for row, muted in rows if muted != row.muted]
        self._database.execute_many(self._one, changed)

    def _last_numbers(self, pages: Collection[int]) -> dict[int, int]:
        query = select(c.page, func.max(c.number)).where(self._ours).group_by(c.page)
        numbers: dict[int, int] = {}
        for batch in chunked(pages, BATCH):
            numbers |= self._database.pairs(query.where(c.page.in_(batch)))
        return numbers

    def _with_texts(self, query: Query, which: Condition) -> Query:
        t = finding_texts.c
        joined = (t.project == c.project) & (t.id == c.text)
        return query.join_from(findings, finding_texts, joined).where(self._ours, which)

    def _where(
        self,
        pages: Condition,
        which: Condition,
        *,
        at: int | None = None,
        baselines: bool = False,
    ) -> ByPage:
        query = select(*c[*_Row._fields]).where(self._ours, pages, which)
        rows = [_Row._make(row) for row in self._database.rows(query.order_by(c.page, c.number))]
        texts = self._texts.lookup(row.text for row in rows)
        held: Mapping[Any, Observation] = {}
        if baselines:
            pointers = {(row.baseline_page or 0, row.baseline_version or 0) for row in rows}
            held = self._observations.versions(pointers - {(0, 0)})
        found: ByPage = defaultdict(list)
        for row in rows:
            closed = row.closed_in is not None and (at is None or row.closed_in <= at)
            tracked = TrackedFinding(
                texts[row.text],
                _NAMED[row.origin],
                _NAMED[row.opened_as],
                row.incident,
                held.get((row.baseline_page, row.baseline_version)),
                _NAMED[row.closed_as] if closed else None,
                row.page,
                row.number,
                row.opened_in,
                row.closed_in if closed else None,
                row.first_seen_run,
                row.muted,
            )
            found[row.page].append(tracked)
        return found


def _opens(step: Transition) -> bool:
    return isinstance(step, Opened)


def _key(row: TrackedFinding) -> dict[str, Any]:
    return {"of_page": row.page, "of_number": row.number}


def _text(step: Kept, is_muted: Callable[[Finding], bool]) -> dict[str, Any]:
    return {"text": text_id(step.finding), "muted": is_muted(step.finding)}


def _closing(step: Closed, audit: int) -> dict[str, Any]:
    """Return the columns that change. A closed row keeps its date, unless it is now seen fixed."""
    closed_in = audit if step.how is Closing.FIXED else step.tracked.closed_in or audit
    settled_in = None if step.may_return else audit
    return {"closed_in": closed_in, "closed_as": step.how.value, "settled_in": settled_in}
