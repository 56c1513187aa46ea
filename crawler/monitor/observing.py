"""From a response to an observation: today, and again when the rules have changed."""

from contextlib import suppress
from functools import cached_property
from pathlib import Path

from crawler.checks.auditor import Auditor
from crawler.checks.corrections import Correction, corrections_in
from crawler.checks.model import PageAudit
from crawler.checks.observation import EXPIRED_NOTE, Observation, PackedAudit, PageStatus
from crawler.checks.pipeline_findings import carried_over
from crawler.discovery.directives import Directives, directives
from crawler.discovery.rehosting import Rehosting
from crawler.discovery.urls import normalise
from crawler.errors import Fault
from crawler.formats import manifest
from crawler.formats.envelope import Capture, InboxReader
from crawler.formats.folder import Folder
from crawler.items import rehosted
from crawler.markup.extract import extract_markup
from crawler.markup.model import Markup, Syntax
from crawler.store.tasks import Kind, Location, Outcome

Responses = dict[tuple[str, str], tuple[Location, Outcome]]  # by normalised URL and time


def audit_of(
    auditor: Auditor, capture: Capture, markup: Markup, rendered: Markup | None = None
) -> PageAudit:
    document, status, headers = capture.document, capture.status, capture.headers
    return auditor.audit(
        markup, document.url, document, status=status, headers=headers, rendered=rendered
    )


def with_response(
    seen: Observation, capture: Capture, markup: Markup | None, audit: PageAudit, *, audited: bool
) -> Observation:
    """Add to an observation what the page's response says. A hidden page keeps no audit."""
    document = capture.document
    said = directives(document, capture.headers) if document.is_html else Directives()
    if said.has_expired(seen.seen_at) and not said.noindex and seen.status is not PageStatus.FOLDED:
        seen = seen.but(note=f"{EXPIRED_NOTE}{said.unavailable_after}")
    return seen.but(
        canonical=said.canonical,
        indexable=not said.excludes(seen.seen_at),
        blocks=_count_blocks(markup) if markup else None,
        ruleset=audit.fingerprint,
        packed_audit=PackedAudit.of(audit) if audited else None,
    )


def _count_blocks(markup: Markup) -> int:
    unread = {problem.block for problem in markup.problems if not problem.repaired}
    return sum(bool(block.nodes) for block in markup.blocks) + len(unread)


class Rereader:
    """Reads an earlier response from the inbox again, under today's rules."""

    def __init__(self, folder: Folder, auditor: Auditor, rehosting: Rehosting) -> None:
        self._folder = folder
        self._inbox = InboxReader(folder)
        self._auditor = auditor
        self._rehosting = rehosting
        self._responses: dict[Path, Responses] = {}

    def __call__(self, seen: Observation) -> Observation:
        """Return the observation as it is if its response, or its rendering, is not at hand."""
        current = seen.ruleset in (None, self._auditor.fingerprint)
        if current or seen.status is PageStatus.RENDERED or not (capture := self.response(seen)):
            return seen
        markup = extract_markup(capture.document)
        audit = carried_over(audit_of(self._auditor, capture, markup), seen.shared_audit)
        return with_response(seen, capture, markup, audit, audited=seen.packed_audit is not None)

    def corrections(self, seen: Observation, syntax: Syntax) -> tuple[Correction, ...]:
        """Return the page's corrected blocks of a syntax, or none without its response."""
        if not (capture := self.response(seen)):
            return ()
        options, status, headers = self._auditor.options, capture.status, capture.headers
        return corrections_in(syntax, capture.document, options, status, headers)

    def response(self, seen: Observation) -> Capture | None:
        """Return its response, from the run of a source that was the last to begin before it."""
        begun = {source: (at, path) for at, source, path in self._manifests if at <= seen.seen_at}
        for started_at, path in begun.values():
            if found := self._fetched_by(path, started_at).get((seen.url, seen.seen_at)):
                with suppress(Fault):  # it was pruned
                    return rehosted(self._inbox.capture(*found), self._rehosting)
        return None

    @cached_property
    def _manifests(self) -> list[tuple[str, str, Path]]:
        found = []
        for path in self._folder.manifests():
            with suppress(Fault, OSError):
                heading = manifest.read_heading(path)
                found.append((heading.started_at, heading.source, path))
        return sorted(found)

    def _fetched_by(self, path: Path, started_at: str) -> Responses:
        """Return a run's own responses. Most of a manifest's tasks are pages that it skipped."""
        if path not in self._responses:
            responses = self._responses[path] = Responses()
            with suppress(Fault, OSError):
                for task in manifest.read_tasks(path, fetched_since=started_at):
                    if task.kind is Kind.PAGE and task.location and task.outcome:
                        url = normalise(task.outcome.final_url or task.url)
                        responses[url, task.outcome.fetched_at] = task.location, task.outcome
        return self._responses[path]
