"""The schedules of the chosen projects, read again whenever a configuration changes."""

import logging
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from crawler.clock import timestamp
from crawler.config.model import Schedule
from crawler.config.project import Project, load_project
from crawler.config.schedules import Call, call_of, due_at, identity, next_time
from crawler.errors import BadInput, Exit, plain
from crawler.formats.folder import Folder, find_workspace, project_slugs
from crawler.run.project_state import open_existing
from crawler.store.state import Store

logger = logging.getLogger(__name__)

TIMES_SHOWN = 3  # by `--list`

# Checks a project's call as its command would, and names the sources that it would hold.
Validate = Callable[[str, Call], Sequence[str]]


@dataclass(frozen=True)
class Job:
    project: Project
    schedule: Schedule
    call: Call
    identity: str
    sources: tuple[str, ...]

    @property
    def key(self) -> tuple[str, str]:
        return self.project.slug, self.identity

    def __str__(self) -> str:
        return f"{self.project.slug}: {self.schedule.name or shlex.join(self.call.words())}"

    def last_run(self, store: Store) -> tuple[datetime | None, str | None]:
        """Return when the job last started, and how it ended."""
        stored = store.key_value.get(f"_schedule/{self.identity}")
        if not stored:
            return None, None
        return datetime.fromisoformat(stored["started"]), stored["outcome"]

    def remember(self, store: Store, started: datetime, outcome: str) -> None:
        stored = {"started": timestamp(started), "outcome": outcome}
        store.key_value.set(f"_schedule/{self.identity}", stored)


class Timetable:
    def __init__(self, slugs: Sequence[str], validate: Validate) -> None:
        """Follow the named projects or, with no slugs, all of them, even those created later."""
        self._named = [Folder.existing(slug).slug for slug in dict.fromkeys(slugs)]
        self._validate = validate
        self._versions: dict[str, object] = {}
        self.jobs: list[Job] = []
        self.failure = Exit.OK

    def refresh(self) -> bool:
        """Reread changed configurations, and return True if there were any.

        A broken project is reported once, and left out.
        """
        workspace = find_workspace()
        slugs = self._named or project_slugs(workspace)
        versions = {slug: _version(Folder(workspace / "projects" / slug).config) for slug in slugs}
        if versions == self._versions:
            return False
        jobs = []
        for slug, version in versions.items():
            if version == self._versions.get(slug):
                jobs += [job for job in self.jobs if job.project.slug == slug]
                continue
            try:
                jobs += list(self._read(slug))
            except Exception as error:
                failure = plain(error)
                logger.error("%s\nNothing of %s runs until that is corrected.", failure, slug)
                self.failure = failure.exit_code
        self.jobs, self._versions = jobs, versions
        return True

    def _read(self, slug: str) -> Iterator[Job]:
        project = load_project(slug)
        for index, schedule in enumerate(project.config.schedules):
            call = call_of(schedule)
            try:
                sources = self._validate(slug, call)
            except BadInput as error:
                where = f"schedules[{index}].{'args' if schedule.args else 'command'}"
                raise BadInput(f"In {project.folder.config}, {where}: {error}") from None
            yield Job(project, schedule, call, identity(schedule), tuple(sorted(sources)))


def _version(file: Path) -> object:
    try:
        found = file.stat()
    except OSError as error:
        return error.errno
    return found.st_mtime_ns, found.st_ctime_ns, found.st_size


def describe(job: Job, moment: datetime) -> Iterator[str]:
    schedule = job.schedule
    with open_existing(job.project) as store:
        started, outcome = job.last_run(store) if store else (None, None)

    def local(time: datetime) -> str:
        return f"{time.astimezone(ZoneInfo(schedule.timezone)):%a %Y-%m-%d %H:%M %Z}"

    due = "  due now" if due_at(schedule, started, moment) <= moment else ""
    yield f"{job}  ({schedule.cron}, {schedule.timezone}){due}"
    yield f"  last  {local(started)}, {outcome}" if started else "  last  never"
    for _ in range(TIMES_SHOWN):
        moment = next_time(schedule.cron, schedule.timezone, moment)
        yield f"  next  {local(moment)}"
