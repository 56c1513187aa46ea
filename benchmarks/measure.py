"""What one command costs, with all the processes that it starts."""

import os
import resource
import statistics
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread
from typing import NamedTuple

import psutil

MB = 1_000_000


class Cost(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float  # the peak of the tree's resident memory, sampled five times a second

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.cpu:.1f} s of CPU, {self.megabytes:.0f} MB at the peak"


def measure(command: Sequence[object], folder: Path) -> Cost:
    folder.mkdir(parents=True, exist_ok=True)
    environment = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
    environment |= {"TIERCRAWL_WORKSPACE": str(folder), "TIERCRAWL_DATABASE_URL": ""}
    samples, ended = [0], Event()
    with (folder / "log").open("w") as log:
        cpu, began = _children_cpu(), time.perf_counter()
        process = subprocess.Popen(
            [*map(str, command)], cwd=folder, env=environment, stdout=log, stderr=log
        )
        Thread(target=_sample, args=(process.pid, samples, ended), daemon=True).start()
        process.wait()
        cost = Cost(time.perf_counter() - began, _children_cpu() - cpu, max(samples) / MB)
        ended.set()
    if process.returncode:
        raise SystemExit(f"{command} failed:\n{(folder / 'log').read_text()[-2000:]}")
    return cost


def median(costs: Sequence[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _sample(pid: int, samples: list[int], ended: Event) -> None:
    while not ended.wait(0.2):
        with suppress(psutil.Error):
            root = psutil.Process(pid)
            samples.append(sum(p.memory_info().rss for p in (root, *root.children(recursive=True))))
