"""Which of today's findings on a page are the ones that it had."""

from collections.abc import Callable, Collection, Hashable, Sequence

from crawler.checks.model import Finding
from crawler.monitor.model import Kept, Opened, Opening, TrackedFinding, Transition


def pair(
    rows: Sequence[TrackedFinding],
    found: Sequence[Finding],
    nodes_before: Collection[str] = (),
    nodes_now: Collection[str] = (),
) -> tuple[list[tuple[TrackedFinding, Finding]], list[TrackedFinding], list[Finding]]:
    """Return the rows that go on with their findings, the other rows, and the other findings.

    A finding is the same one if only its value or path has changed, or only its node's name.
    """

    def renamed(finding: Finding, still_there: Collection[str], emitter: object = None) -> Hashable:
        if finding.node in still_there:
            return object()  # which equals no other
        return finding.cause, finding.is_error, emitter

    key_pairs: list[tuple[Callable[[Finding], Hashable], Callable[[Finding], Hashable]]] = [
        (lambda old: old, lambda new: new),
        (_key, _key),
        (
            lambda old: renamed(old, nodes_now, old.emitter),
            lambda new: renamed(new, nodes_before, new.emitter),
        ),
        (lambda old: renamed(old, nodes_now), lambda new: renamed(new, nodes_before)),
    ]
    pairs, absent, left = [], [], list(found)
    for is_open in (True, False):
        waiting = [row for row in rows if row.is_open is is_open]
        for old_key, new_key in key_pairs:
            if not (waiting and left):
                break
            by_key: dict[Hashable, list[TrackedFinding]] = {}
            for row in reversed(waiting):
                by_key.setdefault(old_key(row.finding), []).append(row)
            unpaired = []
            for finding in left:
                if alike := by_key.get(new_key(finding)):
                    pairs.append((alike.pop(), finding))
                else:
                    unpaired.append(finding)
            waiting, left = [row for alike in by_key.values() for row in alike], unpaired
        absent += waiting
    return pairs, absent, left


def _key(finding: Finding) -> Hashable:
    """Return a finding's identity on its page."""
    return finding.cause, finding.is_error, finding.node


def carried_on(row: TrackedFinding, finding: Finding) -> Transition:
    """Return the step by which a row goes on: it stays open, or it returns."""
    if row.is_open:
        return Kept(row, finding)
    return Opened(finding, row.origin, Opening.CONTINUED, row.incident, row.baseline, row)
