"""Takes many minutes, so it runs only on request: `TIERCRAWL_RENDERS=2000 pytest -s THIS_FILE`."""

import os
import time
from contextlib import suppress
from statistics import median_low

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
    running, quarters = project.start("scrapling"), [[], [], [], []]
    process = psutil.Process(running.pid)
    for second in range(RENDERS * SECONDS_A_PAGE):
        if not running.alive:
            break
        reached = len({visit.path for visit in list(site.visits)})
        quarters[min(3, 4 * reached // RENDERS)].append(used := mebibytes(process))
        if second % 20 == 0:
            print(f"{reached} pages, {used} MiB", flush=True)
        time.sleep(1)
    running.wait().expect(0)
    medians, peak = [*map(median_low, quarters)], max(map(max, quarters))
    print(f"{RENDERS} pages, median MiB in each quarter: {medians}, peak: {peak}")
    assert [row["tier_used"] for row in project.staging()] == ["fetch"] * RENDERS
    assert 0 < medians[-1] < GROWTH * medians[0]
    assert peak < 2 * medians[0]  # for a moment, a browser runs beside the one that it replaces
