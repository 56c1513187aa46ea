"""What a scenario measured, kept as JSON so that scenarios can be run apart."""

import json
import os
import platform
import re
import statistics
import subprocess
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from benchmarks.measure import Cost, median

START_UP = ", start-up"  # ends the name of a run on only a few pages


def this_machine() -> str:
    model = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    cores, processor = len(os.sched_getaffinity(0)), model[1] if model else platform.machine()
    return f"{cores} cores of {processor}, Python {platform.python_version()}"


def this_commit() -> str:
    command = ["git", "-C", Path(__file__).parent, "describe", "--always", "--dirty"]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()


@dataclass
class Result:
    pages: int
    rounds: int
    stop_slowest_at: int  # pages. At 0, every peer crawls the whole site.
    costs: dict[str, list[Cost]] = field(default_factory=dict)  # by what was run, one a round
    agreement: dict[str, float] = field(default_factory=dict)  # by peer
    crawled: dict[str, list[int]] = field(default_factory=dict)  # by peer, one a round
    counts: dict[str, int] = field(default_factory=dict)
    machine: str = field(default_factory=this_machine)
    commit: str = field(default_factory=this_commit)

    def add(self, name: str, cost: Cost) -> None:
        print(f"  {name}: {cost}", flush=True)
        self.costs.setdefault(name, []).append(cost)

    def __getitem__(self, name: str) -> Cost:
        return median(self.costs[name])

    def pages_of(self, name: str) -> int:
        return statistics.median_low(self.crawled.get(name, [self.pages]))

    def speed(self, name: str) -> float:
        """Pages a second."""
        return self.pages_of(name) / self[name].seconds

    def least_cpu(self, name: str) -> float:
        """Return the best round's seconds. A difference of two medians would double their noise."""
        return min(cost.cpu for cost in self.costs[name])

    def cpu_a_page(self, name: str) -> float:
        """Return the milliseconds for each page beyond the few that stand for start-up."""
        more = self.least_cpu(name) - self.least_cpu(name + START_UP)
        return 1000 * more / (self.pages - self.counts[START_UP])

    def save(self, file: Path) -> None:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(asdict(self), indent=1) + "\n")

    @classmethod
    def load(cls, file: Path) -> Self:
        saved = json.loads(file.read_bytes())
        costs = {name: [Cost(*cost) for cost in each] for name, each in saved["costs"].items()}
        return cls(**saved | {"costs": costs})
