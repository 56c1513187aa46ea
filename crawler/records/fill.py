"""Telling a changed layout from changed data, by how many records have each field."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

FROM_RECORDS = 20  # fewer values than this may well go by chance
_NAMED = 5


def is_blank(value: object) -> bool:
    return value in (None, "", [], {})


@dataclass
class Fill:
    records: int = 0
    asked: Counter[str] = field(default_factory=Counter)
    filled: Counter[str] = field(default_factory=Counter)

    def add(self, fields: Mapping[str, object]) -> None:
        """A field that is absent was not looked for."""
        self.records += 1
        self.asked.update(fields.keys())
        self.filled.update(name for name, value in fields.items() if not is_blank(value))

    def rates(self, owner: str) -> dict[str, tuple[int, int]]:
        return {f"{owner}.{name}": (self.filled[name], n) for name, n in self.asked.items()}


@dataclass
class Comparison:
    """A figure that falls by exactly half passes."""

    before: Fill = field(default_factory=Fill)
    after: Fill = field(default_factory=Fill)

    def lost_records(self, owner: str) -> Iterator[tuple[str, str]]:
        was, now = self.before.records, self.after.records
        if was >= FROM_RECORDS and now * 2 < was:
            yield owner, f"fell from {was:,} records to {now:,}"

    def lost_values(self, owner: str) -> Iterator[tuple[str, str]]:
        for name, was in self.before.filled.items():
            now, of_now, of_was = (
                self.after.filled[name],
                self.after.asked[name],
                self.before.asked[name],
            )
            if was >= FROM_RECORDS and now * of_was * 2 < was * of_now:
                figures = f"{now:,} of {of_now:,} records, down from {was:,} of {of_was:,}"
                yield f"{owner}.{name}", f"has a value in {figures}"


def told(collapses: Iterable[tuple[str, str]]) -> str:
    """Each concept or field once, with its first figures. Empty if there is none."""
    first: dict[str, str] = {}
    for name, figures in collapses:
        first.setdefault(name, f"{name} {figures}.")
    more = [f"{len(first) - _NAMED:,} more fell too."] * (len(first) > _NAMED)
    return " ".join([*first.values()][:_NAMED] + more)
