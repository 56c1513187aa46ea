"""Running each tool on a site."""

import compileall
import json
import shutil
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from benchmarks.measure import Cost, measure

HERE = Path(__file__).parent
TIERCRAWL = Path(sys.executable).with_name("tiercrawl")
UNCORRECTED = (sys.executable, "-P", HERE / "uncorrected.py")
ENVIRONMENTS = HERE / ".peers"
INSTALLED_APART = ("crawlee", "scrapling", "advertools", "rendered")
PROJECT = Path("projects", "shop")


def compile_sources() -> None:
    """As pip has done for the peers."""
    for package in ("crawler", "pipelines"):
        compileall.compile_dir(HERE.parent / package, quiet=1)


def tiercrawl(folder: Path, *arguments: str, program: Sequence[object] = (TIERCRAWL,)) -> Cost:
    return measure([*program, *arguments], folder)


def crawl(folder: Path, spider: str = "site", **arguments: object) -> Cost:
    pairs = (f"-a{name}={value}" for name, value in {"project": "shop", **arguments}.items())
    return tiercrawl(folder, "crawl", spider, *pairs)


def first_crawl(folder: Path, origin: str, spider: str = "site", **config: Any) -> Cost:
    """Measure the whole default job in a new project."""
    new_project(folder, origin, **config)
    return crawl(folder, spider)


def new_project(folder: Path, origin: str, **config: Any) -> None:
    """Make a project with the default settings, but for politeness and the budgets."""
    shutil.rmtree(folder, ignore_errors=True)
    (folder / PROJECT).mkdir(parents=True)
    lifted = {
        "project_id": "shop",
        "domain": origin,
        "contact_email": "ops@shop.example",
        "politeness": {"delay": 0, "concurrency": 32, "autothrottle": False},
        "max_urls": 1_000_000,
        "site": {"max_pages": 1_000_000},
    }
    (folder / PROJECT / "project.config.json").write_text(json.dumps(lifted | config))


def peer(name: str, folder: Path, target: object, stop_at: int = 0, *more: object) -> Cost:
    """`name` is a peer with a script of its own, or a spider of stock Scrapy.

    Only those that are built on Scrapy heed `stop_at`, a number of pages.
    """
    python = _python_of(name) if name in INSTALLED_APART else sys.executable
    own = HERE / "peers" / f"with_{name}.py"
    command = [python, own] if own.exists() else [python, HERE / "peers" / "with_scrapy.py", name]
    return measure([*command, target, stop_at, *more], folder)


def install(peers: Iterable[str]) -> None:
    """Those that have an environment of their own."""
    for name in sorted(set(peers) & set(INSTALLED_APART)):
        if not (ready := ENVIRONMENTS / name / ".installed").exists():
            requirements = HERE / "peers" / "requirements" / f"{name}.txt"
            subprocess.run([sys.executable, "-m", "venv", ENVIRONMENTS / name], check=True)
            pip = [_python_of(name), "-m", "pip"]
            subprocess.run([*pip, "install", "-q", "-r", requirements], check=True)
            ready.touch()


def _python_of(peer: str) -> Path:
    return ENVIRONMENTS / peer / "bin" / "python"
