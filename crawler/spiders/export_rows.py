"""Turning the rows of a saved Screaming Frog export into observations."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from functools import lru_cache
from urllib.parse import urlsplit

from more_itertools import chunked

from crawler.checks.auditor import Auditor
from crawler.checks.model import Status
from crawler.checks.observation import Observation, PackedAudit, PageStatus
from crawler.checks.page.export_errors import with_export_errors
from crawler.checks.type_only import audit_types
from crawler.discovery.urls import normalise
from crawler.formats.sf_entries import (
    EXCEL_CELL_LIMIT,
    Entry,
    TriplesByPage,
    markup_of,
    read_entry,
    rebuild,
)
from crawler.formats.sf_exports import (
    read_rows,
)
from crawler.run.auditing.inbox_history import InboxHistory, crawl_key
from crawler.run.run import Run
from crawler.store.database import BATCH, url_key
from crawler.store.notes import SavedExport
from crawler.wording import counted


class ExportRows:
    def __init__(self, run: Run, auditor: Auditor, saved: SavedExport) -> None:
        self.counts: Counter[str] = Counter()
        self._run, self._auditor, self._saved = run, auditor, saved
        # Exports and crawls are ranked by when they saw the site, not by when they were read.
        times = saved["made_at"], saved["saved_at"]
        self._seen_in = InboxHistory(run).number_at(*times)
        self._crawl = crawl_key(self._seen_in, *times)
        self._staging = bool(run.project.config.staging_of)
        # The rows of one template have the same types.
        self._by_types = lru_cache(maxsize=1024)(self._audit_types)

    async def store(self) -> None:
        """Store the rows' observations, or raise BadInput if unreadable. This is safe to repeat."""
        run = self._run
        # Results are filed under a task's id. Rows have no task, so each batch takes an id
        # of its own below zero, where the frontier has none.
        first = -(int.from_bytes(url_key(run.id, self._saved["part"])[:5]) + 1 << 22)
        for number, batch in enumerate(chunked(self._results(), BATCH)):
            run.pages.add([(first + number, batch)])
            await asyncio.sleep(0)  # lets Ctrl-C through
        self._give_notices()

    def _results(self) -> Iterator[Observation]:
        """Yield an observation for each page.

        The detailed report has only triples, so its pages wait for what the table says.
        """
        hidden: dict[str, Entry] = {}
        errors: dict[int, bool | None] = {}  # by a hash of the URL
        shown: set[int] = set()
        with closing(TriplesByPage()) as triples:
            for url, entry in self._entries():
                if entry.triple:
                    triples.add(url, entry.triple)
                elif self._hides(entry):
                    hidden[url] = entry
                else:
                    errors[hash(url)] = entry.errors
                    shown.add(hash(normalise(url)))
                    yield self._of_row(url, entry)
            for url, of_page in triples.pages():
                if url not in hidden:
                    audit = self._auditor.audit(rebuild(of_page), url)
                    audit = with_export_errors(audit, errors.get(hash(url)))
                    yield self._result(url, PageStatus.AUDITED, PackedAudit.of(audit))
        for url, entry in hidden.items():
            if hash(normalise(url)) in shown:  # as `/a/` is, when it names `/a`
                continue
            if entry.noindex:
                yield self._result(url, PageStatus.NOINDEX).but(indexable=False)
            else:
                yield self._result(url, PageStatus.FOLDED)

    def _entries(self) -> Iterator[tuple[str, Entry]]:
        site = _host(normalise(self._run.project.config.domain))
        for entry in map(read_entry, read_rows(self._run.folder.root / self._saved["part"])):
            self.counts["rows"] += 1
            self.counts["cut_short"] += entry.cut_short
            if entry.url is None:
                self.counts["no_address"] += 1
                continue
            if not self.counts["on_site"]:
                self.counts["on_site"] += f".{_host(entry.url)}".endswith(f".{site}")
            yield entry.url, entry

    def _hides(self, entry: Entry) -> bool:
        """Return True if the page is noindex or canonicalised, unless the site is a staging copy.

        A staging copy is noindex throughout, and its canonicals name production.
        """
        return (entry.noindex or entry.canonicalised) and not self._staging

    def _of_row(self, url: str, entry: Entry) -> Observation:
        if entry.obstacle and not (entry.has_data or entry.noindex or entry.canonicalised):
            return self._result(url, PageStatus.UNSEEN, note=f"the export says: {entry.obstacle}")
        if entry.markup or entry.bare:
            audit = self._auditor.audit(markup_of(entry.markup, url), url)
            packed = PackedAudit.of(with_export_errors(audit, entry.errors, whole=True))
            seen = self._result(url, PageStatus.AUDITED, packed)
        else:
            self.counts["errors_unknown"] += entry.errors is None
            packed = self._by_types(entry.types, entry.errors)
            seen = self._result(url, PageStatus.TYPED, packed, "type names only")
        return seen.but(indexable=True) if entry.indexable else seen

    def _audit_types(self, types: tuple[str, ...], errors: bool | None) -> PackedAudit:
        settings = self._run.project.config.audit
        audit = audit_types(types, settings.rules, Status(settings.default_status))
        return PackedAudit.of(with_export_errors(audit, errors))

    def _result(
        self,
        url: str,
        status: PageStatus,
        audit: PackedAudit | None = None,
        note: str | None = None,
    ) -> Observation:
        return Observation(
            normalise(url),
            status,
            self._saved["made_at"],
            note,
            page_url=url,
            packed_audit=audit,
            seen_in=self._seen_in,
            crawl=self._crawl,
        )

    def _give_notices(self) -> None:
        run, counts = self._run, self.counts
        if skipped := counts["no_address"]:
            run.notice(f"Left out {counted(skipped, 'row')} of the export with no web address.")
        if cut := counts["cut_short"]:
            run.notice(
                f"Excel cut the markup of {counted(cut, 'row')} at {EXCEL_CELL_LIMIT:,} "
                "characters, so only type names were used there. Use the original CSV."
            )
        if unknown := counts["errors_unknown"]:
            run.notice(
                f"The export has no count under Errors for {counted(unknown, 'page')}, "
                "so their errors are unknown."
            )
        if not counts["on_site"]:
            run.notice(f"No address in the export is on {run.project.config.domain}.")


def _host(url: str) -> str:
    return (urlsplit(url).hostname or "").removeprefix("www.")
