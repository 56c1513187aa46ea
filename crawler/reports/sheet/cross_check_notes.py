"""The notes that a cross-check adds to remaining work."""

import re
from collections.abc import Collection

from crawler.reports.sheet.verdicts import Verdict

CONFIRMED = "(DFS confirmed live)"
NOT_ECHOED = "(DFS did not echo live — verify rendering)"
_TYPE_NAMES = re.compile(r"\w+(\+\w+)*")


def checkable(verdict: Verdict) -> bool:
    """A merchant check or an unreadable block is no type that a service could echo."""
    return verdict.of_a_node and _TYPE_NAMES.fullmatch(verdict.schema_type) is not None


def noted(verdict: Verdict, live_types: Collection[str]) -> Verdict:
    if not checkable(verdict):
        return verdict
    echoed = all(name in live_types for name in verdict.schema_type.split("+"))
    return verdict._replace(note=CONFIRMED if echoed else NOT_ECHOED)
