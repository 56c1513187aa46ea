"""Keeping the disk from filling: compression, `keep_days`, `retention_days` and `prune`."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from math import inf
from pathlib import Path

from crawler.clock import now, timestamp
from crawler.config.project import Project
from crawler.errors import Fault
from crawler.formats import envelope, manifest
from crawler.formats.compressed import ZSTD, compress, plain_names, stored_forms
from crawler.formats.files import remove
from crawler.formats.folder import Folder
from crawler.limits import MIB
from crawler.run.auditing.inbox_history import may_count, newest_first
from crawler.run.dated import run_number
from crawler.run.project_state import open_store
from crawler.run.run import Run
from crawler.run.start import killed_runs
from crawler.store.copies import parts_of_run, reusable_parts
from crawler.store.database import url_key
from crawler.store.runs import RunStatus
from crawler.store.state import Store
from crawler.store.tasks import Kind, Task
from crawler.wording import counted

logger = logging.getLogger(__name__)

PLAIN_DAYS = 3
# A run compresses twice what its day has written, so that it keeps up, and this much more.
BACKLOG_BYTES = 512 * MIB

_DATE = r"(?P<day>\d{4}-\d\d-\d\d)"


def free_room(run: Run) -> None:
    """Shrink the database and compress old files. A failure is only logged: the run has ended."""
    if run.project.is_temporary or run.project.options.dry_run:
        return
    try:
        run.store.database.dialect.shrink()
        with run.store.database.lock("_prune", wait=0) as alone:
            if alone:
                compress_old_files(run.folder, run.store, run.state.date)
    except (OSError, Fault) as error:
        logger.warning("Old files were not compressed: %s", error)


def compress_old_files(folder: Folder, store: Store, today: str) -> None:
    """Compress old inbox files and superseded outputs, oldest first, up to one run's share."""
    inbox = _plain([*envelope.parts(folder), *folder.manifests()])
    reports = [*folder.reports.glob("*.jsonl"), *folder.reports.glob("*.html")]
    outputs = _plain([*reports, *_staging(folder).glob("*.json")])
    share = BACKLOG_BYTES + 2 * sum(_size(p) for p in inbox + outputs if _day(p) == today)
    # A run that has not ended may yet write under its day's names.
    open_days = {state.date for state in store.runs.all() if not state.settled}
    earlier = [p for p in _earlier_outputs(folder, store, outputs) if _day(p) not in open_days]
    last_day, failures = _ago(PLAIN_DAYS)[:10], list[Exception]()
    for path in sorted(inbox + earlier, key=_day):
        if share <= 0 or _day(path) > last_day:
            break
        cost = max(_size(path), MIB)  # a small file costs its syncs
        try:
            with suppress(FileNotFoundError):  # it expired meanwhile
                compress(path)
        except (PermissionError, Fault) as error:
            failures.append(error)
            continue  # it will fail every night, and must not use up the others' share
        except OSError as error:
            failures.append(error)
        share -= cost
    if failures:
        logger.warning("%s stayed plain: %s", counted(len(failures), "old file"), failures[0])


def _plain(paths: Iterable[Path]) -> list[Path]:
    """Return the dated files that are not compressed yet. A link is the user's arrangement."""
    return [path for path in paths if path.is_file() and not path.is_symlink() and _day(path)]


def _day(path: Path) -> str:
    """Return the date in a file's name, or "". The project's own name may hold one too."""
    dated = re.search(rf"(?:^|_){_DATE}[-_]|(\d{{4}}-\d\d-\d\d)-[0-9a-f]{{4}}\.jsonl$", path.name)
    return dated["day"] or dated[2] if dated else ""


def _staging(folder: Folder) -> Path:
    return folder.staging("", "").parent


def expire(folder: Folder, source: str, keep_days: float) -> None:
    """Remove the source's inbox, staging and report files of days that ended before then."""
    oldest = _ago(keep_days)[:10]
    name, slug = re.escape(source), re.escape(folder.slug)
    places = {
        folder.inbox / source: rf"{_DATE}-.*",
        folder.manifest(source, "").parent: rf"{slug}-{_DATE}-.*",
        _staging(folder): rf"{name}_{_DATE}_{slug}\..*",
        folder.reports: rf"{_DATE}-{name}-ops\..*",
    }
    for place, pattern in places.items():
        named = ((path, re.fullmatch(pattern, path.name)) for path in place.glob("*.*"))
        _remove([path for path, dated in named if dated and dated[1] < oldest])


@dataclass(frozen=True)
class Pruned:
    sizes: dict[Path, int]  # of the files that went
    left: int  # bytes in the inbox
    outputs: dict[Path, int]  # the earlier reports and staging files that went


def prune(project: Project, days: float | None, max_bytes: float | None, dry_run: bool) -> Pruned:
    """Remove superseded files, oldest first, while they are too old or too many."""
    folder, oldest = project.folder, "" if days is None else _ago(days)
    with open_store(project) as store, store.database.lock("_prune"):
        removables = superseded(project, store)
        left = sum(map(_size, folder.inbox.rglob("*")))
        files = plain_names([*folder.reports.glob("*.*"), *_staging(folder).glob("*.*")])
        forms = (form for p in _earlier_outputs(folder, store, files) for form in stored_forms(p))
        earlier = {path: _size(path) for path in sorted(forms, key=_written_at)}
        outputs, total = {}, left + sum(earlier.values())
        for path, size in earlier.items():
            if _written_at(path) < oldest or (max_bytes is not None and total > max_bytes):
                outputs[path], total = size, total - size
        sizes: dict[Path, int] = {}
        manifests = []
        for removable in removables:
            # A manifest is all that leads to its parts, so it goes after the last of them.
            for path in [*removable.parts, *removable.manifest]:
                if removable.started_at < oldest or (max_bytes is not None and left > max_bytes):
                    sizes[path] = _size(path)
                    left -= sizes[path]
                    if path in removable.manifest:
                        manifests.append(path)
        if dry_run:
            return Pruned(sizes, left, outputs)
        _remove([*outputs, *sizes.keys() - set(manifests)])
        # An audit reads every manifest that it has listed, so these wait for the next prune.
        with store.database.lock("audit", wait=0) as no_audit:
            if no_audit:
                _remove(manifests)
            else:
                left += sum(map(sizes.pop, manifests))
        return Pruned(sizes, left, outputs)


def apply_retention(project: Project) -> None:
    """Prune by `retention_days`. A failure is only logged, since the run has published."""
    if project.config.retention_days is not None and not project.options.dry_run:
        try:
            prune(project, project.config.retention_days, None, dry_run=False)
        except (OSError, Fault) as error:
            logger.warning("retention_days was not applied: %s", error)


def disk_use(folder: Folder) -> dict[str, int]:
    """Return the size in bytes of each folder that tiercrawl fills."""
    names = ("inbox", "outputs", "_state", "data")
    return {name: sum(map(_size, (folder.root / name).rglob("*"))) for name in names}


def _earlier_outputs(folder: Folder, store: Store, files: Iterable[Path]) -> list[Path]:
    """Return the reports and staging tables among `files` that a later run wrote again."""
    slug = re.escape(folder.slug)
    aside = rf"(?P<aside>\.(?:before-)?{slug}-[\d-]{{11}}[0-9a-f]{{4}})?"
    report = r"(?:.+-ops|schema-audit|schema-findings)"
    places = {
        folder.reports: rf"{_DATE}-(?P<name>{report}){aside}\.(?P<end>md|html|xlsx|jsonl)",
        _staging(folder): rf"(?P<name>.+)_{_DATE}_{slug}{aside}\.(?P<end>json)",
    }
    alike: defaultdict[tuple[str, str], list[tuple[int, str, bool, Path]]] = defaultdict(list)
    for path in files:
        if named := re.fullmatch(places[path.parent], path.name):
            # The counter comes first, since a wrong clock may have dated a file ahead.
            order = run_number(folder, store, path), named["day"], not named["aside"]
            alike[named["name"], named["end"]].append((*order, path))
    return [each[-1] for series in alike.values() for each in sorted(series)[:-1]]


def _written_at(path: Path) -> str:
    with suppress(FileNotFoundError):
        return timestamp(datetime.fromtimestamp(path.stat().st_mtime, UTC))
    return timestamp()


def _ago(days: float) -> str:
    return timestamp(now() - timedelta(days=days))


def _size(path: Path) -> int:
    with suppress(FileNotFoundError):  # a crawl renames and expires files meanwhile
        return path.stat().st_size if path.is_file() else 0
    return 0


def _remove(paths: Iterable[Path]) -> None:
    for path in paths:
        remove(path)


@dataclass(frozen=True)
class Removable:
    """The inbox files of one run that nothing needs any more."""

    started_at: str
    parts: list[Path]
    manifest: list[Path]  # with its mark of rejection; empty if it must stay


def superseded(project: Project, store: Store) -> list[Removable]:
    """Return what can be removed, oldest first. It is only what ended runs' manifests name."""
    try:
        return _superseded(project, store)
    except Fault as damage:
        if damage.code != "inbox_damaged":
            raise
        raise Fault(
            f"{damage}, so nothing was removed. Restore it or move it away.", code=damage.code
        ) from None


def _superseded(project: Project, store: Store) -> list[Removable]:
    """Find the files without locking any source.

    A run that starts meanwhile uses only latest copies, which stay. A run that is already going
    may have chosen older ones, so whatever ended after it began supersedes nothing.
    """
    folder = project.folder
    headings = [(manifest.read_heading(path), path) for path in folder.manifests()]
    present = {folder.relative(path) for path in envelope.parts(folder)}
    states = store.runs.all()
    unsettled = [state for state in states if not state.settled]
    killed = killed_runs(store, unsettled)
    running = (s for s in unsettled if s.status is RunStatus.RUNNING and s.run_id not in killed)
    horizon = min((state.number for state in running), default=inf)
    protected = {s.run_id for s in states if not s.settled or s.ended_in >= horizon}

    cached_since = timestamp(now() - timedelta(seconds=project.config.cache_ttl))
    needed = set(reusable_parts(store.database, project.slug, cached_since))
    needed.update(*(parts_of_run(store.database, state.run_id) for state in unsettled))
    needed = {part.removesuffix(ZSTD) for part in needed}
    needed |= _last_of_series(folder, min([timestamp()[:10], *(state.date for state in unsettled)]))

    newer = _NewerRuns()
    runs = []
    for heading, path in newest_first(headings, store):
        facts, own = heading.facts, set()
        counts = may_count(heading, path)
        whole = heading.run_id in protected
        # These two shape the sheet without any task.
        stays = whole or facts.get("sheet") == "replace" or "export" in facts
        # One product feed's run does not supersede another's, though it fetched the same pages.
        source = heading.source + facts.get("product_feed", {}).get("name", "")
        for task in manifest.read_tasks(path):
            part = task.location.part.removesuffix(ZSTD) if task.location else None
            if part in present and not task.reused:
                own.add(part)
            if whole or newer.lacks(source, task, counts, lost=part not in present):
                stays = True
                needed.update([part] if part else [])
        runs.append((heading.started_at, path, own, stays))

    removables = []
    for started_at, path, own, stays in reversed(runs):
        files = [*stored_forms(path), *stored_forms(path.with_suffix(".rejected"))]
        parts = [form for part in sorted(own - needed) for form in stored_forms(folder.root / part)]
        removables.append(Removable(started_at, parts, [] if stays or own & needed else files))
    return removables


class _NewerRuns:
    """What newer runs hold: for each page, a copy, its disappearance and a failure to fetch it."""

    def __init__(self) -> None:
        self._held: set[bytes] = set()

    def lacks(self, source: str, task: Task, counts: bool, *, lost: bool) -> bool:
        """Return True if no newer run holds what this task does. Call it for the newest first.

        As in an audit, a reused copy never displaces a fetched one, and a run that does not count
        towards the sheet never displaces one that does.
        """
        assert task.outcome is not None
        if task.kind is Kind.CONFIRM:
            return False
        page = (source, task.kind, task.url, task.outcome.ok, task.outcome.gone)
        rivals = (url_key(*page, c, r) for c in {True, counts} for r in {False, task.reused})
        if not self._held.isdisjoint(rivals):
            return False
        if not (task.outcome.ok and lost):
            self._held.add(url_key(*page, counts, task.reused))
        return True


def _last_of_series(folder: Folder, since: str) -> set[str]:
    """Return the last part of each day that a run may add to, so that no name is used twice."""
    last = {
        (path.parent, envelope.place_in_series(path)[0]): folder.relative(path)
        for path in envelope.parts(folder)
        if path.name >= since
    }
    return set(last.values())
