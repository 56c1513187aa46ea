"""The closing summary: how a run ended, and which files to open."""

import logging
from contextlib import suppress
from datetime import datetime

from crawler.errors import Exit, Fault
from crawler.run.run import Run
from crawler.store.frontier_queries import Tally
from crawler.store.runs import RunStatus
from crawler.wording import counted, printable, shown

logger = logging.getLogger(__name__)

_VERBS = ("approve", "reject")
# In the order that a person would open them. The run record names the rest.
_FILES = {
    "snapshot": "Snapshot",
    "workbook": "Workbook",
    "html_report": "Audit report",
    "findings_workbook": "Findings",
    "records": "Records",
    "run_report": "Run report",
    "staging": "Staging table",
}


def summarise(run: Run) -> None:
    state = run.state
    if run.project.is_temporary:  # its command tells of the results
        if state.failure:
            logger.error("%s", state.failure["message"])
        return
    started, ended = map(datetime.fromisoformat, (state.started_at, state.updated_at))
    halted = state.status is RunStatus.FAILED and state.exit_code == Exit.HALTED
    if state.notes.refused:
        ending = "REFUSED"
    else:
        ending = "halted" if halted else state.status.replace("_", " ")
    lines = [f"Run {run.id}: {ending} after {_duration((ended - started).total_seconds())}."]
    lines += [f"  {printable(line)}" for line in state.notes.regressions]
    with suppress(Fault):  # the database may be why the run failed
        tally = run.frontier.tally()
        if tally.unread:
            lines.append(f"  {counted(tally.unread, 'page')} could not be read; see the reports.")
        if tally.total and state.fetches:
            seen = f"{tally.ok:,} of {counted(tally.total, 'URL')} seen"
            lines.append(f"  {seen}" + (f": {counts}." if (counts := tier_counts(tally)) else "."))
    lines += [f"  {line}" for line in (*state.notes.results.values(), *state.notices)]
    lines += [
        f"  {label + ':':<16}{shown(run.folder.root / state.outputs[name])}"
        for name, label in _FILES.items()
        if name in state.outputs and not run.project.options.dry_run
    ]
    if state.status is RunStatus.AWAITING_APPROVAL:
        lines += [f"  {line}" for line in state.notes.preview]
        lines += [f"To {verb} it: tiercrawl {verb} {state.project} {run.id}" for verb in _VERBS]
    logger.info("%s", "\n".join(lines))
    if state.notes.incomplete:
        logger.warning("%s", state.notes.incomplete)
    if state.failure:
        kept = f" The rows are kept; to finish, run: tiercrawl approve {state.project} {run.id}"
        halted_late = state.failed_to_publish and state.exit_code == Exit.HALTED
        logger.error("%s%s", state.failure["message"], kept if halted_late else "")


def tier_counts(tally: Tally) -> str:
    """Return the counts as text, such as `get 12, fetch 1, failed 1`."""
    counts = [*sorted(tally.tiers.items(), key=lambda pair: pair[0] != "get")]
    others = [("skipped", tally.reused), ("failed", tally.failed)]
    return ", ".join(f"{name} {n:,}" for name, n in [*counts, *others] if n)


def _duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{seconds:.1f} s"
