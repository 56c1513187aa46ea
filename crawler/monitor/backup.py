"""Copies of the open regressions and of the traffic, which outlive the database.

A replay reads only each page's newest response, which cannot show what the page has lost. So the
copy holds each regressed page's states from its last good one on, and they are judged again.
Those of site checks rest on more than the page, so they are copied as they are.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Self

import msgspec
import zstandard

from crawler.checks.model import Finding
from crawler.checks.observation import READ, Observation
from crawler.checks.regressions.canonical import moved_with
from crawler.checks.ruleset import site_regressions
from crawler.checks.traffic import Traffic
from crawler.discovery.urls import normalise
from crawler.formats.files import remove, write_atomically
from crawler.formats.folder import Folder
from crawler.monitor.model import FaultKey, Opened, Opening, Origin, TrackedFinding
from crawler.monitor.recording import Recorder
from crawler.monitor.storage import SiteState
from crawler.monitor.storage import findings as rows
from crawler.monitor.storage.findings import PageTransitions
from crawler.store.migrations.open_regressions import upgraded

DAMAGE = (zstandard.ZstdError, msgspec.DecodeError, ValueError)


class RegressedPage(msgspec.Struct):
    states: list[Observation]  # oldest first
    arrived_broken: bool = False  # it had a regression from its first state on
    of_site: list[tuple[Finding, str | None]] = []  # each with its incident

    def reopened(self) -> Iterator[Opened]:
        for finding, incident in self.of_site:
            yield Opened(finding, Origin.SITE, Opening.CONTINUED, incident)


class Backup(msgspec.Struct):
    pages: list[RegressedPage]
    known_faults: set[FaultKey] = set()  # msgspec copies an empty default

    @classmethod
    def read(cls, folder: Folder) -> Self | None:
        """Return the copy, if there is one. Raises one of `DAMAGE`."""
        if not (path := backup_path(folder)).exists():
            return None
        packed = zstandard.ZstdDecompressor().decompress(path.read_bytes())
        return msgspec.msgpack.decode(upgraded(packed), type=cls)

    def restore(self, recorder: Recorder) -> None:
        recorder.context.known_faults = set(self.known_faults)
        for arrived_broken in (False, True):
            recorder.context.widened = not arrived_broken
            pages = [page.states for page in self.pages if page.arrived_broken is arrived_broken]
            for step in range(max(map(len, pages), default=0)):
                states = (each[step] for each in pages if step < len(each))
                recorder.record(states, overwrite=True)
        recorder.apply(
            PageTransitions.of(page.states[-1], page.reopened(), recorder.ignoring)
            for page in self.pages
            if page.of_site
        )


def backup_path(folder: Folder) -> Path:
    return folder.reports.parent / "open-regressions.zst"


def save_backup(folder: Folder, state: SiteState) -> None:
    if pages := list(_regressed_pages(state)):
        arrivals = any(page.arrived_broken for page in pages)
        backup = Backup(pages, state.findings.known_faults() if arrivals else set())
        packed = zstandard.ZstdCompressor(level=1).compress(msgspec.msgpack.encode(backup))
        write_atomically(backup_path(folder), packed)
    else:
        remove(backup_path(folder))


def traffic_path(folder: Folder) -> Path:
    return folder.reports.parent / "traffic.zst"


def save_traffic(folder: Folder, traffic: Traffic, imported_at: str) -> None:
    packed = zstandard.compress(msgspec.msgpack.encode((traffic, imported_at)))
    write_atomically(traffic_path(folder), packed)


def restore_traffic(folder: Folder, state: SiteState) -> None:
    """Store the copy, if there is one and the state has no traffic. Raises one of `DAMAGE`."""
    if (path := traffic_path(folder)).exists() and not state.traffic.totals():
        packed = zstandard.decompress(path.read_bytes())
        state.traffic.replace(*msgspec.msgpack.decode(packed, type=tuple[Traffic, str]))


def _regressed_pages(state: SiteState) -> Iterator[RegressedPage]:
    for page, tracked in state.with_pages(rows.OPEN & rows.REGRESSION, baselines=True):
        own = [row for row in tracked if row.origin is not Origin.SITE]
        of_site = [(r.finding, r.incident) for r in tracked if r.finding.rule in site_regressions()]
        if page and (own or of_site):
            states = _states(state, page.observation, own)
            yield RegressedPage(states, any(row.baseline is None for row in own), of_site)


def _states(
    state: SiteState, now: Observation, regressions: list[TrackedFinding]
) -> list[Observation]:
    states = [row.baseline for row in regressions if row.baseline]
    # Its latest state may not show what it lost before it went out of sight.
    if now.packed_audit is None:
        for seen in state.observations.since(now):
            if seen.status in READ or seen.behind_sign_in:
                states.append(seen)
            if seen.packed_audit:
                break
    distinct = {(seen.url == now.url, seen.version): seen for seen in (*states, now)}
    return [_at_address(distinct[key], now.url) for key in sorted(distinct)]


def _at_address(seen: Observation, url: str) -> Observation:
    """Return the state without its links, as it would be at the page's address of today."""
    if seen.url != url and seen.canonical:
        seen = seen.but(canonical=moved_with(normalise(seen.canonical), seen.url, url))
    return seen.but(url=url, packed_links=None, accepted=False)
