"""A project's latest audit, with what its stored responses show of a finding."""

from collections.abc import Iterable
from functools import cached_property
from typing import Self

from crawler.checks.auditor import Auditor
from crawler.config.project import Project
from crawler.monitor.evidence import EvidenceReader
from crawler.monitor.result import AuditResult, latest_result
from crawler.monitor.storage import SiteState
from crawler.reports.corrections import IssueCorrection, corrections_of
from crawler.reports.issues import Issue
from crawler.run.auditing.run_audit import corrector, evidence_reader, options_on
from crawler.store.state import Store


class LatestAudit:
    def __init__(self, project: Project, state: SiteState, result: AuditResult) -> None:
        self.project, self.state, self.result = project, state, result

    @classmethod
    def of(cls, project: Project, store: Store | None) -> Self | None:
        """Return None for a project that has no state or no audit yet."""
        if store and (result := latest_result(state := SiteState(store), project.config)):
            return cls(project, state, result)
        return None

    @cached_property
    def evidence(self) -> EvidenceReader:
        return evidence_reader(self.project, self.state, self._auditor)

    def corrections(self, issues: Iterable[Issue]) -> dict[str, IssueCorrection]:
        return corrections_of(issues, corrector(self.project, self.state, self._auditor))

    @cached_property
    def _auditor(self) -> Auditor:
        return Auditor(options_on(self.result.audit.day, self.project.config))
