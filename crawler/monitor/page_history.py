"""A page's new observation beside its earlier ones, which is what `reconcile` decides on."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from crawler.checks.observation import Observation
from crawler.monitor.model import FaultKey, Origin, TrackedFinding

UNNAMED = "unnamed"  # an incident's id, until all of the page's regressions are known


@dataclass
class Context:
    """What the decision needs to know beyond one page."""

    # Returns an earlier response as today's rules read it, or as it is if it is no longer kept.
    reread: Callable[[Observation], Observation] = lambda observation: observation
    staging: bool = False
    # The audit looked where earlier ones did not, so an unknown page need not be new to the site.
    widened: bool = False
    moved: Collection[str] = ()  # the addresses that pages have left
    known_faults: set[FaultKey] = field(default_factory=set)  # errors that are no regression


class History:
    """A page's earlier observations, newest first, read only as far as a question needs."""

    def __init__(self, observations: Iterable[Observation] = ()) -> None:
        self._unread = iter(observations)
        self._read: list[Observation] = []

    def __iter__(self) -> Iterator[Observation]:
        yield from self._read
        while not (self._read and self._read[-1].accepted) and (more := next(self._unread, None)):
            self._read.append(more)
            yield more

    def __bool__(self) -> bool:
        return next(iter(self), None) is not None

    def last(self, wanted: Callable[[Observation], object]) -> Observation | None:
        return next(filter(wanted, self), None)


class PageChange:
    """One page's findings, history and new observation."""

    def __init__(
        self,
        tracked: Sequence[TrackedFinding],
        history: History,
        now: Observation,
        context: Context,
    ) -> None:
        self.tracked, self.history, self.now, self.context = tracked, history, now, context
        self._reread: dict[tuple[str, int, str], Observation] = {}

    def rows(self, origin: Origin) -> list[TrackedFinding]:
        return [row for row in self.tracked if row.origin is origin]

    def under_todays_rules(self, earlier: Observation) -> Observation:
        """Return the observation as today's rules would have made it.

        That is how a change of rules reveals nothing as news, and hides nothing that the site did.
        """
        if earlier.ruleset in (None, self.now.ruleset) or self.now.ruleset is None:
            return earlier
        same = earlier.seen_at == self.now.seen_at or same_results(earlier, self.now)
        if same and earlier.is_down == self.now.is_down:
            return self.now
        key = earlier.url, earlier.version, earlier.seen_at
        if key not in self._reread:
            self._reread[key] = self.context.reread(earlier)
        return self._reread[key]

    def fetched_alike(self, earlier: Observation) -> bool:
        return earlier.fetch_profile == self.now.fetch_profile


def same_results(one: Observation, other: Observation) -> bool:
    """Return True if two observations say the same, though other rules may have made them."""

    def results(seen: Observation) -> object:
        audit = seen.audit
        found = audit and (audit.findings, audit.features, audit.shape, audit.facts)
        return seen.url, seen.status, seen.canonical, seen.indexable, found

    return results(one) == results(other)


def was_audited(seen: Observation) -> bool:
    return seen.packed_audit is not None
