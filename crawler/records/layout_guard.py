"""Holding what a run read of its pages against the records that they gave in the last good run."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator

from crawler.records.changes import Record
from crawler.records.fill import Comparison, told
from crawler.records.taxonomy import UNKNOWN, Taxonomy


class LayoutGuard:
    def __init__(self, taxonomy: Taxonomy) -> None:
        self._taxonomy = taxonomy
        self._all = defaultdict[str, Comparison](Comparison)
        # An incremental crawl's skipped pages would hide a loss among those that it fetched.
        self._fetched = defaultdict[str, Comparison](Comparison)
        self._failures = defaultdict[str, Counter[str]](Counter)

    def add(
        self, known: Collection[Record], new: Collection[Record], failure: str | None, fetched: bool
    ) -> None:
        """One page. It was `fetched` if it is there, and this is a response not read before."""
        read_as = {record.concept for record in new} - {UNKNOWN}
        # A record leaves a concept for another, or with it, only because the user said so.
        known = [
            record
            for record in known
            if record.is_active
            and not record.missed
            and record.concept in (read_as or self._taxonomy.concepts)
        ]
        for by_concept in (self._all, self._fetched)[: 2 if fetched and known else 1]:
            for record in known:
                by_concept[record.concept].before.add(record.fields)
            for record in new:
                by_concept[record.concept].after.add(record.fields)
        if failure and known:
            self._failures[known[0].concept][failure] += 1

    def rates(self) -> dict[str, tuple[int, int]]:
        sides = sorted(self._all.items())
        return {k: v for name, both in sides for k, v in both.after.rates(name).items()}

    def collapse(self) -> str:
        return told(self._collapses())

    def _collapses(self) -> Iterator[tuple[str, str]]:
        for concept, both in (*self._all.items(), *self._fetched.items()):
            if concept == UNKNOWN and not both.before.filled:
                continue
            why = "".join(f" ({reason})" for reason, _ in self._failures[concept].most_common(1))
            yield from ((name, figures + why) for name, figures in both.lost_records(concept))
            if self._taxonomy.parser(concept):  # which leaves out a field that it does not find
                for side in (both.before, both.after):
                    side.asked = Counter(
                        dict.fromkeys({*side.asked, *both.before.filled}, side.records)
                    )
            yield from both.lost_values(concept)
