"""Publishing a run's records: into the table all at once, then into files."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import orjson
from more_itertools import chunked

from crawler.checks.page_results import PageResult, PageStatus
from crawler.clock import timestamp
from crawler.formats.record_files import mirror
from crawler.records.changes import Change, Look, Record, retired, upserted
from crawler.run.auditing.publication import settled_results
from crawler.run.run import Run
from crawler.store.database import BATCH
from crawler.store.notes import RunNotes
from crawler.store.records import Records
from crawler.wording import counted

_PRESENT = (PageStatus.AUDITED, PageStatus.RENDERED)
_ABSENT = (
    PageStatus.GONE,
    PageStatus.ORPHANED,
    PageStatus.FOLDED,
    PageStatus.NOINDEX,
    PageStatus.REDIRECTED,
)
_FAILED = "failed"


def publish_records(run: Run, results: Iterable[PageResult]) -> None:
    database, notes = run.store.database, run.state.notes
    records = Records(database, run.project.slug)
    with database.lock("_records"):
        if "record_counts" not in notes:
            # The counts are committed with the rows, so a repeat neither redoes nor loses them.
            with database.transaction():
                noted: RunNotes = {"record_counts": _upsert(records, results, run.state.number)}
                run.store.runs.save(replace(run.state, notes=notes | noted))
            notes.update(noted)
        mirror(run.folder.records, records.all())
    _report(run, Counter(notes["record_counts"]))


def record_failures(run: Run) -> Iterator[tuple[str, str]]:
    """The pages that were fetched and gave no record, each with its reason."""
    if run.state.notes.get("record_counts", {}).get(_FAILED):
        for seen in settled_results(run):
            if reason := _extracted(seen).get("failure"):
                yield seen.url, reason


def _extracted(seen: PageResult) -> dict[str, Any]:
    return dict(orjson.loads(seen.extracts)) if seen.extracts and seen.status in _PRESENT else {}


def _upsert(records: Records, results: Iterable[PageResult], number: int) -> dict[str, int]:
    counts: Counter[str] = Counter()
    now = timestamp()
    for batch in chunked(results, BATCH):
        known, changed = records.lookup(seen.url for seen in batch), []
        for seen in batch:
            extracted, before = _extracted(seen), known.get(seen.url)
            same = before and before.seen_at == seen.seen_at  # the same response, read again
            look = Look((before if before and same else seen).seen_in or 0, seen.seen_at, number)
            change: Change | None
            if "record" in extracted:
                given = extracted["record"] | look._asdict()
                new = Record(url=seen.url, is_active=True, loaded_at=now, **given)
                after, change = upserted(before, new)
            elif before and seen.status in _ABSENT:
                after, change = retired(before, look, now)
            else:
                counts[_FAILED] += "failure" in extracted
                continue
            changed.append(after)
            if change:
                counts[change.value] += 1
        records.save(changed)
    return dict(counts)


def _report(run: Run, counts: Counter[str]) -> None:
    drifted = counts[Change.DRIFTED]
    line = (
        f"Records: {counts[Change.INSERTED]} inserted, {counts[Change.UPDATED]} updated, "
        f"{counts[Change.SKIPPED] + drifted} skipped"
    )
    if drifted:
        line += f" ({drifted} with changed HTML)"
    if counts[Change.RETIRED]:
        line += f", {counts[Change.RETIRED]} made inactive"
    run.result("records", f"{line}.")
    if run.folder.records.exists():
        run.output("records", run.folder.records)
    if counts[_FAILED]:
        failures = run.folder.relative(run.folder.failures(run.state.source))
        run.notice(f"{counted(counts[_FAILED], 'page')} gave no record; {failures} says why.")
