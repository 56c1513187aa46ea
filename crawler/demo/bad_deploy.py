"""The demo's second audit, after a deploy that breaks three product pages."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import orjson

from crawler.config.project import write_config
from crawler.demo.catalogue import PRODUCTS
from crawler.demo.project import SLUG, demo_config
from crawler.demo.server import Reply, Site
from crawler.errors import Exit, Fault
from crawler.formats.folder import Folder


class SecondAudit(NamedTuple):
    regressed: int  # pages
    report: Path


def audit_bad_deploy(site: Site) -> SecondAudit:
    """On a copy of the project, so that the first audit's files stay as they are."""
    folder = Folder.named(SLUG)
    urls = _deploy(site)
    with TemporaryDirectory() as workspace:
        copy = Folder(shutil.copytree(folder.root, Path(workspace, "projects", SLUG)))
        shutil.rmtree(copy.reports)
        quick = {"urls": urls, "politeness": {"delay": 0, "autothrottle": False}}
        write_config(copy, demo_config(site.origin) | quick, {})
        # In a process of its own, since Twisted's reactor runs only once.
        command = [sys.executable, "-m", "crawler.cli", "crawl", "scrapling", f"-aproject={SLUG}"]
        environment = os.environ | {"TIERCRAWL_WORKSPACE": workspace}
        ran = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        if ran.returncode != Exit.OK:
            raise Fault(f"The audit of the demo's bad deploy failed:\n{ran.stderr}")
        lines = max(copy.reports.glob("*-findings.jsonl")).read_bytes().splitlines()
        regressed = {found["url"] for found in map(orjson.loads, lines) if found["regression"]}
        report = folder.reports.with_name("bad-deploy.html")
        shutil.copyfile(max(copy.reports.glob("*-audit.html")), report)
    return SecondAudit(len(regressed), report)


def _deploy(site: Site) -> list[str]:
    """Two products lose their JSON-LD and one turns noindex. Returns the plain products' URLs."""
    paths = [product.path for product in PRODUCTS if not product.quirk]
    for path in paths[:2]:
        site.routes[path] = str(site.routes[path]).replace("application/ld+json", "text/plain")
    site.routes[paths[2]] = Reply(str(site.routes[paths[2]]), headers={"X-Robots-Tag": "noindex"})
    return [site.url(path) for path in paths]
