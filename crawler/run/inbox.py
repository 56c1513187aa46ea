"""A run's use of the inbox: sealing its responses into envelopes, and reading them as a cache."""

import errno
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from crawler.clock import now, timestamp
from crawler.errors import Halt
from crawler.formats import envelope
from crawler.formats.compressed import ZSTD
from crawler.formats.manifest import Heading, withhold, write_manifest
from crawler.ladder.tiers import Tier
from crawler.run.run import Run
from crawler.store.tasks import Kind, Task


def probe_inbox(run: Run) -> None:
    """Raise Halt if the inbox is not writable, so that this shows before the first request."""
    folder = run.folder.inbox / run.state.source
    with _inbox_errors(run):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()


def seal(run: Run, facts: dict[str, Any]) -> None:
    """Seal all that is left, and close the run's part of the inbox with its manifest."""
    state = run.state
    if state.sealed:
        return
    if state.fetches:
        seal_parts(run, everything=True)
        path = run.folder.manifest(state.source, run.id)
        heading = Heading.of(state, facts)
        with _inbox_errors(run):
            if run.project.config.approval == "manual":
                withhold(path)  # also if it is halted or killed before it can ask
            write_manifest(path, heading, run.frontier.tasks())
        if not heading.halted_on_site_change:
            write_cache(run)
    state.sealed = True
    run.save()


def seal_parts(run: Run, *, everything: bool = False) -> None:
    """Write each full part, and with `everything` the last, smaller one of each tier."""
    if run.state.notes.sealing:
        _write_part(run, *run.state.notes.sealing)
    packed = ZSTD if run.project.config.inbox_compression == "zstd" else ""
    for tier in Tier:
        while task_ids := _next_part(run, tier, everything):
            name = f"{run.state.date}-{tier}-{run.project.slug}.json{packed}"
            path = envelope.next_free(run.folder.inbox / run.state.source / name)
            # Announced first, so that a run killed after the rename does not seal them twice.
            run.state.notes.sealing = run.folder.relative(path), tier, task_ids
            run.store.runs.save(run.state)
            _write_part(run, *run.state.notes.sealing)


def _next_part(run: Run, tier: Tier, everything: bool) -> list[int]:
    task_ids, total = [], 0
    for task_id, size in run.spool.sizes(tier):
        task_ids.append(task_id)
        total += size
        if total >= envelope.PART_BYTES:
            return task_ids
    return task_ids if everything else []


def _write_part(run: Run, part: str, tier: str, task_ids: list[int]) -> None:
    entries = run.spool.entries(task_ids)
    with _inbox_errors(run):
        at = envelope.write_part(run.folder, part, run.id, run.project.slug, Tier(tier), entries)
    run.state.outputs.setdefault(f"inbox_{tier}", part)
    with run.store.database.transaction():
        run.frontier.locate(zip(task_ids, at, strict=True))
        run.spool.drop(task_ids)
        run.state.notes.sealing = None
        run.store.runs.save(run.state)


@contextmanager
def _inbox_errors(run: Run) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO):
            raise  # the machine's fault rather than a stop rule
        raise Halt(
            f"The inbox {run.folder.inbox} is not writable ({error.strerror}: {error.filename}). "
            "Make it a folder that this user can write to, then run the same command again.",
            code="inbox_not_writable",
        ) from error


def read_cache(run: Run, tasks: Sequence[Task]) -> None:
    config = run.project.config
    if config.cache == "off" or run.project.uses_no_cache:
        return
    oldest = timestamp(now() - timedelta(seconds=config.cache_ttl))
    copies = run.store.cache.lookup(tasks, config.ladder.fetched_as)
    for task, copy in zip(tasks, copies, strict=True):
        wanted = task.outcome is None and task.kind is not Kind.CONFIRM
        if wanted and copy and copy.outcome.fetched_at >= oldest and run.holds(copy.location):
            task.reuse(copy)
            task.context.cached = True


def write_cache(run: Run) -> None:
    if run.project.config.cache == "read-write":
        sound = (task for task in run.frontier.tasks() if task.context.stood_in is None)
        run.store.cache.keep(sound, run.project.config.ladder.fetched_as)
