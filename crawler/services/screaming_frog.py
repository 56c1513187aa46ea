"""Asking a running Screaming Frog, over MCP, to export its newest crawl of the project's site."""

from pathlib import Path

from crawler.errors import TiercrawlError
from crawler.workspace.config import Config


class LiveUnavailable(TiercrawlError):
    """Live mode gave no export. The audit warns and reads the files instead."""

    code = "sf_live_unavailable"


async def export_live(config: Config) -> Path:
    """The NDJSON file that the server wrote."""
    raise LiveUnavailable("Live mode is not available. Export the crawl by hand.")
