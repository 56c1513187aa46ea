"""Keeping a frequent source from filling the disk."""

import re
from datetime import timedelta

from crawler.clock import now
from crawler.workspace.folder import Folder

_DATE = r"(\d{4}-\d\d-\d\d)"


def expire(folder: Folder, source: str, keep_days: float) -> None:
    """Remove the source's inbox, staging and report files of days that ended before then."""
    oldest = (now() - timedelta(days=keep_days)).date().isoformat()
    name, slug = re.escape(source), re.escape(folder.slug)
    places = {
        folder.inbox / source: rf"{_DATE}-.*",
        folder.manifest(source, "").parent: rf"{slug}-{_DATE}-.*",
        folder.staging(source, "").parent: rf"{name}_{_DATE}_{slug}\..*",
        folder.reports: rf"{_DATE}-{name}-ops\..*",
    }
    for place, pattern in places.items():
        for path in list(place.glob("*.*")):
            if (dated := re.fullmatch(pattern, path.name)) and dated[1] < oldest:
                path.unlink()
