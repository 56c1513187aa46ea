"""What one crawl derived from a page, kept so that the next can skip it and still count it."""

from base64 import b64decode, b64encode
from dataclasses import dataclass, field
from typing import Any, Self

import orjson
import zstandard

from crawler.checks.page_results import EARLIER, PageResult, PageStatus
from crawler.spiders.site.template_sample import Build
from crawler.store.notes import TaskContext

_compress = zstandard.ZstdCompressor(level=1).compress
_decompress = zstandard.ZstdDecompressor().decompress


@dataclass(frozen=True, slots=True)
class CachedResult:
    cache_key: str  # of the rules and settings that gave it
    day: str | None  # where the result may change with the date
    links: list[str]
    results: list[PageResult]
    notes: TaskContext  # what the page says of itself
    conditions: dict[str, str] = field(default_factory=dict)  # headers that ask "has it changed?"
    build: Build | None = None

    def pack(self) -> bytes:
        return _compress(orjson.dumps(self, default=_plain))

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        data = orjson.loads(_decompress(packed))
        data["build"] = Build(*data["build"]) if data.get("build") else None
        return cls(**data | {"results": [_result(seen) for seen in data["results"]]})


def _plain(value: bytes | Build) -> object:
    return b64encode(value).decode() if isinstance(value, bytes) else tuple(value)


def _result(data: dict[str, Any]) -> PageResult:
    data |= {
        name: b64decode(data[name]) for name in ("audit", "extracts", "links") if data.get(name)
    }
    data |= {"status": PageStatus(data["status"]), "seen_in": EARLIER}
    return PageResult(**data)
