"""`tiercrawl`, writing to profile.json where its CPU went and what each `lru_cache` saved."""

import functools
import json
import signal
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from statistics import median
from types import FrameType
from typing import Any

# A sample counts for the first stage that has a file anywhere on its stack.
STAGES = {
    "imports": ("importlib._bootstrap",),
    "verifying the report's corrections": ("reports/corrections.py",),
    "keeping the raw page": ("store/spool.py", "formats/envelope.py", "run/inbox.py"),
    "comparing with the last audit": ("monitor/publish.py", "auditing/confirming.py"),
    "writing the reports and the sheet": ("auditing/publication.py",),
    "extraction": ("markup/extract.py",),
    "checks": ("checks/auditor.py",),
    "noticing block pages and site changes": ("ladder/block_detection.py", "checks/likeness.py"),
    "reading links": ("crawler/discovery/links.py",),
    "the queue and its commits": ("crawler/store/",),
    "Scrapy, the ladder and the rest": ("",),
}
stages = Counter[str]()
caches: list[tuple[str, Any, list[float]]] = []
_lru_cache, _sampled_at = functools.lru_cache, time.process_time()


def _sample(_signal: int, frame: FrameType | None) -> None:
    """Count all the CPU since the last sample, since a call into C holds the signal back."""
    global _sampled_at
    spent, files = time.process_time() - _sampled_at, ""
    while frame:
        files, frame = files + frame.f_code.co_filename, frame.f_back
    stages[next(name for name, signs in STAGES.items() if any(s in files for s in signs))] += spent
    _sampled_at = time.process_time()


def _timing_misses(maxsize: Any = 128, typed: bool = False) -> Any:
    def decorate(function: Callable[..., Any]) -> Any:
        if maxsize is None or not getattr(function, "__module__", "").startswith("crawler."):
            return _lru_cache(maxsize, typed)(function)
        seconds: list[float] = []

        @functools.wraps(function, updated=())
        def timed(*arguments: Any, **options: Any) -> Any:
            began = time.thread_time()
            result = function(*arguments, **options)
            seconds.append(time.thread_time() - began)
            return result

        cached = _lru_cache(maxsize, typed)(timed)
        caches.append((f"{function.__module__}.{function.__qualname__}", cached, seconds))
        return cached

    return _lru_cache(maxsize) if callable(maxsize) else decorate


def _saved() -> Counter[str]:
    """Return the seconds that each cache's hits would have cost, at its median miss."""
    saved = Counter[str]()
    for name, cached, seconds in caches:
        saved[name] += cached.cache_info().hits * median(seconds or [0])
    return saved


if __name__ == "__main__":
    functools.lru_cache = _timing_misses
    signal.signal(signal.SIGPROF, _sample)
    signal.setitimer(signal.ITIMER_PROF, 0.002, 0.002)
    try:
        from crawler.cli import main

        main()
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        Path("profile.json").write_text(json.dumps({"stages": stages, "caches": _saved()}))
