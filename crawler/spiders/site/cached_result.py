"""What one crawl derived from a page, kept so that the next can skip it and still count it."""

from base64 import b64decode, b64encode
from dataclasses import dataclass, field
from typing import Any, Self

import orjson
import zstandard

from crawler.checks.page_results import EARLIER, PageResult, PageStatus

_compress = zstandard.ZstdCompressor(level=1).compress
_decompress = zstandard.ZstdDecompressor().decompress


@dataclass(frozen=True, slots=True)
class CachedResult:
    recipe: str  # the rules and settings that gave it
    day: str | None  # where the result may change with the date
    links: list[str]
    sightings: list[PageResult]
    notes: dict[str, Any]  # for the task's context
    conditions: dict[str, str] = field(default_factory=dict)  # headers that ask "has it changed?"

    def pack(self) -> bytes:
        return _compress(orjson.dumps(self, default=lambda raw: b64encode(raw).decode()))

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        data = orjson.loads(_decompress(packed))
        return cls(**data | {"sightings": [_sighting(seen) for seen in data["sightings"]]})


def _sighting(data: dict[str, Any]) -> PageResult:
    data |= {name: b64decode(data[name]) for name in ("audit", "extracts") if data[name]}
    data["seen_in"] = EARLIER
    data["status"] = PageStatus(data.pop("standing", None) or data["status"])
    return PageResult(**data)
