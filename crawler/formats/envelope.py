"""The inbox's format: raw responses, one a line, in envelopes that never change."""

import re
from base64 import b64decode, b64encode
from codecs import iterdecode
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from io import BytesIO
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
import orjson
import zstandard
from more_itertools import sliced
from zstandard import ZstdError

from crawler.discovery.urls import without_password
from crawler.errors import Fault
from crawler.formats.compressed import ZSTD, RangeReader, open_stored, plain_names
from crawler.formats.files import atomic
from crawler.formats.folder import Folder
from crawler.formats.json_schemas import check
from crawler.ladder.tiers import Attempt, Tier
from crawler.limits import MIB
from crawler.markup.document import Document
from crawler.store.tasks import Location, Outcome

PART_BYTES = 64 * MIB

_PIECE_BYTES = 16_384
# It ends before a character that is in no escape.
_ESCAPED_PIECE = re.compile(rb".{1,%d}[^ <,]*" % _PIECE_BYTES, re.S)
_OPENING, _CLOSING = b',"responses":[', b"]}"
_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, msgspec.DecodeError, ZstdError)
_NUMBERED = re.compile(r"(.+?)(?:\.(\d+))?\.json(?:\.zst)?")
_SECRET_HEADER = re.compile(r"cookie|auth|token|secret|session|api-?key|csrf|xsrf")


@dataclass(frozen=True)
class Capture:
    """A response as it was received."""

    url: str
    tier: Tier
    status: int
    headers: Mapping[str, str]  # names in lower case
    fetched_at: str
    attempts: tuple[Attempt, ...]
    document: Document  # its `url` is where the request ended

    @cached_property
    def outcome(self) -> Outcome:
        document = self.document
        content = document.utf8 if document.is_text else document.body
        digest = f"sha256:{sha256(content).hexdigest()}"
        return Outcome(
            self.tier, document.url, self.status, digest, len(content), self.fetched_at, None
        )


def to_entry(capture: Capture) -> bytes:
    document = capture.document
    entry: dict[str, Any] = {
        "url": capture.url,
        "final_url": document.url,
        "status": capture.status,
        "headers": {
            k: without_password(v)
            for k, v in capture.headers.items()
            if not _SECRET_HEADER.search(k)
        },
        "fetched_at": capture.fetched_at,
        "encoding": document.encoding if document.is_text else None,
        "content_hash": capture.outcome.content_hash,
        "content": None,
        "attempts": capture.attempts,
    }
    if not _text_gives_the_bytes(document):
        entry["body_base64"] = b64encode(document.body).decode()
    line = orjson.dumps(entry)
    return _with_content(line, document.utf8) if document.is_text else line


def _with_content(line: bytes, utf8: bytes) -> bytes:
    """Escape a text piece by piece, since a whole page as `str` takes up to four times its size."""
    head, _, tail = line.partition(b'"content":null')
    texts = iterdecode(sliced(utf8, _PIECE_BYTES), "utf-8")
    escaped = (orjson.dumps(text)[1:-1] for text in texts)
    return _joined(chain([head, b'"content":"'], escaped, [b'"', tail]))


def _joined(pieces: Iterable[bytes]) -> bytes:
    """Join the pieces without holding them all, as `bytes.join` would."""
    whole = BytesIO()
    whole.writelines(pieces)
    return whole.getvalue()


def _fields(line: bytes) -> tuple[dict[str, Any], Iterator[bytes]]:
    """Return an entry with a null `content`, and the pieces of that content as UTF-8."""
    fields = msgspec.json.decode(line, type=dict[str, msgspec.Raw])
    content = memoryview(fields.pop("content"))
    pieces = _ESCAPED_PIECE.finditer(content[1:-1] if content[0] == ord('"') else b"")
    entry = {name: msgspec.json.decode(value) for name, value in fields.items()}
    return entry | {"content": None}, (orjson.loads(b'"%b"' % p[0]).encode() for p in pieces)


def from_entry(line: bytes, tier: Tier) -> Capture:
    entry, pieces = _fields(line)
    headers, encoding, utf8 = entry["headers"], entry["encoding"], _joined(pieces)
    if "body_base64" in entry:
        body = b64decode(entry["body_base64"])
    else:
        body = utf8 if encoding == "utf-8" else utf8.decode().encode(encoding)
    # The hash is of the stored text, and decoders of older encodings differ in rare characters.
    text = None if encoding == "utf-8" else utf8
    document = Document(entry["final_url"], body, headers.get("content-type", ""), encoding, text)
    attempts = tuple(Attempt(Tier(a["tier"]), a["reason"]) for a in entry["attempts"])
    return Capture(
        entry["url"], tier, entry["status"], headers, entry["fetched_at"], attempts, document
    )


def _text_gives_the_bytes(document: Document) -> bool:
    if not document.is_text:
        return False
    if document.encoding == "utf-8":
        return document.utf8 == document.body
    return document.utf8.decode().encode(document.encoding, "replace") == document.body


def place_in_series(path: Path) -> tuple[str, int]:
    """Return the series and the number of a part: ("name", 3) for `name.3.json.zst`."""
    named = _NUMBERED.fullmatch(path.name)
    return (named[1], int(named[2] or 1)) if named else (path.name, 0)


def next_free(first: Path) -> Path:
    """Return the next name in the series `name.json`, `name.2.json` and so on.

    No gap is filled, since old manifests may name what was there.
    """
    name, _ = place_in_series(first)
    places = map(place_in_series, first.parent.glob("*.json*"))
    last = max((number for series, number in places if series == name), default=0)
    return first.with_name(f"{name}.{last + 1}{first.name[len(name) :]}") if last else first


def write_part(
    folder: Folder, part: str, run_id: str, project: str, tier: Tier, entries: Iterable[bytes]
) -> list[Location]:
    """Write an envelope, and return where each entry lies.

    The same entries always give the same bytes, so a part cut short can be written again.
    """
    head = {"schema_version": "1.0", "run_id": run_id, "project": project, "tier": tier.value}
    locations: list[Location] = []
    # Frames decompress to their contents joined, and each can also be read alone.
    frame = zstandard.ZstdCompressor(write_checksum=True).compress if part.endswith(ZSTD) else bytes
    with atomic(folder.root / part) as file:
        offset = file.write(frame(orjson.dumps(head)[:-1] + _OPENING))
        for entry in entries:
            if not locations:
                # One function shapes every entry, so the first stands for them all.
                check(head | {"responses": [_fields(entry)[0]]}, "envelope")
            offset += file.write(frame(b",\n" if locations else b"\n"))
            locations.append(Location(part, offset, file.write(frame(entry))))
            offset += locations[-1].length
        file.write(frame(b"\n" + _CLOSING + b"\n"))
    return locations


class InboxReader:
    """Reads responses by their location. Keep one for many reads, as `RangeReader` explains."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._ranges = RangeReader()

    def capture(self, location: Location, outcome: Outcome) -> Capture:
        """Return the response at `location`, checked against the hash that `outcome` recorded."""
        assert outcome.tier is not None
        try:
            capture = from_entry(self._entry(location), outcome.tier)
        except FileNotFoundError:
            raise Fault(f"{location.part} is missing", code="inbox_damaged") from None
        except _DAMAGE:
            capture = None
        if capture is None or capture.outcome.content_hash != outcome.content_hash:
            raise Fault(f"{location.part} is damaged or was edited", code="inbox_damaged")
        return capture

    def _entry(self, location: Location) -> bytes:
        path = self._folder.root / location.part
        if path.suffix != ZSTD:
            return self._ranges.read(path, location.offset, location.length)
        with path.open("rb") as file:  # it was written compressed, so the location is a frame's
            file.seek(location.offset)
            frame = file.read(location.length)
        return zstandard.ZstdDecompressor().decompressobj().decompress(frame)


def parts(folder: Folder) -> list[Path]:
    """Return each envelope's plain name, by source and day. The inbox holds other files too."""
    ours = re.compile(rf"\d{{4}}-\d\d-\d\d-({'|'.join(Tier)})-{re.escape(folder.slug)}")
    paths = plain_names(folder.inbox.glob("*/*.json*"))
    found = sorted((path.parent, *place_in_series(path), path) for path in paths)
    return [path for _, series, _, path in found if ours.fullmatch(series)]


def read_part(path: Path) -> Iterator[Capture]:
    """Yield every response of an envelope, with one in memory at a time."""
    with open_stored(path) as lines, suppress(*_DAMAGE):
        tier = Tier(orjson.loads(next(lines, b"") + _CLOSING)["tier"])
        for line in map(bytes.rstrip, lines):
            if line == _CLOSING:
                return
            yield from_entry(line.removesuffix(b","), tier)
    raise Fault(f"{path} is damaged or was edited. Move it away.", code="inbox_damaged")
