"""What an entry of `schedules` means: when it is due, and the command line that it stands for."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from crawler.config.model import Config, Schedule
from crawler.config.spider_table import CRAWLED, SPIDER_TABLE
from crawler.wording import did_you_mean

WITH_SPIDER_ARGUMENTS = ("crawl", "audit")
COMMANDS = (
    *WITH_SPIDER_ARGUMENTS,
    "notify",
    "status",
    "export",
    "compare",
    "prune",
    "report",
    "search-console",
)
NEVER = datetime.min.replace(tzinfo=UTC)
# As in cron: after a smaller step back no time runs twice, and a larger one is a correction.
_CLOCK_CORRECTION = timedelta(hours=3)

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


def next_time(cron: str, timezone: str, after: datetime) -> datetime:
    """Return the next time in UTC, since Python compares times of one zone by the wall clock."""
    fields = _NICKNAMES.get(cron.strip().lower(), cron)
    if len(fields.split()) != 5:  # cronsim would read a sixth as seconds
        raise ValueError("it needs five fields: minute, hour, day, month and weekday")
    try:
        for moment in CronSim(fields, after.astimezone(ZoneInfo(timezone))):
            # In the hour that autumn repeats, cronsim may answer with its first passing.
            if moment.astimezone(UTC) > after:
                return moment.astimezone(UTC)
    except CronSimError as error:
        raise ValueError(str(error).lower()) from None
    raise ValueError("that day never comes")


def due_at(schedule: Schedule, last_started: datetime | None, moment: datetime) -> datetime:
    """Return when it is next due. Counting from the last start makes all missed times one run."""
    if last_started is None or last_started - moment > _CLOCK_CORRECTION:
        return NEVER
    return next_time(schedule.cron, schedule.timezone, last_started)


class BadSchedule(ValueError):
    def __init__(self, key: str, complaint: str) -> None:
        super().__init__(complaint)
        self.key = key


@dataclass(frozen=True)
class Call:
    command: str
    spider: str | None
    arguments: Mapping[str, str]  # the spider's
    options: tuple[str, ...]  # every other word

    def words(self, slug: str | None = None) -> list[str]:
        """Return the words that follow `tiercrawl`. Without `slug`, they leave out the project."""
        project = []
        if slug is not None:
            project = ["-a", f"project={slug}"] if self.spider else [slug]
        pairs = [word for pair in self.arguments.items() for word in ("-a", "=".join(pair))]
        return [self.command, *filter(None, [self.spider]), *project, *self.options, *pairs]


def call_of(schedule: Schedule) -> Call:
    args = schedule.args
    try:
        words = _words_of(schedule.command)
    except ValueError:
        raise BadSchedule("command", "has a quote that is never closed.") from None
    words += [] if isinstance(args, Mapping) else args
    command, spider, rest = _head(words[1:] if words[:1] == ["tiercrawl"] else words)
    named = args if isinstance(args, Mapping) else {}
    if command not in WITH_SPIDER_ARGUMENTS:
        return Call(command, None, {}, (*rest, *_as_options(named)))
    arguments, options = _split(rest)
    for name, value in named.items():
        arguments[name] = str(value).lower() if isinstance(value, bool) else str(value)
    if spider is None and command == "crawl":
        spider = _spider(arguments.pop("spider", ""))
    if arguments.keys() & {"project", "project_slug"}:
        raise BadSchedule("args", "names a project. Leave that out: it is always this file's.")
    return Call(command, spider, dict(sorted(arguments.items())), tuple(options))


def sources_of(schedule: Schedule, config: Config) -> list[str]:
    """Return the sources that the schedule crawls."""
    call = call_of(schedule)
    if call.spider is None:
        return []
    if block := SPIDER_TABLE[call.spider].block:
        named = call.arguments.get("source")
        return [source for source in getattr(config, block) if named in (None, source)]
    return [call.spider]


def identity(schedule: Schedule) -> str:
    """Return the key of the schedule's history, which does not depend on its place in the list."""
    parts = [*schedule.cron.split(), schedule.timezone, *call_of(schedule).words()]
    return schedule.name or sha256(shlex.join(parts).encode()).hexdigest()[:16]


def schedule_problems(schedules: Sequence[Schedule]) -> Iterator[tuple[tuple[int, str], str]]:
    for index, schedule in enumerate(schedules):
        try:
            call_of(schedule)
        except BadSchedule as error:
            yield (index, error.key), str(error)
        if schedule.name and schedule.name in (earlier.name for earlier in schedules[:index]):
            yield (index, "name"), f"repeats {schedule.name!r}. Give each schedule its own."


def _words_of(command: str) -> list[str]:
    """Split it as a shell does, unless that would lose a backslash, as of a Windows path."""
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if "\\" in re.sub(r"""\\[\\\s"']""", "", command):
        lexer.escape = ""
    return list(lexer)


def _head(words: list[str]) -> tuple[str, str | None, list[str]]:
    command, *rest = words or [""]
    if command in CRAWLED:
        return "crawl", command, rest
    if command not in COMMANDS:
        hint = did_you_mean(command, COMMANDS + CRAWLED)
        raise BadSchedule(
            "command", f"must begin with one of {', '.join(COMMANDS)}, not {command!r}.{hint}"
        )
    if command == "crawl" and rest and not rest[0].startswith("-"):
        return command, _spider(rest[0]), rest[1:]
    return command, None, rest


def _spider(name: str) -> str:
    if name not in CRAWLED:
        raise BadSchedule(
            "command",
            f"must name a spider after crawl: one of {', '.join(CRAWLED)}, not {name!r}."
            f"{did_you_mean(name, CRAWLED)}",
        )
    return name


def _split(words: list[str]) -> tuple[dict[str, str], list[str]]:
    """Split the spider's arguments from the other words.

    `-a NAME=VALUE` and a bare `NAME=VALUE` are the spider's, and `-s NAME=VALUE` is not.
    """
    arguments: dict[str, str] = {}
    options: list[str] = []
    for before, word in zip(["", *words], words, strict=False):
        name, equals, value = word.partition("=")
        if equals and name.isidentifier() and before not in ("-s", "--set"):
            arguments[name] = value
            if before == "-a":
                options.pop()
        else:
            options.append(word)
    return arguments, options


def _as_options(named: Mapping[str, object]) -> Iterator[str]:
    for name, value in named.items():
        if value is not False:
            yield f"--{name.lstrip('-').replace('_', '-')}" + ("" if value is True else f"={value}")
