"""What `--list` shows."""

from collections.abc import Iterator
from datetime import datetime
from zoneinfo import ZoneInfo

from crawler.config.schedules import due_at, next_time
from crawler.operations.schedule.timetable import Entry
from crawler.run.start import has_state, open_store

TIMES_SHOWN = 3


def describe(entry: Entry, moment: datetime) -> Iterator[str]:
    schedule = entry.schedule
    started, outcome = None, None
    if has_state(entry.project):
        with open_store(entry.project) as store:
            started, outcome = entry.last_run(store)

    def local(time: datetime) -> str:
        return f"{time.astimezone(ZoneInfo(schedule.timezone)):%a %Y-%m-%d %H:%M %Z}"

    due = "  due now" if due_at(schedule, started, moment) <= moment else ""
    yield f"{entry}  ({schedule.cron}, {schedule.timezone}){due}"
    yield f"  last  {local(started)}, {outcome}" if started else "  last  never"
    for _ in range(TIMES_SHOWN):
        moment = next_time(schedule.cron, schedule.timezone, moment)
        yield f"  next  {local(moment)}"
