"""The figures of an audit report."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from crawler.audit.packing import unpack
from crawler.audit.sightings import KnownPage, Standing


@dataclass
class AuditSummary:
    seen: int = 0
    with_markup: int = 0
    not_seen: list[tuple[str, str]] = field(default_factory=list)
    broken: list[tuple[str, str, str]] = field(default_factory=list)
    types: Counter[str] = field(default_factory=Counter)
    issues: dict[str, Counter[tuple[str, str]]] = field(default_factory=dict)


def summarise_audit(pages: Iterable[KnownPage]) -> AuditSummary:
    summary = AuditSummary()
    for page in pages:
        if page.missed or page.standing is Standing.UNSEEN:
            summary.not_seen.append((page.url, page.missed or page.note or ""))
        if page.audit:
            audit = unpack(page.audit)
            summary.seen += not page.missed
            summary.with_markup += bool(audit.types)
            summary.types.update(audit.types)
            summary.broken += [
                (page.url, f.path, f.message) for f in audit.findings if f.code == "invalid_json"
            ]
            for code, *issue in {(f.code, f.type or "", f.message) for f in audit.findings}:
                summary.issues.setdefault(code, Counter())[issue[0], issue[1]] += 1
    summary.not_seen.sort()
    return summary
