"""Publishing the audit of an export, unless the export said nothing."""

from collections.abc import Callable
from typing import Any, Final

from crawler.errors import Exit
from crawler.run.auditing.publication import Publication
from crawler.run.auditing.publisher import AuditPublisher

EXPORT: Final = "export"  # the key of a `Saved`, in the run's notes and the manifest's facts
NOTHING_FOUND: Final = "export/nothing_found"


class ExportPublisher(AuditPublisher):
    @property
    def found_nothing(self) -> bool:
        return NOTHING_FOUND in self.run.state.notes

    def facts(self) -> dict[str, Any]:
        return super().facts() | {EXPORT: self.run.state.notes.get(EXPORT)}

    def judge(self, spiders_judgement: Callable[[], None]) -> None:
        if not self.found_nothing:
            super().judge(spiders_judgement)

    def publish(self) -> Exit:
        return Exit.OK if self.found_nothing else super().publish()

    def publication(self) -> Publication:
        """The sheet's source is the export; `source_kind` is that of the fetched pages."""
        return Publication(self.run, self.run.state.notes[EXPORT]["kind"])
