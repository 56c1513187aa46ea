"""The end of a run: seal, judge, publish. Every step is safe to repeat after a crash."""

import json
import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from crawler.errors import Exit, Fault, Halt, Pause, TiercrawlError, plain
from crawler.formats import manifest, staging
from crawler.formats.compressed import stored_forms
from crawler.formats.files import remove
from crawler.formats.json_schemas import write_checked
from crawler.ladder.tiers import Tier
from crawler.masking import masked
from crawler.reports.templating import render_to
from crawler.run import dated
from crawler.run.auditing.cross_check import cross_check, finish_or_skip
from crawler.run.auditing.records import record_failures
from crawler.run.inbox import seal
from crawler.run.publisher import Publisher
from crawler.run.retention import apply_retention
from crawler.run.run import Run
from crawler.store.runs import RunStatus

logger = logging.getLogger(__name__)


def conclude(publisher: Publisher, judge: Callable[[], None], error: Exception | None) -> Exit:
    """Seal and judge the run, then publish it or leave it to await approval.

    `judge` is the spider's. `error` is what stopped the fetching early, if anything did.
    """
    return _ending_on_error(publisher, lambda: _conclude(publisher, judge, error))


def publish(publisher: Publisher) -> Exit:
    """Publish a run that was judged earlier, and has now been approved."""
    return _ending_on_error(publisher, lambda: _publish(publisher))


def _ending_on_error(publisher: Publisher, ending: Callable[[], Exit]) -> Exit:
    try:
        try:
            return ending()
        except Pause as pause:
            return _pause(publisher.run, pause)
        except Halt as halt:
            return _halt(publisher, halt)
    except Exception as unexpected:
        return _fault(publisher.run, plain(unexpected))


def _conclude(publisher: Publisher, judge: Callable[[], None], error: Exception | None) -> Exit:
    run = publisher.run
    _count(run)
    if error:
        raise error
    with run.step("persist_inbox"):
        seal(run, publisher.facts())
    _judge(publisher, judge)
    run.mark("transform", "done")
    on_hold = cross_check(run)
    preview = publisher.preview() if run.due("request_approval") else None
    if on_hold or preview is not None:
        exit_code = Exit.HALTED if on_hold else Exit.OK
        if stored_forms(path := run.folder.manifest(run.state.source, run.id)):
            manifest.withhold(path)
        run.state.notes.preview = on_hold + (preview or [])
        run.mark("request_approval", "awaiting_approval")
        run.set_status(RunStatus.AWAITING_APPROVAL, exit_code)
        return exit_code
    return _publish(publisher)


def _count(run: Run) -> None:
    tally, state = run.frontier.tally(), run.state
    state.skipped, state.scraped = tally.reused, tally.ok - tally.reused
    state.parsed = max(state.scraped - tally.unread, 0)
    state.errors = tally.failed + tally.unread


def _judge(publisher: Publisher, judge: Callable[[], None]) -> None:
    try:
        publisher.judge(judge)
    except Halt as halt:
        publisher.run.note_failure(halt, "tier_escalate" if publisher.run.state.fetches else None)
        raise


def _publish(publisher: Publisher) -> Exit:
    run = publisher.run
    manifest.release(run.folder.manifest(run.state.source, run.id))
    run.mark("request_approval", "done")
    finish_or_skip(run)
    if run.due("write_staging"):
        with run.step("write_staging"):
            _write_staging(run, publisher.source_kind)
    exit_code = publisher.publish()
    with run.step("render_report"):
        if run.state.writes_staging:
            _write_failures(run)
            _write_run_report(run)
    run.state.published = True
    run.set_status(RunStatus.DONE, exit_code)
    apply_retention(run.project)
    return exit_code


def _pause(run: Run, pause: Pause) -> Exit:
    run.note_failure(pause, "tier_escalate")
    run.mark("tier_escalate", "running")  # as an interruption leaves it
    run.set_status(RunStatus.PAUSED, pause.exit_code)
    return pause.exit_code


def _halt(publisher: Publisher, halt: Halt) -> Exit:
    """Keep the inbox, and the staging table and the report wherever they are valid."""
    run = publisher.run
    run.note_failure(halt)
    with suppress(Halt):
        seal(run, publisher.facts())
    if run.due("write_staging") and run.frontier.tally().total:
        with suppress(Halt):
            _write_staging(run, publisher.source_kind)
            run.mark("write_staging", "done")
    publisher.halted()
    if run.state.writes_staging:
        _write_failures(run)
        _write_run_report(run)
        run.mark("render_report", "done")
    run.fail(halt)
    return halt.exit_code


def _fault(run: Run, fault: TiercrawlError) -> Exit:
    """Fail the run so that it can be resumed, even if the failure cannot be recorded."""
    run.state.failure = None
    run.note_failure(fault)
    run.state.status, run.state.exit_code = RunStatus.FAILED, fault.exit_code
    with suppress(OSError, Fault):
        run.fail(fault)
    return fault.exit_code


def _write_staging(run: Run, source_kind: str) -> None:
    scenario = run.project.config.scenario
    response_bytes = 0

    def rows() -> Iterator[dict[str, Any]]:
        nonlocal response_bytes
        for position, url, outcome in run.frontier.staged():
            response_bytes += outcome.content_bytes
            yield staging.staging_row(position, url, outcome, scenario)

    path = dated.claim(run, "staging", run.folder.staging(run.state.source, run.state.date))
    try:
        count = staging.write_staging(path, rows())
    except BaseException:
        del run.state.outputs["staging"]
        raise
    tiers = run.frontier.tally().tiers
    run.state.outputs["tier_counts"] = json.dumps({tier.value: tiers[tier] for tier in Tier})
    if run.state.skill != "schema-audit":  # whose rows are the sheet's
        run.state.outputs["row_count"] = str(count)
    run.event(
        "provenance",
        "staging",
        source={"kind": source_kind, "response_bytes": response_bytes},
        operation="ingest",
        target_table=f"scrapling_staging_{scenario}",
        target_excel_sheet=None,
        rows_written=count,
    )


def _write_failures(run: Run) -> None:
    """Write the failures file, or remove it after a clean run.

    A run that is approved late leaves a newer run's file alone.
    """
    state = run.state
    latest = run.store.runs.latest(state.source)
    if latest and latest.run_id != run.id and latest.finished_at:
        return
    path = run.folder.failures(state.source)
    failed = [*((task.url, why) for task, why in run.frontier.troubles()), *record_failures(run)]
    failures = [{"url": masked(url), "reason": masked(why)} for url, why in failed]
    if failures:
        heading = {"schema_version": "1.0", "run_id": run.id, "source": state.source}
        write_checked(path, heading | {"failures": failures}, "failures")
        run.output("failures", path)
    else:
        remove(path)


def _write_run_report(run: Run) -> None:
    state = run.state
    path = dated.claim(
        run, "run_report", run.folder.reports / f"{state.date}-{state.source}-ops.md"
    )
    render_to(
        path,
        "reports/run.md.j2",
        run=state,
        config=run.project.config,
        tiers=list(Tier),
        tally=run.frontier.tally(),
        troubles=run.frontier.troubles(),
        record_failures=record_failures(run),
    )
