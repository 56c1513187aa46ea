"""The demo's project, the site that it points at, and the bad deploy of its second audit."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import orjson

from crawler import processes
from crawler.checks.corrections import correct
from crawler.checks.model import AuditOptions
from crawler.config.project import load_project, write_config
from crawler.demo.catalogue import PRODUCTS, Quirk
from crawler.demo.outlet import outlet_config, outlet_routes
from crawler.demo.search_console import write_export
from crawler.demo.server import Reply, Site
from crawler.demo.shop import SHOP_PATHS, shop_routes
from crawler.errors import BadInput, Exit, Fault
from crawler.formats.folder import Folder
from crawler.formats.performance_export import read_export
from crawler.formats.text_files import read_json
from crawler.heartbeat import PING_VARIABLE
from crawler.markup.document import Document
from crawler.operations.fixing import correction_lines
from crawler.operations.search_console import store_traffic

SLUG = "demo"
CONTACT = "demo@tiercrawl.example"


@contextmanager
def demo_project(outlet: bool = False) -> Iterator[Site]:
    """Write the demo's project, and yield its running site."""
    folder = Folder.named(SLUG)
    _clear(folder)
    with Site() as site:
        site.routes.update(shop_routes(site.origin))
        config = demo_config(site.origin)
        if outlet:
            site.routes.update(outlet_routes(site.origin))
            config |= outlet_config(site.origin)
        write_config(folder, config, {})
        yield site


def demo_config(origin: str) -> dict[str, Any]:
    return {
        "project_id": SLUG,
        "domain": origin,
        "contact_email": CONTACT,
        "profiles": ["e-commerce"],
        "currency": "EUR",
        "urls": [origin + path for path in SHOP_PATHS],
        "product_feed": f"{origin}/feed.xml",
        "ladder": {"challenge_wait": 8},
        "audit": {"report_title": "Demo audit, with made-up figures"},
    }


def _clear(folder: Folder) -> None:
    """Delete an earlier demo's project, whose URLs have another port than the shop gets now."""
    if not folder.root.exists() or not any(folder.root.iterdir()):
        return
    config = read_json(folder.config) if folder.config.exists() else {}
    if not isinstance(config, dict) or config.get("contact_email") != CONTACT:
        raise BadInput(
            f"{folder.root} is not from an earlier demo, so it was left alone. Rename it, or set "
            "TIERCRAWL_WORKSPACE to another folder."
        )
    shutil.rmtree(folder.root)


def import_traffic() -> Path:
    """Give the project clicks, from a made-up export, and return that file."""
    project = load_project(SLUG)
    path = project.folder.root / "made-up-search-console.zip"
    write_export(path, project.config.domain.rstrip("/"))
    store_traffic(project, read_export(path))
    return path


def corrected_markup(site: Site) -> str:
    """Return what `tiercrawl fix` would change on the page whose JSON-LD does not parse."""
    path = next(product.path for product in PRODUCTS if product.quirk is Quirk.BROKEN_BLOCK)
    page = Document(site.url(path), str(site.routes[path]).encode(), "text/html")
    corrections = correct(page, AuditOptions()).corrections
    return f"{path} has " + "\n".join(filter(None, correction_lines(corrections)))


class SecondAudit(NamedTuple):
    regressed: int  # pages
    report: Path


def audit_bad_deploy(site: Site) -> SecondAudit:
    """Break three product pages and audit them, in a copy that leaves the first audit's files."""
    folder = Folder.named(SLUG)
    urls = _deploy(site)
    with TemporaryDirectory(ignore_cleanup_errors=True) as workspace:
        copy = Folder(shutil.copytree(folder.root, Path(workspace, "projects", SLUG)))
        shutil.rmtree(copy.reports)
        quick = {"urls": urls, "politeness": {"delay": 0, "autothrottle": False}}
        write_config(copy, demo_config(site.origin) | quick, {})
        # In a process of its own, since Twisted's reactor runs only once.
        command = processes.python("crawler.cli", "crawl", "scrapling", SLUG)
        environment = os.environ | {"TIERCRAWL_WORKSPACE": workspace, PING_VARIABLE: ""}
        ran = subprocess.run(
            command, env=environment, capture_output=True, encoding="utf-8", check=False
        )
        if ran.returncode != Exit.OK:
            raise Fault(f"The audit of the demo's bad deploy failed:\n{ran.stderr}")
        lines = max(copy.reports.glob("*-findings.jsonl")).read_bytes().splitlines()
        regressed = {found["url"] for found in map(orjson.loads, lines) if found["regression"]}
        report = folder.reports.with_name("bad-deploy.html")
        shutil.copyfile(max(copy.reports.glob("*-audit.html")), report)
    return SecondAudit(len(regressed), report)


def _deploy(site: Site) -> list[str]:
    """Strip two products' JSON-LD and make one noindex. Return the plain products' URLs."""
    paths = [product.path for product in PRODUCTS if not product.quirk]
    for path in paths[:2]:
        site.routes[path] = str(site.routes[path]).replace("application/ld+json", "text/plain")
    site.routes[paths[2]] = Reply(str(site.routes[paths[2]]), headers={"X-Robots-Tag": "noindex"})
    return [site.url(path) for path in paths]
