"""Takes many minutes, so it runs only on request: `TIERCRAWL_RENDERS=2000 pytest -s THIS_FILE`."""

import os
import time
from contextlib import suppress

import psutil
import pytest

RENDERS = int(os.environ.get("TIERCRAWL_RENDERS", "0"))
SECONDS_A_PAGE = 2
GROWTH = 1.2
SHELL = (
    "<!doctype html><title>Stool</title><div id=root></div><script>root.innerHTML ="
    " '<h1>Stool ' + location.pathname + '</h1><p class=made>Turned from birch.</p>'</script>"
)


def mebibytes(process):
    """Of a process and its descendants, with each shared page of memory counted once."""
    total = 0
    with suppress(psutil.Error):
        for member in [process, *process.children(recursive=True)]:
            with suppress(psutil.Error):
                total += member.memory_full_info().pss
    return total >> 20


@pytest.mark.skipif(not RENDERS, reason="set TIERCRAWL_RENDERS=2000")
def test_rendering_thousands_of_pages_does_not_grow_memory(serve, workspace):
    paths = [f"/{number}" for number in range(RENDERS)]
    site = serve(dict.fromkeys(paths, SHELL))
    project = workspace.project(
        site,
        urls=[site.url(path) for path in paths],
        max_urls=RENDERS,
        ladder={"max_tier": "fetch", "require": [{"match": "/", "css": "p.made"}]},
    )
    running, peaks = project.start("scrapling"), [0] * 4
    process = psutil.Process(running.pid)
    for second in range(RENDERS * SECONDS_A_PAGE):
        if not running.alive:
            break
        reached = len({visit.path for visit in list(site.visits)})
        quarter = min(3, 4 * reached // RENDERS)
        peaks[quarter] = max(peaks[quarter], mebibytes(process))
        if second % 20 == 0:
            print(f"{reached} pages, peak MiB in each quarter: {peaks}", flush=True)
        time.sleep(1)
    running.wait().expect(0)
    print(f"{RENDERS} pages, peak MiB in each quarter: {peaks}")
    assert [row["tier_used"] for row in project.staging()] == ["fetch"] * RENDERS
    assert 0 < peaks[-1] < GROWTH * peaks[0]
