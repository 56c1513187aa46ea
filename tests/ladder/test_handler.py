from crawler.ladder.tiers import Reason
from tests.ladder.browsers.harness import Crawl
from tests.ladder.browsers.test_remote import SHELL
from tests.support.faults import no_browser_is_installed
from tests.support.pages import PROSE


def test_a_static_crawl_neither_imports_nor_starts_a_browser(serve):
    site = serve({"/": "<h1>Plain</h1>"})
    with Crawl() as crawl:
        assert crawl.visit("get", site.url("/")).text == "<h1>Plain</h1>"
        state = crawl.ask("state")
        assert crawl.descendants() == []
    assert not state.opened
    assert "patchright" not in state.modules


def test_a_missing_browser_is_reported_once_with_the_remedy(serve, tmp_path):
    site = serve({"/": "<h1>Plain</h1>"})
    with Crawl(TIERCRAWL_BROWSER=str(tmp_path / "chrome")) as crawl:
        for tier in ("fetch", "stealthy_fetch", "fetch"):
            assert crawl.visit(tier, site.url("/")) is Reason.BROWSER_UNAVAILABLE
        state = crawl.ask("state")
    assert (state.opened, state.attempts, state.errors) == (False, {}, {})
    assert len(crawl.log.splitlines()) == 1
    assert f"{tmp_path / 'chrome'} is not a program" in crawl.log
    assert "Correct or unset it" in crawl.log


def test_a_browser_that_will_not_start_is_unavailable_and_leaves_no_driver(serve):
    with Crawl(TIERCRAWL_BROWSER="false") as crawl:
        assert crawl.visit("fetch", serve().url("/")) is Reason.BROWSER_UNAVAILABLE
        assert crawl.descendants() == []
    assert "TIERCRAWL_BROWSER=false would not start" in crawl.log
    assert "Traceback" not in crawl.log


def test_without_a_browser_one_command_is_given_and_no_shell_counts_as_seen(serve, workspace):
    pages = {"/": PROSE, "/a": PROSE, "/app": SHELL, "/other-app": SHELL}
    project = workspace.project(serve(pages), urls=[*pages], ladder={"max_tier": "stealthy_fetch"})
    said = project.crawl("scrapling", prepare=no_browser_is_installed)
    said.expect(0, "No Chrome, Edge or Chromium was found", "get 2, failed 2")
    assert (said.out + said.err).count("doctor --install-browser") == 1
