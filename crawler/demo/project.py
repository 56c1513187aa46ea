"""The demo's project, and the site that it points at."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from crawler.config.project import write_config
from crawler.demo.outlet import outlet_config, outlet_routes
from crawler.demo.portal import calls_feed, portal_routes
from crawler.demo.server import Site
from crawler.demo.shelter import Shelter, shelter_sweep
from crawler.demo.shop import SHOP_PATHS, shop_routes
from crawler.errors import BadInput
from crawler.formats.folder import Folder
from crawler.formats.text_files import read_json

SLUG = "demo"
CONTACT = "demo@tiercrawl.example"


@contextmanager
def demo_project(outlet: bool = False) -> Iterator[Site]:
    """Yields the site, for as long as it runs."""
    folder = Folder.named(SLUG)
    _clear(folder)
    with Site() as site:
        site.routes.update(shop_routes(site.origin))
        site.routes.update(portal_routes())
        site.routes.update(Shelter().routes())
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
        "sweeps": {"pets": shelter_sweep(origin)},
        "feeds": {"calls": calls_feed(origin)},
    }


def _clear(folder: Folder) -> None:
    """The shop gets a new port each time, so an earlier demo's pages would be strangers."""
    if not folder.root.exists() or not any(folder.root.iterdir()):
        return
    config = read_json(folder.config) if folder.config.exists() else {}
    if not isinstance(config, dict) or config.get("contact_email") != CONTACT:
        raise BadInput(
            f"{folder.root} is not from an earlier demo, so it was left alone. Rename it, or set "
            "TIERCRAWL_WORKSPACE to another folder."
        )
    shutil.rmtree(folder.root)
