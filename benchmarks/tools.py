"""Running each tool on a site, and reading back what it found."""

import json
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from benchmarks.measure import Cost, measure
from crawler.config.fetching import Site
from crawler.discovery.patterns import url_pattern
from crawler.spiders.site.template_sample import ONE_IN

HERE = Path(__file__).parent
TIERCRAWL = Path(sys.executable).with_name("tiercrawl")
ENVIRONMENTS = HERE / ".peers"


def tiercrawl(folder: Path, *arguments: str) -> Cost:
    return measure([TIERCRAWL, *arguments], folder)


def first_crawl(folder: Path, origin: str, spider: str = "site", **config: Any) -> Cost:
    """The whole default job in a new project, with only politeness and the page budget lifted."""
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "projects" / "shop").mkdir(parents=True)
    config |= {
        "project_id": "shop",
        "domain": origin,
        "contact_email": "ops@shop.example",
        "politeness": {"delay": 0, "concurrency": 32, "autothrottle": False},
        "site": {"max_pages": 1_000_000},
    }
    (folder / "projects" / "shop" / "project.config.json").write_text(json.dumps(config))
    return tiercrawl(folder, "crawl", spider, "-a", "project=shop")


def peer(name: str, folder: Path, origin: str) -> Cost:
    return measure([peer_python(name), HERE / "peers" / f"with_{name}.py", origin], folder)


def scrapy(folder: Path, *arguments: object) -> Cost:
    return measure([sys.executable, HERE / "peers" / "with_scrapy.py", *arguments], folder)


def peer_python(name: str) -> Path:
    python, ready = ENVIRONMENTS / name / "bin" / "python", ENVIRONMENTS / name / ".installed"
    if not ready.exists():
        requirements = HERE / "peers" / "requirements" / f"{name}.txt"
        subprocess.run([sys.executable, "-m", "venv", ENVIRONMENTS / name], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "-r", requirements], check=True)
        ready.touch()
    return python


def require_same_markup(ours: Path, others: list[Path], pages: int) -> None:
    """Our items are exported afterwards, from the inbox, since the default job writes no feed."""
    tiercrawl(ours, "audit", "shop", "-O", "items.jsonl")
    expected = _markup(ours)
    if len(expected) != pages or not all(expected.values()):
        raise SystemExit(f"tiercrawl found markup on {sum(map(bool, expected.values()))} pages.")
    for folder in others:
        if _markup(folder) != expected:
            raise SystemExit(f"{folder.name} found other pages or other markup than tiercrawl.")


def require_staged(folder: Path, pages: int, *, fetched_before: str | None = None) -> None:
    """That the latest crawl has every page. A re-crawl may fetch only its templates' sample."""
    tables = (folder / "projects" / "shop" / "_state" / "staging").glob("*_shop.json")
    rows = json.loads(max(tables).read_bytes())["rows"]
    good = [row for row in rows if row["status"] == "ok"]
    if len(good) != pages:
        raise SystemExit(f"tiercrawl staged {len(good)} pages of {pages}.")
    if fetched_before:
        sizes = Counter(url_pattern(row["url"]) for row in good).values()
        size = Site().template_sample
        sample = sum(max(size, pages // ONE_IN) + size for pages in sizes)
        if sum(row["fetched_at"] >= fetched_before for row in good) > sample:
            raise SystemExit("tiercrawl fetched more unchanged pages than its sample.")


def _markup(folder: Path) -> dict[str, list[str]]:
    items = map(json.loads, (folder / "items.jsonl").read_bytes().splitlines())
    return {item["url"]: sorted(map(_canonical, item["structured_data"])) for item in items}


def _canonical(node: dict[str, Any]) -> str:
    return json.dumps({key: node[key] for key in node if key != "@context"}, sort_keys=True)
