import asyncio
import json
import socket
import sys

import pytest

from crawler.config.schema import as_config
from crawler.config.validation import problems, unknown_keys
from crawler.services.screaming_frog import (
    EXPORT,
    LIST,
    LOAD,
    PROGRESS,
    LiveUnavailable,
    export_live,
    newest_crawl,
)
from tests.support.cli import CONTACT, read_lines
from tests.support.frog import BUSY, Frog

DOMAIN = "https://shop.example"
REQUIRED = {"project_id": "shop", "domain": DOMAIN, "contact_email": CONTACT}
ROWS = [{"Address": f"{DOMAIN}/kettle", "Total Types": 1, "Type-1": "Product"}]


@pytest.fixture
def frog(tmp_path):
    with Frog(tmp_path / "frog") as running:
        running.add("ours", "http://www.shop.example/", ROWS)
        yield running


def export(frog, **changes):
    return asyncio.run(export_live(as_config(REQUIRED | {"sf": frog.settings(**changes)})))


def test_the_newest_crawl_of_the_site_is_exported_however_far_down_the_list(frog):
    for number in range(12):
        frog.add(f"other-{number}", "https://shop.example.org/", [], "Dec 1, 2026")
    frog.add("newer", "https://SHOP.example", ROWS * 2, "Mar 13, 2026")
    file = export(frog)
    assert file.parent == frog.folder
    assert read_lines(file) == ROWS * 2


@pytest.mark.parametrize(
    ("first", "second", "chosen"),
    [
        ({}, {}, "a"),
        ({"time": "2026-03-09T10:00:00Z"}, {"time": "2026-03-09T11:00:00"}, "b"),
        ({"url": f"{DOMAIN}/blog/"}, {"url": "www.shop.example"}, "b"),
        ({"url": "https://blog.shop.example"}, {"instanceDirName": None, "crawlId": "c"}, "c"),
    ],
)
def test_a_crawl_is_chosen_by_address_then_date_then_order(first, second, chosen):
    crawls = [{"instanceDirName": name, "url": DOMAIN} for name in "ab"]
    assert newest_crawl(json.dumps([crawls[0] | first, crawls[1] | second, 7]), DOMAIN) == chosen


@pytest.mark.parametrize("listing", ["[]", "No crawls", '{"crawls": 3}', '[{"url": null}]'])
def test_a_listing_without_the_site_is_explained(listing):
    with pytest.raises(LiveUnavailable, match=r"no crawl that starts at|not a list of crawls"):
        newest_crawl(listing, DOMAIN)


@pytest.mark.parametrize("said", [None, "Tool error: TimeoutException"])
def test_a_load_that_times_out_is_asked_for_once_and_waited_for(frog, said):
    frog.load_polls, frog.load_error = 3, said
    frog.silent = set() if said else {LOAD}
    frog.errors[PROGRESS] = ["You need to load or run a crawl first"]
    assert read_lines(export(frog, timeout=30 if said else 3)) == ROWS
    assert frog.calls.count(LOAD) == 1


def test_another_sites_crawl_is_never_exported_while_ours_does_not_load(frog):
    frog.load_polls = 10_000
    with pytest.raises(LiveUnavailable, match=r"raise sf\.mcp\.max_wait_seconds"):
        export(frog, max_wait_seconds=0.7)
    assert EXPORT not in frog.calls


def test_a_refused_load_is_reported_in_the_servers_words_made_printable(frog):
    frog.errors[LOAD] = ["Crawl is open\nelsewhere\x1b[2J"]
    with pytest.raises(LiveUnavailable, match="Crawl is open elsewhere\ufffd"):
        export(frog)
    assert frog.calls == [LIST, PROGRESS, LOAD]


def test_busy_is_retried_a_few_times_and_no_more(frog):
    frog.errors[EXPORT] = [BUSY, "Spider busy", BUSY]
    assert read_lines(export(frog)) == ROWS
    frog.errors[LIST] = [BUSY] * 5
    with pytest.raises(LiveUnavailable, match="cannot be called currently"):
        export(frog)
    assert frog.errors[LIST] == [BUSY]


def test_an_export_written_in_the_background_is_taken_only_when_whole(frog):
    frog.export_polls = 3
    assert read_lines(export(frog)) == ROWS
    frog.task_status = "FAILED"
    with pytest.raises(LiveUnavailable, match="FAILED"):
        export(frog)


def test_an_earlier_export_does_not_pass_for_one_written_elsewhere(frog, tmp_path):
    earlier = export(frog)
    frog.folder = tmp_path
    with pytest.raises(LiveUnavailable, match=r"not in .* Set sf\.mcp\.allowed_directory"):
        export(frog, allowed_directory=str(earlier.parent))


def test_a_server_without_the_tools_fails_the_health_check(frog):
    frog.server.remove_tool(EXPORT)
    with pytest.raises(LiveUnavailable, match=f"lacks {EXPORT}"):
        export(frog)
    assert frog.calls == []


def test_a_closed_or_mute_port_or_a_web_site_is_one_message_and_no_log(frog, serve, caplog):
    with socket.socket() as closed, socket.create_server(("127.0.0.1", 0)) as mute:
        closed.bind(("127.0.0.1", 0))
        origins = [f"http://127.0.0.1:{each.getsockname()[1]}" for each in (closed, mute)]
        for origin in (*origins, serve().origin):
            with pytest.raises(LiveUnavailable, match=r"correct sf\.mcp\.url"):
                export(frog, url=f"{origin}/mcp", timeout=0.3)
    assert caplog.text == ""


def test_a_missing_folder_or_sdk_is_named_before_any_call(frog, monkeypatch):
    for folder, said in ((None, "is not set"), (str(frog.folder / "no"), "is not a folder")):
        with pytest.raises(LiveUnavailable, match=said):
            export(frog, allowed_directory=folder)
    monkeypatch.setitem(sys.modules, "mcp", None)
    with pytest.raises(LiveUnavailable, match=r"pip install .*mcp"):
        export(frog)
    assert frog.calls == []


def test_unknown_keys_under_sf_only_warn_at_any_depth():
    data = REQUIRED | {"sf": {"licence": {"seats": 2}, "mcp": {"timeuot": 3}}}
    assert list(problems(data)) == []
    outer, inner = unknown_keys(data)
    assert outer.startswith("sf.licence ")
    assert inner.startswith("sf.mcp.timeuot ")
    assert "timeout" in inner


def test_a_crawl_that_is_already_loaded_is_not_loaded_again(frog):
    frog.held = "ours"
    assert read_lines(export(frog)) == ROWS
    assert LOAD not in frog.calls


def test_a_load_that_fails_in_the_background_is_reported_at_once(frog):
    frog.load_polls, frog.task_status = 10**6, "FAILED"
    with pytest.raises(LiveUnavailable, match=LOAD):
        export(frog)
