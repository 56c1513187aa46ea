"""`tiercrawl accept`: closing the regressions that were intended."""

import re
from dataclasses import replace

from crawler.config.project import Project
from crawler.monitor.accepting import accept_regressions
from crawler.monitor.backup import save_backup
from crawler.monitor.incidents import regressed_pages
from crawler.monitor.result import latest_result
from crawler.monitor.storage import SiteState
from crawler.reports.view import incident_lines
from crawler.run.project_state import has_state, open_store
from crawler.wording import counted, printable

_NOTHING = "No regression is open."


def accept(project: Project, match: re.Pattern[str]) -> str:
    """Accept the regressions of the pages that match, and return what to tell the user."""
    if not has_state(project):
        return _NOTHING
    with open_store(project) as store, store.database.lock("_publish"):
        state = SiteState(store)
        if not (result := latest_result(state, project.config)):
            return _NOTHING
        before = result.incidents()
        accept_regressions(state, result.domain, match, result.ignoring)
        save_backup(project.folder, state)
        left = {url for incident in result.incidents() for url in incident.urls}
    if not before:
        return _NOTHING
    closed = (replace(each, urls=[url for url in each.urls if url not in left]) for each in before)
    accepted = [incident for incident in closed if incident.urls]
    lines = [f"Accepted the regressions of {counted(regressed_pages(accepted), 'page')}."]
    lines += (f"  {line}" for line in incident_lines(accepted))
    if left:
        lines.append(
            f"Still open: those of {counted(len(left), 'page')} that --match did not find."
        )
    if accepted:
        lines.append(f"To update the sheet and the reports now: tiercrawl audit {project.slug}")
    return printable("\n".join(lines))
