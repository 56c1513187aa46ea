"""Running as a Scrapyd job, whose log is all that its operator sees."""

import logging
import os
import sys
from pathlib import Path

from crawler.errors import Exit
from crawler.heartbeat import end_all

logger = logging.getLogger(__name__)


def under_scrapyd() -> bool:
    """Return True in a Scrapyd job. The variable alone may just pick a project in scrapy.cfg."""
    return "SCRAPY_PROJECT" in os.environ and "scrapyd" in sys.modules


def announce_start() -> None:
    """Warn if another copy of this package hides the egg, which Scrapyd puts last on the path."""
    eggs = [entry for entry in sys.path if Path(entry).suffix == ".egg"]
    if under_scrapyd() and eggs and not any(Path(__file__).is_relative_to(egg) for egg in eggs):
        logger.warning(
            "This job does not run the deployed %s, because %s comes first. Run "
            "`%s -m pip uninstall tiercrawl`, and start Scrapyd outside a checkout. "
            "If another project on this node needs the add-on, upgrade with pip instead.",
            eggs[-1],
            Path(__file__).parent,
            sys.executable,
        )


def announce_end(code: Exit) -> None:
    """Give the exit code to the heartbeat, and to Scrapyd's log, whatever LOG_LEVEL is."""
    end_all(code)
    if under_scrapyd():
        level = max([logging.INFO, *(handler.level for handler in logging.root.handlers)])
        logger.log(level, "Exit code %d (%s).", code, code.name.lower().replace("_", " "))
