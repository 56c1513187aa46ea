"""Keeping the disk from filling: a source's `keep_days`, and `tiercrawl prune`."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from crawler.clock import now, timestamp
from crawler.config.project import Project
from crawler.formats.folder import Folder
from crawler.run.start import open_store
from crawler.run.superseded import superseded

_DATE = r"(\d{4}-\d\d-\d\d)"


def expire(folder: Folder, source: str, keep_days: float) -> None:
    """Remove the source's inbox, staging and report files of days that ended before then."""
    oldest = _ago(keep_days)[:10]
    name, slug = re.escape(source), re.escape(folder.slug)
    places = {
        folder.inbox / source: rf"{_DATE}-.*",
        folder.manifest(source, "").parent: rf"{slug}-{_DATE}-.*",
        folder.staging(source, "").parent: rf"{name}_{_DATE}_{slug}\..*",
        folder.reports: rf"{_DATE}-{name}-ops\..*",
    }
    for place, pattern in places.items():
        named = ((path, re.fullmatch(pattern, path.name)) for path in place.glob("*.*"))
        _remove([path for path, dated in named if dated and dated[1] < oldest])


@dataclass(frozen=True)
class Pruned:
    sizes: dict[Path, int]  # of the files that went
    left: int  # bytes in the inbox


def prune(project: Project, days: float | None, max_bytes: float | None, dry_run: bool) -> Pruned:
    """Remove superseded inbox files, oldest first, while they are too old or too many."""
    oldest = "" if days is None else _ago(days)
    with open_store(project) as store, store.database.lock("_prune"):
        spares = superseded(project, store)
        left = sum(map(_size, project.folder.inbox.rglob("*")))
        sizes: dict[Path, int] = {}
        manifests = []
        for spare in spares:
            # A manifest is all that leads to its parts, so it goes after the last of them.
            for path in [*spare.parts, *spare.manifest]:
                if spare.started_at < oldest or (max_bytes is not None and left > max_bytes):
                    sizes[path] = _size(path)
                    left -= sizes[path]
                    manifests += [path] * (path in spare.manifest)
        if dry_run:
            return Pruned(sizes, left)
        _remove(sizes.keys() - set(manifests))
        # An audit reads every manifest that it has listed, so these wait for the next prune.
        with store.database.lock("audit", wait=0) as no_audit:
            if no_audit:
                _remove(manifests)
            else:
                left += sum(map(sizes.pop, manifests))
        return Pruned(sizes, left)


def _ago(days: float) -> str:
    return timestamp(now() - timedelta(days=days))


def _size(path: Path) -> int:
    with suppress(FileNotFoundError):  # a crawl renames and expires files meanwhile
        return path.stat().st_size if path.is_file() else 0
    return 0


def _remove(paths: Iterable[Path]) -> None:
    for path in paths:
        path.unlink(missing_ok=True)
