from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.config.model import Schedule
from crawler.config.schedules import BadSchedule, call_of, due_at, identity, next_time
from crawler.config.validation import dotted, problems

at = datetime.fromisoformat
NEW_YORK = "America/New_York"


@pytest.mark.parametrize(
    ("cron", "zone", "after", "expected"),
    [
        ("0 9 * * 3", NEW_YORK, "2026-01-01T00:00Z", "2026-01-07T14:00Z"),  # 3 is Wednesday
        ("0 0 * * 0", "UTC", "2026-01-01T00:00Z", "2026-01-04T00:00Z"),
        ("0 0 * * 7", "UTC", "2026-01-01T00:00Z", "2026-01-04T00:00Z"),
        ("0 0 13 * fri", "UTC", "2026-01-01T00:00Z", "2026-01-02T00:00Z"),  # either will do
        ("@daily", "Asia/Tokyo", "2026-01-01T00:00Z", "2026-01-01T15:00Z"),
        ("30 2 * * *", NEW_YORK, "2026-03-08T05:00Z", "2026-03-08T07:00Z"),  # skipped: at 03:00
        ("30 1 * * *", NEW_YORK, "2026-11-01T05:30Z", "2026-11-02T06:30Z"),  # repeated: once
        ("30 1 * * *", NEW_YORK, "2026-11-01T06:10Z", "2026-11-02T06:30Z"),
        ("*/30 * * * *", NEW_YORK, "2026-11-01T05:30Z", "2026-11-01T06:00Z"),
    ],
)
def test_times_are_those_of_standard_cron(cron, zone, after, expected):
    assert next_time(cron, zone, at(after)) == at(expected)


def test_a_week_of_missed_times_is_one_run():
    schedule, last, runs = Schedule("*/30 * * * *", "notify"), at("2026-01-01T00:00Z"), []
    for minute in range(5, 35):
        moment = at("2026-01-08T00:00Z") + timedelta(minutes=minute)
        if due_at(schedule, last, moment) <= moment:
            last = moment
            runs.append(minute)
    assert runs == [5, 30]


def test_a_schedule_that_has_never_run_is_due():
    moment = datetime(2000, 6, 1, tzinfo=UTC)
    assert due_at(Schedule("@yearly", "notify"), None, moment) < moment


@pytest.mark.parametrize(("hours_back", "due"), [(1, False), (24 * 400, True)])
def test_a_start_that_a_wrong_clock_dated_far_ahead_holds_no_job_back(hours_back, due):
    started = datetime(2030, 6, 1, tzinfo=UTC)
    moment = started - timedelta(hours=hours_back)
    assert (due_at(Schedule("@daily", "notify"), started, moment) <= moment) is due


@pytest.mark.parametrize(
    ("command", "args"),
    [
        ("crawl sweep", {"source": "dogs", "dry_run": True}),
        ("sweep", ("source=dogs", "dry_run=true")),
        ("crawl", ("sweep", "-a", "source=dogs", "-a", "dry_run=true")),
        ("crawl", {"spider": "sweep", "source": "dogs", "dry_run": "true"}),
        ("tiercrawl crawl sweep -a source=dogs", {"dry_run": True}),
    ],
)
def test_every_form_means_the_same_command_and_shares_its_history(command, args):
    schedule = Schedule("@daily", command, args=args)
    line = "crawl sweep -a project=x -a dry_run=true -a source=dogs"
    assert call_of(schedule).words("x") == line.split()
    assert identity(schedule) == identity(Schedule("@daily", "sweep source=dogs dry_run=true"))


def test_a_block_gives_options_to_a_command_without_a_spider():
    call = call_of(Schedule("@daily", "prune", args={"older_than": 9, "dry_run": True, "x": False}))
    assert call.words("shop") == ["prune", "shop", "--older-than=9", "--dry-run"]


@given(st.lists(st.sampled_from(["crawl", "audit", "site", "-a", "-s", "a=b", "=", "'", ""])))
def test_any_words_are_a_call_for_this_project_or_a_complaint(words):
    try:
        line = call_of(Schedule("@daily", " ".join(words[:2]), args=tuple(words[2:]))).words("x")
    except BadSchedule:
        return
    assert "x" in line or "project=x" in line


@pytest.mark.parametrize(
    ("key", "value", "phrase"),
    [
        ("cron", "61 * * * *", "bad minute"),
        ("cron", "* * * * * *", "five fields"),
        ("cron", "0 0 30 2 *", "bad day-of-month"),
        ("timezone", "Mars/Base", "time zone"),
        ("command", "notfy", "Did you mean 'notify'"),
        ("command", "crawl", "must name a spider"),
        ("command", "schedule", "must begin with"),
        ("args", {"project": "other"}, "names a project"),
        ("name", "first", "repeats"),
    ],
)
def test_a_fault_is_reported_at_its_path(key, value, phrase):
    good = {"cron": "@daily", "command": "audit"}
    data = {"project_id": "x", "domain": "https://x.example", "contact_email": "a@x.example"}
    data["schedules"] = [good | {"name": "first"}, good | {key: value}]
    ((path, complaint),) = problems(data)
    assert dotted(path) == f"schedules[1].{key}"
    assert phrase in complaint


@pytest.mark.parametrize(
    ("typed", "word"),
    [
        (r"C:\reports\new.html", r"C:\reports\new.html"),
        (r"\\server\share\a.html", r"\\server\share\a.html"),
        ('"C:\\My reports\\"', "C:\\My reports\\"),
        (r"C:\\reports\\a.html", r"C:\reports\a.html"),
        (r"my\ report#1.html", "my report#1.html"),
    ],
)
def test_a_command_keeps_the_backslashes_of_a_path(typed, word):
    assert call_of(Schedule("@daily", f"report -o {typed}")).options == ("-o", word)
