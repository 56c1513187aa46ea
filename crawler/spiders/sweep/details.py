"""Each record's own page, and its photo. Photos wait in the frontier until the run publishes."""

from collections.abc import Iterator, Mapping
from datetime import timedelta
from typing import NamedTuple

from crawler.clock import now, timestamp
from crawler.config.sources import Sweep
from crawler.discovery.urls import fetchable
from crawler.formats.files import remove
from crawler.formats.photos import BadPhoto, PhotoFolder, to_jpeg
from crawler.formats.snapshot import Snapshot
from crawler.items import Page
from crawler.records.fields import Fields, NoRecord, PageView
from crawler.records.snapshots import SeenRecord
from crawler.records.specs import Lookups
from crawler.run.run import Run
from crawler.spiders.sweep.listing import link_field, reject_soft_error
from crawler.store.contexts import DetailContext, PhotoContext
from crawler.store.frontier import Frontier
from crawler.store.tasks import Kind, Task

_RANK = 1  # above every listing's


class DetailCounts(NamedTuple):
    attempts: int
    named: int
    pictured: int


def detail_tasks(urls: Mapping[str, str], read_at: Mapping[str, str | None]) -> list[Task]:
    """Return a task for each page: those never read, then the stalest. Records may share one."""
    ids: dict[str, list[str]] = {}
    for record_id in sorted(urls, key=lambda i: (read_at.get(i) or "", i in read_at, i)):
        ids.setdefault(fetchable(urls[record_id]) or urls[record_id], []).append(record_id)
    return [
        Task(url, Kind.DETAIL, context=DetailContext(ids=tuple(of_url)))
        for url, of_url in ids.items()
    ]


def detail_counts(frontier: Frontier) -> DetailCounts:
    tried = [c for _, c in frontier.urls(Kind.DETAIL, DetailContext) if c.named is not None]
    return DetailCounts(
        len(tried), sum(bool(c.named) for c in tried), sum(bool(c.photo) for c in tried)
    )


def photo_urls(frontier: Frontier) -> Iterator[tuple[str, str]]:
    """Yield each record's id and photo URL. A page without a name may not be the record's."""
    for _, context in frontier.urls(Kind.DETAIL, DetailContext):
        if context.named and context.photo:
            yield from ((record_id, context.photo) for record_id in context.ids)


class Details:
    def __init__(self, sweep: Sweep, lookups: Lookups) -> None:
        self._name = sweep.name_field
        self._lookups = lookups
        self._fields = Fields(sweep.fields)
        self._photo = link_field(sweep.photo)

    def missed(self, page: Page) -> None:
        page.task.context_as(DetailContext).named = False

    def read(self, page: Page) -> None:
        context = page.task.context_as(DetailContext)
        context.named = False
        view = PageView(page.document)
        if self._photo and (url := self._photo.read(view)):
            context.photo = fetchable(url) or url
        try:
            reject_soft_error(view.document)
            fields = self._fields.read(view, lookups=self._lookups)
            if fields[self._name] in (None, "", []):
                raise NoRecord(f"the field {self._name} is missing")
        except NoRecord as why:
            page.problem = str(why)
            if why.field and why.field != self._name:  # names have guards of their own
                context.lacking = {why.field: [*context.ids]}
            return
        context.named = True
        at = page.outcome.fetched_at
        page.seen_records += [
            (_RANK, SeenRecord(record_id, fields, detailed_at=at)) for record_id in context.ids
        ]


class _KnownPhoto(NamedTuple):
    url: str
    checked_at: str = ""
    usable: bool = True


class Photos:
    def __init__(self, run: Run, sweep: Sweep, snapshot: Snapshot) -> None:
        self._run = run
        self._sweep = sweep
        self._snapshot = snapshot
        self._stored = run.store.key_value.mapping(f"{run.state.source}/photos", _KnownPhoto)
        self.folder = PhotoFolder(snapshot.folder)

    def tasks(self, *, only_missing: bool) -> Iterator[Task]:
        # A dry run has no memory of earlier ones, so every photo would seem due.
        only_missing |= self._run.project.options.dry_run
        oldest = timestamp(now() - timedelta(days=self._sweep.photo_refresh_days))
        listed = {seen.id for seen in self._run.seen_records}
        for record_id, known in self._known().items():
            held = self.folder.has(record_id)
            due = known.checked_at < oldest or (known.usable and not held)
            if due and record_id in listed and not (only_missing and held):
                yield Task(known.url, Kind.PHOTO)

    def read(self, page: Page, body: bytes) -> None:
        page.task.context_as(PhotoContext).usable = False
        try:
            page.task.derived = to_jpeg(body, self._sweep.photo_side)
            page.task.context_as(PhotoContext).usable = True
        except BadPhoto as why:
            page.problem = str(why)

    def missed(self, page: Page) -> None:
        if page.outcome.gone:
            page.task.context_as(PhotoContext).usable = False

    def fresh(self) -> dict[str, str]:
        """Return the URL of each photo that this run has ready, by record id."""
        answers = self._answers()
        return {i: known.url for i, known in self._known().items() if answers.get(known.url)}

    def write(self) -> None:
        for record_id, url in self.fresh().items():
            if (task := self._run.frontier.find(Kind.PHOTO, url)) and task.derived:
                self.folder.put(record_id, task.derived)

    def tidy(self) -> None:
        """Remove unused photos. Call it after the snapshot is written, so none is still needed."""
        run, answers = self._run, self._answers()
        photos = {entry.id: entry.fields.get("photo") for entry in self._snapshot.entries()}
        known = {
            i: _KnownPhoto(k.url, run.state.started_at, answers[k.url]) if k.url in answers else k
            for i, k in self._known().items()
            if i in photos
        }
        self._stored.replace(known)
        unreferenced, total = self.folder.unreferenced(map(str, photos.values()))
        if refusal := self._sweep.guards.prune(len(unreferenced), total):
            if not run.project.options.accept_shrink:
                run.notice(f"No photo was pruned: {refusal} To prune, add -a accept_shrink=true.")
                return
            run.notice(f"Pruned by accept_shrink: {refusal}")
        for path in unreferenced:
            remove(path)

    def _answers(self) -> dict[str, bool]:
        photos = self._run.frontier.urls(Kind.PHOTO, PhotoContext)
        return {url: context.usable for url, context in photos if context.usable is not None}

    def _known(self) -> dict[str, _KnownPhoto]:
        """Return what is known of each record's photo, afresh if its page names another URL."""
        known = dict(sorted(self._stored.items()))
        for record_id, url in photo_urls(self._run.frontier):
            if record_id not in known or known[record_id].url != url:
                known[record_id] = _KnownPhoto(url)
        return known
