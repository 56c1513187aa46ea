"""A source's `current.json` and `changelog.json`: the one writer that every source shares."""

import codecs
import shutil
import tempfile
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import orjson

from crawler.errors import BadInput, Refusal
from crawler.formats.files import atomic
from crawler.formats.json_schemas import check, write_checked
from crawler.formats.text_files import read_json
from crawler.records.snapshots import Change, Entry

VERSION = "1.0"
_OPENING, _CLOSING = b',"records":[', b"]}"

Step = tuple[Entry | None, Change | None]


@dataclass
class Summary:
    count: int = 0
    events: Counter[str] = field(default_factory=Counter)
    latest: deque[Change] = field(default_factory=deque)

    def follow(self, steps: Iterable[Step]) -> Iterator[Entry]:
        for entry, change in steps:
            if change:
                self.events[change.event] += 1
                self.latest.append(change)
            if entry:
                self.count += 1
                yield entry


class Snapshot:
    """A source's snapshot files. Reading raises Refusal if one is corrupt or of a newer format.

    An absent file is read as empty.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.current = folder / "current.json"
        self.changelog = folder / "changelog.json"

    def generated_at(self) -> str | None:
        if not self.current.exists():
            return None
        with self.current.open("rb") as file:
            return str(self._open(file)[0]["generated_at"])

    def entries(self) -> Iterator[Entry]:
        """Yield the records by id. They are streamed, unless an editor has reformatted the file."""
        if not self.current.exists():
            return
        with self.current.open("rb") as file:
            head, records = self._open(file)
            count, last = 0, None
            try:
                for count, record in enumerate(records, 1):
                    entry = Entry(**{k: v for k, v in record.items() if k in Entry.__slots__})
                    if not isinstance(entry.fields, dict) or not (last or "") < entry.id:
                        raise ValueError(f"record {count} is malformed, doubled or out of order")
                    last = entry.id
                    yield entry
            except (ValueError, TypeError, AttributeError) as error:
                raise _corrupt(self.current, str(error)) from None
            if count != head["count"]:
                raise _corrupt(self.current, f"it has {count} records but says {head['count']}")

    def changes(self) -> list[dict[str, Any]]:
        events = _read(self.changelog) if self.changelog.exists() else []
        if not (
            isinstance(events, list)
            and all(isinstance(e, dict) and isinstance(e.get("at"), str) for e in events)
        ):
            raise _corrupt(self.changelog, "it is not a list of events")
        return events

    def write(
        self,
        steps: Iterable[Step],
        at: str,
        keep: int,
        since: str | None = None,
        announce: Callable[[Summary], None] | None = None,
    ) -> Summary:
        """Write the next snapshot and its changelog. The caller holds the lock.

        `since` is when the caller's first try at this write began. `announce` is given the summary
        before any file changes.

        The changelog goes first, and an event later than `current.json` is taken for one that a
        crash cut off, so that repeating the write neither loses nor doubles any.
        """
        published = self.generated_at()
        log = [
            event
            for event in self.changes()
            if (event["at"] <= published if published else event["at"] < (since or at))
        ]
        summary = Summary(latest=deque(maxlen=keep))
        self.folder.mkdir(parents=True, exist_ok=True)
        # The count stands before the records, and is known only after them.
        with tempfile.TemporaryFile(dir=self.folder) as body:
            for entry in summary.follow(steps):
                record = {k: v for k in Entry.__slots__ if (v := getattr(entry, k)) is not None}
                if summary.count == 1:
                    check(record, "snapshot", "record")
                body.write((b"\n" if summary.count == 1 else b",\n") + orjson.dumps(record))
            if announce:
                announce(summary)
            log += map(asdict, summary.latest)
            head = {"schema_version": VERSION, "generated_at": at, "count": summary.count}
            with atomic(self.current) as file:
                file.write(orjson.dumps(head)[:-1] + _OPENING)
                body.seek(0)
                shutil.copyfileobj(body, file)
                file.write(b"\n" + _CLOSING + b"\n")
                file.flush()
                write_checked(self.changelog, log[max(len(log) - keep, 0) :], "changelog")
        return summary

    def _open(self, file: BinaryIO) -> tuple[dict[str, Any], Iterable[Any]]:
        first = file.readline(4096).removeprefix(codecs.BOM_UTF8).rstrip()
        try:
            streamed = first.endswith(_OPENING)
            whole = orjson.loads(first + _CLOSING) if streamed else _read(self.current)
            version = str(whole["schema_version"])
            if [*map(int, version.split("."))] > [*map(int, VERSION.split("."))]:
                raise Refusal(
                    f"{self.current} has format {version}, newer than this tiercrawl's {VERSION}. "
                    "It was left as it is. Upgrade tiercrawl.",
                    code="snapshot_too_new",
                )
            head = {name: whole[name] for name in ("generated_at", "count")}
            if streamed:
                return head, _lines(file)
            return head, sorted(whole["records"], key=lambda record: record["id"])
        except (ValueError, LookupError, TypeError):
            raise _corrupt(self.current, "it is not a snapshot") from None


def _lines(file: BinaryIO) -> Iterator[Any]:
    for line in map(bytes.strip, file):
        if line == _CLOSING:
            if file.read().strip():
                raise ValueError("text follows its end")
            return
        if line:
            yield orjson.loads(line.removesuffix(b","))
    raise ValueError("it is cut short")


def _read(path: Path) -> Any:
    try:
        return read_json(path)
    except BadInput:
        raise _corrupt(path, "it is not JSON") from None


def _corrupt(path: Path, why: str) -> Refusal:
    return Refusal(
        f"{path} is corrupt ({why}), and was left as it is. Restore it, or move it away to start "
        "afresh.",
        code="snapshot_corrupt",
    )
