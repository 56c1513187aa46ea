"""Whether this process is a Scrapyd job, and whether it runs the code that was deployed."""

import os
import sys
from pathlib import Path


def under_scrapyd() -> bool:
    """The variable alone is not enough: it also picks a project from a scrapy.cfg."""
    return "SCRAPY_PROJECT" in os.environ and "scrapyd" in sys.modules


def overridden_egg() -> str | None:
    """Scrapyd puts the egg last on the path, so any other copy of this package wins."""
    eggs = [entry for entry in sys.path if Path(entry).suffix == ".egg"]
    if eggs and not any(Path(__file__).is_relative_to(egg) for egg in eggs):
        return eggs[-1]
    return None
