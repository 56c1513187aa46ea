"""Two states of a site: its pages paired, and their changes gathered by template."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from crawler.checks.differences import Change, Difference, Group
from crawler.checks.model import Finding
from crawler.checks.packing import split
from crawler.checks.page_changes import State, came, page_changes
from crawler.checks.page_results import READ, PageStatus
from crawler.checks.regressions import accepted, moves, template

NOT_FETCHED = "not fetched"  # as a page's `missed`: no crawl has asked for it since
Wanted = Callable[..., bool]  # of a finding, and then each form of its page's URL

_ORDER = list(Group)
_LEFT = {
    PageStatus.GONE: Change(Group.PAGE, "page_gone", "began to answer 404 or 410"),
    PageStatus.ORPHANED: Change(Group.PAGE, "page_orphaned", "left the sitemaps and the links"),
    PageStatus.REDIRECTED: Change(Group.PAGE, "page_redirected", "began to redirect"),
}
_MISSING = Change(Group.PAGE, "page_missing", "could not be found on staging")
_MOVED = Change(Group.PAGE, "page_moved", "moved")
_ADDED = Change(Group.PAGE, "page_added", "appeared")
_ONLY_ON_STAGING = Change(Group.PAGE, "page_added", "appeared only on staging")
_RETURNED = Change(Group.PAGE, "page_returned", "came back from noindex or another canonical")
_NOT_SEEN = Change(Group.UNSEEN, "not_seen", "could not be seen")
_NOT_SEEN_BEFORE = Change(Group.UNSEEN, "not_seen_before", "could not be seen on the earlier side")
_NOT_FETCHED = Change(Group.UNSEEN, "not_fetched", "had no new fetch")


class Line(NamedTuple):
    change: Change
    template: str | None  # None is the whole site
    pages: dict[str, str | None]  # by URL, with each page's own values


class Comparison(NamedTuple):
    lines: list[Line]  # regressions first, and then those of most pages
    paired: dict[str, str]  # the template of each page that both sides have read

    @property
    def regressions(self) -> int:
        """The number of pages that have one."""
        lines = (line for line in self.lines if line.change.group is Group.REGRESSION)
        return len({url for line in lines for url in line.pages})


class _Held(NamedTuple):
    """A state that waits for its pair. Pages of one template share most of their audit."""

    state: State
    shared: bytes | None

    def whole(self) -> State:
        page = self.state.page
        audit = page.audit and self.shared and page.audit + b"\n" + self.shared
        return self.state._replace(page=replace(page, audit=audit))


class Comparer:
    """The earlier side is held, without its links. The later one streams past it."""

    def __init__(self, wanted: Wanted, *, staging: bool = False, across: bool = False) -> None:
        """`staging`: the later side is a staging copy. `across`: the earlier one is production."""
        self._wanted, self._staging, self._across = wanted, staging, across
        self._shared: dict[bytes, bytes] = {}
        self._lines = defaultdict[tuple[Change, str | None], dict[str, str | None]](dict)
        self._paired: dict[str, str] = {}

    def site(self, url: str, before: Iterable[Finding], after: Iterable[Finding]) -> None:
        """The findings that belong to no page."""
        known = {finding.cause for finding in before}
        for finding in after:
            if finding.cause not in known and self._wanted(finding):
                change, detail = came(finding)
                self._lines[change, None][url] = detail

    def pages(self, earlier: Iterable[State], later: Iterable[State]) -> Comparison:
        waiting: dict[str, _Held] = {}
        for state in earlier:
            if _audited(state) or state.page.url not in waiting:  # rehosted, two may have one URL
                waiting[state.page.url] = self._held(state)
        redirected: dict[str, State] = {}
        arrived: dict[str, tuple[_Held, PageStatus | None]] = {}
        for after in later:
            url, held = after.page.url, waiting.pop(after.page.url, None)
            before = held.whole() if held else None
            if not (before and _audited(before)):
                if url not in self._paired and (_audited(after) or after.page.status in READ):
                    arrived[url] = self._held(after), before.page.status if before else None
            elif held and after.page.status is PageStatus.REDIRECTED and not after.page.missed:
                waiting[url], redirected[url] = held, after
            else:
                self._note(before, self._changes(before, after))

        leads_to = {
            url: state.page.note or ""
            for url, state in redirected.items()
            if not state.page.behind_sign_in
        }
        new_urls = {old: new for new, old in moves(leads_to.items()).items() if new in arrived}
        for url, before in ((url, held.whole()) for url, held in waiting.items()):
            if url in new_urls:
                after = arrived.pop(new_urls[url])[0].whole()
                self._note(before, [Difference(_MOVED, f"to {after.page.url}")])
                self._note(before, self._changes(before, after))
            elif _audited(before):
                self._note(before, self._changes(before, redirected.get(url)))
        for held, status in arrived.values():
            if _audited(after := held.whole()):
                self._note(after, self._arrival(after, status))

        lines = [Line(change, of, pages) for (change, of), pages in self._lines.items()]
        return Comparison(sorted(lines, key=_rank), self._paired)

    def _changes(self, before: State, after: State | None) -> Iterator[Difference]:
        if after is None:
            yield Difference(_MISSING if self._across else _NOT_SEEN)
            return
        was, page = before.page, after.page
        changes = page_changes(
            before,
            after,
            lambda finding: self._wanted(finding, was.url, was.page_url, page.url),
            staging=self._staging,
        )
        if page.missed == NOT_FETCHED:
            yield Difference(_NOT_FETCHED)
        elif page.missed or page.status is PageStatus.UNSEEN:
            yield Difference(_NOT_SEEN, page.missed or page.note)
        if page.status is PageStatus.REDIRECTED:
            yield from [*changes] or [Difference(_LEFT[page.status], f"to {page.note}")]
        elif page.status in _LEFT:
            yield Difference(_MISSING if self._across else _LEFT[page.status])
        elif page.status is PageStatus.NOINDEX and self._staging:
            yield Difference(_NOT_SEEN, "it is noindex, and was crawled without staging_of")
        elif page.status is not PageStatus.UNSEEN and page.fetched_as != was.fetched_as:
            yield Difference(_NOT_SEEN, "min_tier, render_wait or user_agent differs")
        elif page.status is not PageStatus.UNSEEN:
            if page.missed in (None, NOT_FETCHED):
                self._paired[was.url] = template(was)
            if before != after:
                yield from changes

    def _arrival(self, after: State, status: PageStatus | None) -> Iterator[Difference]:
        """Of a page that the earlier side did not audit. It has nothing to regress from."""
        page, audit = after.page, after.audit
        if status is PageStatus.UNSEEN:
            yield Difference(_NOT_SEEN_BEFORE)
        elif status not in READ:
            yield Difference(_ONLY_ON_STAGING if self._across else _ADDED)
            for finding in audit.findings if audit else ():
                if self._wanted(finding, page.url, page.page_url):
                    yield came(finding, may_regress=False)
        elif not self._across:  # staging audits what production keeps out of the index
            yield Difference(_RETURNED)

    def _note(self, state: State, differences: Iterable[Difference]) -> None:
        for change, detail in differences:
            self._lines[change, template(state.page)][state.page.url] = detail

    def _held(self, state: State) -> _Held:
        own, shared = split(state.page.audit) if state.page.audit else (None, None)
        page = replace(state.page, audit=own, links=None)
        return _Held(state._replace(page=page), shared and self._shared.setdefault(shared, shared))


def _audited(state: State) -> bool:
    return accepted(state.page).audit is not None


def _rank(line: Line) -> tuple[object, ...]:
    """Lost markup comes before the eligibility that went with it."""
    group, code, text, *_ = line.change
    return _ORDER.index(group), code != "markup_lost", -len(line.pages), line.template or "", text
