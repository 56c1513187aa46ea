from dataclasses import replace
from types import SimpleNamespace

import pytest
from prometheus_client.parser import text_string_to_metric_families

from crawler.operations.status import ProjectStatus, SourceStatus, same_command
from crawler.operations.status_formats import as_prometheus
from tests.support.clocks import off_by
from tests.support.pages import page, product


def test_check_fails_while_a_source_is_stale_or_failing(serve, workspace):
    workspace.run("status", "--check").expect(2, "Nothing to check")
    project = workspace.project(serve({"/a": page(product())}), stale_after_hours={"scrapling": 1})
    project.command("status").expect(0, "Stale")
    project.command("status", "--check").expect(4, "scrapling is stale")
    project.crawl("scrapling", urls="/a").expect(0)
    project.command("status", "--check", "--prometheus").expect(
        0, 'tiercrawl_last_run_tally{kind="scraped",project="shop",source="scrapling"} 1.0\n'
    )
    project.crawl("scrapling", urls="/gone").expect(3)
    project.command("status", "--check").expect(4, "failed its last run")


def test_a_source_that_stops_is_stale_with_nothing_configured(serve, workspace):
    project = workspace.project(serve({"/a": page(product())}))
    for night in range(3):
        project.crawl("scrapling", urls="/a", prepare=off_by(night)).expect(0)
    project.command("status", "--check", prepare=off_by(3)).expect(0)
    project.command("status", "--check", prepare=off_by(90)).expect(4, "scrapling is stale")
    project.command("notify", prepare=off_by(90)).expect(0, "is stale", "A run was expected by")
    project.configure(stale_after_hours={"scrapling": None})
    project.command("status", "--check", prepare=off_by(90)).expect(0)


def test_a_schedule_that_never_starts_is_stale_once_its_time_has_passed(serve, workspace):
    project = workspace.project(serve(), schedules=[{"cron": "@daily", "command": "crawl site"}])
    project.command("status", "--check").expect(0)
    project.command("status", "--check", prepare=off_by(2)).expect(4, "site is stale")


def test_a_name_cannot_leave_its_label():
    source = SourceStatus('a"\\\nb', None, None, None, [], None, True)
    lines = as_prometheus([ProjectStatus("shop", [source])]).splitlines()
    assert r'tiercrawl_source_stale{project="shop",source="a\"\\\nb"} 1.0' in lines


def test_a_timestamp_is_exact_to_the_second():
    source = SourceStatus("site", None, None, None, [], None, False)
    source = replace(source, last_published_at="2026-01-02T03:04:05.678901Z")
    families = text_string_to_metric_families(as_prometheus([ProjectStatus("shop", [source])]))
    values = {family.name: [sample.value for sample in family.samples] for family in families}
    assert values["tiercrawl_last_published_timestamp_seconds"] == [1767323045]
    assert values["tiercrawl_last_run_success"] == []


@pytest.mark.parametrize(
    ("spider", "arguments", "command"),
    [
        ("site", {}, "tiercrawl crawl site -a project=shop"),
        ("own", {}, "scrapy crawl own -a project=shop"),
        ("sf", {"fetch": True}, "tiercrawl audit shop --sf -a fetch=True"),
        ("search-console", {}, "tiercrawl search-console shop"),
    ],
)
def test_the_command_that_resumes_a_run_is_one_that_exists(spider, arguments, command):
    state = SimpleNamespace(project="shop", spider=spider, arguments=arguments)
    assert same_command(state) == command
