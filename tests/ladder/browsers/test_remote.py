import json
import subprocess
import sys

import psutil
import pytest

from crawler.ladder.browsers.install import find_browser
from tests.support.faults import loop_starts_no_subprocess
from tests.support.pages import PROSE

SHELL = f"""<!doctype html><title>App</title><div id="root"></div>
<script>root.innerHTML = "{PROSE}"</script>"""


@pytest.mark.long
def test_a_playwright_server_named_in_the_environment_renders_the_pages(serve, workspace, tmp_path):
    config = tmp_path / "server.json"
    config.write_text(json.dumps({"executablePath": str(find_browser(None)), "host": "127.0.0.1"}))
    command = [sys.executable, "-m", "patchright", "launch-server", "--browser", "chromium"]
    with subprocess.Popen(
        [*command, "--config", config], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            remote = {
                "TIERCRAWL_BROWSER_ENDPOINT": server.stdout.readline().strip(),
                "TIERCRAWL_BROWSER": "/no/local/browser",
            }
            project = workspace.project(serve({"/": SHELL}), ladder={"max_tier": "fetch"})
            options = {"env": remote, "prepare": loop_starts_no_subprocess}
            project.crawl("scrapling", urls="/", **options).expect(0, "fetch 1")
            project.command("doctor", **options).expect(0, "The remote browser")
        finally:
            for child in psutil.Process(server.pid).children():
                child.terminate()
