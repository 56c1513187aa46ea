"""Storing a run's observations, with what `reconcile` makes of each one that has changed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from more_itertools import chunked

from crawler.checks.ignoring import Ignoring
from crawler.checks.observation import READ, Observation, PageStatus
from crawler.monitor.moves import moves
from crawler.monitor.page_history import Context, History, was_audited
from crawler.monitor.precedence import latest, unlinked
from crawler.monitor.reconcile import reconcile
from crawler.monitor.storage import SiteState
from crawler.monitor.storage.findings import OF_PAGES, PageTransitions, unsettled
from crawler.monitor.storage.observations import StoredPage, digest_of
from crawler.store.database import BATCH, digest_id
from crawler.store.runs import RunState


class Recorder:
    """Stores observations as part of the project's next audit. Use it in one transaction."""

    def __init__(
        self, state: SiteState, run: RunState, context: Context, ignoring: Ignoring
    ) -> None:
        self.context = context
        self.moved_from: dict[str, str] = {}  # each moved page's old address
        self._state = state
        self._run = run
        self.ignoring = ignoring
        self._audit = state.audits.next_number()

    def record_moves(self, arrivals: Iterable[tuple[Observation, Observation | None]]) -> None:
        """Find the pages that have moved, from each redirect and what the run saw at its target.

        Call it before `record`, so that the findings of an old address are ready to follow it.
        """
        redirects: dict[str, Observation] = {}
        for batch in chunked(arrivals, BATCH):
            known = self._state.observations.lookup(
                url for seen, _ in batch for url in (seen.url, seen.note or "")
            )
            for seen, target in batch:
                old, new = known.get(seen.url), known.get(seen.note or "")
                leaves = old and old.eligibility is not None and _has_arrived(seen, target)
                if leaves and (new is None or self._is_vacant(new.observation, seen.url)):
                    redirects[seen.url] = seen
        self.moved_from = moves({url: seen.note or "" for url, seen in redirects.items()})
        self.context = replace(self.context, moved=set(self.moved_from.values()))
        self.record(redirects[url] for url in self.moved_from.values())

    def _is_vacant(self, address: Observation, mover: str) -> bool:
        """Return True if no other page had this address, which would now merely be back."""
        if address.status is PageStatus.REDIRECTED and address.note == mover:
            return True
        return not any(each.status in READ for each in self._state.observations.since(address))

    def record(self, observations: Iterable[Observation], *, overwrite: bool = False) -> None:
        """Store what these add to the known pages. With `overwrite`, they replace what is known."""
        arrivals: list[Observation] = []
        behind_redirects: list[Observation] = []
        for batch in chunked(observations, BATCH):
            known = self._state.observations.lookup(seen.url for seen in batch)
            now: list[Observation] = []
            for seen in batch:
                page = known.get(seen.url)
                if page and seen.status is PageStatus.UNSEEN and _redirects(page):
                    behind_redirects.append(seen.but(url=page.observation.note))
                (arrivals if self._must_wait(seen, page) else now).append(seen)
            self._store(now, known, overwrite)
        if arrivals:
            self.learn_known_faults()
        for batch in chunked(arrivals, BATCH):
            self._store(batch, self._state.observations.lookup(s.url for s in batch), overwrite)
        # The page that such an address used to lead to was not seen either.
        for missed in behind_redirects:
            known = self._state.observations.lookup([missed.url])
            if any(page.run_id != self._run.run_id for page in known.values()):
                self._store([missed], known, overwrite=False)

    def forget_the_rest(self) -> None:
        """Take out of the project each page that neither this run nor a later one asked for."""
        forgotten = (
            Observation(
                seen.url, PageStatus.FORGOTTEN, seen.seen_at, linked=False, seen_in=seen.seen_in
            )
            for page in self._state.observations.all()
            if page.run_number < self._run.number
            and (seen := page.observation).status is not PageStatus.FORGOTTEN
        )
        self.record(forgotten, overwrite=True)

    def apply(self, changes: Iterable[PageTransitions]) -> None:
        """Store transitions that were decided already."""
        for batch in chunked(changes, BATCH):
            self._state.findings.apply(batch, self._audit, self._run.run_id)

    def learn_known_faults(self) -> None:
        """Add the errors that pages had before this audit, and those that its rules revealed."""
        findings = self._state.findings
        self.context.known_faults |= findings.known_faults(self._audit - 1)
        self.context.known_faults |= findings.known_faults()

    def _must_wait(self, seen: Observation, page: StoredPage | None) -> bool:
        """Return True for a new page with errors, which is judged by what the old pages have."""
        if self.context.widened or (page and page.eligibility is not None):
            return False
        audit = seen.shared_audit
        has_error = audit is not None and any(finding.is_error for finding in audit.findings)
        return has_error and not self._history(page).last(was_audited)

    def _history(self, page: StoredPage | None) -> History:
        return History(self._state.observations.since(page.observation) if page else ())

    def _store(
        self, batch: Sequence[Observation], known: Mapping[str, StoredPage], overwrite: bool
    ) -> None:
        unchanged, changed = [], []
        for seen in batch:
            page, now = known.get(seen.url), seen
            # A replay into an empty state cannot tell what the URL used to be.
            if not seen.linked and (page or not seen.crawl):
                history = self._state.observations.since(page.observation) if page else ()
                now = unlinked(seen, history)
            later_run = page is None or self._run.number >= page.run_number
            if page and not (overwrite and later_run):
                if (newer := latest(page.observation, now, later_run=later_run)) is None:
                    continue
                now = newer
            version, digest = page.observation.version if page else 0, digest_of(now)
            if page and digest == page.digest:
                unchanged.append(now.but(version=version))
            else:
                changed.append((now.but(version=version + 1), digest))
        self._state.observations.confirm(unchanged, self._run)
        if changed:
            self._reconcile(changed, known)

    def _reconcile(
        self, changed: Sequence[tuple[Observation, int]], known: Mapping[str, StoredPage]
    ) -> None:
        observations, run = self._state.observations, self._run
        urls = [now.url for now, _ in changed]
        former = observations.lookup(self.moved_from[url] for url in urls if url in self.moved_from)
        with_rows = [*(known[url] for url in urls if url in known), *former.values()]
        tracked = self._state.findings.of_pages([p.page for p in with_rows], OF_PAGES & unsettled())
        pages, changes = [], []
        for now, digest in changed:
            id_, page = digest_id(now.url), known.get(now.url)
            rows = tracked[id_]
            if old := former.get(self.moved_from.get(now.url, "")):
                page = old
                rows = tracked[old.page] + rows
            history = self._history(page)
            transitions, template, eligibility = reconcile(rows, history, now, self.context)
            stored = StoredPage(
                now,
                id_,
                digest,
                self._audit,
                run.run_id,
                run.number,
                replayed=bool(now.crawl),
                template=template,
                eligibility=eligibility,
            )
            pages.append(stored)
            changes.append(PageTransitions.of(now, transitions, self.ignoring))
        observations.add(pages)
        self.apply(changes)


def _has_arrived(redirect: Observation, target: Observation | None) -> bool:
    """Return True if the redirect leads to a page. A sign-in form is no new address."""
    return not redirect.behind_sign_in and target is not None and target.status in READ


def _redirects(page: StoredPage) -> bool:
    return page.observation.status is PageStatus.REDIRECTED and page.observation.note is not None
